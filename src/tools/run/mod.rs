//! The tools of the `run` group.

mod collect;
mod execute;
mod images;
mod lifecycle;
mod report;
mod staleness;
mod transcript;

pub(super) use staleness::note_on_edit;

use super::ToolSpec;

pub(super) static TOOLS: &[ToolSpec] = &[
    ToolSpec::of::<execute::ExecuteCell>(),
    ToolSpec::of::<execute::ExecuteAllCells>(),
    ToolSpec::of::<execute::ExecuteCode>(),
    ToolSpec::of::<lifecycle::GetKernelState>(),
    ToolSpec::of::<lifecycle::RestartKernel>(),
    ToolSpec::of::<lifecycle::InterruptKernel>(),
    ToolSpec::of::<lifecycle::ShutdownKernel>(),
    ToolSpec::of::<lifecycle::AttachSession>(),
];
