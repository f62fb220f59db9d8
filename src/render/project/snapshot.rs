//! The files of a project at one moment, apart from Quarto's own state in `.quarto`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::paths;
use crate::render::background::in_background;
use crate::render::error::RenderError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

/// All paths are relative to the root. A link within the project counts as a copy of its target.
#[derive(Clone, Debug, Default)]
pub(super) struct Snapshot {
    files: BTreeMap<PathBuf, Stamp>,
    pub outward_links: Vec<PathBuf>,
}

impl Snapshot {
    pub async fn take(root: &Path) -> Result<Self, RenderError> {
        let root = root.to_owned();
        in_background(move || Ok(Self::read(&root))).await
    }

    /// A file that goes during the walk is passed over, as is a link to a folder above itself.
    pub fn read(root: &Path) -> Self {
        let mut snapshot = Self::default();
        let mut walk = WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            let (path, is_folder, may_escape) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir(), entry.path_is_symlink()),
                Err(error) => (
                    error.path().unwrap_or(root),
                    false,
                    error.path().is_some_and(Path::is_symlink),
                ),
            };
            let relative = path.strip_prefix(root).unwrap_or(path).to_owned();
            let is_outward = may_escape && paths::escapes(root, path);
            if is_folder && (is_outward || relative.ends_with(".quarto")) {
                walk.skip_current_dir();
            }
            if is_outward {
                snapshot.outward_links.push(relative);
            } else if let Some(stamp) = Stamp::of(path) {
                snapshot.files.insert(relative, stamp);
            }
        }
        snapshot
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// Whether a file is still as the snapshot found it.
    pub fn is_current(&self, root: &Path, path: &Path) -> bool {
        self.files.get(path).copied() == Stamp::of(&root.join(path))
    }

    pub fn changed_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a Path> {
        self.paths().filter(|path| self.files.get(*path) != before.files.get(*path))
    }

    pub fn fits(&self, budget: u64) -> Result<(), RenderError> {
        let bytes = self.files.values().fold(0, |sum: u64, it| sum.saturating_add(it.bytes));
        if bytes <= budget { Ok(()) } else { Err(RenderError::OverBudget(budget)) }
    }

    /// For where Quarto works in the project itself, and would follow any link.
    pub fn is_closed(&self) -> Result<(), RenderError> {
        self.outward_links
            .first()
            .map_or(Ok(()), |link| Err(RenderError::OutwardLink(link.clone())))
    }
}

/// Makes the folders above a file, and then writes it.
pub(super) fn write_with<T>(
    path: &Path,
    write: impl FnOnce(&Path) -> std::io::Result<T>,
) -> Result<(), RenderError> {
    let folders = path.parent().map_or(Ok(()), fs::create_dir_all);
    folders.and_then(|()| write(path)).map(drop).map_err(RenderError::at(path))
}
