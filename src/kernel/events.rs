//! What a run tells its listener, as it happens.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::mpsc;

use super::error::KernelError;
use super::outcome::Outcome;
use super::plan::Step;

/// A run waits when its listener is this many events behind, which bounds the memory in use.
const BACKLOG: usize = 8;

/// Something that code printed or drew.
#[derive(Debug, PartialEq)]
pub(crate) enum Output {
    /// Printed bytes. They may be invalid UTF-8, and may stop in the middle of a line.
    Text(Vec<u8>),
    /// Text that stands on lines of its own.
    Lines(String),
    /// A Jupyter MIME bundle: one value in several forms, keyed by MIME type.
    Display(Value),
    /// The contents of an image file.
    Figure { mime_type: String, base64: String },
}

/// Each step sends `StepStarted`, any `Output`, then `StepEnded`. `Finished` comes last.
#[derive(Debug)]
pub(crate) enum RunEvent {
    /// With the step's position among those of the run.
    StepStarted(usize),
    /// The step is the first to run in a kernel that we have started.
    NewKernel {
        name: String,
        program: String,
    },
    Output(Output),
    StepEnded(usize, Result<Outcome, KernelError>),
    /// These two take the place of the two above for a step that runs without having been named.
    CatchUpStarted(Arc<Step>),
    CatchUpEnded(Arc<Step>, Result<Outcome, KernelError>),
    /// Ends a step that does not count, with its output. It may start again later.
    StepWithdrawn,
    /// The only event of a step that does not need to run.
    StepReused,
    /// A sentence about the run as a whole. It can come at any time.
    Note(String),
    /// An error means that the run never reached its first step.
    Finished(Result<(), KernelError>),
}

#[derive(Clone, Debug)]
pub(super) struct EventSender(mpsc::Sender<RunEvent>);

impl EventSender {
    pub fn channel() -> (Self, mpsc::Receiver<RunEvent>) {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        (Self(sender), receiver)
    }

    /// For output that nobody is waiting for.
    pub fn discarding() -> Self {
        Self::channel().0
    }

    /// A run goes on when its listener has left; only its cancellation token stops it.
    pub async fn send(&self, event: RunEvent) {
        let _ = self.0.send(event).await;
    }

    pub async fn output(&self, output: Output) {
        self.send(RunEvent::Output(output)).await;
    }

    pub async fn note(&self, text: String) {
        self.send(RunEvent::Note(text)).await;
    }

    pub async fn lines(&self, text: impl Into<String>) {
        self.output(Output::Lines(text.into())).await;
    }
}
