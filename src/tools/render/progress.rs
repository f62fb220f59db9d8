//! A render's steps, reported as the progress of its call.

use crate::process::Limits;
use crate::render::{RenderJob, RenderStep, StepListener};
use crate::tools::Call;
use crate::tools::heartbeat::Heartbeat;

pub(super) fn render_heartbeat(call: &Call) -> Heartbeat<'_> {
    Heartbeat::new(call, "Waiting for the renderer")
}

/// A job that reports its steps to `heartbeat`, and is cancelled with the call.
pub(super) fn render_job<'a>(
    call: &'a Call,
    heartbeat: &'a Heartbeat,
    limits: Limits,
) -> RenderJob<'a> {
    RenderJob {
        scratch: &call.workspace().scratch,
        limits,
        cancel: &call.cancel,
        listener: heartbeat,
    }
}

impl StepListener for Heartbeat<'_> {
    fn step_started(&self, step: RenderStep) {
        self.reach(step.done + 1, Some(step.total.saturating_add(1)), step.name);
    }
}
