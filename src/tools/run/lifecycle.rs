//! Asking after a document's kernel, and interrupting, restarting, ending or replacing it.
//! These work whatever state the document is in, even after it has been renamed or deleted.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::staleness::chunk_lines;
use crate::kernel::{DocumentKernels, KernelError, KernelStatus, Shutdown};
use crate::store::{Location, Problem};
use crate::tools::spec::{Reply, Tool};
use crate::tools::{Call, Effect, Failure, Group};

/// `of_existing` finds the kernels of a document that is still there.
fn find_kernels(
    call: &Call,
    file_path: &str,
    of_existing: impl FnOnce(&Location) -> Arc<DocumentKernels>,
) -> Result<Arc<DocumentKernels>, Failure> {
    let path = Path::new(file_path);
    match call.store().locate(path) {
        Ok(location) => Ok(of_existing(&location)),
        Err(error) if matches!(error.problem, Problem::NotFound) => {
            Ok(call.workspace().kernels.of_missing_document(path).ok_or(error)?)
        }
        Err(error) => Err(error.into()),
    }
}

fn kernels(call: &Call, file_path: &str) -> Result<Arc<DocumentKernels>, Failure> {
    find_kernels(call, file_path, |location| call.workspace().kernels.of_document(&location.path))
}

/// Code can also be stopped by its document's new name. A run by that name gets a new kernel.
fn kernels_to_stop(call: &Call, file_path: &str) -> Result<Arc<DocumentKernels>, Failure> {
    find_kernels(call, file_path, |location| {
        let read_text = || Some(call.store().open(location).ok()?.text().to_owned());
        call.workspace().kernels.of_possibly_renamed_document(&location.path, read_text)
    })
}

/// A line for each of the document's kernels that has been ended for being idle.
fn eviction_lines(call: &Call, file_path: &str) -> String {
    let location = call.store().locate(Path::new(file_path));
    let notices = location.map(|it| call.workspace().kernels.eviction_notices(&it.path));
    notices.iter().flatten().map(|notice| format!("\n{notice}")).collect()
}

/// Says why no kernel is running, if that is the error and the caller may expect one.
fn explain(error: KernelError, call: &Call, file_path: &str) -> Failure {
    match error {
        KernelError::NotStarted => {
            Failure::new(format!("{error}{}", eviction_lines(call, file_path)))
        }
        _ => error.into(),
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[serde(rename = "not started")]
    NotStarted,
    Alive,
    Dead,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct KernelState {
    state: State,
    message: String,
}

impl KernelState {
    fn alive(message: impl Into<String>) -> Self {
        Self { state: State::Alive, message: message.into() }
    }
}

impl Reply for KernelState {}

impl fmt::Display for KernelState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Whether the document's kernel is not started, alive or dead, and which chunks are current,
/// stale, failed or not run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GetKernelState {
    file_path: String,
}

impl Tool for GetKernelState {
    const NAME: &str = "get_kernel_state";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::Reads;
    type Reply = KernelState;

    async fn run(self, call: &Call) -> Result<KernelState, Failure> {
        let document = kernels(call, &self.file_path)?;
        let kernels = document.status().await;
        let (state, word) = match kernels.as_slice() {
            [] => (State::NotStarted, "not started"),
            all if all.iter().all(|kernel| kernel.exit_reason.is_some()) => (State::Dead, "dead"),
            _ => (State::Alive, "alive"),
        };
        let describe = |KernelStatus { name, is_attached, is_busy, exit_reason }: &KernelStatus| {
            let activity = match exit_reason {
                Some(reason) => &reason.to_string(),
                None if *is_busy => "busy",
                None => "idle",
            };
            format!("\n{name}{}: {activity}", if *is_attached { ", attached" } else { "" })
        };
        let lines: String = kernels.iter().map(describe).collect();
        let mut message = format!("{word}{lines}{}", eviction_lines(call, &self.file_path));
        if !kernels.is_empty() {
            message.extend(chunk_lines(call, &self.file_path, &document).await);
        }
        Ok(KernelState { state, message })
    }
}

/// Replace the kernel with a fresh one, at once. Its objects are lost.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RestartKernel {
    file_path: String,
}

impl Tool for RestartKernel {
    const NAME: &str = "restart_kernel";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = KernelState;

    async fn run(self, call: &Call) -> Result<KernelState, Failure> {
        let restarted = kernels(call, &self.file_path)?.restart().await;
        restarted.map_err(|error| explain(error, call, &self.file_path))?;
        Ok(KernelState::alive("Kernel restarted. Its objects are gone."))
    }
}

/// Stop the running code. The kernel keeps its objects.
#[derive(Deserialize, JsonSchema)]
pub(super) struct InterruptKernel {
    file_path: String,
}

impl Tool for InterruptKernel {
    const NAME: &str = "interrupt_kernel";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = KernelState;

    async fn run(self, call: &Call) -> Result<KernelState, Failure> {
        let was_running = kernels_to_stop(call, &self.file_path)?.interrupt().await;
        let was_running = was_running.map_err(|error| explain(error, call, &self.file_path))?;
        Ok(KernelState::alive(match was_running {
            true => "Interrupt sent. The kernel keeps its state.",
            false => "Nothing to interrupt: the kernel is idle.",
        }))
    }
}

/// End the kernel and free its memory, or detach an attached one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ShutdownKernel {
    file_path: String,
}

impl Tool for ShutdownKernel {
    const NAME: &str = "shutdown_kernel";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = KernelState;

    async fn run(self, call: &Call) -> Result<KernelState, Failure> {
        let message = match kernels_to_stop(call, &self.file_path)?.shut_down().await {
            Shutdown::Detached(name) => format!("Detached from {name}, which is left as it is."),
            Shutdown::Ended => "Kernel shut down.".to_owned(),
            Shutdown::NoKernel => {
                let evictions = eviction_lines(call, &self.file_path);
                format!("No kernel was running for this document.{evictions}")
            }
        };
        Ok(KernelState { state: State::NotStarted, message })
    }
}

/// Make the user's live R console or Jupyter kernel the document's kernel, to work with their
/// objects. In R they first run source(pipe("rmd-editor r-bridge")).
#[derive(Deserialize, JsonSchema)]
pub(super) struct AttachSession {
    file_path: String,
    /// The console's process id, or a connection file. Default: the only console
    target: Option<String>,
}

impl Tool for AttachSession {
    const NAME: &str = "attach_session";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::RunsCode;
    type Reply = KernelState;

    async fn run(self, call: &Call) -> Result<KernelState, Failure> {
        let target = self.target.as_deref().map(str::trim).filter(|target| !target.is_empty());
        let kernels = kernels(call, &self.file_path)?;
        let attachment = kernels.attach(target, &call.workspace().scratch).await?;
        let name = attachment.name;
        let loss = match attachment.has_ended_own_kernels {
            true => " The document's own kernel was shut down.",
            false => "",
        };
        Ok(KernelState::alive(format!(
            "Attached to {name}. Code now runs among the user's objects, and can overwrite them.{loss}"
        )))
    }
}
