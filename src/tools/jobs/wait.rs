//! `wait_for_job`.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Job;
use crate::store::lock;
use crate::tools::spec::{FOR_EVER, Reply, Tool};
use crate::tools::{Call, Effect, Failure, Group, Image, Output, Progress};

/// How often a wait reports progress, for clients that give up on a silent call.
const HEARTBEAT: Duration = Duration::from_secs(3);
/// Code that ignores its interrupt is given up after five seconds.
const CANCELLING: Duration = Duration::from_secs(10);

fn below_a_minute() -> f64 {
    45.0
}

/// Wait for a background job. Gives its call's own reply, or else `running` with its new output.
#[derive(Deserialize, JsonSchema)]
pub(in crate::tools) struct WaitForJob {
    job: u64,
    /// Seconds
    #[serde(default = "below_a_minute")]
    wait: f64,
    /// Stop the job
    #[serde(default)]
    cancel: bool,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct JobReply {
    is_running: bool,
    #[serde(skip)]
    output: Output,
}

impl Tool for WaitForJob {
    const NAME: &str = "wait_for_job";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = JobReply;

    async fn run(self, call: &Call) -> Result<JobReply, Failure> {
        let mut wait = Duration::try_from_secs_f64(self.wait.min(FOR_EVER))
            .map_err(|_| Failure::new("`wait` must be a number of seconds, 0 or more."))?;
        let job = call.workspace().jobs.find(self.job)?;
        if self.cancel {
            job.cancel.cancel();
            wait = wait.max(CANCELLING);
        }
        let ended = tokio::select! {
            biased;
            reply = job.ending() => reply,
            () = call.cancel.cancelled() => None,
            () = tokio::time::sleep(wait) => None,
            never = keep_alive(call, &job) => match never {},
        };
        let is_running = ended.is_none();
        let output = ended.unwrap_or_else(|| {
            let (status, printed) = (status(&job), job.take_new_output());
            let text = format!("running: job {}, {status}\n{printed}", self.job);
            Output { text: text.trim_end().to_owned(), ..Output::default() }
        });
        Ok(JobReply { is_running, output })
    }
}

fn status(job: &Job) -> String {
    let step = lock(&job.progress).as_ref().map(|progress| format!(", at {}", progress.message));
    format!("{} for {} s{}", job.tool, job.began.elapsed().as_secs(), step.unwrap_or_default())
}

async fn keep_alive(call: &Call, job: &Job) -> std::convert::Infallible {
    let mut done = 0;
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        done += 1;
        call.report(Progress { done, total: None, message: status(job) });
    }
}

impl Reply for JobReply {
    const MAY_HAVE_IMAGES: bool = true;

    fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.output.images)
    }

    fn is_error(&self) -> bool {
        self.output.is_error
    }
}

impl fmt::Display for JobReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.output.text)
    }
}
