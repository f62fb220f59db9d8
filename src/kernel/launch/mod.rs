//! Which program is a language's kernel, and the command that starts it.
//!
//! All that this depends on about a document and its project comes in one [`LaunchContext`].

mod choice;
mod command;
mod context;
mod environment;
mod spec;

pub(super) use choice::{choose_spec, language_of_kernel};
pub(super) use command::command;
pub(super) use context::LaunchContext;
pub(super) use spec::KernelSpec;
