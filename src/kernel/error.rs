//! Why code did not run, or did not run to its end. All the wording is here.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::language::Language;
use super::outcome::ExitReason;
use crate::project::SettingsError;

/// Why a kernel did not become ready. It ends up in the message of a [`KernelError`].
pub(super) type StartFailure = Box<dyn std::error::Error + Send + Sync>;

const BRIDGE: &str = r#"source(pipe("rmd-editor r-bridge"))"#;

#[derive(Debug, thiserror::Error)]
pub(crate) enum KernelError {
    #[error("No such kernel named {name} is installed. {}", installing(.language))]
    NotInstalled { name: String, language: Language },
    #[error(
        "The header's `jupyter:` asks for {name}, but no such kernel is installed. Install it, or name one of these: {}.",
        if .installed.is_empty() { "(none found)".to_owned() } else { .installed.join(", ") }
    )]
    NamedNotInstalled { name: String, installed: Vec<String> },
    #[error(
        "This document's Python is {python}, which has no ipykernel. Install it there: {python} -m pip install ipykernel",
        python = .0.display()
    )]
    NoIpykernel(PathBuf),
    #[error(
        "Quarto renders this document with its own Julia engine, so render_document does not need IJulia. Running single chunks does, and no Julia kernel is installed. In Julia: using Pkg; Pkg.add(\"IJulia\")"
    )]
    NoKernelForJuliaEngine,
    #[error("Nothing was run, since a render would stop at {0}. Mend that file first.")]
    BrokenSettings(SettingsError),
    #[error(
        "Kernel failed to {} ({name}): {cause}\n{}",
        if *.is_restart { "restart" } else { "start" },
        installing(.language)
    )]
    FailedToStart { is_restart: bool, name: String, language: Language, cause: String },

    #[error(
        "Execution timed out after {}s and was interrupted. The kernel keeps its state. If the code needs longer, give a larger timeout, or background=true.",
        .0.as_secs_f64()
    )]
    TimedOut(Duration),
    #[error("Execution was interrupted. The kernel keeps its state.")]
    Interrupted,
    #[error("This was not run: the call was interrupted before the code had started.")]
    StoppedWaiting,
    #[error(
        "{} The code did not stop at the interrupt, but {}\nThe interrupt may have cut short a program that the code started. The kernel keeps its state.",
        asked_to_stop(*.timeout),
        .error.as_ref().map_or("ran on to its end.".to_owned(), |it| format!("then failed: {it}"))
    )]
    OutlastedInterrupt { timeout: Option<Duration>, error: Option<String> },
    #[error(
        "{} The code has not stopped, and the kernel is still busy. {}",
        asked_to_stop(*.timeout),
        unsticking(*.is_attached)
    )]
    StillBusy { timeout: Option<Duration>, is_attached: bool },
    #[error(
        "Nothing was run: the call timed out while the kernel was still busy with other code. {}",
        unsticking(*.is_attached)
    )]
    Occupied { is_attached: bool },
    #[error("Kernel died during execution: {0}.\nIts objects are lost.")]
    Died(ExitReason),
    #[error("Kernel was shut down before this code had its turn. Call again for a new kernel.")]
    ShutDown,
    #[error("The kernel dropped the request; call again.")]
    Dropped,
    #[error(
        "This was not run: the kernel cannot be brought to the state that it needs, as {0}. Call restart_kernel."
    )]
    CannotRewind(String),

    #[error(
        "This was not run: {0} `eval` is neither true nor false, and only knitr can work out any other value, such as `!expr`. Write true or false; force=true runs a chunk regardless."
    )]
    UnclearEval(&'static str),
    #[error(
        "params can only be given to a document that runs through knitr or in Python. Set the values in a chunk."
    )]
    ParamsNotTaken,
    #[error(
        "Nothing was run: the params would be ignored, because no Python chunk that is evaluated is tagged `parameters`. Add `#| tags: [parameters]` to the chunk that assigns their defaults."
    )]
    NoParametersChunk,

    #[error("No kernel is running for this document. execute_cell starts one.")]
    NotStarted,
    #[error("The kernel is not running: {0}. The next run starts a new one.")]
    Dead(ExitReason),

    #[error(
        "This document is attached to {0}, which is not ours to restart. shutdown_kernel detaches it, and the next run starts a kernel of our own."
    )]
    Attached(String),
    #[error(
        "Nothing was run: the attached {0} has gone. Call attach_session again, or repeat this call to run in a new kernel."
    )]
    AttachmentLost(String),
    #[error(
        "This is {wanted} code, and the attached kernel runs {has}. shutdown_kernel detaches it."
    )]
    OtherLanguage { wanted: Language, has: Language },
    #[error("No R console is on offer. Ask the user to run this in theirs: {BRIDGE}")]
    NoConsole,
    #[error("{problem} Give one of these process ids as `target`:\n{}", .offers.join("\n"))]
    WhichConsole { problem: String, offers: Vec<String> },
    #[error(
        "{} must be a folder, not a link, that only you own and can enter. Remove it and run {BRIDGE} again.",
        .0.display()
    )]
    NotPrivate(PathBuf),
    #[error(
        "Cannot attach to {}: {cause}. `target` is an R console's process id, or the absolute path of a running kernel's connection file.",
        .file.display()
    )]
    CannotJoin { file: PathBuf, cause: String },

    #[error("Cannot talk to the kernel: {0}. Call restart_kernel.")]
    Transport(io::Error),
    #[error(
        "Cannot use the kernel's temporary files: {0}. Check for free space, then call shutdown_kernel."
    )]
    Files(#[from] io::Error),
}

impl KernelError {
    pub(super) fn failed_start(name: &str, language: &Language, cause: &str) -> Self {
        tracing::warn!(kernel = name, cause = cause.lines().next(), "failed to start");
        let (name, language, cause) = (name.to_owned(), language.clone(), cause.to_owned());
        Self::FailedToStart { is_restart: false, name, language, cause }
    }

    /// Whether the language has no kernel, so that knitr might run its code instead.
    pub(super) fn is_missing_kernel(&self) -> bool {
        matches!(self, Self::NotInstalled { .. } | Self::NoIpykernel(_))
    }

    /// Whether the steps after this one could still run.
    pub(super) fn spares_later_steps(&self) -> bool {
        matches!(
            self,
            Self::TimedOut(_)
                | Self::OutlastedInterrupt { timeout: Some(_), .. }
                | Self::Dropped
                | Self::UnclearEval(_)
                | Self::NotInstalled { .. }
                | Self::OtherLanguage { .. }
        )
    }
}

fn installing(language: &Language) -> String {
    match language {
        Language::R => r#"This needs R on the server's PATH, and in it: install.packages(c("IRkernel", "knitr"))"#.to_owned(),
        Language::Python => "This needs Python on the server's PATH, and for it: python -m pip install ipykernel".to_owned(),
        Language::Julia => r#"This needs Julia, and in it: using Pkg; Pkg.add("IJulia")"#.to_owned(),
        Language::Other(_) => format!("This needs a working Jupyter kernel for {language}; `jupyter kernelspec list` shows those that you have."),
    }
}

fn unsticking(is_attached: bool) -> &'static str {
    match is_attached {
        true => "Call again once it is back at its prompt, or ask the user to stop it.",
        false => {
            "Wait and call again, or call restart_kernel, which loses its objects. Long code can run with background=true."
        }
    }
}

fn asked_to_stop(timeout: Option<Duration>) -> String {
    match timeout {
        Some(timeout) => format!("Execution timed out after {}s.", timeout.as_secs_f64()),
        None => "Execution was asked to stop.".to_owned(),
    }
}
