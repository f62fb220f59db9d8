//! What every place that runs code must offer.

use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::kernel::error::StartFailure;
use crate::kernel::jupyter::Transport;
use crate::kernel::language::Language;
use crate::kernel::outcome::ExitReason;
use crate::kernel::tasks::BoxFuture;
use crate::os;

/// How soon a death, a deadline or a console's reply is noticed.
pub(in crate::kernel) const TICK: Duration = Duration::from_millis(10);

/// A way to talk to a host's process.
#[derive(Debug)]
pub(in crate::kernel) enum Link {
    Jupyter(Box<dyn Transport>),
    /// A folder in which an R console looks for requests.
    Mailbox(PathBuf),
}

pub(in crate::kernel) trait Host: Debug + Send + Sync {
    /// What replies call it.
    fn name(&self) -> &str;

    /// In lower case.
    fn language(&self) -> &Language;

    /// The interpreter that we start, for the first reply to name.
    fn program(&self) -> Option<&str> {
        None
    }

    /// Whether the process is the user's. They may be running code of their own in it, and we
    /// never end or restart it.
    fn is_attached(&self) -> bool;

    /// Starts the process if need be, and connects to it. If the future is dropped, a later call
    /// must connect to the same process.
    fn connect(&self) -> BoxFuture<'_, Result<Link, StartFailure>>;

    /// Why the process is no longer there, or None while it is.
    fn exit_reason(&self) -> BoxFuture<'_, Option<ExitReason>>;

    /// How often [`Self::exit_reason`] is asked while code runs.
    fn poll_interval(&self) -> Duration {
        TICK
    }

    /// Interrupts the process from outside. Returns false if it cannot, and then a Jupyter
    /// `interrupt_request` is sent instead.
    fn interrupt(&self) -> BoxFuture<'_, bool>;

    /// Ends a process of ours. The exit reason must be set before this returns; the future only
    /// waits for the process to be gone, and may be dropped.
    fn release(&self, _reason: ExitReason) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// A host like this one that has not started yet, for a restart.
    fn fresh_copy(&self) -> io::Result<Box<dyn Host>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// A private folder that both we and the process can use, if we share a disk with it. R looks
    /// there for a request to stop, which reaches it even where a signal does not.
    fn shared_folder(&self) -> Option<&Path> {
        None
    }

    /// A file on our disk to which the process appends its text. That keeps what child processes
    /// print, and the last words before a crash. Without one, all text comes in messages.
    fn log_file(&self) -> Option<PathBuf> {
        None
    }

    /// Tells the host which process answered, for one that cannot know by itself.
    fn note_r_process(&self, _process: RProcess) {}
}

/// Resolves when a host's process is no longer there.
pub(in crate::kernel) async fn exit_of(host: &dyn Host) -> ExitReason {
    loop {
        tokio::time::sleep(host.poll_interval()).await;
        if let Some(reason) = host.exit_reason().await {
            return reason;
        }
    }
}

/// An R process, as it describes itself.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub(in crate::kernel) struct RProcess {
    pub pid: u32,
    host: String,
    /// Its working directory at that time.
    pub folder: String,
}

impl RProcess {
    /// The id of a process on another machine must never be signalled here.
    pub fn is_on_this_machine(&self) -> bool {
        os::is_this_host(&self.host)
    }
}
