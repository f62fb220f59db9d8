//! Runs one step on the objects as they are: `execute_code`, or a chunk with `alone`.

use super::disk::RealDisk;
use super::remarks::of_caveats;
use super::sources::{outline_of, still_declared};
use crate::kernel::error::KernelError;
use crate::kernel::events::RunEvent;
use crate::kernel::freshness::Ending;
use crate::kernel::outcome::Outcome;
use crate::kernel::plan::Step;
use crate::kernel::run::{Attempt, Run};
use crate::store::lock;

pub(super) async fn execute(run: &mut Run) {
    let Some(step) = run.request.steps.first().cloned() else { return };
    run.params = still_declared(&run.request.plan, &lock(&run.document.params));
    run.events.send(RunEvent::StepStarted(0)).await;
    let result = run_step(run, &step).await;
    run.events.send(RunEvent::StepEnded(0, result)).await;
}

async fn run_step(run: &mut Run, step: &Step) -> Result<Outcome, KernelError> {
    let (document, plan) = (run.document.clone(), run.request.plan.clone());
    let is_forced = run.request.options.is_forced;
    let Some(ready) = run.prepare(step, is_forced).await? else { return Ok(Outcome::Skipped) };
    document.notice_lost_kernels().await;
    let (kernel, budget) = (ready.kernel.id, run.budget_for(&ready.kernel));
    let mut tracking = budget.and_then(|it| lock(&document.history).begin_aside(kernel, it));
    // A restart would lose the very objects that the caller has come for.
    let mut in_place = budget;
    let (result, finished) = loop {
        match run.attempt(&ready, step, is_forced, tracking).await {
            Attempt::Ended(result, finished) => break (result, finished),
            Attempt::NeedsRestart(why) => {
                let budget =
                    in_place.take().ok_or_else(|| KernelError::CannotRewind(why.clone()))?;
                let note =
                    "This sees the objects as the last run left them, and some may be missing";
                run.events.note(format!("{note}, since {why}.")).await;
                tracking = Some(lock(&document.history).begin_aside_in_place(kernel, budget));
            }
        }
    };
    let Some(finished) = finished else { return result };
    let outline = outline_of(&plan, &run.params);
    let caveats = {
        let mut history = lock(&document.history);
        let caveats = history.caveats(&outline, &finished.answer, &RealDisk);
        history.finish_aside(&finished.answer, finished.ending);
        let position = plan.steps.iter().position(|it| std::ptr::eq(&**it, step));
        if let Some(position) = position.filter(|_| finished.ending == Ending::Ran) {
            history.note_run_alone(&outline, position, &finished);
        }
        caveats
    };
    for note in of_caveats(&plan, &caveats) {
        run.events.note(note).await;
    }
    result
}
