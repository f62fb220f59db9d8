//! Runs the steps that a call names, each after whatever above it has to run first.
//!
//! A step and those that catch up before it share one turn, so no other call can come between.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::disk::RealDisk;
use super::remarks::{listing, name_of, of_hidden_names, passed_over};
use super::sources::{outline_of, still_declared};
use crate::kernel::document::DocumentKernels;
use crate::kernel::error::KernelError;
use crate::kernel::events::RunEvent;
use crate::kernel::freshness::{Ending, Finished, Next, Outline, Planner, survey};
use crate::kernel::outcome::Outcome;
use crate::kernel::plan::{ExecutionPlan, Step};
use crate::kernel::run::{Attempt, Ready, Run};
use crate::store::lock;

/// A new kernel has nothing to undo, so one restart for each of a document's kernels is enough.
const MOST_RESTARTS: usize = 3;

pub(super) async fn execute(run: &mut Run) {
    let mut call = InOrder::new(run);
    let steps = call.run.request.steps.clone();
    let mut positions = 0..call.plan.steps.len();
    let mut last_reached = 0;
    for (number, step) in steps.iter().enumerate() {
        let Some(position) = positions.find(|&at| Arc::ptr_eq(&call.plan.steps[at], step)) else {
            break;
        };
        if number > 0 {
            call.run.let_others_in();
        }
        last_reached = position;
        if !call.reach(number, position).await {
            break;
        }
    }
    for note in call.closing_notes(last_reached) {
        call.run.events.note(note).await;
    }
}

struct InOrder<'a> {
    run: &'a mut Run,
    document: Arc<DocumentKernels>,
    plan: Arc<ExecutionPlan>,
    outline: Arc<Outline>,
    planner: Planner,
    /// Those that were in force before this call gave others.
    earlier_params: Option<Map<String, Value>>,
    may_reuse: bool,
    was_refused: bool,
    restarts: usize,
    /// What the reply will say of each step that ran unasked, and of each that did not need to.
    caught_up: Vec<String>,
    reused: Vec<String>,
    hidden_names: Vec<String>,
    /// The steps that the reply has told of already, by position.
    is_reported: Vec<bool>,
}

impl<'a> InOrder<'a> {
    fn new(run: &'a mut Run) -> Self {
        let (document, plan) = (Arc::clone(&run.document), Arc::clone(&run.request.plan));
        let batch = run.request.options.batch.as_ref();
        let mut may_reuse = batch.is_some_and(|batch| batch.only_changed);
        let mut earlier_params = None;
        run.params = match batch.and_then(|batch| batch.params.clone()) {
            Some(given) => {
                // Only a step that really runs gets the kernel to refuse an unknown name.
                may_reuse &= still_declared(&plan, &given).len() == given.len();
                earlier_params =
                    Some(std::mem::replace(&mut *lock(&document.params), given.clone()));
                given
            }
            None => still_declared(&plan, &lock(&document.params)),
        };
        let outline = outline_of(&plan, &run.params);
        Self {
            planner: Planner::new(Arc::clone(&outline)),
            is_reported: vec![false; plan.steps.len()],
            run,
            document,
            plan,
            outline,
            earlier_params,
            may_reuse,
            was_refused: false,
            restarts: 0,
            caught_up: Vec::new(),
            reused: Vec::new(),
            hidden_names: Vec::new(),
        }
    }

    /// Brings the call's step of this `number` up to date. Returns whether the run goes on.
    async fn reach(&mut self, number: usize, target: usize) -> bool {
        let (events, plan) = (self.run.events.clone(), Arc::clone(&self.plan));
        let options = &self.run.request.options;
        let is_call_forced = options.is_forced;
        let stops_on_error = options.batch.as_ref().is_some_and(|batch| batch.stops_on_error);
        if let Err(error) = self.run.wait_for_turn().await {
            self.is_reported[target] = true;
            events.send(RunEvent::StepStarted(number)).await;
            events.send(RunEvent::StepEnded(number, Err(error))).await;
            return false;
        }
        self.restarts = 0;
        self.document.notice_lost_kernels().await;
        self.planner.set_may_run_unasked(!self.document.is_attached());
        loop {
            let next = {
                let mut history = lock(&self.document.history);
                self.planner.next(&mut history, target, self.may_reuse, &RealDisk)
            };
            match next {
                Next::Reuse(ending) => {
                    let step = &plan.steps[target];
                    if step.chunk().is_some()
                        && !matches!(ending, Ending::Failed | Ending::Interrupted)
                    {
                        self.reused.push(name_of(step));
                    }
                    events.send(RunEvent::StepReused).await;
                    return ending != Ending::EndedRun;
                }
                Next::Target { is_forced } => {
                    self.is_reported[target] = true;
                    events.send(RunEvent::StepStarted(number)).await;
                    let step = &plan.steps[target];
                    let Some(result) = self.try_step(step, is_forced || is_call_forced).await
                    else {
                        events.send(RunEvent::StepWithdrawn).await;
                        continue;
                    };
                    let goes_on = !matches!(result, Ok(Outcome::EndedRun))
                        && goes_on_after(&result, stops_on_error);
                    events.send(RunEvent::StepEnded(number, result)).await;
                    return goes_on;
                }
                Next::CatchUp { position, reason, is_forced, failed_before } => {
                    let step = &plan.steps[position];
                    events.send(RunEvent::CatchUpStarted(Arc::clone(step))).await;
                    let result = self.try_step(step, is_forced).await;
                    // A step that only had to leave its objects again is expected to fail again.
                    let is_old_news = |result: &Result<Outcome, KernelError>| {
                        matches!(result, Ok(Outcome::Failed(error)) if !error.is_of_document)
                            && failed_before
                            && reason.is_only_to_remake()
                    };
                    let Some(result) = result.filter(|result| !is_old_news(result)) else {
                        events.send(RunEvent::StepWithdrawn).await;
                        continue;
                    };
                    let fate = match &result {
                        Ok(Outcome::Ran | Outcome::EndedRun) => "",
                        Ok(Outcome::Skipped) => ", and was skipped",
                        Ok(Outcome::Failed(_)) | Err(_) => ", and failed",
                    };
                    if step.chunk().is_some() || !fate.is_empty() {
                        self.caught_up.push(format!("{}, as {reason}{fate}", name_of(step)));
                    }
                    self.is_reported[position] = true;
                    // Without a record of it, the planner would name the same step again.
                    let is_recorded = self.planner.has_passed(position);
                    let goes_on = is_recorded && goes_on_after(&result, stops_on_error);
                    events.send(RunEvent::CatchUpEnded(Arc::clone(step), result)).await;
                    if !goes_on {
                        self.is_reported[target] = true;
                        events
                            .note(format!(
                                "The run stopped before {}.",
                                name_of(&plan.steps[target])
                            ))
                            .await;
                        return false;
                    }
                }
            }
        }
    }

    /// Runs the step that the planner has named. None if the planner has to be asked again first.
    async fn try_step(
        &mut self,
        step: &Step,
        is_forced: bool,
    ) -> Option<Result<Outcome, KernelError>> {
        let ready = match self.run.prepare(step, is_forced).await {
            Ok(Some(ready)) => ready,
            Ok(None) => {
                return self
                    .record(Ok(Outcome::Skipped), &Finished::without_kernel(Ending::Skipped));
            }
            Err(error) if error.spares_later_steps() => {
                return self.record(Err(error), &Finished::without_kernel(Ending::Failed));
            }
            Err(error) => return Some(Err(error)),
        };
        self.document.notice_lost_kernels().await;
        let kernel = ready.kernel.id;
        let (is_planned, is_in_doubt) = {
            let history = lock(&self.document.history);
            (self.planner.agrees_with(&history), history.is_in_doubt(kernel))
        };
        if !is_planned {
            return None;
        }
        if is_in_doubt {
            let why = "what its last code did is not known".to_owned();
            return self.restart(&ready, why).await.err().map(Err);
        }
        let tracking = self.run.budget_for(&ready.kernel).and_then(|budget| {
            self.planner.begin(&mut lock(&self.document.history), kernel, budget, &RealDisk)
        });
        match self.run.attempt(&ready, step, is_forced, tracking).await {
            Attempt::NeedsRestart(why) => self.restart(&ready, why).await.err().map(Err),
            Attempt::Ended(result, None) => Some(result),
            Attempt::Ended(Ok(Outcome::Failed(error)), Some(finished)) if error.is_of_document => {
                self.was_refused = true;
                self.planner.refuse(&mut lock(&self.document.history), &finished.answer);
                if let Some(earlier) = self.earlier_params.clone() {
                    *lock(&self.document.params) = earlier;
                }
                Some(Ok(Outcome::Failed(error)))
            }
            Attempt::Ended(result, Some(finished)) => self.record(result, &finished),
        }
    }

    fn record<T>(&mut self, result: T, finished: &Finished) -> Option<T> {
        let mut history = lock(&self.document.history);
        self.hidden_names.extend(history.hidden_by_order(&finished.answer));
        let is_void = self.planner.finish(&mut history, finished, &RealDisk);
        (!is_void).then_some(result)
    }

    /// Ends a kernel that cannot be rewound. The steps that have been run still count as such.
    async fn restart(&mut self, ready: &Ready, why: String) -> Result<(), KernelError> {
        self.restarts += 1;
        if self.restarts > MOST_RESTARTS {
            return Err(KernelError::CannotRewind(why));
        }
        self.run.end_once_idle(&ready.kernel).await?;
        self.document.notice_lost_kernels().await;
        self.run.events.note(format!("The kernel was restarted, as {why}.")).await;
        Ok(())
    }

    fn closing_notes(&mut self, last_reached: usize) -> Vec<String> {
        let mut notes = Vec::new();
        let is_batch = self.run.request.options.batch.is_some();
        if self.earlier_params.is_none()
            && !self.run.params.is_empty()
            && (is_batch || self.was_refused)
        {
            notes.push(format!(
                "The params given earlier hold: {}. execute_all_cells with params={{}} goes back to the document's own.",
                crate::syntax::excerpt(&json!(self.run.params).to_string(), 0, 300)
            ));
        }
        if self.planner.has_given_up() {
            notes.push("Files kept changing during this run, so its results may be stale. restart=true runs everything afresh.".to_owned());
        }
        notes.extend(listing("Ran first", &self.caught_up, "; "));
        notes.extend(listing("Current, so not run again", &self.reused, ", "));
        let mut passed =
            (0..=last_reached).filter(|&at| self.is_reported.get(at) == Some(&false)).peekable();
        if passed.peek().is_some() && !self.run.request.steps.is_empty() {
            let statuses = survey(&lock(&self.document.history), &self.outline, &RealDisk);
            notes.extend(passed_over(
                &self.plan,
                passed.map(|at| (&*self.plan.steps[at], &statuses[at])),
            ));
        }
        self.hidden_names.sort();
        self.hidden_names.dedup();
        notes.extend(of_hidden_names(&self.hidden_names));
        notes
    }
}

fn goes_on_after(result: &Result<Outcome, KernelError>, stops_on_error: bool) -> bool {
    match result {
        Ok(Outcome::Ran | Outcome::Skipped | Outcome::EndedRun) => true,
        Ok(Outcome::Failed(error)) => !stops_on_error && !error.is_of_document,
        Err(error) => !stops_on_error && error.spares_later_steps(),
    }
}
