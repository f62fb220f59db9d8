//! The loop that takes one call's steps through a document's kernels.
//!
//! A run owns all that it needs and reports only through events, so it does not depend on the call
//! that began it. It takes a turn for each step, which lets other calls come in between, except
//! after a restart: then the kernel sees what a render would run and nothing else.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::document::{ChosenKernel, DocumentKernels, Predecessor};
use super::error::KernelError;
use super::events::{EventSender, RunEvent};
use super::language::Language;
use super::options::{RunOptions, StepRequest};
use super::outcome::Outcome;
use super::plan::{ExecutionPlan, Step};
use super::queue::Ticket;
use crate::process::Scratch;

/// What to run, and how.
#[derive(Debug)]
pub(crate) struct RunRequest {
    pub plan: Arc<ExecutionPlan>,
    /// In the order in which they are to run.
    pub steps: Vec<Arc<Step>>,
    pub options: RunOptions,
    /// Cancelling it interrupts the current step and ends the run. `interrupt_kernel` cancels it.
    pub stop: CancellationToken,
    pub scratch: Scratch,
}

#[derive(Debug)]
pub(super) struct Run {
    document: Arc<DocumentKernels>,
    request: RunRequest,
    events: EventSender,
    /// A shutdown after the call arrived makes it fail.
    shutdown_count: u64,
    batch_ticket: Option<Ticket>,
    /// None while a batch waits for an earlier batch.
    step_ticket: Option<Ticket>,
    has_set_params: bool,
}

impl Run {
    /// Takes the run's place in the document's queue.
    pub fn enqueue(
        document: Arc<DocumentKernels>,
        request: RunRequest,
        events: EventSender,
    ) -> Result<Self, KernelError> {
        let batch = request.options.batch.as_ref();
        if batch.is_some_and(|it| !it.params.is_empty()) && !document.uses_knitr(&request.plan) {
            request.plan.require_parameters_chunk()?;
        }
        let batch_ticket = batch.map(|_| document.batches.join(None));
        let step_ticket = (batch_ticket.as_ref().is_none_or(Ticket::has_turn))
            .then(|| document.steps.join(Some(request.stop.clone())));
        Ok(Self {
            shutdown_count: document.shutdown_count(),
            document,
            request,
            events,
            batch_ticket,
            step_ticket,
            has_set_params: false,
        })
    }

    /// Sends every event but [`RunEvent::Finished`]. `notices` go before the first step's output.
    pub async fn execute(mut self, mut notices: Vec<String>) -> Result<(), KernelError> {
        if let Some(ticket) = &self.batch_ticket {
            self.unless_stopped(ticket.turn()).await?;
        }
        if self.step_ticket.is_none() {
            self.rejoin_queue();
        }
        self.wait_for_turn().await?;
        let batch = self.request.options.batch.as_ref();
        let restarts = batch.is_some_and(|batch| batch.restarts);
        let stops_on_error = batch.is_none_or(|batch| batch.stops_on_error);
        if restarts {
            self.document.end_for_restart().await?;
        }
        for (position, step) in self.request.steps.clone().iter().enumerate() {
            if position > 0 && !restarts {
                self.rejoin_queue();
            }
            self.events.send(RunEvent::StepStarted(position)).await;
            for notice in notices.drain(..) {
                self.events.lines(format!("[{notice}]")).await;
            }
            let result = self.run_step(step).await;
            let goes_on = goes_on_after(&result, stops_on_error);
            self.events.send(RunEvent::StepEnded(position, result)).await;
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    /// Gives up the turn for a place at the back. The new place is taken first, so that an
    /// interrupt never finds the queue empty in the middle of a batch.
    fn rejoin_queue(&mut self) {
        self.step_ticket = Some(self.document.steps.join(Some(self.request.stop.clone())));
    }

    async fn wait_for_turn(&self) -> Result<(), KernelError> {
        if let Some(ticket) = &self.step_ticket {
            self.unless_stopped(ticket.turn()).await?;
        }
        let was_shut_down = self.document.shutdown_count() != self.shutdown_count;
        if was_shut_down { Err(KernelError::ShutDown) } else { Ok(()) }
    }

    async fn run_step(&mut self, step: &Step) -> Result<Outcome, KernelError> {
        self.wait_for_turn().await?;
        let (document, events) = (&self.document, &self.events);
        let RunRequest { plan, options, stop, scratch, .. } = &self.request;
        if plan.is_diagram(step) {
            return Ok(Outcome::Skipped);
        }
        if let Some(reason) = plan.why_only_shown(step).filter(|_| !options.is_forced) {
            events.lines(format!("[{reason}]")).await;
            return Ok(Outcome::Skipped);
        }
        // Under knitr an earlier chunk may have changed the default of `eval`, so knitr decides.
        let is_ours_to_skip = !options.is_forced && !document.uses_knitr(plan);
        if is_ours_to_skip && !plan.evaluates(step)? {
            return Ok(Outcome::Skipped);
        }
        let ChosenKernel { kernel, predecessor, fallback_cause } =
            self.unless_stopped(document.choose(plan, step, scratch)).await??;
        if let Some(predecessor) = predecessor {
            let fate = match predecessor {
                Predecessor::Died(reason) => format!("the last one died, as {reason}"),
                Predecessor::Outdated(change) => format!("the last one was shut down, as {change}"),
            };
            events
                .lines(format!("[This is a new kernel, without the earlier objects: {fate}.]"))
                .await;
        }
        let started = self.unless_stopped(kernel.start()).await?;
        // A kernel that was restarted or shut down while it started has not failed to start.
        if !document.holds(&kernel)
            && let Some(reason) = kernel.host.exit_reason().await
        {
            return Err(KernelError::Died(reason));
        }
        started.inspect_err(|_| document.forget(&kernel))?;
        if let Some(change) = document.switch_to(plan, &kernel) {
            events.lines(format!("[{change} Run the earlier chunks again.]")).await;
        }
        let takes_params = options.batch.is_some()
            && (document.uses_knitr(plan) || step.language == Language::Python);
        let resets_params = takes_params && !std::mem::replace(&mut self.has_set_params, true);
        let params = &options.batch.as_ref().map(|it| it.params.clone()).unwrap_or_default();
        let request = StepRequest { plan, step, options, params, resets_params, tracking: None };
        let mut outcome = kernel.run_step(&request, stop, events).await?;
        if let (Outcome::Failed(error), Some(cause)) = (&mut outcome, fallback_cause) {
            error.message += &format!("\n(This ran through knitr. {cause})");
        }
        Ok(outcome)
    }

    async fn unless_stopped<T>(&self, future: impl Future<Output = T>) -> Result<T, KernelError> {
        tokio::select! {
            biased;
            () = self.request.stop.cancelled() => Err(KernelError::StoppedWaiting),
            value = future => Ok(value),
        }
    }
}

fn goes_on_after(result: &Result<Outcome, KernelError>, stops_on_error: bool) -> bool {
    match result {
        Ok(Outcome::Ran | Outcome::Skipped) => true,
        Ok(Outcome::EndedRun) => false,
        Ok(Outcome::Failed(error)) => !stops_on_error && !error.is_of_document,
        Err(error) => !stops_on_error && error.spares_later_steps(),
    }
}
