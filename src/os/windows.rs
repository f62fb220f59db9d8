//! Windows.

use std::env;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

/// A new file inherits its folder's access list.
pub(crate) fn copy_access(_old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    new.set_permissions(metadata.permissions())
}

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

pub(crate) const USUAL_FOLDERS: &[&str] = &[r"C:\Program Files\Quarto\bin"];

/// R has used UTF-8 on Windows since 4.2.
pub(crate) const UTF8_LOCALE: Option<&str> = None;

/// The temporary folder is the user's own already.
pub(crate) fn private_folder_permissions() -> Option<Permissions> {
    None
}

/// Nothing outlives a killed process here to clean up after it.
#[derive(Debug)]
pub(crate) struct Watchdog;

impl Watchdog {
    pub fn removing(_folder: &Path) -> io::Result<Self> {
        Ok(Self)
    }
}

/// A process and its descendants, all of which are killed when this is dropped or the server dies.
#[derive(Debug)]
pub(crate) struct Group {
    _job: win32job::Job,
}

impl Group {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        let job = win32job::Job::create_with_limit_info(
            win32job::ExtendedLimitInfo::new().limit_kill_on_job_close(),
        )?;
        let child = command.kill_on_drop(true).spawn()?;
        child.raw_handle().map(|handle| job.assign_process(handle as isize)).transpose()?;
        Ok((Self { _job: job }, child))
    }

    /// Windows cannot send Ctrl-C to one child alone.
    pub fn interrupt(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Kernels have no sockets in files here.
pub(crate) const SOCKET_FOLDER_BYTES: Option<usize> = None;

pub(crate) async fn is_listening(_socket: &Path) -> bool {
    false
}

/// It inherits the access list of the user's home.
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

/// Asking takes unsafe code. A console that ends in order removes its mailbox, which tells too.
pub(crate) fn is_alive(_pid: u32) -> bool {
    true
}

pub(crate) fn interrupt(_pid: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn jupyter_user_folder() -> Option<PathBuf> {
    Some(Path::new(&env::var_os("APPDATA")?).join("jupyter"))
}

/// Any user can write to the one under `PROGRAMDATA`, so Jupyter leaves it out too.
pub(crate) fn jupyter_system_folders() -> Vec<PathBuf> {
    Vec::new()
}
