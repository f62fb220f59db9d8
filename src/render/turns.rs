//! Renders that would write the same files take turns: within a process in the order in which they
//! arrived, and between a user's processes by a lock file in their cache folder.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_128;

use super::background::in_background;
use super::error::RenderError;
use crate::os;
use crate::store::lock;

/// How often a lock that another process holds is tried again.
const RETRY_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(super) struct RenderQueues(Mutex<HashMap<String, Arc<Queue<()>>>>);

/// The right to render a document or a project, until it is dropped.
pub(super) struct RenderTurn {
    // Declared first, so that the next render in the queue finds the lock free.
    pub lock: RenderLock,
    _place_in_queue: OwnedMutexGuard<()>,
}

impl RenderQueues {
    /// Joins the queue when first polled, so it must be the first thing that a call awaits.
    pub async fn turn(
        &self,
        key: &Path,
        cancel: &CancellationToken,
    ) -> Result<RenderTurn, RenderError> {
        // On Windows and macOS, names that differ only in case are one file.
        let name = format!("{:032x}", xxh3_128(key.to_string_lossy().to_lowercase().as_bytes()));
        let queue = {
            let mut queues = lock(&self.0);
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
            Arc::clone(queues.entry(name.clone()).or_default())
        };
        let waiting = async {
            let _place_in_queue = queue.lock_owned().await;
            let folder = in_background(move || Ok(records_folder()?.join(name))).await?;
            loop {
                let folder = folder.clone();
                let attempt =
                    move || RenderLock::try_take(&folder).map_err(RenderError::at(&folder));
                match in_background(attempt).await? {
                    Some(lock) => return Ok(RenderTurn { lock, _place_in_queue }),
                    None => tokio::time::sleep(RETRY_EVERY).await,
                }
            }
        };
        cancel.run_until_cancelled(waiting).await.ok_or(RenderError::Cancelled)?
    }
}

/// An exclusive lock on a render's records. Its file exists only while somebody holds it.
pub(super) struct RenderLock {
    /// None only while it is being dropped.
    file: Option<File>,
    /// Where the holder may keep its records. It is not created here.
    pub folder: PathBuf,
}

impl RenderLock {
    /// Blocks the thread until the lock is free.
    pub fn wait_for(folder: &Path) -> io::Result<Self> {
        loop {
            match Self::try_take(folder)? {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(RETRY_EVERY),
            }
        }
    }

    fn try_take(folder: &Path) -> io::Result<Option<Self>> {
        let _gate = lock_gate(folder.parent().unwrap_or(folder))?;
        let file = open_lock_file(&folder.with_extension("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file: Some(file), folder: folder.to_owned() })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for RenderLock {
    fn drop(&mut self) {
        let gate = lock_gate(self.folder.parent().unwrap_or(&self.folder));
        let _ = self.file.take().map(|file| file.unlock());
        if gate.is_ok() {
            let _ = fs::remove_file(self.folder.with_extension("lock"));
        }
    }
}

/// Held for the instant in which a lock file is opened or removed, so that no process ever locks a
/// file that another has just removed.
fn lock_gate(records: &Path) -> io::Result<File> {
    let gate = open_lock_file(&records.join("gate.lock"))?;
    gate.lock().map(|()| gate)
}

pub(super) fn open_lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Under the home folder, on which a terminal and an MCP client agree even if the client passes on
/// few variables. Containers often have no writable home, so there it is a temporary folder.
fn records_folder() -> Result<PathBuf, RenderError> {
    let usable = |folder: PathBuf| {
        let check = || {
            os::create_private_folder(&folder)?;
            if !os::is_private(&folder) {
                return Err(io::Error::other("only its owner may be able to enter this folder"));
            }
            lock_gate(&folder)
        };
        check().map_err(RenderError::at(&folder)).map(|_| folder)
    };
    let home = std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
    match home.and_then(|home| usable(home.join(".cache/rmd-editor/renders")).ok()) {
        Some(folder) => Ok(folder),
        None => usable(std::path::absolute(std::env::temp_dir())?.join("rmd-editor.renders")),
    }
}
