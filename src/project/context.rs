//! What one document takes from its surroundings: settings, includes and its engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use super::engine::Engine;
use super::files::Member;
use super::includes::{Expansion, IncludeBase};
use super::layout::Project;
use super::quarto::{Inheritance, InheritedSettings};
use super::settings_file::{SettingsError, SettingsReader};
use super::survey::Survey;
use crate::knitr::{Chunk, Dialect, Document, FrontMatter, Include, IncludeKind, Value};

/// A document with all that decides how its code is evaluated. It owns its data.
#[derive(Clone, Debug)]
pub struct DocumentContext {
    /// The document.
    pub member: Member,
    /// Its header, and for a `.qmd` all that it inherits.
    pub settings: InheritedSettings,
    /// What runs its code.
    pub engine: Engine,
    /// It and the documents that it includes.
    pub expansion: Expansion,
    /// The Quarto project above a `.qmd`, whether or not it renders this document.
    pub(super) quarto_project: Option<Arc<Project>>,
    /// None for an `.Rmd`.
    inheritance: Option<Arc<Inheritance>>,
    /// The `eval` of a chunk that has none.
    default_eval: Option<bool>,
    /// The one language that a Jupyter kernel runs, if that is told without looking for kernels.
    kernel_language: Option<String>,
}

impl Survey<'_> {
    /// The context of a document at an identified path. For an `.Rmd` this reads no file.
    pub fn context(&self, path: &Path, document: &Arc<Document>) -> DocumentContext {
        let member = Member { path: path.to_owned(), document: Arc::clone(document) };
        let is_quarto = document.dialect() == Dialect::Quarto;
        let quarto_project = is_quarto.then(|| self.quarto_project_of(path)).flatten();
        let base = quarto_base(&member, quarto_project.as_deref());
        let follows = |kind| kind == IncludeKind::Shortcode;
        let expansion = Expansion::of(&member, &base, self.files(), follows);
        let mut context = DocumentContext {
            settings: InheritedSettings::of_header(document),
            member,
            engine: Engine::Knitr,
            expansion,
            quarto_project,
            inheritance: None,
            default_eval: Some(true),
            kernel_language: None,
        };
        if is_quarto {
            context.inherit(self);
        }
        context
    }

    fn inheritance(
        &self,
        context: &DocumentContext,
        project: Option<&Project>,
    ) -> Arc<Inheritance> {
        let latest = || self.latest_inheritance.lock().unwrap_or_else(PoisonError::into_inner);
        let (member, written) = (&context.member, context.expansion.written_settings());
        let known = latest().clone().filter(|it| it.path == member.path && it.written == written);
        known.unwrap_or_else(|| {
            let config = project.and_then(|it| Some((&*it.root, it.quarto_config()?)));
            let read = Arc::new(Inheritance::read(member, written, config, self.files()));
            *latest() = Some(Arc::clone(&read));
            read
        })
    }

    /// The broken settings files among those that a render of the document reads.
    pub fn settings_errors(&self, context: &DocumentContext) -> Vec<SettingsError> {
        let mut reader = SettingsReader::new(self.files());
        let project = match context.member.document.dialect() {
            Dialect::Quarto => context.quarto_project.clone(),
            Dialect::RMarkdown => {
                let formats = context.member.folder().join("_output.yml");
                reader.read(&formats, crate::knitr::yaml::Schema::R);
                self.publication_of(&context.member.path).filter(|it| it.quarto_config().is_none())
            }
        };
        let of_project = project.iter().flat_map(|project| &project.errors);
        let own = context.inheritance.iter().flat_map(|it| &it.errors);
        of_project.chain(own).chain(&reader.errors).cloned().collect()
    }

    /// The folders from which the includes of an outermost document count.
    pub(super) fn include_base(&self, member: &Member) -> IncludeBase {
        match member.document.dialect() {
            Dialect::Quarto => quarto_base(member, self.quarto_project_of(&member.path).as_deref()),
            Dialect::RMarkdown => {
                let book = self.publication_of(&member.path).filter(|it| it.is_merged_book());
                let root = book.map_or(member.folder().to_owned(), |book| book.root.clone());
                IncludeBase { folder: member.folder().to_owned(), root }
            }
        }
    }
}

fn quarto_base(member: &Member, project: Option<&Project>) -> IncludeBase {
    let project = project.filter(|project| project.has_quarto_input(&member.path));
    let root = project.map_or(member.folder(), |project| &project.root);
    IncludeBase { folder: member.folder().to_owned(), root: root.to_owned() }
}

impl DocumentContext {
    /// The context of a document that is taken to have no files around it.
    pub fn alone(document: &Arc<Document>) -> Self {
        Survey::of_nothing().context(Path::new(""), document)
    }

    fn inherit(&mut self, survey: &Survey) {
        let project = self.rendering_project().cloned();
        let inheritance = survey.inheritance(self, project.as_deref());
        self.settings = inheritance.settings.clone();
        self.inheritance = Some(inheritance);

        let header =
            self.member.document.front_matter().map_or(&Value::Null, FrontMatter::quarto_value);
        let of_project = project.as_ref().map_or(&Value::Null, |it| it.settings());
        self.engine = Engine::of_quarto(header, of_project, self.languages());
        self.default_eval = match self.engine {
            Engine::Knitr => self.settings.knitr_eval(),
            _ => self.settings.execute_option("eval").and_then(Value::as_bool),
        };
        self.kernel_language = match self.engine {
            Engine::Jupyter => self.jupyter_language(),
            Engine::Julia => Some("julia".to_owned()),
            Engine::Knitr | Engine::Markdown => None,
        };
    }

    /// The Quarto project that renders the document, and whose settings it inherits.
    pub fn rendering_project(&self) -> Option<&Arc<Project>> {
        self.quarto_project.as_ref().filter(|project| project.has_quarto_input(&self.member.path))
    }

    /// The language of each chunk, in order, those of included files too. Diagrams are left out.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        let stretches = self.expansion.stretches.iter();
        let chunks = stretches.flat_map(|it| it.member.document.chunks_in(it.range.clone()));
        chunks.map(|it| it.chunk.engine()).filter(|language| !Engine::is_diagram(language))
    }

    /// What `jupyter` says in the header, or else in the project. `_metadata.yml` has no say.
    fn jupyter_setting(&self) -> Option<&Value> {
        let in_project = || self.rendering_project()?.settings().get("jupyter");
        let written = self.inheritance.as_ref()?.written.iter().rfind(|it| it.key == "jupyter");
        written.map(|it| &it.value).or_else(in_project)
    }

    /// The kernel that the `jupyter` setting names, in any of its three forms.
    pub fn jupyter_kernel(&self) -> Option<String> {
        let setting = self.jupyter_setting()?;
        let name = setting.at(&["kernelspec", "name"]).or(setting.get("kernel")).unwrap_or(setting);
        name.as_text().map(str::to_owned)
    }

    fn jupyter_language(&self) -> Option<String> {
        let declared = self.jupyter_setting().and_then(|setting| {
            Some(setting.at(&["kernelspec", "language"])?.as_text()?.to_lowercase())
        });
        // Quarto takes the first language that has a kernel, and Python always has one.
        let is_python = match self.jupyter_kernel() {
            Some(name) => name == "python3",
            None => self.languages().next().is_none_or(|it| it.eq_ignore_ascii_case("python")),
        };
        declared.or(is_python.then(|| "python".to_owned()))
    }

    /// Whether a render evaluates a chunk, as far as can be told without running anything.
    pub fn evaluates(&self, chunk: &Chunk) -> Option<bool> {
        let is_quarto = self.member.document.dialect() == Dialect::Quarto;
        if is_quarto && Engine::is_diagram(chunk.engine()) {
            return chunk.options().value("eval").map_or(Some(true), Value::as_bool);
        }
        let is_foreign = |language: &String| !language.eq_ignore_ascii_case(chunk.engine());
        let own = chunk.options().get("eval").map(|option| option.winner());
        match self.engine {
            Engine::Markdown => Some(false),
            Engine::Knitr => own.map_or(self.default_eval, |it| it.value.as_bool()),
            _ if self.settings.is_disabled() || self.kernel_language.iter().any(is_foreign) => {
                Some(false)
            }
            _ => own.map_or(self.default_eval, |it| it.value.as_bool()),
        }
    }

    /// The file that an include names, where it stands in this document or one that it pulls in.
    pub fn resolve(&self, include: &Include, from: &Path, survey: &Survey) -> Option<PathBuf> {
        survey.include_base(&self.member).resolve(include, from, survey.files())
    }

    /// Like [`Self::expansion`], but also with the files that are included inside code.
    pub fn expansion_with_listings(&self, survey: &Survey) -> Expansion {
        Expansion::of(&self.member, &survey.include_base(&self.member), survey.files(), |_| true)
    }
}
