//! Running code: in Jupyter kernels that we start, in ones that we attach to, and in R consoles.
//!
//! An [`ExecutionPlan`] is a document as a list of steps. [`Kernels::start_run`] queues some of them
//! and returns a stream of [`RunEvent`]s. Each step goes to a kernel, which pairs a `host` (where
//! code runs) with an `engine` (how a step runs).
//!
//! No process that we start outlives the server, and none that we attach to is ever ended by us.

mod current;
mod document;
mod engine;
mod error;
mod events;
mod freshness;
mod host;
mod instance;
mod jupyter;
mod language;
mod launch;
mod options;
mod outcome;
mod plan;
mod queue;
mod registry;
mod route;
mod run;
mod step_runner;
mod tasks;
mod tracking;

pub(crate) use current::{describe_chunks, note_edit};
pub(crate) use document::{DocumentKernels, KernelStatus, Shutdown};
pub(crate) use error::KernelError;
pub(crate) use events::{Output, RunEvent};
pub(crate) use language::Language;
pub(crate) use options::{BatchOptions, RunOptions};
pub(crate) use outcome::{CodeError, Outcome};
pub(crate) use plan::{Code, ExecutionPlan, Step, StepLocation};
pub(crate) use registry::Kernels;
pub(crate) use run::RunRequest;
pub(crate) use tasks::off_thread_if_large;

/// The R code that offers the console which runs it.
pub(crate) fn bridge() -> Result<String, KernelError> {
    Ok(engine::console_program(&host::prepare_mailboxes()?))
}
