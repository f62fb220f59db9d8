//! A folder that only this user can enter, and that goes when it is dropped or the server dies.

use std::io;
use std::path::{Path, PathBuf};

use super::{Watchdog, private_folder_permissions};

#[derive(Debug)]
pub(crate) struct PrivateFolder {
    path: PathBuf,
    _watchdog: Watchdog,
}

impl PrivateFolder {
    pub fn new(parent: &Path) -> io::Result<Self> {
        let folder = private_folder_builder("rmd-editor-").tempdir_in(parent)?;
        Ok(Self { _watchdog: Watchdog::removing(folder.path())?, path: folder.keep() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

pub(crate) fn private_folder_builder(prefix: &str) -> tempfile::Builder<'_, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix);
    if let Some(permissions) = private_folder_permissions() {
        builder.permissions(permissions);
    }
    builder
}
