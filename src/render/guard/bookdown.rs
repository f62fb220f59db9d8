//! The folders that bookdown moves. After a render it puts each `NAME_files` and `NAME_cache` in
//! the book's root into `_bookdown_files`, and before the next it takes them out again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::backup::{exists, walk};
use super::names::{entries, is_figure, name_of};
use crate::render::error::RenderError;

const STORE: &str = "_bookdown_files";

/// Those that were in the root before the render, and so belong there afterwards.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct MovedFolders(Vec<PathBuf>);

impl MovedFolders {
    /// Fails if taking a folder out of the store would overwrite a file of the user's.
    pub fn note(root: &Path) -> Result<Self, RenderError> {
        let is_moved = |path: &PathBuf| {
            let name = name_of(path);
            let stem = name.strip_suffix("_files").or(name.strip_suffix("_cache"));
            name != STORE && stem.is_some() && path.is_dir()
        };
        let folders: Vec<_> = entries(root).filter(is_moved).collect();
        for folder in folders.iter().filter(|it| name_of(it).ends_with("_files")) {
            for (entry, relative) in walk(&in_store(folder)) {
                let own = folder.join(&relative);
                if entry.file_type().is_file() && !is_figure(&relative) && exists(&own) {
                    return Err(RenderError::BookdownCopy { own, copy: entry.into_path() });
                }
            }
        }
        Ok(Self(folders))
    }

    pub fn move_back(&self) -> io::Result<()> {
        for folder in &self.0 {
            let stored = in_store(folder);
            if !exists(folder) && exists(&stored) {
                fs::rename(&stored, folder)?;
                // This removes the store only if it is empty.
                let _ = stored.parent().map(fs::remove_dir);
            }
        }
        Ok(())
    }
}

fn in_store(folder: &Path) -> PathBuf {
    folder.with_file_name(STORE).join(name_of(folder))
}
