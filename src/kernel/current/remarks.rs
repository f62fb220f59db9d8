//! The sentences in which replies speak of stale, failed and unrun chunks.

use crate::kernel::freshness::{Caveat, Ending, Status};
use crate::kernel::plan::{ExecutionPlan, Step};

/// How many items a sentence names.
const LISTED: usize = 20;

pub(super) fn name_of(step: &Step) -> String {
    let Some(location) = &step.location else { return "the code".to_owned() };
    let mut name = match location.cell {
        Some(cell) if step.chunk().is_some() => format!("cell {cell}"),
        Some(cell) => format!("inline code in cell {cell}"),
        None => "inline code in the header".to_owned(),
    };
    name.extend(location.label.iter().map(|label| format!(" ({label})")));
    name.extend(location.file.iter().map(|file| format!(" at line {} of {file}", location.line)));
    name
}

/// "`opening`: a, b, c." None without any items.
pub(super) fn listing(opening: &str, items: &[String], separator: &str) -> Option<String> {
    let (listed, rest) = items.split_at(items.len().min(LISTED));
    let rest =
        if rest.is_empty() { String::new() } else { format!("{separator}and {} more", rest.len()) };
    (!listed.is_empty()).then(|| format!("{opening}: {}{rest}.", listed.join(separator)))
}

/// Whether it is worth saying that a step has not been run.
pub(super) fn is_missed_if_not_run(plan: &ExecutionPlan, step: &Step) -> bool {
    let is_switched_off = match plan.uses_knitr() {
        true => step.chunk().and_then(|it| it.options().value("eval")?.as_bool()) == Some(false),
        false => matches!(plan.evaluates(step), Ok(false)),
    };
    let can_matter = step.chunk().is_some() || step.text().contains("<-");
    can_matter
        && !is_switched_off
        && !plan.is_diagram(step)
        && plan.why_only_shown(step).is_none()
        && plan.why_only_shown(step).is_none()
}

/// Names the steps, among those that a call has passed over, that a render would treat otherwise.
pub(super) fn passed_over<'a>(
    plan: &ExecutionPlan,
    steps: impl Iterator<Item = (&'a Step, &'a Option<Status>)>,
) -> Vec<String> {
    let [mut not_run, mut failed, mut interrupted, mut edited] = [const { Vec::new() }; 4];
    for (step, status) in steps {
        let names = match status {
            None if is_missed_if_not_run(plan, step) => &mut not_run,
            Some(status) if !status.is_watched && status.staleness.is_some() => &mut edited,
            Some(Status { ending: Ending::Failed, .. }) => &mut failed,
            Some(Status { ending: Ending::Interrupted, .. }) => &mut interrupted,
            _ => continue,
        };
        names.push(name_of(step));
    }
    [
        ("Above, and not run yet, so a render could differ", not_run),
        ("Failed earlier and not run again, so a render could differ", failed),
        ("Interrupted earlier and not run again, so a render could differ", interrupted),
        ("Stale, as they were edited since they ran, and this kernel is never rewound", edited),
    ]
    .iter()
    .filter_map(|(opening, names)| listing(opening, names, ", "))
    .collect()
}

pub(super) fn of_caveats(plan: &ExecutionPlan, caveats: &[(String, Caveat)]) -> Vec<String> {
    let step =
        |position: &usize| plan.steps.get(*position).map(|it| name_of(it)).unwrap_or_default();
    let (mut stale, mut missing) = (Vec::new(), Vec::new());
    for (name, caveat) in caveats {
        match caveat {
            Caveat::Stale(at, reason) => {
                stale.push(format!("`{name}` from {}, as {reason}", step(at)))
            }
            Caveat::Deleted => stale.push(format!("`{name}` from a deleted chunk")),
            Caveat::Missing(at) => missing.push(format!("`{name}` from {}", step(at))),
        }
    }
    let stale = listing("This read stale objects", &stale, "; ");
    let missing = listing("Stale and no longer in the kernel", &missing, "; ");
    let advice = |sentence| format!("{sentence} execute_all_cells with changed=true renews them.");
    stale.into_iter().chain(missing).map(advice).collect()
}

pub(super) fn of_hidden_names(names: &[String]) -> Option<String> {
    let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    let opening = "Chunks do not see what execute_code or alone=true did to";
    Some(listing(opening, &names, ", ")? + " Put that code in a chunk, or pass alone=true.")
}

pub(super) fn of_status(status: Option<&Status>) -> String {
    let Some(status) = status else { return "not run".to_owned() };
    let state = match (&status.staleness, status.ending) {
        (Some(reason), _) => &format!("stale, as {reason}"),
        (None, Ending::Failed) => "failed",
        (None, Ending::Interrupted) => "failed (interrupted)",
        (None, Ending::Skipped) => "current (skipped)",
        (None, _) if status.reads_unknown_files => {
            "current, but runs again, as it may read any file"
        }
        (None, Ending::Ran | Ending::EndedRun) => "current",
    };
    format!("{state}; {:.2} s", status.duration.as_secs_f64())
}
