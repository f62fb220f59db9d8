//! The files around a document, for finding its family.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use walkdir::{DirEntry, WalkDir};

use super::{Location, Store, disk, lock};
use crate::knitr::{Dialect, Document, Files};

type Memo<K, V> = Mutex<HashMap<K, V>>;

/// [`Files`] on disk. It reads each thing once, so it should live for one call or one command.
#[derive(Debug)]
pub struct Neighbours<'a> {
    store: &'a Store,
    texts: Memo<PathBuf, Option<Arc<str>>>,
    documents: Memo<PathBuf, Option<Arc<Document>>>,
    folders: Memo<(PathBuf, bool), Arc<[PathBuf]>>,
}

impl Store {
    /// A fresh look at the files that the store may read.
    pub fn neighbours(&self) -> Neighbours<'_> {
        Neighbours {
            store: self,
            texts: Mutex::default(),
            documents: Mutex::default(),
            folders: Mutex::default(),
        }
    }
}

impl Neighbours<'_> {
    fn allowed<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.store.excluding(|| self.identify(path)).is_none().then_some(path)
    }
}

fn memoised<K: Eq + Hash, V: Clone>(memo: &Memo<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    let known = lock(memo).get(&key).cloned();
    known.unwrap_or_else(|| {
        let value = compute();
        lock(memo).insert(key, value.clone());
        value
    })
}

impl Files for Neighbours<'_> {
    fn identify(&self, path: &Path) -> Option<PathBuf> {
        path.exists().then(|| dunce::canonicalize(path).ok())?
    }

    fn text(&self, path: &Path) -> Option<Arc<str>> {
        memoised(&self.texts, path.to_owned(), || {
            Some(disk::read_text(&mut disk::open(self.allowed(path)?).ok()?).ok()?.into())
        })
    }

    fn document(&self, path: &Path, dialect: Dialect) -> Option<Arc<Document>> {
        memoised(&self.documents, path.to_owned(), || {
            self.store.open(&Location { path: self.allowed(path)?.to_owned(), dialect }).ok()
        })
    }

    fn documents_in(&self, folder: &Path, deep: bool) -> Arc<[PathBuf]> {
        memoised(&self.folders, (folder.to_owned(), deep), || match self.allowed(folder) {
            Some(folder) => {
                let depth = if deep { usize::MAX } else { 1 };
                let entries = WalkDir::new(folder).max_depth(depth).into_iter();
                let is_shown = |it: &DirEntry| {
                    it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")
                };
                let files =
                    entries.filter_entry(is_shown).flatten().filter(|it| !it.file_type().is_dir());
                let mut paths: Vec<_> = files
                    .map(DirEntry::into_path)
                    .filter(|it| Dialect::of_path(it).is_some())
                    .collect();
                paths.sort();
                paths.into()
            }
            None => Arc::default(),
        })
    }
}
