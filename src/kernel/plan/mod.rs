//! A document as the steps that a render takes: its chunks and inline code, in order.
//!
//! A plan is a snapshot. Edits that come after a call has arrived do not change what it runs. It is
//! also the rest of the kernel's only source for what the document and its project ask for.

mod reader;
mod settings;
mod step;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Serialize;
use serde_json::Value as Json;

use self::reader::read_steps;
use self::settings::Settings;
pub(crate) use self::step::{Code, Step, StepLocation};
use super::error::KernelError;
use super::language::Language;
use super::launch::LaunchContext;
use crate::knitr::{Dialect, Document, Files, Stop, StopReason, Value};
use crate::syntax::LineIndex;
use crate::syntax::lines::normalised;

/// In inches and dots an inch. What is not given stays as the kernel has it.
#[derive(Debug, PartialEq, Serialize)]
pub(super) struct FigureSize {
    width: Option<f64>,
    height: Option<f64>,
    dpi: Option<f64>,
}

#[derive(Debug)]
pub(crate) struct ExecutionPlan {
    pub(super) path: PathBuf,
    document: Arc<Document>,
    pub steps: Vec<Arc<Step>>,
    /// The files that `{{< include >}}` names and that cannot be read.
    pub missing: Vec<(StepLocation, String)>,
    /// The document has R, or needs knitr for another reason, so one R kernel runs every step.
    pub(super) uses_knitr: bool,
    settings: Settings,
}

impl ExecutionPlan {
    pub fn new(path: &Path, document: Arc<Document>, files: &dyn Files) -> Self {
        let settings = Settings::read(path, &document, files);
        let (mut steps, missing) = read_steps(path, &document, &settings, files);
        let is_r = |step: &Step| step.language == Language::R;
        let uses_knitr = match document.dialect() {
            Dialect::RMarkdown => {
                let has_params = document.setting(&["params"]).is_some();
                steps.iter().any(|it| is_r(it) || needs_knitr(it) || has_params && reads_params(it))
            }
            Dialect::Quarto => {
                document.uses_knitr() || steps.iter().any(|it| it.chunk().is_some() && is_r(it))
            }
        };
        // Each engine evaluates only its own inline code.
        steps.retain(|step| step.chunk().is_some() || is_r(step) == uses_knitr);
        let steps = steps.into_iter().map(Arc::new).collect();
        Self { path: path.to_owned(), document, steps, missing, uses_knitr, settings }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(super) fn text(&self) -> &str {
        self.document.text()
    }

    /// How a language's kernel is to be started.
    pub(super) fn launch_context(&self, language: &Language) -> LaunchContext {
        // knitr changes to `execute-dir` by itself, for each chunk.
        let directory = self.settings.execute_dir().filter(|_| language != &Language::R);
        LaunchContext {
            language: language.clone(),
            kernel_name: self.kernel_name().map(str::to_owned),
            directory: directory.unwrap_or(self.folder()).to_owned(),
            project: self.settings.project().map(Path::to_owned),
        }
    }

    pub(super) fn is_rmarkdown(&self) -> bool {
        self.document.dialect() == Dialect::RMarkdown
    }

    pub(super) fn has_broken_header(&self) -> bool {
        self.document.front_matter().is_some_and(|it| it.value().is_err())
    }

    pub fn chunk(&self, number: usize) -> Option<&Step> {
        self.steps.iter().map(Arc::as_ref).find(|step| step.chunk_number() == Some(number))
    }

    /// Whether one of this plan's steps comes before another.
    pub(super) fn is_above(&self, upper: &Step, lower: &Step) -> bool {
        let position = |step| self.steps.iter().position(|it| std::ptr::eq(&**it, step));
        position(upper) < position(lower)
    }

    /// The location of an offset in the document itself.
    pub fn location_at(&self, offset: usize) -> StepLocation {
        let cell = self.document.cell_at(offset);
        let label = cell.and_then(|at| self.document.cells()[at].as_chunk()?.label());
        let line = LineIndex::new(self.document.text()).line(offset) + 1;
        StepLocation { cell, label: label.map(str::to_owned), file: None, line }
    }

    /// The first thing at which a render stops before it runs any code.
    pub fn first_stop(&self) -> Option<&Stop> {
        // knitr judges labels itself, since an R option can allow duplicates.
        let counts = |stop: &&Stop| {
            !self.uses_knitr || !matches!(stop.reason, StopReason::DuplicateLabel { .. })
        };
        self.document
            .stops()
            .iter()
            .filter(|_| self.uses_knitr || self.document.uses_knitr())
            .find(counts)
    }

    pub(super) fn kernel_name(&self) -> Option<&str> {
        let jupyter = self.settings.get("jupyter")?;
        jupyter.at(&["kernelspec", "name"]).unwrap_or(jupyter).as_text()
    }

    /// Whether Quarto itself draws a chunk or hands it to the browser, so that no kernel runs it.
    pub(super) fn is_diagram(&self, step: &Step) -> bool {
        self.document.dialect() == Dialect::Quarto
            && step.chunk().is_some()
            && matches!(step.language.name(), "mermaid" | "dot" | "ojs")
    }

    /// Refuses params that a render without knitr would ignore.
    pub(super) fn require_parameters_chunk(&self) -> Result<(), KernelError> {
        match self.parameters_chunk() {
            Some(chunk) if self.evaluates(chunk)? => Ok(()),
            _ if self.steps.iter().any(|step| step.language == Language::Python) => {
                Err(KernelError::NoParametersChunk)
            }
            _ => Err(KernelError::ParamsNotTaken),
        }
    }

    /// The Python chunk after which Quarto assigns parameters in a Jupyter kernel.
    pub(super) fn parameters_chunk(&self) -> Option<&Step> {
        let is_tagged = |tags: &Value| tags.strings().iter().any(|tag| tag == "parameters");
        let first = self.steps.iter().find(|step| step.option("tags").is_some_and(is_tagged));
        first.map(Arc::as_ref).filter(|step| step.language == Language::Python)
    }

    /// Whether a step outside knitr is evaluated.
    pub(super) fn evaluates(&self, step: &Step) -> Result<bool, KernelError> {
        let default = self.settings.get("eval").filter(|_| !self.is_rmarkdown());
        match (step.option("eval"), default) {
            _ if step.location.is_none() => Ok(true),
            (Some(own), _) => own.as_bool().ok_or(KernelError::UnclearEval("its")),
            (_, Some(default)) if !matches!(default, Value::Bool(_)) => {
                Err(KernelError::UnclearEval("the header's or project's"))
            }
            _ => Ok(self.settings.evaluates()),
        }
    }

    /// Whether a render goes on after an error in a step outside knitr.
    pub(super) fn tolerates_errors(&self, step: &Step) -> bool {
        let error = step.option("error").or_else(|| self.settings.get("error"));
        step.chunk().is_some() && error.and_then(Value::as_bool) == Some(true)
    }

    /// The size of a step's figures outside knitr, if any of it is given.
    pub(super) fn figure_size(&self, step: &Step) -> Option<FigureSize> {
        let number = |key| match step.option(key).or_else(|| self.settings.get(key)) {
            Some(Value::Number(number, _)) if *number > 0.0 => Some(*number),
            _ => None,
        };
        let [width, height, dpi] = ["fig-width", "fig-height", "fig-dpi"].map(number);
        width.or(height).or(dpi).map(|_| FigureSize { width, height, dpi })
    }

    /// The header's YAML. It is empty if it is invalid, so that an .Rmd's chunks can still run.
    pub(super) fn header_yaml(&self) -> String {
        let header = self.document.front_matter().filter(|header| header.value().is_ok());
        normalised(&header.map(|header| header.yaml()).unwrap_or_default()).into_owned()
    }

    pub(super) fn declared_params(&self) -> Option<Json> {
        self.document.setting(&["params"]).map(settings::to_json)
    }

    /// Whether rmarkdown must be asked for the knitr settings of the output format.
    pub(super) fn has_own_format(&self) -> bool {
        let output = self.document.setting(&["output"]);
        self.is_rmarkdown()
            && (output.is_some_and(|output| output.as_text() != Some("html_document"))
                || self.folder().join("_output.yml").exists())
    }

    /// Whether the code may read `rmarkdown::metadata`.
    pub(super) fn mentions_metadata(&self) -> bool {
        self.text().contains("metadata")
    }

    /// Changes with any setting in the header or the project that bears on how every step runs.
    pub(super) fn settings_digest(&self) -> u64 {
        let format = self.document.setting(&["output"]).filter(|_| self.has_own_format());
        let of_knitr = self.uses_knitr.then(|| format.map(settings::to_json));
        let all = serde_json::json!([
            self.uses_knitr,
            of_knitr,
            self.kernel_name(),
            self.knitr_defaults()
        ]);
        xxhash_rust::xxh3::xxh3_64(all.to_string().as_bytes())
    }

    /// The values that a render would give `opts_chunk` and `opts_knit`.
    pub(super) fn knitr_defaults(&self) -> Json {
        if self.is_rmarkdown() { self.settings.of_rmarkdown() } else { self.settings.of_quarto() }
    }
}

/// Whether a chunk in another language uses a feature that only knitr has.
fn needs_knitr(step: &Step) -> bool {
    let is_reference = |line: &str| line.trim().starts_with("<<") && line.trim().ends_with(">>");
    ["child", "file", "code", "ref.label", "opts.label"]
        .iter()
        .any(|key| step.option(key).is_some())
        || step.option("eval").is_some_and(|eval| eval.as_bool().is_none())
        || step.chunk().is_some_and(|chunk| chunk.code_lines().any(is_reference))
}

/// Whether a Python chunk reads `params` through reticulate's `r`. Other uses of `r` do not
/// count, since the code may have a variable of that name.
fn reads_params(step: &Step) -> bool {
    static USE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?m)(^|[^\w.])r(\.params\b|\[["']params["'$])"#).ok());
    step.language == Language::Python && USE.as_ref().is_some_and(|it| it.is_match(&step.text()))
}

/// The plan of a document that stands alone.
#[cfg(test)]
pub(super) fn plan_of(name: &str, text: &str) -> ExecutionPlan {
    let path = Path::new("/no/such/folder").join(name);
    let document = Document::parse(text, Dialect::of_path(&path).unwrap()).unwrap();
    ExecutionPlan::new(&path, Arc::new(document), &crate::store::Store::default().neighbours())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_has_only_its_own_inline_code() {
        let steps = |chunk: &str| {
            let plan = plan_of("a.qmd", &format!("`r 1` `{{python}} 2`\n```{{{chunk}}}\n3\n```\n"));
            plan.steps.iter().map(|step| step.text()).collect::<Vec<_>>()
        };
        assert_eq!(steps("r"), ["1", "3"]);
        assert_eq!(steps("python"), ["print((2\n))", "3"]);
    }

    #[test]
    fn params_need_a_tagged_python_chunk_that_is_evaluated() {
        let check = |chunk: &str| {
            plan_of("a.qmd", &format!("```{chunk}\n```\n")).require_parameters_chunk()
        };
        assert!(check("{python}\n#| tags: [parameters]").is_ok());
        for chunk in ["{python}", "{python}\n#| tags: [parameters]\n#| eval: false"] {
            assert!(matches!(check(chunk), Err(KernelError::NoParametersChunk)));
        }
        assert!(matches!(
            check("{julia}\n#| tags: [parameters]"),
            Err(KernelError::ParamsNotTaken)
        ));
    }
}
