//! Which program is a language's kernel, and the command that starts it.
//!
//! All that this depends on about a document and its project comes in one [`LaunchContext`]. It
//! reads folders and may start an interpreter to ask it, so none of it belongs on the async thread.

mod choice;
mod command;
mod context;
mod installed;
mod python;
mod spec;

pub(super) use choice::{choose_spec, quarto_kernel_language};
pub(super) use command::command;
pub(super) use context::LaunchContext;
pub(super) use spec::KernelSpec;
