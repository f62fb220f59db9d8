//! What the server and a kernel tell each other so that results stay current.
//!
//! The kernel observes each step and keeps its *effects*: the values that it bound, and what it did
//! to the settings. Before the next step it can be told to look as if only some steps had ever
//! run. It decides nothing: which steps those are, and which must run again, is the planner's job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Names one running of one step, and the effects that the kernel keeps of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RecordId(pub u32);

/// Goes with a step to an R or Python kernel of our own.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Tracking {
    /// Where this step's effects are kept, also if it fails or is interrupted.
    pub record: RecordId,
    /// Before the step, the kernel must look like a fresh one with these effects applied in order.
    pub restore: Vec<RecordId>,
    /// The same step's previous record. It is compared with, and is forgotten after the step.
    pub replaces: Option<RecordId>,
    /// Effects that will never be restored again.
    pub forget: Vec<RecordId>,
    /// How much memory the values that are kept only for restoring may take.
    pub budget_bytes: u64,
}

/// What a kernel answers to [`Tracking`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tracked {
    Observed(Observation),
    /// The step was not run, because something cannot be undone in place. The text says what, as a
    /// clause such as "the package dplyr cannot be unloaded". Only a new kernel helps.
    NeedsRestart(String),
}

/// What one step did.
///
/// A *name* is a global variable, or a piece of hidden state that the kernel can watch as if it
/// were one, such as `.Random.seed`. All other hidden state counts as *settings*.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Observation {
    /// The names whose earlier values it used, and the unbound ones that it may have looked for.
    pub reads: Vec<String>,
    /// It may have used any value, as a forked child can.
    pub reads_everything: bool,
    /// It depends on which names exist, as `ls()` does.
    pub lists_names: bool,
    /// The names that it bound, or whose values it changed in place.
    pub writes: Vec<String>,
    /// Those of `writes` that certainly have the same value as in the record that this replaces.
    pub unchanged: Vec<String>,
    /// The names that it unbound.
    pub removes: Vec<String>,
    /// It changed something on which any later step may depend without naming it: options,
    /// environment variables, the search path, or a method that dispatch finds.
    pub changes_settings: bool,
    /// What it did to the settings is certainly what the record that this replaces did.
    pub settings_unchanged: bool,
    /// Absolute paths of the files and folders that it read or looked for.
    pub files_read: Vec<PathBuf>,
    /// Absolute paths of the files that it may have written or removed.
    pub files_written: Vec<PathBuf>,
    /// Absolute paths of the files that it only added to, which are in neither list above.
    pub files_appended: Vec<PathBuf>,
    /// It read files that cannot be listed, as a child process can.
    pub reads_unknown_files: bool,
    /// The kept values that can no longer be restored, since this step changed them in place or
    /// they were over the budget. A restore leaves such a name unbound.
    pub lost: Vec<LostValue>,
}

/// The value that a record bound to a name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct LostValue {
    pub record: RecordId,
    pub name: String,
}
