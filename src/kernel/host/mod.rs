//! Where code runs: in a kernel that we started, in the user's Jupyter kernel, or in their console.
//!
//! Each of those is a [`Host`]. A host knows how to reach, interrupt and end its process, and
//! nothing about documents, steps or knitr.

mod attached;
mod console;
mod interface;
mod started;

pub(super) use attached::AttachedKernel;
pub(super) use console::{Console, prepare_mailboxes};
pub(super) use interface::{Host, Link, RProcess, TICK, exit_of};
pub(super) use started::StartedKernel;
