//! Rendering one document.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::progress::{render_heartbeat, render_job};
use crate::process::Limits;
use crate::render::{self, Diagnosis, DocumentRequest, FailureLocation, OUTPUT_BYTES, Settings};
use crate::store::Store;
use crate::tools::spec::{Reply, Tool};
use crate::tools::{Call, Effect, Failure, Group, Workspace};

/// Render in a fresh process (rmarkdown for .Rmd, Quarto for .qmd). Gives the output files and
/// warnings, or the error with its cell and line.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RenderDocument {
    file_path: String,
    /// E.g. word_document (.Rmd), typst (.qmd), all. Default: the header's
    #[serde(default)]
    format: String,
    /// Values for the header's params
    #[serde(default)]
    params: Settings,
    /// Seconds
    #[serde(default = "ten_minutes")]
    timeout: f64,
}

fn ten_minutes() -> f64 {
    600.0
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Rendered {
    success: bool,
    /// Absolute paths
    outputs: Vec<String>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<RenderFailure>,
}

#[derive(Serialize, JsonSchema)]
struct RenderFailure {
    message: String,
    file: String,
    /// -1 for the YAML header, or if unknown
    cell: i64,
    /// Empty if there is none
    label: String,
    /// Of the file, from 1; 0 if unknown
    line: usize,
    /// All of the above in words.
    #[serde(skip)]
    text: String,
}

impl RenderFailure {
    fn new(diagnosis: Diagnosis, rendered: &std::path::Path) -> Self {
        let text = match diagnosis.location {
            Some(_) => diagnosis.to_string(),
            None => format!("Render failed in {}:\n{}", rendered.display(), diagnosis.message),
        };
        let FailureLocation { file, line, cell, label, .. } =
            diagnosis.location.unwrap_or_else(|| FailureLocation {
                file: rendered.to_owned(),
                ..FailureLocation::default()
            });
        Self {
            message: diagnosis.message,
            file: file.display().to_string(),
            cell: cell.map_or(-1, |cell| cell as i64),
            label: label.unwrap_or_default(),
            line,
            text,
        }
    }
}

/// The workspace's store, in a form that can go to another thread.
struct SharedStore(Arc<Workspace>);

impl Deref for SharedStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0.store
    }
}

impl Tool for RenderDocument {
    const NAME: &str = "render_document";
    const GROUP: Group = Group::Render;
    const EFFECT: Effect = Effect::RunsCode;
    const MAY_BE_A_JOB: bool = true;
    type Reply = Rendered;

    async fn run(self, call: &Call) -> Result<Rendered, Failure> {
        if self.timeout <= 0.0 {
            return Err(Failure::new("`timeout` must be a positive number of seconds."));
        }
        let time = Duration::try_from_secs_f64(self.timeout).unwrap_or(Duration::MAX);
        let location = call.open(&self.file_path)?.location;
        let path = location.path.clone();
        let format = Some(self.format).filter(|it| !it.is_empty());
        let request = DocumentRequest { location, format, params: self.params };
        let store = SharedStore(Arc::clone(&call.session.workspace));
        let heartbeat = render_heartbeat(call);
        let job = render_job(call, &heartbeat, Limits { time, output_bytes: OUTPUT_BYTES });
        let rendering = render::render(request, store, &call.workspace().projects, job);
        let done = heartbeat.during(rendering).await?;
        let reply = Rendered { warnings: done.warnings, ..Rendered::default() };
        Ok(match done.result {
            Ok(outputs) => {
                let outputs = outputs.iter().map(|path| path.display().to_string()).collect();
                Rendered { success: true, outputs, ..reply }
            }
            Err(diagnosis) => {
                Rendered { error: Some(RenderFailure::new(diagnosis, &path)), ..reply }
            }
        })
    }
}

impl Reply for Rendered {
    fn is_error(&self) -> bool {
        !self.success
    }
}

impl fmt::Display for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.error, self.outputs.as_slice()) {
            (Some(failure), _) => f.write_str(&failure.text)?,
            (None, []) => f.write_str("Rendered, but the renderer named no output file.")?,
            (None, outputs) => write!(f, "Rendered {}", outputs.join("\nRendered "))?,
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\nWarning: {warning}"))
    }
}
