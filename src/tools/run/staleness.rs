//! What the tools that run nothing say about stale chunks.

use std::path::Path;
use std::sync::Arc;

use crate::kernel::{DocumentKernels, ExecutionPlan, describe_chunks, note_edit};
use crate::knitr::Document;
use crate::tools::Call;

/// None if the project's settings are broken, which the next run will report.
fn plan_of(call: &Call, path: &Path, document: &Arc<Document>) -> Option<ExecutionPlan> {
    ExecutionPlan::new(path, document, &call.store().survey_for_running()).ok()
}

/// A line on the chunks that an edit has made stale. Without a live kernel this does no work.
pub(in crate::tools) fn note_on_edit(
    call: &Call,
    path: &Path,
    new: &Arc<Document>,
) -> Option<String> {
    let kernels = call.workspace().kernels.of_document_with_results(path)?;
    note_edit(&kernels, &plan_of(call, path, new)?)
}

/// A line for each chunk. None if the document cannot be read, since its kernel can still be asked after.
pub(super) async fn chunk_lines(
    call: &Call,
    file_path: &str,
    kernels: &DocumentKernels,
) -> Option<String> {
    let location = call.store().locate(Path::new(file_path)).ok()?;
    let plan = plan_of(call, &location.path, &call.store().open(&location).ok()?)?;
    Some(describe_chunks(kernels, &plan).await.iter().map(|line| format!("\n{line}")).collect())
}
