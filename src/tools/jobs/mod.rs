//! Runs and renders that go on after their call has been answered.
//!
//! Many clients give up on a call after a minute. With `background`, the same tool runs as a job
//! with a call of its own, and `wait_for_job` collects the reply that it would have given.

mod wait;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub(super) use self::wait::WaitForJob;
use super::{Call, Failure, Output, Progress};
use crate::limits::RUNNING_JOBS;
use crate::process::Capped;
use crate::store::{Recent, lock};

/// How much of the replies of ended jobs is kept, beyond the latest.
const KEPT_REPLY_BYTES: usize = 16 << 20;
/// How much of what a job printed between two waits the later one shows.
const NEW_OUTPUT_BYTES: usize = 4000;
/// How long the end of the server waits for its jobs to clear up.
const CLOSING_PATIENCE: Duration = Duration::from_secs(3);

/// The jobs of all clients, so that one which has connected anew finds its job again.
#[derive(Debug)]
pub(super) struct Jobs(Mutex<State>);

#[derive(Debug)]
struct State {
    last_number: u64,
    running: HashMap<u64, Arc<Job>>,
    ended: Recent<u64, Arc<Job>>,
}

#[derive(Debug)]
pub(super) struct Job {
    tool: &'static str,
    began: Instant,
    cancel: CancellationToken,
    progress: Mutex<Option<Progress>>,
    new_output: Mutex<Capped>,
    reply: watch::Sender<Option<Output>>,
}

/// A job whose tool has not been started yet.
pub(super) struct NewJob {
    job: Arc<Job>,
    reports: mpsc::UnboundedReceiver<Progress>,
}

impl Default for Jobs {
    fn default() -> Self {
        let ended = Recent::new(KEPT_REPLY_BYTES);
        Self(Mutex::new(State { last_number: 0, running: HashMap::new(), ended }))
    }
}

impl Job {
    /// Keeps some of what the job's code has printed for the next wait.
    pub fn note_output(&self, bytes: &[u8]) {
        lock(&self.new_output).push(bytes);
    }

    fn take_new_output(&self) -> String {
        std::mem::replace(&mut *lock(&self.new_output), Capped::new(NEW_OUTPUT_BYTES)).text()
    }

    async fn ending(&self) -> Option<Output> {
        self.reply.subscribe().wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl Jobs {
    /// Turns a call into a job's own, which the client's cancelling no longer reaches.
    pub fn detach(&self, tool: &'static str, call: &mut Call) -> Result<NewJob, Failure> {
        if lock(&self.0).running.len() >= RUNNING_JOBS {
            return Err(Failure::new(format!(
                "Nothing was started: {RUNNING_JOBS} jobs are running, which is the limit. Wait for one, or cancel one, with wait_for_job."
            )));
        }
        let (sender, reports) = mpsc::unbounded_channel();
        let job = Arc::new(Job {
            tool,
            began: Instant::now(),
            cancel: CancellationToken::new(),
            progress: Mutex::default(),
            new_output: Mutex::new(Capped::new(NEW_OUTPUT_BYTES)),
            reply: watch::Sender::default(),
        });
        (call.cancel, call.progress) = (job.cancel.clone(), Some(sender));
        call.job = Some(Arc::clone(&job));
        Ok(NewJob { job, reports })
    }

    /// Lets a tool that has begun go on by itself. Returns the job's number.
    pub fn start(
        self: &Arc<Self>,
        NewJob { job, mut reports }: NewJob,
        mut running: impl Future<Output = Result<Output, Failure>> + Send + Unpin + 'static,
    ) -> u64 {
        let mut state = lock(&self.0);
        state.last_number += 1;
        let (number, jobs) = (state.last_number, Arc::clone(self));
        state.running.insert(number, Arc::clone(&job));
        tokio::spawn(async move {
            let reply = loop {
                tokio::select! {
                    reply = &mut running => break reply.unwrap_or_else(Output::from),
                    Some(progress) = reports.recv() => *lock(&job.progress) = Some(progress),
                }
            };
            let bytes =
                reply.text.len() + reply.images.iter().map(|it| it.base64.len()).sum::<usize>();
            let mut state = lock(&jobs.0);
            state.running.remove(&number);
            state.ended.insert(number, Arc::clone(&job), bytes);
            job.reply.send_replace(Some(reply));
        });
        number
    }

    fn find(&self, number: u64) -> Result<Arc<Job>, Failure> {
        let state = lock(&self.0);
        state.running.get(&number).or(state.ended.get(&number)).cloned().ok_or_else(|| {
            let mut running: Vec<_> = state.running.keys().copied().collect();
            running.sort_unstable();
            Failure::new(match (1..=state.last_number).contains(&number) {
                true => format!("Job {number} ended so long ago that its reply is no longer kept."),
                false => format!("There is no job {number}. The running ones are: {running:?}."),
            })
        })
    }

    /// Stops every job.
    pub async fn close(&self) {
        let running: Vec<_> = lock(&self.0).running.values().cloned().collect();
        running.iter().for_each(|job| job.cancel.cancel());
        let deadline = tokio::time::Instant::now() + CLOSING_PATIENCE;
        for job in running {
            let _ = tokio::time::timeout_at(deadline, job.ending()).await;
        }
    }
}
