//! Rendering a temporary project: in place if its code may run, and otherwise in an inert copy,
//! from which only what Quarto wrote comes back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use tokio::process::Command;

use super::paths;
use super::projects::{ProjectLimits, Projects};
use super::snapshot::{Snapshot, write_with};
use crate::knitr::{Dialect, Document};
use crate::process::Finished;
use crate::project::Member;
use crate::render::background::in_background;
use crate::render::diagnosis::{Diagnosis, RenderInputs};
use crate::render::error::RenderError;
use crate::render::guard::{FileGuard, RenderScope};
use crate::render::inert::InertProject;
use crate::render::job::RenderJob;
use crate::render::turns::RenderTurn;
use crate::render::{inert, launch, quarto};
use crate::store::Store;

/// How often a running render's files are measured against the budget.
const MEASURE_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct ProjectRender<'a> {
    pub id: &'a str,
    pub input: Option<&'a str>,
    pub to: Option<&'a str>,
    pub output: Option<&'a str>,
    pub execute: bool,
}

#[derive(Debug, Default)]
pub(crate) struct ProjectOutcome {
    pub success: bool,
    /// New or changed, relative to the project.
    pub files: Vec<PathBuf>,
    pub stdout: String,
    /// Quarto's, and then our own account of a failure.
    pub stderr: String,
}

impl ProjectOutcome {
    fn note(&mut self, note: impl std::fmt::Display) {
        let gap = if self.stderr.is_empty() || self.stderr.ends_with('\n') { "" } else { "\n" };
        self.stderr += &format!("{gap}{note}\n");
    }
}

/// One render, with its arguments checked.
struct CheckedRender<'a> {
    root: PathBuf,
    before: Arc<Snapshot>,
    input: Option<PathBuf>,
    to: Option<&'a str>,
    output: Option<PathBuf>,
    budget: u64,
    job: RenderJob<'a>,
}

impl Projects {
    pub async fn render(
        &self,
        ProjectRender { id, input, to, output, execute }: ProjectRender<'_>,
        job: RenderJob<'_>,
    ) -> Result<ProjectOutcome, RenderError> {
        let (root, to) = (self.root(id)?, to.map(quarto::format).transpose()?);
        if let Some(name) = to.filter(|name| !execute && inert::is_custom_format(name)) {
            return Err(RenderError::CustomFormat(name.to_owned()));
        }
        let turn = self.queues.turn(&root, job.cancel).await?;
        let [input, output] =
            [input, output].map(|it| it.map(|it| paths::resolved(&root, it)).transpose());
        let (input, output, before) = (input?, output?, Arc::new(Snapshot::take(&root).await?));
        let (folder, files) = (root.clone(), before.clone());
        in_background(move || paths::check_output_folders(&folder, files.paths())).await?;
        let run =
            CheckedRender { root, before, input, to, output, budget: ProjectLimits::budget(), job };
        let outcome = match run.before.fits(run.budget) {
            Ok(()) if execute => run.in_place(turn).await,
            Ok(()) => run.in_inert_copy().await,
            Err(error) => Err(error),
        };
        // These are faults of the project, as a failed render is, and not of the call.
        outcome.or_else(|error| match error {
            RenderError::OverBudget(_)
            | RenderError::Settings { .. }
            | RenderError::NotInert(_)
            | RenderError::IncludeNotInert(_) => {
                let mut failed = ProjectOutcome::default();
                failed.note(error);
                Ok(failed)
            }
            other => Err(other),
        })
    }
}

impl CheckedRender<'_> {
    async fn in_place(&self, turn: RenderTurn) -> Result<ProjectOutcome, RenderError> {
        self.before.is_closed()?;
        let temporary = self.job.scratch.folder("render-")?;
        let mut command = self.command(&self.root, self.input.as_deref(), temporary.path())?;
        let (root, before) = (self.root.clone(), Arc::clone(&self.before));
        let (input, temporary_path) = (self.input.clone(), temporary.path().to_owned());
        let (mut command, guard) = in_background(move || {
            let store = Store::default();
            let survey = store.survey_for_running();
            // A whole project starts R and Python as a document at its root would.
            let document = input.filter(|it| root.join(it).is_file());
            let path = root.join(document.unwrap_or_else(|| "index.qmd".into()));
            let empty =
                Document::parse(String::new(), Dialect::Quarto).map_err(io::Error::other)?;
            let document = survey.files().document(&path, Dialect::Quarto);
            let context = survey.context(&path, &document.unwrap_or_else(|| Arc::new(empty)));
            launch::apply_to_quarto(&mut command, &context, &survey, &temporary_path)?;
            let scope = RenderScope::of_temporary_project(&root, before.paths(), &survey);
            Ok((command, FileGuard::start(turn, scope)?))
        })
        .await?;
        quarto::log_to(command.arg("--execute"), &guard.renderer_log());
        let running = guard.run(self.job, command, temporary.path());
        let finished = self.within_budget(running, &self.root).await;

        let succeeded = finished.as_ref().is_ok_and(Finished::succeeded);
        let is_over_budget = matches!(finished, Err(RenderError::OverBudget(_)));
        let (root, before) = (self.root.clone(), Arc::clone(&self.before));
        let (warnings, files) = in_background(move || {
            let mut guard = guard;
            let warnings = guard.finish(succeeded)?;
            drop(temporary);
            let after = Snapshot::read(&root);
            if is_over_budget {
                // A new document is not the render's: the client has written it meanwhile.
                let made =
                    after.paths().filter(|it| !before.has(it) && Dialect::of_path(it).is_none());
                made.for_each(|path| drop(fs::remove_file(root.join(path))));
            }
            Ok((warnings, after.changed_since(&before).map(Path::to_owned).collect()))
        })
        .await?;
        let mut outcome = self.outcome(finished?, files).await?;
        warnings.into_iter().for_each(|warning| outcome.note(warning));
        Ok(outcome)
    }

    async fn in_inert_copy(&self) -> Result<ProjectOutcome, RenderError> {
        let folder = self.job.scratch.folder("inert-")?;
        let (root, copy) = (self.root.clone(), folder.path().to_owned());
        let (before, to) = (self.before.clone(), self.to.map(str::to_owned));
        let (folder, InertProject { renames, left_out, variables }, prepared) =
            in_background(move || {
                for path in before.paths() {
                    write_with(&copy.join(path), |to| fs::copy(root.join(path), to))?;
                }
                let paths: Vec<_> = before.paths().collect();
                let converted = inert::convert(&root, &copy, &paths, to.as_deref())?;
                Ok((folder, converted, Snapshot::read(&copy)))
            })
            .await?;

        let copy = folder.path();
        let input = self.input.as_ref().map(|it| renames.get(it).unwrap_or(it).as_path());
        let temporary = self.job.scratch.folder("render-")?;
        let mut command = self.command(copy, input, temporary.path())?;
        let no_programs = self.job.scratch.folder("none-")?;
        inert::forbid_engines(&mut command, no_programs.path());
        inert::mask_variables(&mut command, &variables);
        let mut finished =
            self.within_budget(self.job.run(&mut command, temporary.path()), copy).await?;
        for text in [&mut finished.stdout, &mut finished.stderr] {
            *text = self.with_own_paths(text, copy, &renames);
        }
        let (root, before, succeeded) =
            (self.root.clone(), self.before.clone(), finished.succeeded());
        let files = in_background(move || match succeeded {
            true => bring_back(folder.path(), &prepared, &root, &before),
            false => Ok(Vec::new()),
        });
        let wanted_engine = finished.stderr.contains(&*no_programs.path().to_string_lossy());
        let mut outcome = self.outcome(finished, files.await?).await?;
        if wanted_engine {
            outcome.note("Some code could not be made inert, so its engine was not started. Copy included files into the project, or pass execute=true.");
        }
        if !left_out.is_empty() {
            let list = left_out.into_iter().collect::<Vec<_>>().join(", ");
            outcome
                .note(format!("Left out, since they can run code and execute is false: {list}."));
        }
        for link in &self.before.outward_links {
            outcome.note(RenderError::OutwardLink(link.clone()));
        }
        Ok(outcome)
    }

    /// A log that names the project's files in place of the copy's.
    fn with_own_paths(
        &self,
        log: &str,
        copy: &Path,
        renames: &HashMap<PathBuf, PathBuf>,
    ) -> String {
        let mut log = log.replace(&*copy.to_string_lossy(), &self.root.to_string_lossy());
        for (own, stand_in) in renames {
            let absolute = |path| self.root.join(path).display().to_string();
            let relative = |path: &Path| format!(" {}", path.display());
            log = log.replace(&absolute(stand_in), &absolute(own));
            log = log.replace(&relative(stand_in), &relative(own));
        }
        log
    }

    fn command(
        &self,
        folder: &Path,
        input: Option<&Path>,
        temporary: &Path,
    ) -> Result<Command, RenderError> {
        let mut command = quarto::render(folder, input, self.to)?;
        let filter = temporary.join("own_authors.lua");
        fs::write(&filter, include_str!("own_authors.lua"))?;
        command.arg("--lua-filter").arg(filter);
        if let Some(output) = &self.output {
            command.arg("--output").arg(output);
        }
        Ok(command)
    }

    /// Runs Quarto, and stops it if the folder outgrows the budget.
    async fn within_budget(
        &self,
        quarto: impl Future<Output = Result<Finished, RenderError>>,
        folder: &Path,
    ) -> Result<Finished, RenderError> {
        let measure = async || Snapshot::take(folder).await?.fits(self.budget);
        let outgrown = async {
            loop {
                tokio::time::sleep(MEASURE_EVERY).await;
                measure().await?;
            }
        };
        let finished = tokio::select! {
            finished = quarto => finished?,
            error = outgrown => return error,
        };
        measure().await.map(|()| finished)
    }

    async fn outcome(
        &self,
        finished: Finished,
        files: Vec<PathBuf>,
    ) -> Result<ProjectOutcome, RenderError> {
        let (root, input, before) = (self.root.clone(), self.input.clone(), self.before.clone());
        in_background(move || {
            let diagnosis = (!finished.succeeded())
                .then(|| diagnose(&finished, &root, input.as_deref(), &before));
            let Finished { stdout, stderr, .. } = finished;
            let mut outcome =
                ProjectOutcome { success: diagnosis.is_none(), files, stdout, stderr };
            diagnosis.into_iter().for_each(|it| outcome.note(it));
            Ok(outcome)
        })
        .await
    }
}

fn diagnose(finished: &Finished, root: &Path, input: Option<&Path>, all: &Snapshot) -> Diagnosis {
    let store = Store::default();
    let survey = store.survey_for_running();
    let files = survey.files();
    let member = |path: &Path| {
        let path = root.join(path);
        Some(Member { document: files.document(&path, Dialect::of_path(&path)?)?, path })
    };
    let mut documents: Vec<_> = input.into_iter().chain(all.paths()).filter_map(member).collect();
    if input.is_none() {
        // With one document to render, Quarto announces none. That is not a `_part.qmd`.
        documents.sort_by_key(|it| it.name().starts_with('_'));
    }
    Diagnosis::of(
        finished,
        &RenderInputs { documents: &documents, root, merged_book: None },
        &survey,
    )
}

/// Moves what Quarto wrote in the copy to the project, and returns those files. A file that has
/// been edited since the copy was made is left alone, and so is one that Quarto deleted.
fn bring_back(
    copy: &Path,
    prepared: &Snapshot,
    root: &Path,
    before: &Snapshot,
) -> Result<Vec<PathBuf>, RenderError> {
    let after = Snapshot::read(copy);
    let may_change = |path: &&Path| {
        let is_stand_in = prepared.has(path) && !before.has(path);
        !is_stand_in && before.is_current(root, path)
    };
    let written: Vec<_> = after.changed_since(prepared).filter(may_change).collect();
    if let Some(path) = written.iter().find(|path| paths::escapes(root, &root.join(path))) {
        let link = before.outward_links.iter().find(|link| path.starts_with(link));
        return Err(RenderError::OutwardLink(
            link.map_or_else(|| path.to_path_buf(), Clone::clone),
        ));
    }
    for path in &written {
        write_with(&root.join(path), |to| fs::rename(copy.join(path), to))?;
    }
    Ok(written.into_iter().map(Path::to_owned).collect())
}
