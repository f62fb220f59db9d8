//! How a step runs: through knitr in R, or as plain code in its own language's Jupyter kernel.
//!
//! An engine works with any [`Host`], and never asks which kind it has.

mod growing_file;
mod knitr;
mod plain;
mod python;
mod tracker;

pub(super) use knitr::console_program;

use self::knitr::KnitrEngine;
use self::plain::PlainEngine;
use super::error::{KernelError, StartFailure};
use super::host::{Host, Link};
use super::jupyter::Client;
use super::language::Language;
use super::options::StepRequest;
use super::outcome::Outcome;
use super::step_runner::{PendingRequest, StepRunner};
use super::tracking::Tracked;

#[derive(Debug)]
pub(super) enum Engine {
    Knitr(Box<KnitrEngine>),
    Plain(Box<PlainEngine>),
}

impl Engine {
    /// Connects to a host and prepares its process to run steps.
    pub async fn start(host: &dyn Host) -> Result<Self, StartFailure> {
        let mut client = match host.connect().await? {
            Link::Jupyter(transport) => Client::new(transport),
            Link::Mailbox(folder) => {
                return Ok(Self::Knitr(Box::new(KnitrEngine::in_console(host, &folder)?)));
            }
        };
        client.synchronise().await?;
        Ok(match host.language() {
            Language::R => Self::Knitr(Box::new(KnitrEngine::in_kernel(host, client).await?)),
            _ => Self::Plain(Box::new(PlainEngine::start(host, client).await?)),
        })
    }

    /// Waits until the process would start a new request at once. `is_shared` says that other
    /// clients may have code queued in it.
    pub async fn wait_until_free(&mut self, is_shared: bool) -> Result<(), KernelError> {
        let client = match self {
            Self::Knitr(engine) => engine.client(),
            Self::Plain(engine) => Some(&mut engine.client),
        };
        let Some(client) = client else { return Ok(()) };
        // A knitr step ends at R's reply, a few milliseconds before the kernel has finished with it.
        client.discard_until_done().await?;
        if is_shared {
            client.synchronise().await?;
        }
        Ok(())
    }

    pub async fn run_step(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Outcome, KernelError> {
        match self {
            Self::Knitr(engine) => engine.run_step(request, runner).await,
            Self::Plain(engine) => engine.run_step(request, runner).await,
        }
    }

    /// The answer to the latest step's [`StepRequest::tracking`], even if that step failed or was
    /// interrupted. None where the kernel could not answer.
    pub fn take_tracked(&mut self) -> Option<Tracked> {
        match self {
            Self::Knitr(engine) => engine.take_tracked(),
            Self::Plain(engine) => engine.take_tracked(),
        }
    }

    /// The latest request, for following it after its step has been given up.
    pub fn pending_request(&mut self) -> &mut dyn PendingRequest {
        match self {
            Self::Knitr(engine) => &mut **engine,
            Self::Plain(engine) => &mut engine.client,
        }
    }
}
