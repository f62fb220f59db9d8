//! Running a chunk, a whole document, or loose code.
//!
//! Each tool reads the document and joins its kernel's queue before it first waits.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::collect::collect_report;
use super::report::Report;
use crate::kernel::{
    BatchOptions, ExecutionPlan, Language, RunOptions, RunRequest, Step, StepLocation,
};
use crate::knitr::Dialect;
use crate::syntax::LineIndex;
use crate::tools::spec::{FOR_EVER, Tool};
use crate::tools::view::{Opened, Target};
use crate::tools::{Call, Effect, Failure, Group};

fn minute() -> f64 {
    60.0
}

fn yes() -> bool {
    true
}

/// Run a chunk as a render would, and return its text and plots. Stale chunks above it run first;
/// ones that have never run do not.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ExecuteCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    /// Seconds
    #[serde(default = "minute")]
    timeout: f64,
    /// Run it even if eval is false
    #[serde(default)]
    force: bool,
    /// Run just this chunk, on the objects as they are
    #[serde(default)]
    alone: bool,
}

impl Tool for ExecuteCell {
    const NAME: &str = "execute_cell";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::RunsCode;
    const MAY_BE_A_JOB: bool = true;
    type Reply = Report;

    async fn run(self, call: &Call) -> Result<Report, Failure> {
        let opened = call.open(&self.file_path)?.guarded();
        let index = opened.target(&self.target)?;
        let options = RunOptions {
            timeout: seconds(self.timeout)?,
            is_forced: self.force,
            is_aside: self.alone,
            batch: None,
        };
        let plan = plan_of(&opened)?;
        let is_wanted = |step: &&Arc<Step>| {
            let place = step.location.as_ref().filter(|it| it.file.is_none());
            step.chunk().is_some() && place.is_some_and(|it| it.cell == Some(index))
        };
        let Some(step) = plan.steps.iter().find(is_wanted).cloned() else {
            return Err(Failure::new(format!(
                "Cell {index} is markdown, not a code chunk. list_cells shows the chunks, and execute_all_cells also runs inline code."
            )));
        };
        require_settings(&opened)?;
        require_includes(&plan, |location| location.cell == Some(index))?;
        run_steps(&opened, &self.file_path, plan, vec![step], options).await
    }
}

/// Run the chunks and inline code in order. With restart, it passes or fails as a render would.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ExecuteAllCells {
    file_path: String,
    /// Seconds a chunk
    #[serde(default = "minute")]
    timeout: f64,
    #[serde(default = "yes")]
    stop_on_error: bool,
    from_index: Option<i64>,
    /// Inclusive
    to_index: Option<i64>,
    /// Start in a fresh kernel
    #[serde(default)]
    restart: bool,
    /// Only the chunks that are stale or have never run
    #[serde(default)]
    changed: bool,
    /// Values for the header's params. They hold for later calls; {} resets them
    params: Option<Map<String, Value>>,
}

impl Tool for ExecuteAllCells {
    const NAME: &str = "execute_all_cells";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::RunsCode;
    const MAY_BE_A_JOB: bool = true;
    type Reply = Report;

    async fn run(self, call: &Call) -> Result<Report, Failure> {
        let opened = call.open(&self.file_path)?.guarded();
        let (first, last) = match (self.from_index, self.to_index) {
            (Some(first), Some(last)) => opened.index_range(first, last)?,
            (Some(first), None) => (opened.index(first)?, usize::MAX),
            (None, Some(last)) => (0, opened.index(last)?),
            (None, None) => (0, usize::MAX),
        };
        if last < first {
            return Err(Failure::new(format!(
                "to_index ({last}) comes before from_index ({first}). Swap them."
            )));
        }
        let plan = plan_of(&opened)?;
        require_settings(&opened)?;
        let is_strict = self.restart && self.from_index.is_none() && self.to_index.is_none();
        if is_strict {
            require_renderable(&opened, &plan)?;
        }
        let is_wanted = |place: &StepLocation| (first..=last).contains(&place.cell.unwrap_or(0));
        require_includes(&plan, is_wanted)?;
        let steps = plan.steps.iter().filter(|it| it.location.as_ref().is_some_and(is_wanted));
        let steps = steps.cloned().collect();
        let batch = Some(BatchOptions {
            restarts: self.restart,
            stops_on_error: self.stop_on_error,
            is_strict,
            only_changed: self.changed,
            params: self.params,
        });
        let options = RunOptions {
            timeout: seconds(self.timeout)?,
            is_forced: false,
            is_aside: false,
            batch,
        };
        run_steps(&opened, &self.file_path, plan, steps, options).await
    }
}

/// Run code in the document's kernel without changing the file, as to inspect its objects.
/// Chunks do not see what it changes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ExecuteCode {
    file_path: String,
    code: String,
    /// Default: the document's
    language: Option<String>,
    /// Seconds
    #[serde(default = "minute")]
    timeout: f64,
}

impl Tool for ExecuteCode {
    const NAME: &str = "execute_code";
    const GROUP: Group = Group::Run;
    const EFFECT: Effect = Effect::RunsCode;
    const MAY_BE_A_JOB: bool = true;
    type Reply = Report;

    async fn run(self, call: &Call) -> Result<Report, Failure> {
        let opened = call.open(&self.file_path)?;
        let options = RunOptions {
            timeout: seconds(self.timeout)?,
            is_forced: true,
            is_aside: true,
            batch: None,
        };
        let plan = plan_of(&opened)?;
        let language = match self.language.filter(|language| !language.is_empty()) {
            Some(language) => Language::named(&language),
            None => {
                call.workspace().kernels.of_document(&opened.location.path).default_language(&plan)
            }
        };
        // It becomes a chunk header, in which anything more would be R code.
        if !language.name().chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            return Err(Failure::new(
                "`language` must be one word, as in a chunk header: r, python, sql.",
            ));
        }
        let step = Arc::new(Step::loose(language, &self.code));
        run_steps(&opened, &self.file_path, plan, vec![step], options).await
    }
}

fn seconds(timeout: f64) -> Result<Duration, Failure> {
    let duration =
        Duration::try_from_secs_f64(timeout.min(FOR_EVER)).ok().filter(|_| timeout > 0.0);
    duration.ok_or_else(|| Failure::new("`timeout` must be a positive number of seconds."))
}

fn plan_of(opened: &Opened) -> Result<Arc<ExecutionPlan>, Failure> {
    let survey = opened.call.store().survey_for_running();
    Ok(Arc::new(ExecutionPlan::new(&opened.location.path, &opened.document, &survey)?))
}

fn require_includes(
    plan: &ExecutionPlan,
    is_wanted: impl Fn(&StepLocation) -> bool,
) -> Result<(), Failure> {
    let Some((location, name)) = plan.missing.iter().find(|(it, _)| is_wanted(it)) else {
        return Ok(());
    };
    Err(Failure::new(format!(
        "Nothing was run: {name}, included at {location}, is missing, unreadable or includes itself. Correct the path."
    )))
}

/// A Quarto header that cannot be read may be the one that says `eval: false`.
fn require_settings(opened: &Opened) -> Result<(), Failure> {
    if opened.document.dialect() == Dialect::Quarto { require_header(opened) } else { Ok(()) }
}

fn require_header(opened: &Opened) -> Result<(), Failure> {
    let document = &opened.document;
    let Some(Err(error)) = document.front_matter().map(|it| it.value()) else { return Ok(()) };
    let line = LineIndex::new(document.text()).line(document.yaml_range().start + error.offset) + 1;
    Err(Failure::new(format!(
        "Nothing was run: the YAML header is invalid at line {line}: {error}. Mend it first; get_frontmatter shows it."
    )))
}

/// Refuses a document at which a render stops before it runs any code.
fn require_renderable(opened: &Opened, plan: &ExecutionPlan) -> Result<(), Failure> {
    require_header(opened)?;
    let Some(stop) = plan.first_stop() else { return Ok(()) };
    let place = plan.location_at(stop.range.start);
    Err(Failure::new(format!(
        "Nothing was run, since a render would stop first at {place}: {}. {}",
        stop.reason,
        stop.reason.fix()
    )))
}

async fn run_steps(
    opened: &Opened<'_>,
    file_path: &str,
    plan: Arc<ExecutionPlan>,
    steps: Vec<Arc<Step>>,
    options: RunOptions,
) -> Result<Report, Failure> {
    let (call, is_batch) = (opened.call, options.batch.is_some());
    let (workspace, stop) = (call.workspace(), call.cancel.child_token());
    // The run is a task of its own, which must not go on if this call is dropped.
    let _stop_with_call = stop.clone().drop_guard();
    let scratch = workspace.scratch.clone();
    let request = RunRequest { plan: plan.clone(), steps: steps.clone(), options, stop, scratch };
    let events = workspace.kernels.start_run(Path::new(file_path), request)?;
    collect_report(call, plan, steps, is_batch, events).await
}
