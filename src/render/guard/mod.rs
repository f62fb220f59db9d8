//! A render replaces only its own outputs: whatever else stood there before is there afterwards.
//!
//! The renderers overwrite and delete files that are named after the document, such as `NAME.tex`
//! and all of `NAME_files`. Those stay where they are during a render, since the document's code may
//! read them, but each has a backup. A journal on disk lists the backups, so that they can be
//! restored by whoever next holds the render's lock: the render itself, a watcher process if the
//! server is killed, or the next render if the whole machine went down.

mod backup;
mod bookdown;
mod claims;
mod journal;
mod leftovers;
mod names;
mod records;
mod scope;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::process::Command;

use self::journal::{Journal, RenderOutcome};
use self::records::RenderRecords;
pub(super) use self::scope::RenderScope;
use super::error::RenderError;
use super::job::RenderJob;
use super::progress::{RenderStep, StepListener};
use super::turns::{RenderLock, RenderTurn};
use crate::os;
use crate::process::Finished;
use crate::store::lock;

/// How soon a backup follows a change that the user or the document's code makes.
const REFRESH_EVERY: Duration = Duration::from_millis(50);

static CAN_START_WATCHER: AtomicBool = AtomicBool::new(false);

/// Declares that this program has the `watch-render` command. One that embeds the library has not.
pub(crate) fn enable_watcher() {
    CAN_START_WATCHER.store(true, Ordering::Relaxed);
}

/// The `watch-render` command: waits until the server that started it dies, and then restores the
/// files of the render whose records are in `folder`. A render that ends normally kills the watcher.
pub(crate) fn watch(folder: &Path) -> Result<(), RenderError> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let held = RenderLock::wait_for(folder).map_err(RenderError::at(folder))?;
    Journal::recover(&held.folder)
}

/// Protects the user's files during one render. Dropping it restores them as after a failure.
/// Make it before starting the renderer, so that the renderer is dropped, and killed, first.
pub(super) struct FileGuard {
    journal: Arc<Mutex<Journal>>,
    records: RenderRecords,
    /// The thread that refreshes the backups, which ends when the sender is dropped. None once
    /// the files have been restored.
    refresher: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    _watcher: Option<WatcherProcess>,
    _turn: RenderTurn,
}

impl FileGuard {
    /// Blocks while it makes the backups.
    pub fn start(turn: RenderTurn, scope: RenderScope) -> Result<Self, RenderError> {
        let folder = &turn.lock.folder;
        Journal::recover(folder)?;
        let _watcher = WatcherProcess::start(folder);
        let journal = Arc::new(Mutex::new(Journal::begin(folder, scope)?));
        let records = RenderRecords::in_folder(folder);
        let claims = records.claims();
        let (stop, stopped) = mpsc::channel();
        let shared = Arc::clone(&journal);
        let thread = std::thread::Builder::new().spawn(move || {
            // This takes a while, which passes as the renderer starts up.
            lock(&shared).flush();
            let mut pause = REFRESH_EVERY;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let start = Instant::now();
                lock(&shared).refresh();
                // A large folder must not take the processor from the renderer.
                pause = REFRESH_EVERY.max(start.elapsed() * 20);
                claims::answer(&claims, |path| lock(&shared).extend_to(path));
            }
        })?;
        Ok(Self { journal, records, refresher: Some((stop, thread)), _watcher, _turn: turn })
    }

    /// The file in which the renderer must name each file that pandoc is about to write.
    pub fn renderer_log(&self) -> PathBuf {
        self.records.renderer_log()
    }

    /// The folder in which the renderer may ask for other names to be protected; see [`claims`].
    pub fn claims_folder(&self) -> PathBuf {
        self.records.claims()
    }

    /// [`RenderJob::run`], for the renderer.
    pub async fn run(
        &self,
        job: RenderJob<'_>,
        mut command: Command,
        temporary: &Path,
    ) -> Result<Finished, RenderError> {
        command.stdin(self.records.renderer_input()?);
        let listener = StartedDocumentRecorder { records: &self.records, next: job.listener };
        RenderJob { listener: &listener, ..job }.run(&mut command, temporary).await
    }

    /// Blocks while it restores the user's files. Returns warnings for the reply. The turn lasts
    /// until the guard is dropped.
    pub fn finish(&mut self, succeeded: bool) -> Result<Vec<String>, RenderError> {
        self.restore(if succeeded { RenderOutcome::Succeeded } else { RenderOutcome::Failed })
    }

    fn restore(&mut self, outcome: RenderOutcome) -> Result<Vec<String>, RenderError> {
        let Some((stop, thread)) = self.refresher.take() else { return Ok(Vec::new()) };
        drop(stop);
        let _ = thread.join();
        lock(&self.journal).restore(outcome)
    }
}

impl Drop for FileGuard {
    fn drop(&mut self) {
        if let Err(error) = self.restore(RenderOutcome::Failed) {
            tracing::error!("{error}");
        }
    }
}

/// Notes which of a project's documents Quarto starts on, which its log file leaves out.
struct StartedDocumentRecorder<'a> {
    records: &'a RenderRecords,
    next: &'a dyn StepListener,
}

impl StepListener for StartedDocumentRecorder<'_> {
    fn step_started(&self, step: RenderStep) {
        if step.is_file {
            let mut options = std::fs::File::options();
            let list = options.append(true).create(true).open(self.records.started_list());
            if let Err(error) = list.and_then(|mut list| writeln!(list, "{}", step.name)) {
                tracing::warn!("could not record the start of {}: {error}", step.name);
            }
        }
        self.next.step_started(step);
    }
}

/// A process that runs [`watch`]. It learns of the server's death by the end of its input.
struct WatcherProcess(Child);

impl WatcherProcess {
    /// Without a watcher, what a killed render displaced is restored by the next one.
    fn start(folder: &Path) -> Option<Self> {
        let spawn = || {
            let mut command = std::process::Command::new(std::env::current_exe()?);
            command.arg("watch-render").arg(folder).env_remove("RMD_EDITOR_TOKEN");
            os::detach(&mut command);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        };
        let child = CAN_START_WATCHER.load(Ordering::Relaxed).then(spawn)?;
        child.inspect_err(|error| tracing::warn!("no watcher for a render: {error}")).ok().map(Self)
    }
}

impl Drop for WatcherProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
