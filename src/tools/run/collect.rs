//! Listens to a run: reports its progress, and builds the reply from its events.

use std::sync::Arc;

use tokio::sync::mpsc::Receiver;

use super::report::{NewKernel, Report, Row};
use super::transcript::Transcript;
use crate::kernel::{ExecutionPlan, Outcome, Output, RunEvent, Step, off_thread_if_large};
use crate::tools::heartbeat::Heartbeat;
use crate::tools::{Call, Failure};

pub(super) async fn collect_report(
    call: &Call,
    plan: Arc<ExecutionPlan>,
    steps: Vec<Arc<Step>>,
    is_batch: bool,
    mut events: Receiver<RunEvent>,
) -> Result<Report, Failure> {
    let heartbeat = Heartbeat::new(call, "Waiting for the kernel");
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
    let collecting = async {
        while let Some(first) = events.recv().await {
            let waiting = std::iter::from_fn(|| events.try_recv().ok());
            let batch: Vec<_> = [first].into_iter().chain(waiting.take(16)).collect();
            for event in &batch {
                bytes_so_far = bytes_so_far.saturating_add(weight(event));
                if let Some((reached, count, heading)) = tally.take_in(event, &collector.steps) {
                    heartbeat.reach(reached, Some(count).filter(|count| *count > 1), heading);
                }
                if !tally.is_catching_up {
                    pass_on_output(call, event);
                }
            }
            match off_thread_if_large(bytes_so_far, move || collector.take_in(batch)).await? {
                Collected::SoFar(unfinished) => collector = *unfinished,
                Collected::All(report) => return Ok(report),
            }
        }
        Err(Failure::new("The run broke off, through a fault in rmd-editor."))
    };
    heartbeat.during(collecting).await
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
    SoFar(Box<Collector>),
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
        Ok(Collected::SoFar(Box::new(self)))
    }
}
