//! Keeping one slow call from holding up the others, at no cost to the quick ones.
//!
//! Reading and editing are blocking work, and nearly always over in less time than waking another
//! thread would take. So the thread that drives the async runtime, the *leader*, steps out of the
//! runtime and does that work itself. If it stays away for long, as it does while it waits for a
//! lock or a slow disk, a new thread takes the lead, and the old one ends with its work.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};

use crate::store::lock;

/// How often the monitor looks. Work that it finds twice in a row is slow.
const PATIENCE: Duration = Duration::from_millis(40);

/// What the main thread has on most systems; the parsers' limits on nesting assume it.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// Where blocking work goes. The default one has no threads, and does the work at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scheduler(Option<mpsc::UnboundedSender<Job>>);

impl Scheduler {
    /// Does blocking work. Returns nothing if the process is ending, or the work panicked.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let Some(jobs) = &self.0 else { return Some(work()) };
        let (sender, result) = oneshot::channel();
        jobs.send(Box::new(move || drop(sender.send(work())))).ok()?;
        result.await.ok()
    }

    /// Runs a task to its end on a new runtime, with a scheduler for its blocking work.
    pub fn block_on<F>(task: impl FnOnce(Self) -> F) -> io::Result<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (sender, jobs) = mpsc::unbounded_channel();
        let team = Arc::new(Team {
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            vacant_lead: Mutex::new(None),
            jobs_begun: AtomicU64::new(0),
            monitor: thread::current(),
            is_monitor_asleep: AtomicBool::new(false),
            outcome: Mutex::new(None),
        });
        team.start_leader(Lead { task: Box::pin(task(Self(Some(sender)))), jobs })?;
        let outcome = team.monitor();
        // Dropping the runtime would wait for a blocked read of standard input.
        std::mem::forget(team);
        outcome
    }
}

/// What a thread needs in order to lead.
struct Lead<F> {
    task: Pin<Box<F>>,
    jobs: mpsc::UnboundedReceiver<Job>,
}

struct Team<F: Future> {
    runtime: Runtime,
    /// The lead lies here while its holder does a job.
    vacant_lead: Mutex<Option<Lead<F>>>,
    jobs_begun: AtomicU64,
    monitor: Thread,
    is_monitor_asleep: AtomicBool,
    outcome: Mutex<Option<thread::Result<F::Output>>>,
}

impl<F: Future<Output: Send> + Send + 'static> Team<F> {
    fn start_leader(self: &Arc<Self>, lead: Lead<F>) -> io::Result<()> {
        let team = Arc::clone(self);
        let work = move || {
            let leading = std::panic::AssertUnwindSafe(|| team.lead(lead));
            if let Some(outcome) = std::panic::catch_unwind(leading).transpose() {
                *lock(&team.outcome) = Some(outcome);
                team.monitor.unpark();
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
    }

    /// Returns the task's result, or nothing once another thread has taken the lead.
    fn lead(&self, mut lead: Lead<F>) -> Option<F::Output> {
        loop {
            let next = self.runtime.block_on(async {
                let next_job = async {
                    // Replies, pings and timers get their turn between any two jobs.
                    tokio::task::yield_now().await;
                    lead.jobs.recv().await
                };
                tokio::select! {
                    biased;
                    output = &mut lead.task => Err(output),
                    Some(job) = next_job => Ok(job),
                }
            });
            let job = match next {
                Ok(job) => job,
                Err(output) => return Some(output),
            };
            *lock(&self.vacant_lead) = Some(lead);
            self.jobs_begun.fetch_add(1, Ordering::SeqCst);
            if self.is_monitor_asleep.load(Ordering::SeqCst) {
                self.monitor.unpark();
            }
            let inside_runtime = self.runtime.enter();
            // A panic fails its own call and no other.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
            drop(inside_runtime);
            lead = lock(&self.vacant_lead).take()?;
        }
    }

    fn monitor(self: &Arc<Self>) -> io::Result<F::Output> {
        let begun = || self.jobs_begun.load(Ordering::SeqCst);
        loop {
            match lock(&self.outcome).take() {
                Some(Ok(output)) => return Ok(output),
                Some(Err(panic)) => std::panic::resume_unwind(panic),
                None => {}
            }
            let before = begun();
            thread::park_timeout(PATIENCE);
            if begun() != before {
                continue;
            }
            let vacant = lock(&self.vacant_lead).take();
            if let Some(lead) = vacant {
                self.start_leader(lead)?;
                continue;
            }
            self.is_monitor_asleep.store(true, Ordering::SeqCst);
            while begun() == before && lock(&self.outcome).is_none() {
                thread::park();
            }
            self.is_monitor_asleep.store(false, Ordering::SeqCst);
        }
    }
}
