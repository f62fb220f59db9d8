//! Decides which steps must run so that results stay current. Nothing here does I/O.
//!
//! **What a step sees is what it would see if the steps above it that have been run were run
//! afresh, in order, with their present text.**
//!
//! An [`Outline`] is the document now, and a [`History`] has a record of each step's latest run.
//! A [`Planner`] walks down the two with a `View` of what the records above have left. A record
//! whose inputs are still those in the view is reused; any other step is run.

mod aside;
mod files;
mod finished;
mod history;
mod identity;
mod outline;
mod planner;
mod record;
#[cfg(test)]
mod simulation;
mod status;
#[cfg(test)]
mod tests;
mod view;

pub(super) use aside::Caveat;
pub(super) use files::{Disk, Stamp};
pub(super) use finished::{Answer, Finished};
pub(super) use history::History;
pub(super) use outline::{Outline, StepSource};
pub(super) use planner::{Next, Planner};
pub(super) use record::{Ending, Interpreter, KernelId};
pub(super) use status::{Status, newly_stale, survey};
