//! What a caller can choose about a run.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::plan::{ExecutionPlan, Step};
use super::tracking::Tracking;

#[derive(Clone, Debug)]
pub(crate) struct RunOptions {
    /// For each step.
    pub timeout: Duration,
    /// Run a step even if its `eval` is false.
    pub is_forced: bool,
    /// Run one step on the objects as they are, instead of on those of the steps above it.
    pub is_aside: bool,
    /// None for a run of a single chunk, or of code that is not in the document.
    pub batch: Option<BatchOptions>,
}

/// The options of a run of many steps.
#[derive(Clone, Debug)]
pub(crate) struct BatchOptions {
    /// Start in fresh kernels, and let no other call come between the steps.
    pub restarts: bool,
    pub stops_on_error: bool,
    /// Also fail for what would stop a render without being an error in the code, such as an
    /// unreadable chunk further down or a missing graphics device.
    pub is_strict: bool,
    /// Run only the steps that are stale or have never run.
    pub only_changed: bool,
    /// Empty for the document's own values. None if those in force are to hold.
    pub params: Option<Map<String, Value>>,
}

/// One step of a run, with all that an engine needs to know about it.
#[derive(Debug)]
pub(super) struct StepRequest<'a> {
    pub plan: &'a Arc<ExecutionPlan>,
    pub step: &'a Step,
    pub options: &'a RunOptions,
    /// The params in force. Empty if the document's own values are to be used.
    pub params: &'a Map<String, Value>,
    /// It is the first step of its batch that takes params, so they are checked and set afresh.
    pub resets_params: bool,
    /// None if the kernel is neither to observe the step nor to restore anything.
    pub tracking: Option<&'a Tracking>,
}
