//! How a step ended, and how a kernel did.

use std::fmt;
use std::process::ExitStatus;

use serde::Deserialize;

#[derive(Debug)]
pub(crate) enum Outcome {
    Ran,
    /// The code ran and called `knitr::knit_exit()`.
    EndedRun,
    Skipped,
    Failed(CodeError),
}

/// An error that the document's code raised, and that would stop a render.
#[derive(Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub(crate) struct CodeError {
    pub message: String,
    /// The call stack, outermost first.
    pub calls: Vec<String>,
    /// The line of the step's code, from 1.
    pub line: Option<usize>,
    /// The place in a child document.
    pub within: Option<String>,
    /// The whole document is at fault, so no later step can run either.
    pub is_of_document: bool,
    /// The number of the chunk to blame for a fault of the document, if there is one.
    pub chunk: Option<usize>,
}

impl CodeError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

/// Why a kernel is no longer there. It displays as a clause: "the kernel died, as …".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExitReason {
    /// Only a child of ours tells us its status.
    ProcessExited(Option<ExitStatus>),
    SocketsClosed,
    WithdrawnByUser,
    FailedToStart(String),
    Restarted,
    ShutDown,
    Replaced,
    TooManyIdle,
}

impl fmt::Display for ExitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ProcessExited(Some(status)) => {
                return write!(f, "its process has exited ({status})");
            }
            Self::ProcessExited(None) => "its process has exited",
            Self::SocketsClosed => "its sockets have closed",
            Self::WithdrawnByUser => "the user has withdrawn it",
            Self::FailedToStart(cause) => cause,
            Self::Restarted => "it was restarted",
            Self::ShutDown => "it was shut down",
            Self::Replaced => "another took its place",
            Self::TooManyIdle => "too many kernels were idle",
        })
    }
}
