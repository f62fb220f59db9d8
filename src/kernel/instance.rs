//! One kernel: a host, and the engine that runs steps in it.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OwnedMutexGuard;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use super::error::{KernelError, StartFailure};
use super::events::{EventSender, RunEvent};
use super::freshness::{Interpreter, KernelId};
use super::host::{AttachedKernel, Console, Host, TICK, exit_of};
use super::language::Language;
use super::options::StepRequest;
use super::outcome::{ExitReason, Outcome};
use super::step_runner::{StepRunner, follow_abandoned};
use super::tasks::off_thread;
use super::tracking::Tracked;
use crate::process::{Capped, Scratch};
use crate::store::lock;

const START_LIMIT: Duration = Duration::from_secs(30);
/// A kernel that we attach to is running already, so it answers at once unless it is busy.
const ATTACH_LIMIT: Duration = Duration::from_secs(10);
/// How long detaching waits for our code in the user's process to be interrupted.
const DETACH_LIMIT: Duration = Duration::from_secs(1);
/// How much of what a kernel printed last is shown when it fails to start.
const LAST_WORDS_BYTES: u64 = 2000;

#[derive(Debug)]
pub(super) struct Kernel {
    pub id: KernelId,
    pub host: Box<dyn Host>,
    /// None until the kernel is ready. It is locked while the kernel starts or runs our code.
    engine: Arc<tokio::sync::Mutex<Option<Engine>>>,
    is_ready: AtomicBool,
    has_run_a_step: AtomicBool,
    /// Code that ignored an interrupt has outlasted its call, and is still running.
    is_stuck: AtomicBool,
    /// Set to interrupt that code again.
    wants_interrupt: AtomicBool,
    released: CancellationToken,
    last_used: Mutex<Instant>,
}

impl Kernel {
    /// Nothing is started until [`Self::start`].
    pub fn new(host: Box<dyn Host>) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: KernelId(COUNT.fetch_add(1, Ordering::Relaxed)),
            host,
            engine: Arc::default(),
            is_ready: AtomicBool::new(false),
            has_run_a_step: AtomicBool::new(false),
            is_stuck: AtomicBool::new(false),
            wants_interrupt: AtomicBool::new(false),
            released: CancellationToken::new(),
            last_used: Mutex::new(Instant::now()),
        })
    }

    /// The R console with this process id, the kernel of this connection file, or the only console.
    pub async fn attach(target: Option<&str>, scratch: &Scratch) -> Result<Arc<Self>, KernelError> {
        let pid = match target.map(|target| target.parse().map_err(|_| Path::new(target))) {
            Some(Err(file)) => return Self::attach_to_jupyter(file, scratch).await,
            Some(Ok(pid)) => Some(pid),
            None => None,
        };
        let kernel = Self::new(Box::new(off_thread(move || Console::open(pid)).await?));
        kernel.start().await.map(|()| kernel)
    }

    async fn attach_to_jupyter(file: &Path, scratch: &Scratch) -> Result<Arc<Self>, KernelError> {
        let attaching = async {
            let kernel = Self::new(Box::new(AttachedKernel::open(file, scratch).await?));
            kernel.start_engine().await.map(|()| kernel)
        };
        let silent = "the kernel does not answer; it is busy, or its key is another";
        let attached = timeout(ATTACH_LIMIT, attaching).await.unwrap_or(Err(silent.into()));
        attached.map_err(|it| KernelError::CannotJoin { file: file.into(), cause: it.to_string() })
    }

    pub fn name(&self) -> &str {
        self.host.name()
    }

    /// An R process runs every language, through knitr. Any other runs only its own.
    pub fn uses_knitr(&self) -> bool {
        *self.host.language() == Language::R
    }

    /// None for a kernel that is never rewound.
    pub fn interpreter(&self) -> Option<Interpreter> {
        match self.host.language() {
            _ if self.host.is_attached() => None,
            Language::R => Some(Interpreter::R),
            Language::Python => Some(Interpreter::Python),
            _ => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.engine.try_lock().is_err()
    }

    pub fn last_used(&self) -> Instant {
        *lock(&self.last_used)
    }

    /// Waits for the kernel to be ready, starting it if need be. One that fails to start is ended.
    pub async fn start(&self) -> Result<(), KernelError> {
        if self.is_ready.load(Ordering::Relaxed) {
            return Ok(());
        }
        let seconds = START_LIMIT.as_secs();
        let cause = tokio::select! {
            biased;
            reason = exit_of(&*self.host) => reason.to_string(),
            started = self.start_engine() => match started {
                Ok(()) => return Ok(()),
                Err(cause) => cause.to_string(),
            },
            () = sleep(START_LIMIT) => format!("it was not ready within {seconds} seconds"),
        };
        drop(self.host.release(ExitReason::FailedToStart(cause.clone())));
        let program = self.host.program().map(|program| format!("\nIts program is {program}."));
        let cause = cause + &program.unwrap_or_default();
        let printed = self.host.log_file().and_then(|log| last_words(&log).ok());
        Err(KernelError::failed_start(
            self.name(),
            self.host.language(),
            format!("{cause}\n{}", printed.unwrap_or_default()).trim_end(),
        ))
    }

    async fn start_engine(&self) -> Result<(), StartFailure> {
        let mut engine = self.engine.lock().await;
        if engine.is_none() {
            *engine = Some(Engine::start(&*self.host).await?);
            self.is_ready.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Runs a step in a kernel that has [started](Self::start).
    pub async fn run_step(
        self: &Arc<Self>,
        request: &StepRequest<'_>,
        stop: &CancellationToken,
        events: &EventSender,
    ) -> Result<Outcome, KernelError> {
        let is_first = !self.has_run_a_step.swap(true, Ordering::Relaxed);
        if let Some(program) = self.host.program().filter(|_| is_first) {
            let (name, program) = (self.name().to_owned(), program.to_owned());
            events.send(RunEvent::NewKernel { name, program }).await;
        }
        let mut runner = StepRunner::new(&*self.host, request.options.timeout, stop, events);
        let mut guard = runner.wait_for_kernel(async { Ok(self.lock_engine().await) }).await?;
        let engine = guard.as_mut().ok_or(KernelError::NotStarted)?;
        runner.wait_for_kernel(engine.wait_until_free(self.host.is_attached())).await?;
        let outcome = engine.run_step(request, &mut runner).await;
        *lock(&self.last_used) = Instant::now();
        if let Err(KernelError::StillBusy { .. }) = outcome {
            self.is_stuck.store(true, Ordering::Relaxed);
            // Code that has not begun yet is to be interrupted as soon as it does.
            self.wants_interrupt.store(!runner.has_sent_interrupt(), Ordering::Relaxed);
            tokio::spawn(Arc::clone(self).stay_busy_until_it_ends(guard));
        }
        outcome
    }

    /// The kernel's answer to the tracking of the step that has just run, if it has given one.
    pub fn take_tracked(&self) -> Option<Tracked> {
        self.engine.try_lock().ok()?.as_mut()?.take_tracked()
    }

    pub async fn lock_engine(&self) -> OwnedMutexGuard<Option<Engine>> {
        Arc::clone(&self.engine).lock_owned().await
    }

    /// Keeps the engine locked while abandoned code runs, so that no step is queued behind it.
    async fn stay_busy_until_it_ends(self: Arc<Self>, mut engine: OwnedMutexGuard<Option<Engine>>) {
        let Some(engine) = engine.as_mut() else { return };
        let released = async {
            self.released.cancelled().await;
            // This leaves time for the last interrupt, which `release` has asked for.
            sleep(5 * TICK).await;
        };
        tokio::select! {
            _ = follow_abandoned(&*self.host, engine.pending_request(), &self.wants_interrupt) => {}
            _ = exit_of(&*self.host) => {}
            () = released => {}
        }
        self.is_stuck.store(false, Ordering::Relaxed);
    }

    /// Interrupts once more the code that has outlasted its call. Returns whether there is any.
    pub fn interrupt_abandoned_code(&self) -> bool {
        let is_stuck = self.is_stuck.load(Ordering::Relaxed);
        self.wants_interrupt.store(is_stuck, Ordering::Relaxed);
        is_stuck
    }

    /// Ends a kernel of ours, or lets go of the user's. This takes effect at once; the future only
    /// waits until the process has gone, or until our code in the user's has been interrupted.
    pub fn release(&self, reason: ExitReason) -> impl Future<Output = ()> + Send + use<> {
        self.interrupt_abandoned_code();
        self.released.cancel();
        let ending = self.host.release(reason);
        let engine = self.host.is_attached().then(|| Arc::clone(&self.engine));
        async move {
            ending.await;
            if let Some(engine) = engine {
                drop(timeout(DETACH_LIMIT, engine.lock()).await);
            }
        }
    }
}

/// The end of a kernel's log.
fn last_words(log: &Path) -> io::Result<String> {
    let (mut log, mut bytes) = (std::fs::File::open(log)?, Vec::new());
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LAST_WORDS_BYTES)))?;
    log.take(LAST_WORDS_BYTES).read_to_end(&mut bytes)?;
    let mut words = Capped::new(2 * bytes.len());
    words.push(&bytes);
    Ok(words.text().trim().to_owned())
}
