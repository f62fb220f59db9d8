//! What the planner is told when a step has ended.

use std::time::{Duration, SystemTime};

use super::record::{Ending, Interpreter, KernelId};
use crate::kernel::tracking::{Observation, Tracking};

#[derive(Debug)]
pub(in crate::kernel) struct Finished {
    pub ending: Ending,
    pub started: SystemTime,
    pub duration: Duration,
    pub was_forced: bool,
    pub answer: Answer,
}

impl Finished {
    pub fn without_kernel(ending: Ending) -> Self {
        let (started, duration) = (SystemTime::UNIX_EPOCH, Duration::ZERO);
        Self { ending, started, duration, was_forced: false, answer: Answer::NoKernel }
    }
}

/// What is known of a step's effects.
#[derive(Debug)]
pub(in crate::kernel) enum Answer {
    Observed {
        kernel: KernelId,
        interpreter: Interpreter,
        sent: Tracking,
        seen: Box<Observation>,
    },
    /// The kernel was asked to watch the step, and has said nothing.
    Missing(KernelId),
    Unwatched(KernelId),
    NoKernel,
}
