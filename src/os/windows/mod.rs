//! Windows.

mod access;
mod processes;
mod programs;

use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

pub(crate) use access::copy_access;
pub(crate) use processes::{Group, detach, interrupt, is_alive, is_output_closed};
pub(crate) use programs::{PROGRAM_SUBFOLDERS, PROGRAM_SUFFIXES, usual_folders};

use super::cleanup::clean_up;

/// The file to lock in a document's stead, since Windows cannot replace a file that is open. Every
/// spelling of the document's path gives the same one, and its folder exists.
pub(crate) fn lock_file_of(document: &Path) -> io::Result<Option<PathBuf>> {
    // Only the folder is resolved by opening it: an open document would fail another's save.
    let folder = std::fs::canonicalize(document.parent().unwrap_or(document))?;
    let path = folder.join(document.file_name().unwrap_or_default());
    let hash = xxhash_rust::xxh3::xxh3_128(path.to_string_lossy().to_uppercase().as_bytes());
    // AppData will not do, since a client from the Microsoft Store gets a private copy of it.
    let locks = env::home_dir().ok_or(io::ErrorKind::NotFound)?.join(r".rmd-editor\locks");
    std::fs::create_dir_all(&locks)?;
    Ok(Some(locks.join(format!("{hash:032x}"))))
}

pub(crate) fn new_file_permissions() -> Option<Permissions> {
    None
}

/// Windows cannot open a folder as a file; NTFS journals the rename itself.
pub(crate) fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

/// Resolves when the process is asked to end.
pub(crate) async fn termination() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// R has used UTF-8 on Windows since 4.2.
pub(crate) fn use_utf8_locale(_command: &mut tokio::process::Command) {}

/// The temporary folder is the user's own already.
pub(crate) fn private_folder_permissions() -> Option<Permissions> {
    None
}

/// Removes a folder when it is dropped. Nothing outlives a killed server here to do so.
#[derive(Debug)]
pub(crate) struct Watchdog(PathBuf);

impl Watchdog {
    pub fn removing(folder: &Path) -> io::Result<Self> {
        Ok(Self(folder.to_owned()))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        // A process that was just killed holds on to its files for a moment.
        clean_up(move || {
            for _ in 0..40 {
                if std::fs::remove_dir_all(&folder).is_ok() || !folder.exists() {
                    break;
                }
                std::thread::sleep(Duration::from_millis(50));
            }
        });
    }
}

/// Kernels have no sockets in files here.
pub(crate) const SOCKET_FOLDER_BYTES: Option<usize> = None;

pub(crate) async fn is_listening(_socket: &Path) -> bool {
    false
}

/// The folder inherits the access list of the user's home.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Whether this is a folder, not a link to one.
pub(crate) fn is_private(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|it| it.is_dir())
}

pub(crate) fn is_this_host(name: &str) -> bool {
    env::var("COMPUTERNAME").is_ok_and(|own| own.eq_ignore_ascii_case(name))
}

pub(crate) fn jupyter_user_folder() -> Option<PathBuf> {
    Some(Path::new(&env::var_os("APPDATA")?).join("jupyter"))
}

/// There are none: any user can write to the folder under `PROGRAMDATA`, so Jupyter ignores it too.
pub(crate) fn jupyter_system_folders() -> Vec<PathBuf> {
    Vec::new()
}

/// On Windows all threads allocate from one heap already.
pub(crate) fn share_one_heap() {}
