//! Keeps results current: carries out what `freshness` decides, and tells the caller about it.

mod aside;
mod disk;
mod in_order;
mod remarks;
mod sources;
mod state;

pub(crate) use state::{describe_chunks, note_edit};

use super::error::KernelError;
use super::run::Run;

/// Sends every event of a run but `RunEvent::Finished`. `notices` come first in its reply.
pub(super) async fn execute(mut run: Run, notices: Vec<String>) -> Result<(), KernelError> {
    run.take_first_turn().await?;
    for notice in notices {
        run.events.note(notice).await;
    }
    match run.request.options.is_aside {
        true => aside::execute(&mut run).await,
        false => in_order::execute(&mut run).await,
    }
    run.document.notice_lost_kernels().await;
    Ok(())
}
