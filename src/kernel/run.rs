//! One call's turns at a document's kernels, and the running of a single step in one of them.
//!
//! A run owns all that it needs and reports only through events, so it does not depend on the call
//! that began it. It takes a turn for each step, which lets other calls come in between, except
//! after a restart: then the kernel sees what a render would run and nothing else.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::document::{ChosenKernel, DocumentKernels, Predecessor};
use super::error::KernelError;
use super::events::EventSender;
use super::freshness::{Answer, Ending, Finished};
use super::instance::Kernel;
use super::language::Language;
use super::options::{RunOptions, StepRequest};
use super::outcome::{ExitReason, Outcome};
use super::plan::{ExecutionPlan, Step};
use super::queue::Ticket;
use super::step_runner::StepRunner;
use super::tracking::{Tracked, Tracking};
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
    pub document: Arc<DocumentKernels>,
    pub request: RunRequest,
    pub events: EventSender,
    /// Those in force for this run.
    pub params: Map<String, Value>,
    /// None if no step is to be watched.
    budget_bytes: Option<u64>,
    /// A shutdown after the call arrived makes it fail.
    shutdown_count: u64,
    batch_ticket: Option<Ticket>,
    /// None while a batch waits for an earlier batch.
    step_ticket: Option<Ticket>,
    has_set_params: bool,
}

/// The kernel for a step, which has started.
pub(super) struct Ready {
    pub kernel: Arc<Kernel>,
    fallback_cause: Option<KernelError>,
}

pub(super) enum Attempt {
    /// Without the second part, the step has left nothing to record.
    Ended(Result<Outcome, KernelError>, Option<Box<Finished>>),
    /// The step was not run, for the reason in this clause.
    NeedsRestart(String),
}

impl Run {
    /// Takes the run's place in the document's queue.
    pub fn enqueue(
        document: Arc<DocumentKernels>,
        request: RunRequest,
        events: EventSender,
        budget_bytes: Option<u64>,
    ) -> Result<Self, KernelError> {
        let batch = request.options.batch.as_ref();
        let params = batch.and_then(|batch| batch.params.as_ref());
        if params.is_some_and(|it| !it.is_empty()) && !document.uses_knitr(&request.plan) {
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
            params: Map::new(),
            budget_bytes,
            batch_ticket,
            step_ticket,
            has_set_params: false,
        })
    }

    /// Waits for the run's turn, and ends the kernels if it is to start in fresh ones.
    pub async fn take_first_turn(&mut self) -> Result<(), KernelError> {
        if let Some(ticket) = &self.batch_ticket {
            self.unless_stopped(ticket.turn()).await?;
        }
        if self.step_ticket.is_none() {
            self.rejoin_queue();
        }
        self.wait_for_turn().await?;
        if self.restarts() {
            self.document.end_for_restart().await?;
        }
        Ok(())
    }

    fn restarts(&self) -> bool {
        self.request.options.batch.as_ref().is_some_and(|batch| batch.restarts)
    }

    /// Called between two steps of a batch.
    pub fn let_others_in(&mut self) {
        if !self.restarts() {
            self.rejoin_queue();
        }
    }

    /// Gives up the turn for a place at the back. The new place is taken first, so that an
    /// interrupt never finds the queue empty in the middle of a batch.
    fn rejoin_queue(&mut self) {
        self.step_ticket = Some(self.document.steps.join(Some(self.request.stop.clone())));
    }

    pub async fn wait_for_turn(&self) -> Result<(), KernelError> {
        if let Some(ticket) = &self.step_ticket {
            self.unless_stopped(ticket.turn()).await?;
        }
        let was_shut_down = self.document.shutdown_count() != self.shutdown_count;
        if was_shut_down { Err(KernelError::ShutDown) } else { Ok(()) }
    }

    /// Finds or starts the kernel for a step. None if the step is skipped without one.
    pub async fn prepare(
        &self,
        step: &Step,
        is_forced: bool,
    ) -> Result<Option<Ready>, KernelError> {
        self.wait_for_turn().await?;
        let (document, events) = (&self.document, &self.events);
        let RunRequest { plan, scratch, .. } = &self.request;
        if plan.is_diagram(step) {
            return Ok(None);
        }
        if let Some(reason) = plan.why_only_shown(step).filter(|_| !is_forced) {
            events.lines(format!("[{reason}]")).await;
            return Ok(None);
        }
        // Under knitr an earlier chunk may have changed the default of `eval`, so knitr decides.
        let is_ours_to_skip = !is_forced && !document.uses_knitr(plan);
        if is_ours_to_skip && !plan.evaluates(step)? {
            return Ok(None);
        }
        let ChosenKernel { kernel, predecessor, fallback_cause } =
            self.unless_stopped(document.choose(plan, step, scratch)).await??;
        if let Some(predecessor) = predecessor {
            let fate = match predecessor {
                Predecessor::Died(reason) => format!("the last one died, as {reason}"),
                Predecessor::Outdated(change) => format!("the last one was shut down, as {change}"),
            };
            events
                .note(format!("This is a new kernel, without the earlier objects: {fate}."))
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
            events.note(change).await;
        }
        Ok(Some(Ready { kernel, fallback_cause }))
    }

    /// The memory budget to send with a step. None if this kernel is not to watch it.
    pub fn budget_for(&self, kernel: &Kernel) -> Option<u64> {
        kernel.interpreter().and(self.budget_bytes)
    }

    pub async fn attempt(
        &mut self,
        Ready { kernel, fallback_cause }: &Ready,
        step: &Step,
        is_forced: bool,
        tracking: Option<Tracking>,
    ) -> Attempt {
        let RunRequest { plan, options, stop, .. } = &self.request;
        let takes_params = self.document.uses_knitr(plan) || step.language == Language::Python;
        let request = StepRequest {
            plan,
            step,
            options: &RunOptions { is_forced, ..options.clone() },
            params: if takes_params { &self.params } else { &Map::new() },
            resets_params: takes_params && options.batch.is_some() && !self.has_set_params,
            tracking: tracking.as_ref(),
        };
        let (started, clock) = (SystemTime::now(), Instant::now());
        let mut result = kernel.run_step(&request, stop, &self.events).await;
        let duration = clock.elapsed();
        let answer = match (tracking.zip(kernel.interpreter()), kernel.take_tracked()) {
            (None, _) => Answer::Unwatched(kernel.id),
            (Some(_), None) => Answer::Missing(kernel.id),
            (Some(_), Some(Tracked::NeedsRestart(why))) => return Attempt::NeedsRestart(why),
            (Some((sent, interpreter)), Some(Tracked::Observed(seen))) => {
                Answer::Observed { kernel: kernel.id, interpreter, sent, seen: Box::new(seen) }
            }
        };
        self.has_set_params |= takes_params;
        if let (Ok(Outcome::Failed(error)), Some(cause)) = (&mut result, fallback_cause) {
            error.message += &format!("\n(This ran through knitr. {cause})");
        }
        // Whoever has ended the kernel meanwhile has also cleared the history.
        let ending = ending_of(&result).filter(|_| self.document.holds(kernel));
        let finished =
            |ending| Finished { ending, started, duration, was_forced: is_forced, answer };
        Attempt::Ended(result, ending.map(finished).map(Box::new))
    }

    /// Ends a kernel, though not while code that has outlasted its call is still running in it.
    pub async fn end_once_idle(&self, kernel: &Arc<Kernel>) -> Result<(), KernelError> {
        let RunRequest { options, stop, .. } = &self.request;
        let runner = StepRunner::new(&*kernel.host, options.timeout, stop, &self.events);
        drop(runner.wait_for_kernel(async { Ok(kernel.lock_engine().await) }).await?);
        self.document.forget(kernel);
        kernel.release(ExitReason::Restarted).await;
        Ok(())
    }

    async fn unless_stopped<T>(&self, future: impl Future<Output = T>) -> Result<T, KernelError> {
        tokio::select! {
            biased;
            () = self.request.stop.cancelled() => Err(KernelError::StoppedWaiting),
            value = future => Ok(value),
        }
    }
}

/// None for a step whose code has not begun.
fn ending_of(result: &Result<Outcome, KernelError>) -> Option<Ending> {
    Some(match result {
        Ok(Outcome::Ran) => Ending::Ran,
        Ok(Outcome::EndedRun) => Ending::EndedRun,
        Ok(Outcome::Skipped) => Ending::Skipped,
        Ok(Outcome::Failed(_)) => Ending::Failed,
        Err(KernelError::StoppedWaiting | KernelError::Occupied { .. }) => return None,
        Err(_) => Ending::Interrupted,
    })
}
