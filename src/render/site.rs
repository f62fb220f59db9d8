//! The R Markdown site or bookdown book that an `.Rmd` is rendered as a part of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::knitr::{Dialect, Value};
use crate::project::{Member, Project, ProjectKind, Survey};

pub(super) struct Site {
    pub project: Arc<Project>,
    /// Its pages or chapters, in any of its formats.
    pub documents: Vec<PathBuf>,
    /// Its `index.Rmd`.
    pub index: Option<Member>,
}

impl Site {
    /// The site or book around a document, whether or not the document is one of its pages.
    pub fn around(path: &Path, survey: &Survey) -> Option<Self> {
        let (project, files) = (survey.project_of(path), survey.files());
        if !matches!(project.kind, ProjectKind::Bookdown | ProjectKind::RMarkdownSite) {
            return None;
        }
        let index = files.identify(&project.root.join("index.Rmd")).and_then(|path| {
            Some(Member { document: files.document(&path, Dialect::RMarkdown)?, path })
        });
        Some(Self { documents: project.editions(files).concat(), index, project })
    }

    pub fn has_page(&self, path: &Path) -> bool {
        self.documents.iter().any(|it| it == path)
    }

    /// Whether its pages are rendered by a site generator. A folder with only a `_bookdown.yml`
    /// is a book too, but RStudio knits its chapters one by one.
    pub fn has_generator(&self) -> bool {
        self.project.kind == ProjectKind::RMarkdownSite
            || self.index.as_ref().is_some_and(|it| it.document.setting(&["site"]).is_some())
    }

    /// Whether each page is knitted by an R process of its own.
    pub fn uses_new_sessions(&self) -> bool {
        self.project.settings().get("new_session").and_then(Value::as_bool) == Some(true)
    }

    /// A folder that the settings name, such as `output_dir`.
    pub fn folder_setting(&self, key: &str) -> Option<PathBuf> {
        Some(self.project.root.join(self.project.settings().get(key)?.as_text()?))
    }

    /// The file into which bookdown merges the chapters. None for a site.
    pub fn merged_file(&self) -> Option<PathBuf> {
        let named = self.project.settings().get("book_filename").map(Value::strings);
        let mut name = named.and_then(|it| it.into_iter().next()).unwrap_or("_main".to_owned());
        if ![".Rmd", ".rmd", ".md"].iter().any(|extension| name.ends_with(extension)) {
            name += if self.uses_new_sessions() { ".md" } else { ".Rmd" };
        }
        (self.project.kind == ProjectKind::Bookdown).then(|| self.project.root.join(name))
    }
}
