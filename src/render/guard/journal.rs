//! The record of what stood beside a document before its render, and the rules for restoring it.
//!
//! A missing file comes back. A changed one comes back only if the renderer is known to have
//! written it, and it is not an output: any other change is the user's, or their code's.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::backup::{self, FolderBackup, differ, exists};
use super::bookdown::MovedFolders;
use super::leftovers::Leftovers;
use super::names::{FileRole, Renderer, entries, name_of};
use super::records::RenderRecords;
use super::scope::{RenderScope, ScopedDocument};
use crate::os;
use crate::render::error::RenderError;
use crate::render::text::read_lossy;

const JOURNAL: &str = "journal.json";

/// A file that was written this long after a killed render's last sign of life is not its work.
/// It allows for a network drive's clock.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RenderOutcome {
    Succeeded,
    /// Also stopped, or cancelled.
    Failed,
    /// The process that rendered was killed; it was last seen alive at this time.
    Abandoned(SystemTime),
}

/// A file beside a document, with a name that the renderer may use.
#[derive(Debug, Serialize, Deserialize)]
struct FileBackup {
    path: PathBuf,
    backup: PathBuf,
    /// The name beside the document. It differs from `path` if it is a link to that.
    name: PathBuf,
    role: FileRole,
    /// Its document's index in the scope.
    source: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Journal {
    /// Holds this journal, and is covered by the render's lock.
    folder: PathBuf,
    backups: PathBuf,
    scope: RenderScope,
    files: Vec<FileBackup>,
    folders: Vec<FolderBackup>,
    moved_folders: MovedFolders,
    leftovers: Leftovers,
}

impl Journal {
    /// Makes the backups, and writes the journal into `folder`.
    pub fn begin(folder: &Path, scope: RenderScope) -> Result<Self, RenderError> {
        // The name is new each time, since Windows may have refused to remove earlier backups.
        let name = format!(".rmd-editor-{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let mut journal = Self {
            folder: folder.to_owned(),
            backups: folder.join(name),
            moved_folders: match scope.merged_file {
                Some(_) => MovedFolders::note(&scope.root)?,
                None => MovedFolders::default(),
            },
            leftovers: Leftovers::note(&scope),
            scope,
            files: Vec::new(),
            folders: Vec::new(),
        };
        let mut write = || {
            fs::create_dir_all(&journal.backups).map_err(RenderError::at(folder))?;
            journal.back_up_folders(0)?;
            journal.back_up_files(0)?;
            journal.back_up_merged_file()?;
            journal.save()
        };
        write().inspect_err(|_| journal.discard())?;
        Ok(journal)
    }

    /// Also protects the files that are named after `path`, unless they are protected already.
    pub fn extend_to(&mut self, path: &Path) -> Result<(), RenderError> {
        let Some(added) = self.scope.add_source(path) else { return Ok(()) };
        self.leftovers.note_also(self.scope.renderer, &self.scope.sources[added]);
        self.back_up_folders(added)?;
        self.back_up_files(added)?;
        self.save().map(|()| self.flush())
    }

    /// Finishes the work of a render that was killed, if `folder` holds the journal of one.
    pub fn recover(folder: &Path) -> Result<(), RenderError> {
        let path = folder.join(JOURNAL);
        let last_alive = match path.metadata().and_then(|it| it.modified()) {
            // Without a journal no renderer was started, or all has been restored.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let _ = fs::remove_dir_all(folder);
                return Ok(());
            }
            result => result.map_err(RenderError::at(&path))?,
        };
        let journal: Self = serde_json::from_str(&read_lossy(&path)?).map_err(|error| {
            RenderError::NotRestored { backups: folder.to_owned(), error: error.into() }
        })?;
        journal.restore(RenderOutcome::Abandoned(last_alive)).map(drop)
    }

    fn records(&self) -> RenderRecords {
        RenderRecords::in_folder(&self.folder)
    }

    fn save(&self) -> Result<(), RenderError> {
        let (json, draft) = (serde_json::to_vec(self)?, self.folder.join("journal.part"));
        fs::write(&draft, json)
            .and_then(|()| fs::rename(&draft, self.folder.join(JOURNAL)))
            .map_err(RenderError::at(&draft))
    }

    fn next_backup(&self) -> PathBuf {
        self.backups.join((self.files.len() + self.folders.len()).to_string())
    }

    /// For the scope's documents from index `first` on.
    fn back_up_folders(&mut self, first: usize) -> Result<(), RenderError> {
        let RenderScope { sources, library_folders, .. } = &self.scope;
        // For each, whether it lies beside its document.
        let mut at_risk: BTreeMap<_, _> =
            library_folders.iter().map(|it| (it.clone(), false)).collect();
        for source in &sources[first..] {
            for stem in &source.stems {
                let path = source.folder().join(format!("{stem}_files"));
                at_risk
                    .extend(self.scope.published_places(&path).into_iter().map(|it| (it, false)));
                at_risk.insert(path, true);
            }
        }
        at_risk.retain(|path, _| exists(path) && self.folders.iter().all(|it| it.path != *path));
        if let Some(sample) = at_risk.keys().find_map(|path| backup::first_file(path)) {
            self.move_backups_to_the_disk_of(&sample)?;
        }
        for (path, is_beside_source) in at_risk {
            let backup = FolderBackup::make(path.clone(), self.next_backup(), is_beside_source);
            self.folders.push(backup.map_err(|error| RenderError::NoBackup { path, error })?);
        }
        Ok(())
    }

    /// Hard links cannot cross disks, and a folder of data may be too large to copy.
    fn move_backups_to_the_disk_of(&mut self, sample: &Path) -> Result<(), RenderError> {
        let probe = self.backups.join("probe");
        if exists(&probe) || fs::hard_link(sample, probe).is_ok() {
            return Ok(());
        }
        let hidden = self.scope.root.join(name_of(&self.backups));
        if os::create_private_folder(&hidden).is_ok() {
            self.backups = hidden;
            // Should this process be killed during the backups, the journal leads to them.
            self.save()?;
        }
        Ok(())
    }

    /// For the scope's documents from index `first` on.
    fn back_up_files(&mut self, first: usize) -> Result<(), RenderError> {
        // Windows and macOS would overwrite a name that differs only in case.
        let mut stems_by_folder = BTreeMap::<_, HashMap<_, _>>::new();
        for (index, source) in self.scope.sources.iter().enumerate().skip(first).rev() {
            let stems = source.stems.iter().map(|stem| (stem.to_lowercase(), index));
            stems_by_folder.entry(source.folder().to_owned()).or_default().extend(stems);
        }
        for (folder, stems) in stems_by_folder {
            for path in entries(&folder) {
                let name = name_of(&path).to_lowercase();
                let found = name.match_indices(['.', '-', '+']).find_map(|(at, _)| {
                    Some((
                        *stems.get(&name[..at])?,
                        FileRole::of(&name[at..], self.scope.renderer)?,
                    ))
                });
                let Some((source, role)) = found.filter(|_| path.is_file()) else { continue };
                let role =
                    if self.scope.is_knitted_chapter(&path) { FileRole::Working } else { role };
                self.back_up_file(&path, role, source)
                    .or_else(|error| if exists(&path) { Err(error) } else { Ok(()) })
                    .map_err(|error| RenderError::NoBackup { path, error })?;
            }
        }
        Ok(())
    }

    fn back_up_merged_file(&mut self) -> Result<(), RenderError> {
        let merged = self.scope.merged_file.clone().filter(|_| self.scope.overwrites_merged_file);
        if let Some(path) = merged.filter(|path| path.is_file()) {
            let backed_up = self.back_up_file(&path, FileRole::Working, 0);
            backed_up.map_err(|error| RenderError::NoBackup { path, error })?;
        }
        Ok(())
    }

    fn back_up_file(&mut self, path: &Path, role: FileRole, source: usize) -> io::Result<()> {
        // The renderer would write into a link's target, and then delete the link.
        if path.is_symlink() {
            self.folders.push(FolderBackup::make(path.to_owned(), self.next_backup(), false)?);
        }
        let name = path.to_owned();
        let (path, backup) = (dunce::canonicalize(path)?, self.next_backup());
        backup::copy(&path, &backup)?;
        self.files.push(FileBackup { path, backup, name, role, source });
        Ok(())
    }

    /// Writes the copies through to the disk. After a power cut, an empty one would otherwise be
    /// put back over the user's file.
    pub fn flush(&self) {
        let journal = self.folder.join(JOURNAL);
        for path in self.files.iter().map(|file| &file.backup).chain([&journal]) {
            // Windows flushes only what is open for writing, and a read-only file cannot be.
            let file = File::options().write(true).open(path).or_else(|_| File::open(path));
            let _ = file.and_then(|file| file.sync_all());
        }
    }

    /// Brings the backups up to date with what the user and the document's code have changed.
    pub fn refresh(&self) {
        let journal = File::options().write(true).open(self.folder.join(JOURNAL));
        let _ = journal.and_then(|it| it.set_modified(SystemTime::now()));
        let spare_name = self.backups.join("spare");
        self.folders.iter().for_each(|folder| folder.refresh(&spare_name));
        let pandoc_has_begun = || {
            exists(&self.records().started_list())
                || !self.records().written_extensions().is_empty()
        };
        // Quarto's log tells only of the document that was asked for.
        let is_logged = |it: &FileBackup| it.source == 0 || self.scope.renderer != Renderer::Quarto;
        for file in self.files.iter().filter(|it| is_logged(it) && it.role != FileRole::Working) {
            if differ(&file.path, &file.backup) && exists(&file.path) && !pandoc_has_begun() {
                // The renderer logs before it writes. If the log is still silent after the copy,
                // the copy holds no change of the renderer's.
                if backup::copy(&file.path, &spare_name).is_ok() && !pandoc_has_begun() {
                    let _ = fs::rename(&spare_name, &file.backup);
                }
            }
        }
    }

    /// Returns warnings for the reply. After an error the backups stay, for the next render to try.
    pub fn restore(&self, outcome: RenderOutcome) -> Result<Vec<String>, RenderError> {
        if outcome != RenderOutcome::Succeeded {
            self.records().wait_for_renderer();
        }
        let has_backups = !self.files.is_empty() || !self.folders.is_empty();
        let result = match self.scope.root.is_dir() {
            true => self.put_back(outcome),
            // The folder may have been renamed, or its drive disconnected, with files displaced.
            false if has_backups && !self.scope.is_temporary => {
                Err(io::Error::other(format!("{} is gone", self.scope.root.display())))
            }
            false => Ok(Vec::new()),
        };
        let backups = self.backups.clone();
        let warnings = result.map_err(|error| RenderError::NotRestored { backups, error })?;
        self.discard();
        Ok(warnings)
    }

    fn put_back(&self, outcome: RenderOutcome) -> io::Result<Vec<String>> {
        let succeeded = outcome == RenderOutcome::Succeeded;
        let is_from_render = |path: &Path| match outcome {
            RenderOutcome::Abandoned(last_alive) => {
                let modified = path.metadata().and_then(|it| it.modified());
                modified.is_ok_and(|at| at <= last_alive + GRACE)
            }
            _ => true,
        };
        let list = read_lossy(&self.records().started_list()).unwrap_or_default();
        let announced: HashSet<_> = list.lines().map(|it| self.scope.root.join(it)).collect();
        let (written, mut warnings) = (self.records().written_extensions(), Vec::new());
        let is_guess = self.records().is_guess();
        // One file that cannot be restored must not keep the others from it.
        let mut result = self.moved_folders.move_back();

        for file in self.files.iter().filter(|it| exists(&it.backup)) {
            let source = &self.scope.sources[file.source];
            let extension = name_of(&file.name).to_lowercase();
            let extension = extension.rsplit('.').next().unwrap_or_default();
            let is_announced = announced.contains(&source.path);
            let is_rendered = source.is_certain || is_announced;
            let is_renderers = match file.role {
                FileRole::Working => true,
                FileRole::Auxiliary => written.contains("tex"),
                // Quarto does not log pandoc's files when it renders several documents.
                FileRole::Page => {
                    written.contains(extension)
                        || (is_announced && matches!(extension, "html" | "md" | "docx"))
                }
            };
            // A file that a successful render leaves in place is an output, unless it is a LaTeX
            // log that rmarkdown did not clear away.
            let is_unasked = !succeeded
                || !exists(&file.name)
                || (file.role == FileRole::Auxiliary && self.scope.renderer == Renderer::RMarkdown);
            let is_overwritten = is_rendered && is_renderers && is_unasked;
            if !exists(&file.path) {
                if is_rendered || file.role != FileRole::Working {
                    result = result.and(backup::put_back(&file.backup, &file.path));
                }
            } else if is_overwritten
                && differ(&file.path, &file.backup)
                && is_from_render(&file.path)
            {
                if is_guess && file.role != FileRole::Working {
                    let kept = backup::replace_keeping_both(&file.backup, &file.path);
                    result = result.and(kept.map(|kept| warnings.push(format!(
                        "{} is as it was before the render. The version that the render or somebody else wrote meanwhile is {}.",
                        file.path.display(),
                        kept.display()
                    ))));
                    continue;
                }
                result = result.and(backup::put_back(&file.backup, &file.path));
                if !succeeded && matches!(extension, "tex" | "typ" | "log") {
                    warnings.push(format!(
                        "{} was there before the render and is unchanged, so it is not the file that the error refers to. To get that one, move it away and render again.",
                        file.path.display()
                    ));
                }
            }
        }
        for folder in &self.folders {
            let takes_back = |figure: &Path| {
                !succeeded && is_from_render(figure) && !self.leftovers.is_needed(&folder.path)
            };
            result = result.and(folder.restore(succeeded, takes_back));
        }
        for folder in &self.folders {
            for published in self.scope.published_places(&folder.path) {
                result = result.and(folder.separate_from(&published));
            }
        }
        if !succeeded {
            let is_rendered = |it: &&ScopedDocument| it.is_certain || announced.contains(&it.path);
            let rendered = self.scope.sources.iter().filter(is_rendered);
            self.leftovers.remove(self.scope.renderer, rendered, is_from_render);
        }
        result.map(|()| warnings)
    }

    /// What cannot be removed now is removed before the next render.
    fn discard(&self) {
        let _ = fs::remove_file(self.folder.join(JOURNAL));
        let _ = fs::remove_dir_all(&self.backups);
        let _ = fs::remove_dir_all(&self.folder);
    }
}
