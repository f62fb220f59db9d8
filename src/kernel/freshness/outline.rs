//! As much of a document as it takes to tell whether a step's record still holds.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Two things with the same version are the same.
pub(super) type Version = u64;

pub(super) fn version_of(value: impl Hash) -> Version {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What the document says about how one step runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Inputs {
    pub code: Version,
    pub options: Version,
    pub params: Version,
    pub header: Version,
}

#[derive(Clone, Debug, Default)]
pub(in crate::kernel) struct StepSource {
    pub(super) is_inline: bool,
    pub(super) label: Option<String>,
    pub(super) code: String,
    pub(super) inputs: Inputs,
    /// It runs before any step below it, even if it has never been asked for.
    pub(super) runs_unasked: bool,
}

impl StepSource {
    pub fn chunk(label: Option<&str>, options: impl Hash, code: String) -> Self {
        let inputs =
            Inputs { code: version_of(&code), options: version_of(options), ..Inputs::default() };
        let runs_unasked = label == Some("setup");
        Self { is_inline: false, label: label.map(str::to_owned), code, inputs, runs_unasked }
    }

    pub fn inline(code: String) -> Self {
        Self { is_inline: true, ..Self::chunk(None, (), code) }
    }

    /// `settings` is all that the step takes from the header and the project.
    pub fn under(mut self, settings: impl Hash) -> Self {
        self.inputs.header = version_of(settings);
        self
    }

    /// For the step in which a caller's params are assigned.
    pub fn assigning(mut self, params: impl Hash) -> Self {
        (self.inputs.params, self.runs_unasked) = (version_of(params), true);
        self
    }
}

#[derive(Debug, Default)]
pub(in crate::kernel) struct Outline {
    pub(super) steps: Vec<StepSource>,
    /// The names that R has before any step runs: `params`, and `<<label>>` for each chunk's text.
    pub(super) given_names: HashMap<String, Version>,
}

impl Outline {
    pub(super) const PARAMS: &str = "params";

    pub fn new(steps: Vec<StepSource>, params: impl Hash) -> Self {
        let mut given_names = HashMap::from([(Self::PARAMS.to_owned(), version_of(params))]);
        let mut unnamed = 0;
        for StepSource { label, inputs, .. } in steps.iter().filter(|step| !step.is_inline) {
            let label = label.clone().unwrap_or_else(|| {
                unnamed += 1;
                format!("unnamed-chunk-{unnamed}")
            });
            // knitr can be told to allow duplicates, and then any of them may be the one used.
            let version = given_names.entry(format!("<<{label}>>")).or_default();
            *version = version_of((*version, inputs.code, inputs.options));
        }
        Self { steps, given_names }
    }
}
