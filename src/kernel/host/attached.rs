//! A Jupyter kernel of the user's on this machine, which we join by its connection file.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use tempfile::TempDir;

use super::interface::{Host, Link, RProcess};
use crate::kernel::error::StartFailure;
use crate::kernel::jupyter::{Client, ConnectionFile, ZmqTransport};
use crate::kernel::language::Language;
use crate::kernel::outcome::ExitReason;
use crate::kernel::tasks::{BoxFuture, DropOffThread, off_thread};
use crate::os;
use crate::process::Scratch;

#[derive(Debug)]
pub(in crate::kernel) struct AttachedKernel {
    name: String,
    language: Language,
    connection: ConnectionFile,
    r_process: OnceLock<RProcess>,
    folder: PathBuf,
    _folder_guard: DropOffThread<TempDir>,
}

impl AttachedKernel {
    /// Asks the kernel for its language, and so waits for as long as the kernel is busy.
    pub async fn open(file: &Path, scratch: &Scratch) -> Result<Self, StartFailure> {
        let path = file.to_owned();
        let connection = off_thread(move || ConnectionFile::read(&path)).await?;
        if !connection.is_open().await {
            return Err("its kernel is not running".into());
        }
        let mut client = Client::new(Box::new(ZmqTransport::connect(&connection).await?));
        let language = client.synchronise().await?;
        let folder = scratch.folder("k")?;
        Ok(Self {
            name: format!("Jupyter kernel {} ({language})", file.display()),
            language,
            connection,
            r_process: OnceLock::new(),
            folder: folder.path().to_owned(),
            _folder_guard: DropOffThread::new(folder),
        })
    }
}

impl Host for AttachedKernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn language(&self) -> &Language {
        &self.language
    }

    fn is_attached(&self) -> bool {
        true
    }

    fn connect(&self) -> BoxFuture<'_, Result<Link, StartFailure>> {
        Box::pin(async {
            Ok(Link::Jupyter(Box::new(ZmqTransport::connect(&self.connection).await?)))
        })
    }

    fn exit_reason(&self) -> BoxFuture<'_, Option<ExitReason>> {
        Box::pin(async { (!self.connection.is_open().await).then_some(ExitReason::SocketsClosed) })
    }

    /// Each check opens a new connection.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(500)
    }

    /// IRkernel ignores `interrupt_request`, so it gets a signal.
    fn interrupt(&self) -> BoxFuture<'_, bool> {
        Box::pin(async { self.r_process.get().is_some_and(|it| os::interrupt(it.pid).is_ok()) })
    }

    fn shared_folder(&self) -> Option<&Path> {
        Some(&self.folder)
    }

    fn note_r_process(&self, process: RProcess) {
        if process.is_on_this_machine() {
            self.r_process.get_or_init(|| process);
        }
    }
}
