//! What is remembered of one run of a step, and the reasons why that may no longer hold.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::files::{FileRead, FileWrite};
use super::outline::{Inputs, Outline, Version, version_of};
use crate::kernel::tracking::{Observation, RecordId};

/// A kernel that replaces another has a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct KernelId(pub u64);

/// The kernels that can be rewound. A document may have one of each, with names of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Interpreter {
    R,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Ending {
    Ran,
    /// It called `knitr::knit_exit()`.
    EndedRun,
    Skipped,
    Failed,
    /// By a timeout, a caller or a crash. Running it again could be just as bad.
    Interrupted,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub id: RecordId,
    pub inputs: Inputs,
    pub ending: Ending,
    pub duration: Duration,
    pub was_forced: bool,
    pub effects: Effects,
}

#[derive(Clone, Debug)]
pub(super) enum Effects {
    Watched(Watched),
    /// They are in a kernel that is never rewound.
    Unwatched(KernelId),
    /// The step reached no kernel, or its kernel could not tell what it did.
    None,
    /// The step counts as having been run, but not in a way that others can build on.
    Owed(Reason),
}

/// A digest of everything that the records above a step have left in one interpreter.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub settings: Version,
    pub names: Version,
    pub values: Version,
}

#[derive(Clone, Debug)]
pub(super) struct Watched {
    pub kernel: KernelId,
    pub interpreter: Interpreter,
    pub saw: Totals,
    /// None for a name that was unbound.
    pub reads: Vec<(String, Option<Version>)>,
    pub reads_everything: bool,
    pub lists_names: bool,
    pub reads_unknown_files: bool,
    pub files_read: Vec<FileRead>,
    /// None for a name that it unbound.
    pub writes: Vec<(String, Option<Version>)>,
    /// Of its change to the settings, if it made one.
    pub settings: Option<Version>,
    pub files_written: Vec<FileWrite>,
}

impl Watched {
    /// What a step did to its kernel. A value that is as in the `replaced` run keeps its version.
    pub fn new(
        (kernel, interpreter): (KernelId, Interpreter),
        id: RecordId,
        seen: &Observation,
        replaced: Option<&Self>,
    ) -> Self {
        let fresh = version_of(id);
        let unchanged: HashSet<_> = seen.unchanged.iter().collect();
        let earlier =
            replaced.iter().flat_map(|it| &it.writes).filter(|it| unchanged.contains(&it.0));
        let earlier: HashMap<_, _> = earlier.filter_map(|it| Some((&it.0, it.1?))).collect();
        let bind = |name: &String| (name.clone(), Some(*earlier.get(name).unwrap_or(&fresh)));
        let removes = seen.removes.iter().map(|name| (name.clone(), None));
        let earlier_settings =
            replaced.filter(|_| seen.settings_unchanged).and_then(|it| it.settings);
        Self {
            kernel,
            interpreter,
            saw: Totals::default(),
            reads: Vec::new(),
            reads_everything: seen.reads_everything,
            lists_names: seen.lists_names,
            reads_unknown_files: seen.reads_unknown_files,
            files_read: Vec::new(),
            writes: removes.chain(seen.writes.iter().map(bind)).collect(),
            settings: seen.changes_settings.then(|| earlier_settings.unwrap_or(fresh)),
            files_written: Vec::new(),
        }
    }

    pub fn leaves_anything(&self) -> bool {
        !self.writes.is_empty() || self.settings.is_some()
    }
}

impl Record {
    pub fn watched(&self) -> Option<&Watched> {
        if let Effects::Watched(watched) = &self.effects { Some(watched) } else { None }
    }

    /// No kernel ever hears of such a record, so it needs no id of its own.
    pub fn owed(inputs: Inputs, reason: Reason) -> Self {
        let (id, ending, effects) = (RecordId(0), Ending::Ran, Effects::Owed(reason));
        Self { id, inputs, ending, duration: Duration::ZERO, was_forced: false, effects }
    }

    /// How the step differs from what was run, if it does.
    pub fn difference_from(&self, now: &Inputs) -> Option<Reason> {
        let then = &self.inputs;
        let differences = [
            (then.code != now.code, Reason::Edited),
            (then.options != now.options, Reason::OptionsEdited),
            (then.params != now.params, Reason::Changed(Outline::PARAMS.to_owned())),
            (then.header != now.header, Reason::HeaderEdited),
        ];
        differences.into_iter().find_map(|(differs, reason)| differs.then_some(reason))
    }
}

/// Why a step has to run. It displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Reason {
    NeededBelow,
    Edited,
    OptionsEdited,
    HeaderEdited,
    RanAlone,
    Refused,
    KernelReplaced,
    Changed(String),
    AnyValueChanged,
    NamesChanged,
    SettingsChanged,
    FileChanged(PathBuf),
    UnknownFiles,
    ValueLost(String),
    FileOverwritten(PathBuf),
    /// What it read, such as "`df`", comes from a stale step, and so may change.
    Follows(String),
}

impl Reason {
    /// Whether the step is expected to do just what it did before.
    pub fn is_only_to_remake(&self) -> bool {
        matches!(self, Self::KernelReplaced | Self::ValueLost(_) | Self::FileOverwritten(_))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |path: &PathBuf| path.file_name().unwrap_or(path.as_os_str()).to_owned();
        match self {
            Self::NeededBelow => f.write_str("it sets up the chunks below"),
            Self::Edited => f.write_str("it was edited"),
            Self::OptionsEdited => f.write_str("its options were edited"),
            Self::HeaderEdited => f.write_str("the header's or project's settings changed"),
            Self::RanAlone => f.write_str("it has only been run alone"),
            Self::Refused => f.write_str("its last run could not begin"),
            Self::KernelReplaced => f.write_str("its kernel was replaced"),
            Self::Changed(name) if name == ".Random.seed" => {
                f.write_str("the random numbers drawn above it changed")
            }
            Self::Changed(name) => write!(f, "`{name}` changed"),
            Self::AnyValueChanged => f.write_str("an object that it may have read changed"),
            Self::NamesChanged => f.write_str("the list of objects changed"),
            Self::SettingsChanged => f.write_str("packages or settings above it changed"),
            Self::FileChanged(path) => write!(f, "{} changed", short(path).display()),
            Self::UnknownFiles => f.write_str("it may read any file"),
            Self::ValueLost(name) => write!(f, "its `{name}` was changed in place or not kept"),
            Self::FileOverwritten(path) => {
                write!(f, "{} is no longer as it left it", short(path).display())
            }
            Self::Follows(input) => write!(f, "it takes {input} from a stale chunk"),
        }
    }
}
