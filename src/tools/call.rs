//! What a call runs in: the process's workspace, the client's session, and the call itself.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::jobs::{Job, Jobs};
use super::scheduler::Scheduler;
use super::turns::Turns;
use super::view::{RetainedViews, Views};
use crate::kernel::Kernels;
use crate::process::Scratch;
use crate::render::Projects;
use crate::store::{ClientId, Location, Store, StoreError, lock};

/// A reply that tells of an outside change waits this long, so that calls which the client had
/// sent by then are read, and known to be older than the news.
const GRACE: Duration = Duration::from_millis(20);

/// What all clients of one process share.
#[derive(Debug, Default)]
pub struct Workspace {
    pub(crate) store: Store,
    pub(crate) kernels: Kernels,
    pub(crate) projects: Projects,
    pub(crate) scratch: Scratch,
    pub(super) scheduler: Scheduler,
    pub(super) turns: Turns,
    pub(super) jobs: Arc<Jobs>,
    pub(super) retained_views: RetainedViews,
}

impl Workspace {
    /// A workspace on a store. Its calls read and save on the thread that polls them.
    pub fn new(store: Store) -> Arc<Self> {
        Self::with_scheduler(store, Scheduler::default())
    }

    pub(crate) fn with_scheduler(store: Store, scheduler: Scheduler) -> Arc<Self> {
        Arc::new(Self { store, scheduler, ..Self::default() })
    }

    /// Ends all that the workspace started, and removes its temporary files.
    pub async fn close(&self) {
        tokio::join!(self.jobs.close(), self.kernels.close());
        self.scratch.remove();
    }
}

/// One client.
#[derive(Debug)]
pub struct Session {
    pub(super) workspace: Arc<Workspace>,
    pub(super) id: ClientId,
    pub(super) views: Views,
}

impl Session {
    /// A client that has seen no document yet.
    pub fn new(workspace: &Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self {
            workspace: Arc::clone(workspace),
            id: ClientId::unique(),
            views: Views::default(),
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.workspace.store.forget_client(self.id);
    }
}

/// How far a long call has come.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The steps finished, which only grows.
    pub done: usize,
    /// All the steps, where that is known.
    pub total: Option<usize>,
    /// What is being worked on.
    pub message: String,
}

/// One call of a tool.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) session: Arc<Session>,
    /// When the request was read.
    pub arrived: Instant,
    /// Cancelling it interrupts a run or a render.
    pub cancel: CancellationToken,
    /// Where progress goes, if the caller asked for it.
    pub progress: Option<UnboundedSender<Progress>>,
    /// The background job that this call is, if it is one.
    pub(super) job: Option<Arc<Job>>,
    /// The `file_path` as given, and the existing document that it named when the call arrived.
    located: Option<(String, Location)>,
    /// The reply is held back until then.
    reply_at: Arc<Mutex<Option<Instant>>>,
}

impl Call {
    /// A call that arrives now, and reports no progress.
    pub fn new(session: &Arc<Session>) -> Self {
        Self {
            session: Arc::clone(session),
            arrived: Instant::now(),
            cancel: CancellationToken::new(),
            progress: None,
            job: None,
            located: None,
            reply_at: Arc::default(),
        }
    }

    /// The path under which the call takes its turn.
    pub(super) fn identify_document(&mut self, file_path: &str) -> PathBuf {
        let path = Path::new(file_path);
        self.located = self.store().locate(path).ok().map(|it| (file_path.to_owned(), it));
        let location = self.locate(file_path).or_else(|_| self.store().locate_new(path));
        location.map_or_else(|_| path.to_owned(), |it| it.path)
    }

    /// The identity of an existing document.
    pub(super) fn locate(&self, file_path: &str) -> Result<Location, StoreError> {
        match &self.located {
            Some((given, location)) if given == file_path => Ok(location.clone()),
            _ => self.store().locate(Path::new(file_path)),
        }
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.session.workspace
    }

    pub(super) fn store(&self) -> &Store {
        &self.workspace().store
    }

    pub(super) fn report(&self, progress: Progress) {
        // A caller that has stopped listening still gets the reply.
        let _ = self.progress.as_ref().map(|sender| sender.send(progress));
    }

    /// Passes on what the code has just printed, for a client that waits for this call as a job.
    pub(super) fn report_output(&self, bytes: &[u8]) {
        self.job.iter().for_each(|job| job.note_output(bytes));
    }

    /// The earliest time at which the client can know what this call's reply tells it.
    pub(super) fn reply_time(&self) -> Instant {
        Instant::now() + GRACE
    }

    /// Holds the reply back until its [time](Self::reply_time), which it returns.
    pub(super) fn hold_reply(&self) -> Instant {
        *lock(&self.reply_at).insert(self.reply_time())
    }

    pub(super) async fn settle(&self) {
        let reply_at = lock(&self.reply_at).take();
        if let Some(reply_at) = reply_at {
            tokio::time::sleep_until(reply_at.into()).await;
        }
    }
}

/// Why a call failed: the cause, the place and the way out. Any error converts to it.
#[derive(Debug)]
pub struct Failure(String);

impl Failure {
    /// A failure in these words.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
