//! The only code that touches documents on disk.
//!
//! A file is always wholly old or wholly new. Every call reads the file again: a cached document
//! is used only if its bytes match, never because of a time stamp. All of this blocks.

mod disk;
mod disk_files;
mod error;
mod history;
mod listing;
mod recent;
mod replace;
mod transaction;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use error::{Problem, StoreError};
pub use history::ClientId;
pub use listing::{ListingError, documents_under};
pub(crate) use recent::Recent;
pub(crate) use replace::save;
pub use transaction::{Transaction, Undone};

use self::history::History;
use crate::knitr::{Dialect, Document};

/// How much text the cache holds beyond the latest document. Its trees take several times that.
const CACHE_BYTES: usize = 4 << 20;

/// A document's identity: its canonical path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Absolute, with symlinks resolved.
    pub path: PathBuf,
    /// What the extension says.
    pub dialect: Dialect,
}

impl Location {
    /// The folder that holds the document.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Reads and saves documents, and remembers how to undo the saves.
#[derive(Debug)]
pub struct Store {
    root: Option<PathBuf>,
    /// The folders that count as inside the root.
    annexes: Mutex<Vec<PathBuf>>,
    cache: Mutex<Recent<OsString, Arc<Document>>>,
    history: Mutex<History>,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            root: None,
            annexes: Mutex::default(),
            cache: Mutex::new(Recent::new(CACHE_BYTES)),
            history: Mutex::default(),
        }
    }
}

/// No update of the state behind these locks can be left half done by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    /// A store that refuses documents outside a folder.
    pub fn within(root: &Path) -> Result<Self, StoreError> {
        let root = dunce::canonicalize(root).map_err(|error| Problem::reading(error).at(root))?;
        Ok(Self { root: Some(root), ..Self::default() })
    }

    /// Allows the documents in a folder of the server's own, wherever the root is.
    pub(crate) fn admit(&self, folder: PathBuf) {
        lock(&self.annexes).push(folder);
    }

    /// The root, if there is one and a canonical path lies outside it.
    fn excluding(&self, path: impl FnOnce() -> Option<PathBuf>) -> Option<&Path> {
        let (root, annexes) = (self.root.as_ref()?, lock(&self.annexes));
        let is_inside = |path: PathBuf| annexes.iter().chain([root]).any(|it| path.starts_with(it));
        (!path().is_some_and(is_inside)).then_some(root)
    }

    /// The identity of an existing document.
    pub fn locate(&self, path: &Path) -> Result<Location, StoreError> {
        self.identify(path, || dunce::canonicalize(path).map_err(Problem::reading))
    }

    /// The identity that a document has, or will have once it is created.
    pub fn locate_new(&self, path: &Path) -> Result<Location, StoreError> {
        self.identify(path, || {
            dunce::canonicalize(path).or_else(|_| {
                let folder = dunce::canonicalize(path.parent().unwrap_or(path))
                    .map_err(|_| Problem::NoFolder)?;
                Ok(folder.join(path.file_name().unwrap_or_default()))
            })
        })
    }

    fn identify(
        &self,
        path: &Path,
        resolve: impl FnOnce() -> Result<PathBuf, Problem>,
    ) -> Result<Location, StoreError> {
        let locate = || {
            let named = Dialect::of_path(path).ok_or(Problem::NotADocument)?;
            if !path.is_absolute() {
                return Err(Problem::Relative);
            }
            let resolved = resolve();
            // Whether a file outside exists is not for the client to learn either.
            let nearest = || path.ancestors().find_map(|it| dunce::canonicalize(it).ok());
            if let Some(root) = self.excluding(|| resolved.as_ref().ok().cloned().or_else(nearest))
            {
                return Err(Problem::OutsideRoot(root.to_owned()));
            }
            resolved
                .map(|path| Location { dialect: Dialect::of_path(&path).unwrap_or(named), path })
        };
        locate().map_err(|problem| problem.at(path))
    }

    /// The document as it is on disk now.
    pub fn open(&self, location: &Location) -> Result<Arc<Document>, StoreError> {
        self.read(location).map_err(|problem| problem.at(&location.path))
    }

    fn read(&self, location: &Location) -> Result<Arc<Document>, Problem> {
        let file = &mut disk::open(&location.path)?;
        let cached = lock(&self.cache).get(location.path.as_os_str()).cloned();
        let document = Arc::new(match cached.filter(|it| it.dialect() == location.dialect) {
            Some(cached) if disk::holds(file, cached.text().as_bytes())? => return Ok(cached),
            Some(cached) => cached.revised(disk::read_text(file)?)?,
            None => Document::parse(disk::read_text(file)?, location.dialect)?,
        });
        self.remember(&location.path, &document);
        Ok(document)
    }

    fn remember(&self, path: &Path, document: &Arc<Document>) {
        let bytes = document.text().len();
        // Freeing a large tree takes time, so it happens after the lock is released.
        let evicted = lock(&self.cache).insert(path.into(), Arc::clone(document), bytes);
        drop(evicted);
    }
}
