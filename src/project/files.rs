//! The seam through which a project is read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::knitr::{Dialect, Document};

/// The files around a document. A language server would answer from its open buffers first.
pub trait Files: Send + Sync {
    /// The one path that identifies an existing file or folder.
    fn identify(&self, path: &Path) -> Option<PathBuf>;
    /// The content of a text file that holds a document or code.
    fn text(&self, path: &Path) -> Option<Arc<str>>;
    /// The content of a settings file, or why it cannot be read; nothing if there is no such file.
    fn settings_text(&self, path: &Path) -> Option<Result<String, String>>;
    /// The document at an identified path.
    fn document(&self, path: &Path, dialect: Dialect) -> Option<Arc<Document>>;
    /// What is directly in a folder, sorted by name.
    fn entries(&self, folder: &Path) -> Arc<[Entry]>;
    /// A variable of the environment in which renders and kernels are started.
    fn variable(&self, name: &str) -> Option<String>;
}

/// A file or a folder in a folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// Its name.
    pub name: OsString,
    /// False for a link to a folder, so that no walk goes in circles.
    pub is_folder: bool,
}

/// A document with its path.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its identity.
    pub path: PathBuf,
    /// Its content.
    pub document: Arc<Document>,
}

impl Member {
    /// The file's name, for messages.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// The surroundings of a document that is read on its own.
pub(super) struct NoFiles;

impl Files for NoFiles {
    fn identify(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn text(&self, _: &Path) -> Option<Arc<str>> {
        None
    }

    fn settings_text(&self, _: &Path) -> Option<Result<String, String>> {
        None
    }

    fn document(&self, _: &Path, _: Dialect) -> Option<Arc<Document>> {
        None
    }

    fn entries(&self, _: &Path) -> Arc<[Entry]> {
        Arc::default()
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

/// The files in a folder, and in the folders below it that `enters` allows, sorted.
pub(super) fn files_under(
    files: &dyn Files,
    folder: &Path,
    enters: impl Fn(&Entry) -> bool,
) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in files.entries(&folder).iter().filter(|entry| !starts_with(entry, '.')) {
            match entry.is_folder {
                true => pending.extend(enters(entry).then(|| folder.join(&entry.name))),
                false => found.push(folder.join(&entry.name)),
            }
        }
    }
    found.sort();
    found
}

pub(super) fn starts_with(entry: &Entry, mark: char) -> bool {
    entry.name.to_string_lossy().starts_with(mark)
}

/// Whether the name starts with `_`, which marks a file that is only a part of another.
pub(super) fn is_partial(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"_"))
}
