//! A document as the steps that a render takes: its chunks and inline code, in order.
//!
//! A plan is a snapshot. Edits that come after a call has arrived do not change what it runs. It is
//! also the rest of the kernel's only source for what the document and its project ask for.

mod reader;
mod settings;
mod step;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use self::reader::read_steps;
pub(super) use self::settings::{FigureSize, KnitrDefaults, Settings};
pub(crate) use self::step::{Code, Step, StepLocation};
use super::error::KernelError;
use super::language::Language;
use super::launch::{LaunchContext, quarto_kernel_language};
use crate::knitr::{Dialect, Document, Stop, StopReason, Value};
use crate::project::{Engine, Survey, Variables};
use crate::syntax::LineIndex;
use crate::syntax::lines::normalised;

/// Which kernels run a document's steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Routing {
    /// One R kernel runs every step, through knitr.
    Knitr,
    /// An `.Rmd` without R needs no knitr, so each language has its own kernel.
    ByLanguage,
    /// Quarto's Jupyter engine runs only the chunks in its kernel's language.
    Jupyter(Language),
    /// Quarto's Julia engine has no kernel that we could drive, so IJulia stands in for it.
    Julia,
    /// Quarto runs nothing.
    Markdown,
}

#[derive(Debug)]
pub(crate) struct ExecutionPlan {
    pub steps: Vec<Arc<Step>>,
    /// The files that `{{< include >}}` names and that cannot be read.
    pub missing: Vec<(StepLocation, String)>,
    pub(super) routing: Routing,
    pub(super) settings: Settings,
    kernel_name: Option<String>,
}

impl ExecutionPlan {
    /// `path` is the document's canonical path. This reads files, and may start Python to ask it.
    pub fn new(
        path: &Path,
        document: &Arc<Document>,
        survey: &Survey,
    ) -> Result<Self, KernelError> {
        let context = survey.context(path, document);
        if let Some(error) = survey.settings_errors(&context).into_iter().next() {
            return Err(KernelError::BrokenSettings(error));
        }
        let (steps, missing) = match document.dialect() {
            Dialect::Quarto => read_steps(document, &context.expansion_with_listings(survey)),
            Dialect::RMarkdown => read_steps(document, &context.expansion),
        };
        let mut plan = Self {
            steps: steps.into_iter().map(Arc::new).collect(),
            missing,
            routing: Routing::Markdown,
            kernel_name: context.jupyter_kernel().or_else(|| kernel_named_in_rmd(document)),
            settings: Settings { launch: survey.launch(&context), context },
        };
        plan.routing = plan.choose_routing();
        let inline_language = plan.main_language();
        plan.steps
            .retain(|it| it.chunk().is_some() || Some(&it.language) == inline_language.as_ref());
        Ok(plan)
    }

    fn choose_routing(&self) -> Routing {
        let context = &self.settings.context;
        match context.engine {
            Engine::Knitr if self.settings.is_rmarkdown() => {
                let has_params = self.settings.declared_params().is_some();
                let needs_r = |step: &Arc<Step>| {
                    step.language == Language::R
                        || needs_knitr(step)
                        || has_params && reads_params(step)
                };
                if self.steps.iter().any(needs_r) { Routing::Knitr } else { Routing::ByLanguage }
            }
            Engine::Knitr => Routing::Knitr,
            Engine::Jupyter => {
                let mut languages: Vec<_> =
                    context.languages().map(|it| Language::named(it).lowercased()).collect();
                languages.dedup();
                let found =
                    quarto_kernel_language(&self.launch_context(&Language::Python), &languages);
                // If the named kernel is missing, the first chunk is to report that.
                Routing::Jupyter(found.or(languages.into_iter().next()).unwrap_or(Language::Python))
            }
            Engine::Julia => Routing::Julia,
            Engine::Markdown => Routing::Markdown,
        }
    }

    pub(super) fn uses_knitr(&self) -> bool {
        self.routing == Routing::Knitr
    }

    /// The language of the document's one kernel, which is also that of its inline code.
    pub(super) fn main_language(&self) -> Option<Language> {
        match &self.routing {
            Routing::Knitr => Some(Language::R),
            Routing::Jupyter(language) => Some(language.clone()),
            Routing::Julia => Some(Language::Julia),
            Routing::ByLanguage | Routing::Markdown => None,
        }
    }

    /// The language of the kernel that the `jupyter` setting names.
    pub(super) fn language_of_named_kernel(&self) -> Option<Language> {
        self.kernel_name.as_ref()?;
        quarto_kernel_language(&self.launch_context(&Language::Python), &[])
    }

    pub(super) fn path(&self) -> &Path {
        &self.settings.context.member.path
    }

    fn document(&self) -> &Document {
        &self.settings.context.member.document
    }

    pub(super) fn text(&self) -> &str {
        self.document().text()
    }

    /// How a language's kernel is to be started.
    pub(super) fn launch_context(&self, language: &Language) -> LaunchContext {
        let is_quartos_kernel = matches!(&self.routing, Routing::Jupyter(main) if main == language);
        LaunchContext {
            language: language.clone(),
            kernel_name: self.kernel_name.clone(),
            is_quartos_kernel,
            launch: self.settings.launch.clone(),
            figure_variables: match is_quartos_kernel {
                true => self.settings.figure_variables(),
                false => Variables::new(),
            },
        }
    }

    pub(super) fn has_broken_header(&self) -> bool {
        self.document().front_matter().is_some_and(|it| it.value().is_err())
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
        let cell = self.document().cell_at(offset);
        let label = cell.and_then(|at| self.document().cells()[at].as_chunk()?.label());
        let line = LineIndex::new(self.document().text()).line(offset) + 1;
        StepLocation { cell, label: label.map(str::to_owned), file: None, line }
    }

    /// The first thing at which a render stops before it runs any code.
    pub fn first_stop(&self) -> Option<&Stop> {
        // knitr judges labels itself, since an R option can allow duplicates.
        let counts = |stop: &&Stop| match self.routing {
            Routing::Knitr => !matches!(stop.reason, StopReason::DuplicateLabel { .. }),
            Routing::ByLanguage => true,
            Routing::Jupyter(_) | Routing::Julia | Routing::Markdown => false,
        };
        self.document().stops().iter().find(counts)
    }

    pub(super) fn kernel_name(&self) -> Option<&str> {
        self.kernel_name.as_deref()
    }

    /// Whether Quarto itself draws a chunk or hands it to the browser, so that no kernel runs it.
    pub(super) fn is_diagram(&self, step: &Step) -> bool {
        !self.settings.is_rmarkdown()
            && step.chunk().is_some()
            && Engine::is_diagram(step.language.name())
    }

    /// Why the document's engine only shows a chunk, whatever its `eval` says, if it does.
    pub(super) fn why_only_shown(&self, step: &Step) -> Option<String> {
        let language = step.chunk().map(|_| step.language.lowercased())?;
        match &self.routing {
            Routing::Markdown => Some("With `engine: markdown`, Quarto runs no code.".to_owned()),
            Routing::Jupyter(main) if *main != language => Some(format!(
                "Quarto runs this document in one Jupyter kernel, for {main}, and only shows {language} chunks."
            )),
            Routing::Julia if language != Language::Julia => Some(
                "Under Quarto's Julia engine, only julia chunks can be run one by one.".to_owned(),
            ),
            _ => None,
        }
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
        let context = &self.settings.context;
        // Quarto evaluates inline code even if `eval` is false.
        let Some(chunk) = step.chunk() else { return Ok(!context.settings.is_disabled()) };
        let whose = if step.option("eval").is_some() { "its" } else { "the header's or project's" };
        context.evaluates(chunk).ok_or(KernelError::UnclearEval(whose))
    }

    /// The header's YAML. It is empty if it is invalid, so that an .Rmd's chunks can still run.
    pub(super) fn header_yaml(&self) -> String {
        let header = self.document().front_matter().filter(|header| header.value().is_ok());
        normalised(&header.map(|header| header.yaml()).unwrap_or_default()).into_owned()
    }

    /// Whether the code may read `rmarkdown::metadata`.
    pub(super) fn mentions_metadata(&self) -> bool {
        self.text().contains("metadata")
    }

    /// Changes with any setting in the header or the project that bears on how every step runs.
    pub(super) fn settings_digest(&self) -> u64 {
        let kernel = (&self.routing, self.kernel_name(), &self.settings.launch);
        let all = (kernel, self.settings.of_every_step());
        xxhash_rust::xxh3::xxh3_64(format!("{all:?}").as_bytes())
    }
}

/// No render reads `jupyter:` in an `.Rmd`, but it lets the user choose a kernel for runs.
fn kernel_named_in_rmd(document: &Document) -> Option<String> {
    let setting =
        document.setting(&["jupyter"]).filter(|_| document.dialect() == Dialect::RMarkdown)?;
    setting.at(&["kernelspec", "name"]).unwrap_or(setting).as_text().map(str::to_owned)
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
    ExecutionPlan::new(&path, &Arc::new(document), &Survey::of_nothing()).unwrap()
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
            plan_of("a.Rmd", &format!("```{chunk}\n```\n")).require_parameters_chunk()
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
