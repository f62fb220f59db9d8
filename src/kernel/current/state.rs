//! Which chunks are stale, for the tools that run nothing. None of this waits for a kernel.

use std::sync::Arc;

use super::disk::RealDisk;
use super::remarks::{listing, name_of, of_status};
use super::sources::{outline_of, still_declared};
use crate::kernel::document::DocumentKernels;
use crate::kernel::freshness::{Outline, newly_stale, survey};
use crate::kernel::plan::ExecutionPlan;
use crate::store::lock;

/// In a longer document, the chunks that are current are only counted.
const MOST_LINES: usize = 200;

fn present_outline(document: &DocumentKernels, plan: &ExecutionPlan) -> Arc<Outline> {
    let params = still_declared(plan, &lock(&document.params));
    outline_of(plan, &params)
}

/// A line for each chunk: whether it is current, stale, failed or not run, and how long it took.
pub(crate) async fn describe_chunks(
    document: &DocumentKernels,
    plan: &ExecutionPlan,
) -> Vec<String> {
    document.notice_lost_kernels().await;
    let outline = present_outline(document, plan);
    let statuses = survey(&lock(&document.history), &outline, &RealDisk);
    let mut chunks: Vec<_> = plan.steps.iter().zip(&statuses).collect();
    chunks.retain(|(step, _)| step.chunk().is_some() && !plan.is_diagram(step));
    let count = chunks.len();
    if count > MOST_LINES {
        chunks.retain(|(_, status)| status.as_ref().is_none_or(|it| !it.is_current()));
    }
    let (current, further) = (count - chunks.len(), chunks.len().saturating_sub(MOST_LINES));
    let mut lines: Vec<_> = (chunks.into_iter().take(MOST_LINES))
        .map(|(step, status)| format!("{}: {}", name_of(step), of_status(status.as_ref())))
        .collect();
    lines.extend(
        (further > 0).then(|| format!("{further} more chunks are stale, failed or not run.")),
    );
    lines.extend((current > 0).then(|| format!("{current} chunks are current.")));
    lines
}

/// Takes note of a document's new version. Returns a line on the chunks that it has made stale.
pub(crate) fn note_edit(document: &DocumentKernels, plan: &ExecutionPlan) -> Option<String> {
    let (outline, has_calls) = (present_outline(document, plan), document.has_calls());
    let mut history = lock(&document.history);
    let stale = newly_stale(&history, &outline, &RealDisk).into_iter();
    // Following each edit tells a deletion and an insertion from a change. But a call that is under
    // way needs the records where its own version has them.
    if !has_calls {
        history.follow(&outline);
    }
    let chunks = stale.filter_map(|at| plan.steps.get(at)).filter(|step| step.chunk().is_some());
    listing("Now stale", &chunks.map(|step| name_of(step)).collect::<Vec<_>>(), ", ")
}
