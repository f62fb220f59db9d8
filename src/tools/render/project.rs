//! Creating, rendering and inspecting temporary Quarto projects.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::display_as_json;
use super::progress::{render_heartbeat, render_job};
use crate::render::{
    DefaultsFile, NewProject, ProjectLimits, ProjectRender, Settings, in_background,
};
use crate::tools::spec::{Reply, Tool};
use crate::tools::{Call, Effect, Failure, Group};

/// Create a temporary Quarto project, deleted when the server ends. Gives its projectId, and a
/// path under which the other tools can edit its files.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CreateProject {
    /// default, website, blog, book, manuscript
    #[serde(default = "default_type")]
    r#type: String,
    /// Replaces _quarto.yml
    config: Option<Settings>,
    /// Used instead of the stored defaults; config wins over both
    metadata: Option<Settings>,
    #[serde(default = "yes")]
    use_defaults: bool,
    #[serde(default)]
    files: Vec<NewFile>,
}

fn default_type() -> String {
    "default".to_owned()
}

fn yes() -> bool {
    true
}

#[derive(Deserialize, JsonSchema)]
struct NewFile {
    /// Relative to the project
    path: String,
    content: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Created {
    project_id: String,
    path: String,
}

impl Tool for CreateProject {
    const NAME: &str = "quarto_create_project";
    const GROUP: Group = Group::Quarto;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Created;

    async fn run(self, call: &Call) -> Result<Created, Failure> {
        let defaults = match self.metadata {
            Some(metadata) => metadata,
            None if self.use_defaults => DefaultsFile::locate()?.read()?,
            None => Settings::new(),
        };
        let files = self.files.into_iter().map(|file| (file.path, file.content)).collect();
        let project = NewProject { kind: self.r#type, config: self.config, defaults, files };
        let heartbeat = render_heartbeat(call);
        let job = render_job(call, &heartbeat, ProjectLimits::process());
        let (project_id, path) =
            heartbeat.during(call.workspace().projects.create(project, job)).await?;
        call.store().admit(path.clone());
        Ok(Created { project_id, path: path.display().to_string() })
    }
}

/// Render a temporary project. Check `success`; `files` are the new or changed ones.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RenderProject {
    project_id: String,
    /// Relative path. Default: the whole project
    input: Option<String>,
    /// Format, e.g. html, docx, typst
    to: Option<String>,
    /// File name for input's output
    output: Option<String>,
    /// Run the documents' code
    #[serde(default)]
    execute: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ProjectRendered {
    success: bool,
    files: Vec<OutputFile>,
    stdout: String,
    stderr: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OutputFile {
    /// Relative to the project
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: Option<&'static str>,
}

impl OutputFile {
    fn new(path: &Path) -> Self {
        let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
        Self { path: names.join("/"), mime_type: mime_guess::from_path(path).first_raw() }
    }
}

display_as_json!(Created, ProjectRendered);

impl Tool for RenderProject {
    const NAME: &str = "quarto_render";
    const GROUP: Group = Group::Quarto;
    const EFFECT: Effect = Effect::RunsCode;
    type Reply = ProjectRendered;

    async fn run(self, call: &Call) -> Result<ProjectRendered, Failure> {
        let request = ProjectRender {
            id: &self.project_id,
            input: self.input.as_deref(),
            to: self.to.as_deref(),
            output: self.output.as_deref(),
            execute: self.execute,
        };
        let heartbeat = render_heartbeat(call);
        let job = render_job(call, &heartbeat, ProjectLimits::process());
        let outcome = heartbeat.during(call.workspace().projects.render(request, job)).await?;
        Ok(ProjectRendered {
            success: outcome.success,
            files: outcome.files.iter().map(|path| OutputFile::new(path)).collect(),
            stdout: outcome.stdout,
            stderr: outcome.stderr,
        })
    }
}

/// Get `quarto inspect`'s JSON (configuration, formats, code cells) for a temporary project.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Inspect {
    project_id: String,
    /// Relative path. Default: the whole project
    input: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Inspected {
    #[serde(flatten)]
    fields: Settings,
    #[serde(skip)]
    as_written: String,
}

impl Tool for Inspect {
    const NAME: &str = "quarto_inspect";
    const GROUP: Group = Group::Quarto;
    const EFFECT: Effect = Effect::Reads;
    type Reply = Inspected;

    async fn run(self, call: &Call) -> Result<Inspected, Failure> {
        let heartbeat = render_heartbeat(call);
        let (projects, job) =
            (&call.workspace().projects, render_job(call, &heartbeat, ProjectLimits::process()));
        let inspecting = projects.inspect(&self.project_id, self.input.as_deref(), job);
        let as_written = heartbeat.during(inspecting).await?;
        let parse =
            move || Ok(Inspected { fields: serde_json::from_str(&as_written)?, as_written });
        Ok(in_background(parse).await?)
    }
}

impl Reply for Inspected {}

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_written)
    }
}
