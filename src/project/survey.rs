//! One look at the files around documents, and the search for their roots.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::family::FamilyMemos;
use super::files::{Files, NoFiles};
use super::layout::{Project, ProjectKind};
use super::memo::Memo;
use super::quarto::Inheritance;
use crate::knitr::Dialect;

/// One look at the files. It works each thing out once, so it should live for one call or command.
pub struct Survey<'a> {
    files: Box<dyn Files + 'a>,
    quarto_projects: Memo<PathBuf, Option<Arc<Project>>>,
    rmarkdown_projects: Memo<(PathBuf, bool), Option<Arc<Project>>>,
    pub(super) families: FamilyMemos,
    /// An edit asks about two versions of one document, which nearly always inherit the same.
    pub(super) latest_inheritance: Mutex<Option<Arc<Inheritance>>>,
}

impl<'a> Survey<'a> {
    /// A survey that has read nothing yet.
    pub fn new(files: impl Files + 'a) -> Self {
        Self {
            files: Box::new(files),
            quarto_projects: Memo::default(),
            rmarkdown_projects: Memo::default(),
            families: FamilyMemos::default(),
            latest_inheritance: Mutex::default(),
        }
    }

    /// A survey for documents that are taken to have no files around them.
    pub fn of_nothing() -> Self {
        Self::new(NoFiles)
    }

    /// What it reads through.
    pub fn files(&self) -> &dyn Files {
        &*self.files
    }

    /// The project of the document at an identified path: the nearest Quarto project, book or site,
    /// or else the nearest package, renv or RStudio project, or else its own folder.
    pub fn project_of(&self, path: &Path) -> Arc<Project> {
        let folder = path.parent().unwrap_or(path);
        let own_folder = || Project::plain(folder, ProjectKind::Folder, self.files());
        self.publication_of(path)
            .unwrap_or_else(|| Arc::new(self.r_project_of(path).unwrap_or_else(own_folder)))
    }

    /// The Quarto project, book or site of a document. A `.qmd` can only be part of the first.
    pub(super) fn publication_of(&self, path: &Path) -> Option<Arc<Project>> {
        let is_quarto = Dialect::of_path(path) == Some(Dialect::Quarto);
        path.ancestors().skip(1).enumerate().find_map(|(height, folder)| {
            let key = (folder.to_owned(), height == 0);
            let read = || Project::rmarkdown_at(folder, height == 0, self.files()).map(Arc::new);
            let rmarkdown = (!is_quarto).then(|| self.rmarkdown_projects.get(key, read)).flatten();
            rmarkdown.or_else(|| self.quarto_project_at(folder))
        })
    }

    /// The nearest Quarto project above a file, whether or not it renders that file.
    pub fn quarto_project_of(&self, path: &Path) -> Option<Arc<Project>> {
        path.ancestors().skip(1).find_map(|folder| self.quarto_project_at(folder))
    }

    fn quarto_project_at(&self, folder: &Path) -> Option<Arc<Project>> {
        let read = || Project::quarto_at(folder, self.files()).map(Arc::new);
        self.quarto_projects.get(folder.to_owned(), read)
    }

    pub(super) fn r_project_of(&self, path: &Path) -> Option<Project> {
        path.ancestors().skip(1).find_map(|folder| Project::r_project_at(folder, self.files()))
    }
}
