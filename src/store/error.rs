//! What can go wrong with a file, in words that name the way out.

use std::io;
use std::path::{Path, PathBuf};

use crate::knitr::TooLarge;
use crate::limits::{UNDO_BYTES, UNDO_DEPTH};

/// A problem with one file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}.", path.display())]
pub struct StoreError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a file. The message says it all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Problem {
    #[error("not an R Markdown or Quarto document; the name must end in .Rmd or .qmd")]
    NotADocument,
    #[error("the path must be absolute")]
    Relative,
    #[error("it lies outside {}, to which this server is confined", .0.display())]
    OutsideRoot(PathBuf),
    #[error("the file does not exist; check the path, or make it with create_rmd")]
    NotFound,
    #[error("its folder does not exist; make the folder first")]
    NoFolder,
    #[error("not a regular file")]
    NotAFile,
    #[error("the file exists already; pass overwrite=true to replace it")]
    Exists,
    #[error(
        "line {0} is not UTF-8 text, or holds a NUL; re-save the file as UTF-8 (in RStudio: File > Save with Encoding)"
    )]
    NotUtf8(usize),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("the file is read-only, and was left as it is; make it writable first")]
    ReadOnly,
    #[error(
        "cannot save it, so it was left as it is: {0}; a save needs room for a second copy in a writable folder"
    )]
    Write(io::Error),
    #[error(
        "a save of several files failed half-way, and this one could not be put back ({0}); it holds the edit and the others may not"
    )]
    Rollback(Box<Problem>),
    #[error("another process keeps the file locked; try again")]
    Busy,
    #[error("another program changed the file during the edit, which was not saved; try again")]
    ChangedMeanwhile,
    #[error(
        "there is no edit to undo; a client can take back only its own last {UNDO_DEPTH}, and the server keeps {} MiB for that",
        UNDO_BYTES >> 20
    )]
    NothingToUndo,
    #[error(
        "the file has changed since the edit, in cells that the edit wrote or in a way that clashes with its undoing; nothing was undone"
    )]
    ChangedSince,
}

impl Problem {
    pub(super) fn at(self, path: &Path) -> StoreError {
        StoreError { path: path.to_owned(), problem: self }
    }

    pub(super) fn reading(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::NotFound } else { Self::Read(error) }
    }
}
