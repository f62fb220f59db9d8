//! The messages to and from the R code beside this file. They are JSON in both directions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::kernel::host::RProcess;
use crate::kernel::outcome::CodeError;
use crate::kernel::plan::{ExecutionPlan, KnitrDefaults, Step};
use crate::kernel::tracking::{Tracked, Tracking};

/// A step for `serve.R` to run.
#[derive(Debug, Serialize)]
pub(super) struct Request {
    /// Names the knitr state to use. An attached process keeps one for each document.
    pub session: String,
    pub path: String,
    /// Left out if R already has this version of the document.
    pub document: Option<Document>,
    #[serde(flatten)]
    pub code: RequestedCode,
    pub is_forced: bool,
    pub is_attached: bool,
    pub batch: Option<Batch>,
    pub tracking: Option<Tracking>,
    /// Where R is to append its text. Without it, R sends [`Event::Text`].
    pub output_file: Option<String>,
    /// R stops at the next expression once this file exists.
    pub stop_file: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum RequestedCode {
    /// By its position in [`Document::chunks`], from 0.
    Chunk {
        number: usize,
    },
    Inline {
        code: String,
    },
    Loose {
        code: String,
        language: String,
    },
}

#[derive(Debug, Serialize)]
pub(super) struct Batch {
    pub is_strict: bool,
    pub resets_params: bool,
    /// A JSON object. It stays text so that R can compare it with the last one exactly.
    pub params: Option<String>,
}

/// What `document.R` needs to know of a document.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Document {
    chunks: Vec<Chunk>,
    /// The YAML between the `---` lines.
    header: String,
    /// The header's `params` as JSON text. R only uses it to see that they have been edited.
    params: Option<String>,
    has_own_format: bool,
    /// The texts of `_output.yml` and `_site.yml`. R only uses them to see that they have been edited.
    shared_format: Vec<String>,
    mentions_metadata: bool,
    defaults: KnitrDefaults,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Chunk {
    /// The text between the braces.
    header: String,
    lines: Vec<String>,
}

impl Document {
    pub fn of(plan: &ExecutionPlan) -> Self {
        let describe = |chunk: &crate::knitr::Chunk| {
            let header = chunk.header();
            Chunk {
                header: format!("{}{}", header.engine, header.arguments).trim().to_owned(),
                lines: chunk.lines().map(|line| line.to_string()).collect(),
            }
        };
        Self {
            chunks: plan.steps.iter().filter_map(|step| Step::chunk(step)).map(describe).collect(),
            header: plan.header_yaml(),
            params: plan.settings.declared_params().map(|params| params.to_string()),
            has_own_format: plan.settings.has_own_format(),
            shared_format: plan.settings.shared_format().to_vec(),
            mentions_metadata: plan.mentions_metadata(),
            defaults: plan.settings.knitr_defaults(),
        }
    }
}

/// What R sends. A request gets `Started`, any `Text`, any `Figure`s, and then `Finished`.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Event {
    /// The answer to the set-up code.
    Ready(RProcess),
    /// From now on R may be interrupted.
    Started,
    Text {
        base64: String,
    },
    /// `include_graphics()` can name anything, so only an image file comes with its contents.
    Figure {
        path: PathBuf,
        base64: Option<String>,
    },
    Finished(Reply),
}

#[derive(Debug, Deserialize, PartialEq)]
pub(super) struct Reply {
    pub status: Status,
    /// The value of inline code.
    pub value: Option<String>,
    pub error: Option<CodeError>,
    pub tracked: Option<Box<Tracked>>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Ran,
    EndedRun,
    Skipped,
    Failed,
    Interrupted,
}
