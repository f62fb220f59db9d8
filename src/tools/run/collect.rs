//! Listens to a run: reports its progress, and builds the reply from its events.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, timeout_at};

use super::report::{NewKernel, Report, Row};
use super::transcript::Transcript;
use crate::kernel::{ExecutionPlan, Outcome, Output, RunEvent, Step, off_thread_if_large};
use crate::tools::{Call, Failure, Progress};

/// Clients give up on a call that reports nothing for long.
const HEARTBEAT: Duration = Duration::from_secs(3);

pub(super) async fn collect_report(
    call: &Call,
    plan: Arc<ExecutionPlan>,
    steps: Vec<Arc<Step>>,
    is_batch: bool,
    mut events: Receiver<RunEvent>,
) -> Result<Report, Failure> {
    let mut heartbeat = Heartbeat::new(call, steps.len());
    let transcript = Transcript::new(call.workspace().scratch.clone());
    let mut collector = Collector {
        plan,
        steps,
        is_batch,
        transcript,
        rows: Vec::new(),
        new_kernels: Vec::new(),
        notes: Vec::new(),
        reached: 0,
        is_catching_up: false,
    };
    let mut tally = Tally::default();
    let mut bytes_so_far = 0_usize;
    loop {
        if Instant::now() >= heartbeat.due {
            heartbeat.repeat();
        }
        let Ok(first) = timeout_at(heartbeat.due, events.recv()).await else { continue };
        let Some(first) = first else {
            return Err(Failure::new("The run broke off, through a fault in rmd-editor."));
        };
        let waiting = std::iter::from_fn(|| events.try_recv().ok());
        let batch: Vec<_> = [first].into_iter().chain(waiting.take(16)).collect();
        for event in &batch {
            bytes_so_far = bytes_so_far.saturating_add(weight(event));
            if let Some((reached, count, heading)) = tally.take_in(event, &collector.steps) {
                heartbeat.reach(reached, count, heading);
            }
            if !tally.is_catching_up {
                pass_on_output(call, event);
            }
        }
        match off_thread_if_large(bytes_so_far, move || collector.take_in(batch)).await? {
            Collected::SoFar(unfinished) => collector = unfinished,
            Collected::All(report) => return Ok(report),
        }
    }
}

/// For a client that waits for this call as a job.
fn pass_on_output(call: &Call, event: &RunEvent) {
    match event {
        RunEvent::Output(Output::Text(bytes)) => call.report_output(bytes),
        RunEvent::Output(Output::Lines(text)) => call.report_output(format!("{text}\n").as_bytes()),
        _ => {}
    }
}

/// Counts steps for progress. One that the call did not name adds to the total too.
#[derive(Default)]
struct Tally {
    named_steps_done: usize,
    other_steps_done: usize,
    is_catching_up: bool,
}

impl Tally {
    /// As a step starts: its number from 1, how many there are, and its heading.
    fn take_in(&mut self, event: &RunEvent, steps: &[Arc<Step>]) -> Option<(usize, usize, String)> {
        match event {
            RunEvent::StepEnded(..) | RunEvent::StepReused => self.named_steps_done += 1,
            RunEvent::CatchUpEnded(..) | RunEvent::StepWithdrawn => self.other_steps_done += 1,
            _ => {}
        }
        let (step, is_catching_up) = match event {
            RunEvent::StepStarted(position) => (&steps[*position], false),
            RunEvent::CatchUpStarted(step) => (step, true),
            _ => return None,
        };
        self.is_catching_up = is_catching_up;
        let count = steps.len() + self.other_steps_done + usize::from(is_catching_up);
        Some((self.named_steps_done + self.other_steps_done + 1, count, Row::heading(step)))
    }
}

/// About how many bytes an event adds to the work of building the reply.
fn weight(event: &RunEvent) -> usize {
    match event {
        RunEvent::Output(Output::Text(bytes)) => bytes.len(),
        RunEvent::Output(Output::Lines(text)) => text.len(),
        RunEvent::Output(Output::Display(bundle)) => match bundle["text/plain"].as_str() {
            Some(text) if bundle.as_object().is_some_and(|forms| forms.len() == 1) => text.len(),
            _ => usize::MAX,
        },
        // Even a small file can hold a picture that takes long to scale.
        RunEvent::Output(Output::Figure { .. }) => usize::MAX,
        RunEvent::StepEnded(_, Ok(Outcome::Failed(error))) => error.message.len(),
        _ => 100,
    }
}

struct Collector {
    plan: Arc<ExecutionPlan>,
    steps: Vec<Arc<Step>>,
    is_batch: bool,
    transcript: Transcript,
    rows: Vec<Row>,
    new_kernels: Vec<NewKernel>,
    notes: Vec<String>,
    /// How many of `steps` have ended or been reused.
    reached: usize,
    /// Of a step that the call did not name, only an error is shown.
    is_catching_up: bool,
}

enum Collected {
    SoFar(Collector),
    All(Report),
}

impl Collector {
    fn take_in(mut self, events: Vec<RunEvent>) -> Result<Collected, Failure> {
        let unwritable = |error| {
            Failure::new(format!(
                "The run was stopped, since its output cannot be saved: {error}. Check for free space in the temporary folder."
            ))
        };
        for event in events {
            match event {
                RunEvent::StepStarted(position) if self.is_batch => {
                    let heading = Row::heading(&self.steps[position]);
                    self.transcript.begin_step(format!("--- {heading}"));
                }
                RunEvent::StepStarted(_) => {}
                RunEvent::NewKernel { name, program } => {
                    self.new_kernels.push(NewKernel { name, program })
                }
                RunEvent::CatchUpStarted(_) => self.is_catching_up = true,
                RunEvent::Output(_) if self.is_catching_up => {}
                RunEvent::CatchUpEnded(step, result) => {
                    self.is_catching_up = false;
                    self.rows.extend(Row::of_failed_catch_up(&self.plan, &step, result));
                }
                RunEvent::StepWithdrawn => {
                    self.is_catching_up = false;
                    self.transcript.drop_step();
                }
                RunEvent::StepReused => self.reached += 1,
                RunEvent::Note(note) => self.notes.push(note),
                RunEvent::Output(output) => self.transcript.take_in(output).map_err(unwritable)?,
                RunEvent::StepEnded(position, result) => {
                    self.reached += 1;
                    let output = self.transcript.end_step();
                    self.rows.push(Row::new(&self.plan, &self.steps[position], result, output));
                }
                RunEvent::Finished(result) => {
                    result?;
                    let not_reached = self.is_batch.then(|| self.steps.len() - self.reached);
                    let report =
                        Report::new(self.rows, not_reached, self.new_kernels, self.transcript);
                    return Ok(Collected::All(report.map_err(unwritable)?.noting(self.notes)));
                }
            }
        }
        Ok(Collected::SoFar(self))
    }
}

/// Reports each step as it starts, and a long one again every few seconds. MCP's progress may only
/// grow, so each repeat adds one to both the count and the total.
struct Heartbeat<'a> {
    call: &'a Call,
    step_count: usize,
    steps_reached: usize,
    repeats: usize,
    message: String,
    due: Instant,
}

impl<'a> Heartbeat<'a> {
    fn new(call: &'a Call, step_count: usize) -> Self {
        let (message, due) = ("Waiting for the kernel".to_owned(), Instant::now() + HEARTBEAT);
        Self { call, step_count, steps_reached: 0, repeats: 0, message, due }
    }

    fn reach(&mut self, steps_reached: usize, step_count: usize, heading: String) {
        (self.steps_reached, self.step_count, self.message) = (steps_reached, step_count, heading);
        self.report();
    }

    fn repeat(&mut self) {
        self.repeats += 1;
        self.report();
    }

    fn report(&mut self) {
        self.due = Instant::now() + HEARTBEAT;
        self.call.report(Progress {
            done: self.steps_reached + self.repeats,
            total: (self.step_count > 1).then_some(self.step_count + self.repeats),
            message: self.message.clone(),
        });
    }
}
