//! Each operation once: a typed request to a typed reply, which displays as text and serialises
//! as JSON. The MCP server and the command line are adapters over [`all`] of them.
//!
//! A request's doc comments are its description and its schema's, and are all that an agent learns
//! of it. Every byte of them costs tokens in every conversation.

mod call;
mod cells;
mod check;
mod document;
mod find;
mod front_matter;
mod heartbeat;
mod jobs;
mod options;
mod outline;
mod read;
mod refactor;
mod render;
mod run;
mod saved;
mod scheduler;
mod schema;
mod spec;
mod turns;
mod view;

pub use call::{Call, Failure, Progress, Session, Workspace};
pub use check::FindingRow;
pub(crate) use read::whole_outline;
pub(crate) use scheduler::Scheduler;
pub use spec::{Effect, Group, Image, Output, ToolSpec};

static EDITING: &[ToolSpec] = &[
    ToolSpec::of::<read::ListCells>(),
    ToolSpec::of::<read::GetCell>(),
    ToolSpec::of::<find::FindInRmd>(),
    ToolSpec::of::<options::GetChunkOptions>(),
    ToolSpec::of::<front_matter::GetFrontmatter>(),
    ToolSpec::of::<check::CheckDocument>(),
    ToolSpec::of::<document::CreateRmd>(),
    ToolSpec::of::<cells::AddCell>(),
    ToolSpec::of::<refactor::EditText>(),
    ToolSpec::of::<cells::ReplaceCellSource>(),
    ToolSpec::of::<cells::PrependToCell>(),
    ToolSpec::of::<cells::AppendToCell>(),
    ToolSpec::of::<cells::DeleteCell>(),
    ToolSpec::of::<cells::MoveCell>(),
    ToolSpec::of::<cells::SplitCell>(),
    ToolSpec::of::<cells::MergeCells>(),
    ToolSpec::of::<options::SetChunkOption>(),
    ToolSpec::of::<options::RemoveChunkOption>(),
    ToolSpec::of::<front_matter::SetFrontmatterKey>(),
    ToolSpec::of::<front_matter::RemoveFrontmatterKey>(),
    ToolSpec::of::<refactor::RenameChunk>(),
    ToolSpec::of::<refactor::MoveSection>(),
    ToolSpec::of::<document::UndoEdit>(),
];

static WAIT_FOR_JOB: ToolSpec = ToolSpec::of::<jobs::WaitForJob>();

/// Every tool, in the order in which clients list them.
pub fn all() -> impl Iterator<Item = &'static ToolSpec> {
    EDITING.iter().chain(run::TOOLS).chain([&WAIT_FOR_JOB]).chain(render::TOOLS)
}

/// The tools of some groups. Whichever can start a job comes with the one that waits for it.
pub fn in_groups(groups: &[Group]) -> impl Iterator<Item = &'static ToolSpec> {
    let waits_for_renders =
        |tool: &ToolSpec| tool.name == WAIT_FOR_JOB.name && groups.contains(&Group::Render);
    all().filter(move |tool| groups.contains(&tool.group) || waits_for_renders(tool))
}

/// The tool of a name.
pub fn find(name: &str) -> Option<&'static ToolSpec> {
    all().find(|tool| tool.name == name)
}
