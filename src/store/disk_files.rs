//! The files around a document, as a project reads them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Location, Problem, Store, disk};
use crate::knitr::{Dialect, Document};
use crate::project::{Entry, Files, Memo, Survey};

/// [`Files`] on disk. Each document and each folder is read once.
struct DiskFiles<'a> {
    store: &'a Store,
    reach: SettingsReach,
    documents: Memo<PathBuf, Option<Arc<Document>>>,
    folders: Memo<PathBuf, Arc<[Entry]>>,
}

/// Where settings files are read, in a store that is confined to a root.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SettingsReach {
    InsideRoot,
    Anywhere,
}

impl Store {
    /// A fresh look at the files that the store may read.
    pub fn survey(&self) -> Survey<'_> {
        self.survey_reaching(SettingsReach::InsideRoot)
    }

    /// The same for a run or a render. R and Quarto read settings wherever they lie, so this does.
    pub fn survey_for_running(&self) -> Survey<'_> {
        self.survey_reaching(SettingsReach::Anywhere)
    }

    fn survey_reaching(&self, reach: SettingsReach) -> Survey<'_> {
        let (documents, folders) = Default::default();
        Survey::new(DiskFiles { store: self, reach, documents, folders })
    }
}

impl DiskFiles<'_> {
    fn is_inside_root(&self, path: &Path) -> bool {
        self.store.excluding(|| self.identify(path)).is_none()
    }

    fn is_in_reach(&self, path: &Path) -> bool {
        self.reach == SettingsReach::Anywhere || self.is_inside_root(path)
    }
}

fn read(path: &Path) -> Result<String, Problem> {
    disk::read_text(&mut disk::open(path)?)
}

impl Files for DiskFiles<'_> {
    fn identify(&self, path: &Path) -> Option<PathBuf> {
        path.exists().then(|| dunce::canonicalize(path).ok())?
    }

    fn text(&self, path: &Path) -> Option<Arc<str>> {
        Some(self.is_inside_root(path).then(|| read(path))?.ok()?.into())
    }

    fn settings_text(&self, path: &Path) -> Option<Result<String, String>> {
        (path.is_file() && self.is_in_reach(path)).then(|| read(path).map_err(|it| it.to_string()))
    }

    fn document(&self, path: &Path, dialect: Dialect) -> Option<Arc<Document>> {
        self.documents.get(path.to_owned(), || {
            let location = Location { path: path.to_owned(), dialect };
            self.is_inside_root(path).then(|| self.store.open(&location))?.ok()
        })
    }

    fn entries(&self, folder: &Path) -> Arc<[Entry]> {
        self.folders.get(folder.to_owned(), || {
            let listing = self.is_in_reach(folder).then(|| folder.read_dir().ok()).flatten();
            let entry = |entry: std::fs::DirEntry| Entry {
                is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir()),
                name: entry.file_name(),
            };
            let mut entries: Vec<_> = listing.into_iter().flatten().flatten().map(entry).collect();
            entries.sort();
            entries.into()
        })
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}
