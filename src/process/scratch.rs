//! One private folder for all of a server's temporary files, made on first use and removed when
//! the server ends, however it ends.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use crate::os::{PrivateFolder, private_folder_builder};
use crate::store::lock;

/// Clones share the same folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    top: Option<PrivateFolder>,
    keeps_reply_files: bool,
}

impl Scratch {
    /// A new folder that only this user can enter. Dropping it removes it. Keep the prefix short:
    /// a socket's path may only have about 100 bytes.
    pub fn folder(&self, prefix: &str) -> io::Result<TempDir> {
        let mut state = lock(&self.0);
        // A system's cleaner may remove the folder of a server that has run for days.
        let top = match state.top.take().filter(|top| top.path().exists()) {
            Some(made) => made,
            None => PrivateFolder::new(&dunce::canonicalize(std::env::temp_dir())?)?,
        };
        private_folder_builder(prefix).tempdir_in(state.top.insert(top).path())
    }

    /// Lets the files that replies name outlast this process, for a command that prints one reply
    /// and ends.
    pub fn keep_reply_files(&self) {
        lock(&self.0).keeps_reply_files = true;
    }

    pub fn keeps_reply_files(&self) -> bool {
        lock(&self.0).keeps_reply_files
    }

    /// A new private folder for the files that one reply names.
    pub fn reply_folder(&self) -> io::Result<PathBuf> {
        let folder = match self.keeps_reply_files() {
            true => private_folder_builder("rmd-editor-output-").tempdir(),
            false => self.folder("output-"),
        };
        Ok(folder?.keep())
    }

    pub fn remove(&self) {
        lock(&self.0).top.take();
    }
}
