//! A project: its root, its kind, its settings and its documents.

use std::path::{Path, PathBuf};

use super::bookdown;
use super::files::{Files, files_under, starts_with};
use super::quarto::{Inputs, QuartoConfig};
use super::settings_file::{SettingsError, SettingsReader};
use crate::knitr::yaml::Schema;
use crate::knitr::{Dialect, Value};

/// What makes a folder a project's root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProjectKind {
    /// A `_quarto.yml`.
    Quarto,
    /// A `_bookdown.yml`, or an `index.Rmd` whose `site` is bookdown's.
    Bookdown,
    /// A `_site.yml`, or an `index.Rmd` with another `site`.
    RMarkdownSite,
    /// A `DESCRIPTION` that names a package.
    Package,
    /// An `renv.lock` or `renv/activate.R`.
    Renv,
    /// An `.Rproj` file.
    RStudio,
    /// Nothing: the document's folder stands in for a project.
    Folder,
}

/// The folder that a document belongs to, and what its settings files say.
#[derive(Debug)]
pub struct Project {
    /// Its top folder.
    pub root: PathBuf,
    /// What makes it one.
    pub kind: ProjectKind,
    /// The files that its settings came from.
    pub settings_files: Vec<PathBuf>,
    /// Those among them that are broken, and so count as empty.
    pub errors: Vec<SettingsError>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Quarto(Box<(QuartoConfig, Inputs)>),
    /// With the settings in `_bookdown.yml` or `_site.yml`.
    RMarkdown(Value),
    Plain,
}

impl Project {
    fn new(root: &Path, kind: ProjectKind, content: Content, reader: SettingsReader) -> Self {
        let SettingsReader { errors, paths, .. } = reader;
        Self { root: root.to_owned(), kind, settings_files: paths, errors, content }
    }

    pub(super) fn plain(root: &Path, kind: ProjectKind, files: &dyn Files) -> Self {
        Self::new(root, kind, Content::Plain, SettingsReader::new(files))
    }

    pub(super) fn quarto_at(root: &Path, files: &dyn Files) -> Option<Self> {
        let mut reader = SettingsReader::new(files);
        let config = QuartoConfig::read(root, &mut reader)?;
        let inputs = Inputs::of(root, &config, files);
        let content = Content::Quarto(Box::new((config, inputs)));
        Some(Self::new(root, ProjectKind::Quarto, content, reader))
    }

    /// A book or a site. Only a `_bookdown.yml` reaches the documents in subfolders.
    pub(super) fn rmarkdown_at(
        root: &Path,
        is_own_folder: bool,
        files: &dyn Files,
    ) -> Option<Self> {
        let mut reader = SettingsReader::new(files);
        let (kind, settings) = match reader.read(&root.join("_bookdown.yml"), Schema::R) {
            Some(settings) => (ProjectKind::Bookdown, settings),
            None if !is_own_folder => return None,
            None => match bookdown::site_generator(root, files) {
                Some(name) if name.starts_with("bookdown::") => {
                    (ProjectKind::Bookdown, Value::Null)
                }
                generator => {
                    let settings = reader.read(&root.join("_site.yml"), Schema::R);
                    (ProjectKind::RMarkdownSite, settings.or(generator.map(|_| Value::Null))?)
                }
            },
        };
        Some(Self::new(root, kind, Content::RMarkdown(settings), reader))
    }

    /// A package, or an renv or RStudio project.
    pub(super) fn r_project_at(root: &Path, files: &dyn Files) -> Option<Self> {
        let description = files.settings_text(&root.join("DESCRIPTION")).and_then(Result::ok);
        let has = |name| files.identify(&root.join(name)).is_some();
        let is_rproj =
            |name: &Path| name.extension().is_some_and(|it| it.eq_ignore_ascii_case("rproj"));
        let kind = if description.is_some_and(|it| it.lines().any(|line| line.contains("Package:")))
        {
            ProjectKind::Package
        } else if has("renv.lock") || has("renv/activate.R") {
            ProjectKind::Renv
        } else if files.entries(root).iter().any(|it| !it.is_folder && is_rproj(it.name.as_ref())) {
            ProjectKind::RStudio
        } else {
            return None;
        };
        Some(Self::plain(root, kind, files))
    }

    pub(super) fn quarto_config(&self) -> Option<&QuartoConfig> {
        if let Content::Quarto(quarto) = &self.content { Some(&quarto.0) } else { None }
    }

    /// Whether this is a Quarto project that renders the file, which then inherits its settings.
    pub fn has_quarto_input(&self, path: &Path) -> bool {
        matches!(&self.content, Content::Quarto(quarto) if quarto.1.contains(&self.root, path))
    }

    /// The merged `_quarto.yml`, or the `_bookdown.yml` or `_site.yml`.
    pub fn settings(&self) -> &Value {
        match &self.content {
            Content::Quarto(quarto) => &quarto.0.settings,
            Content::RMarkdown(settings) => settings,
            Content::Plain => &Value::Null,
        }
    }

    /// Quarto's active profiles, the strongest first.
    pub fn profiles(&self) -> &[String] {
        self.quarto_config().map_or(&[], |config| &config.profiles)
    }

    /// Whether its documents are chapters that share their cross-references.
    pub fn is_book(&self) -> bool {
        self.kind == ProjectKind::Bookdown
            || self.quarto_config().is_some_and(QuartoConfig::is_book)
    }

    /// Whether bookdown knits all chapters as one file, which lies in the root.
    pub fn is_merged_book(&self) -> bool {
        self.kind == ProjectKind::Bookdown
            && self.settings().get("new_session").and_then(Value::as_bool) != Some(true)
    }

    /// Its documents, in the order in which they are built.
    pub fn documents(&self, files: &dyn Files) -> Vec<PathBuf> {
        self.editions(files).into_iter().next().unwrap_or_default()
    }

    /// The same for each output format, where a bookdown book has several lists of chapters.
    pub fn editions(&self, files: &dyn Files) -> Vec<Vec<PathBuf>> {
        vec![match (&self.content, self.kind) {
            (Content::Quarto(quarto), _) => quarto.1.list(&self.root, files),
            (Content::RMarkdown(settings), ProjectKind::Bookdown) => {
                return bookdown::editions(&self.root, settings, files);
            }
            (Content::RMarkdown(_), _) => bookdown::site_pages(&self.root, files),
            (Content::Plain, kind) => {
                let mut found = files_under(files, &self.root, |folder| {
                    kind != ProjectKind::Folder
                        && folder.name != "renv"
                        && !starts_with(folder, '_')
                });
                found.retain(|path| Dialect::of_path(path).is_some());
                found
            }
        }]
    }
}
