//! Rendering one of the user's own documents, where it lies.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tempfile::TempDir;
use tokio::process::Command;

use super::background::in_background;
use super::diagnosis::{self, Diagnosis, RenderInputs};
use super::error::RenderError;
use super::guard::{FileGuard, RenderScope};
use super::job::RenderJob;
use super::project::Projects;
use super::rmarkdown::RMarkdownRequest;
use super::settings::Settings;
use super::site::Site;
use super::spliced::SplicedText;
use super::turns::RenderTurn;
use super::{launch, params, quarto, rmarkdown};
use crate::knitr::{Dialect, Document};
use crate::process::Finished;
use crate::project::{DocumentContext, Member, ProjectKind, Survey};
use crate::store::{Location, Store};

const EDITED_MEANWHILE: &str =
    "the document changed during the render, which may have read either version; render it again.";

pub(crate) struct DocumentRequest {
    pub location: Location,
    /// None leaves it to the document.
    pub format: Option<String>,
    pub params: Settings,
}

pub(crate) struct RenderResult {
    /// The output files, or why there are none.
    pub result: Result<Vec<PathBuf>, Diagnosis>,
    pub warnings: Vec<String>,
}

/// `store` is a handle that can go to other threads, where all the work on files is done.
pub(crate) async fn render(
    request: DocumentRequest,
    store: impl Deref<Target = Store> + Send + 'static,
    projects: &Projects,
    job: RenderJob<'_>,
) -> Result<RenderResult, RenderError> {
    let location = &request.location;
    let check_format = match location.dialect {
        Dialect::Quarto => quarto::format,
        Dialect::RMarkdown => rmarkdown::format,
    };
    let format = request.format.as_deref().map(check_format).transpose()?.map(str::to_owned);
    let as_asked = store.open(location)?;
    let temporary = job.scratch.folder("render-")?;
    let key = turn_key(&location.path, &store.survey_for_running());
    let turn = projects.queues.turn(&key, job.cancel).await?;

    let request = DocumentRequest { format, ..request };
    let render = DocumentRender { request, as_asked, temporary };
    let (render, store, prepared) = in_background(move || {
        let prepared = render.prepare(&store, turn)?;
        Ok((render, store, prepared))
    })
    .await?;
    let (command, started) = match prepared {
        Ok(prepared) => prepared,
        Err(diagnosis) => return Ok(RenderResult { result: Err(diagnosis), warnings: Vec::new() }),
    };
    let finished = started.guard.run(job, command, render.temporary.path()).await?;
    in_background(move || render.conclude(&store, &finished, started)).await
}

/// Renders with the same key take turns. The documents of a Quarto project, a book or a site share
/// working files, and so do `report.Rmd` and `report.qmd`.
fn turn_key(path: &Path, survey: &Survey) -> PathBuf {
    let as_rmarkdown = || survey.project_of(&path.with_extension("Rmd"));
    let project = survey.quarto_project_of(path).unwrap_or_else(as_rmarkdown);
    match project.kind {
        ProjectKind::Quarto | ProjectKind::Bookdown | ProjectKind::RMarkdownSite => {
            project.root.clone()
        }
        _ => {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            path.with_file_name(rmarkdown::working_name(&stem))
        }
    }
}

struct DocumentRender {
    request: DocumentRequest,
    /// The document when the call arrived.
    as_asked: Arc<Document>,
    temporary: TempDir,
}

/// What is kept from the start of a render for its end.
struct StartedRender {
    guard: FileGuard,
    /// The document as it was then.
    member: Member,
    /// The folder of its project, or else its own.
    root: PathBuf,
    /// The file into which bookdown will merge the chapters.
    merged_file: Option<PathBuf>,
    time: SystemTime,
}

impl DocumentRender {
    /// Gives a diagnosis if broken settings make the render fail before it starts.
    fn prepare(
        &self,
        store: &Store,
        turn: RenderTurn,
    ) -> Result<Result<(Command, StartedRender), Diagnosis>, RenderError> {
        let (location, survey) = (&self.request.location, store.survey_for_running());
        let context = survey.context(&location.path, &store.open(location)?);
        if let Some(error) = survey.settings_errors(&context).into_iter().next() {
            return Ok(Err(error.into()));
        }
        let (mut command, scope) = match location.dialect {
            Dialect::Quarto => self.quarto_command(&context, &survey)?,
            Dialect::RMarkdown => self.rmarkdown_command(&context, &survey)?,
        };
        let (root, merged_file) = (scope.root.clone(), scope.merged_file.clone());
        let guard = FileGuard::start(turn, scope)?;
        match location.dialect {
            Dialect::Quarto => quarto::log_to(&mut command, &guard.renderer_log()),
            Dialect::RMarkdown => {
                rmarkdown::report_to(&mut command, &guard.renderer_log(), &guard.claims_folder())
            }
        }
        let (member, time) = (context.member, SystemTime::now());
        Ok(Ok((command, StartedRender { guard, member, root, merged_file, time })))
    }

    fn quarto_command(
        &self,
        context: &DocumentContext,
        survey: &Survey,
    ) -> Result<(Command, RenderScope), RenderError> {
        let DocumentRequest { format, params, .. } = &self.request;
        let (Member { path, document }, temporary) = (&context.member, self.temporary.path());
        params::check(context, params)?;
        let mut command =
            quarto::render_document(path, document, format.as_deref(), params, temporary)?;
        launch::apply_to_quarto(&mut command, context, survey, temporary)?;
        Ok((command, RenderScope::of_quarto(context, survey)))
    }

    fn rmarkdown_command(
        &self,
        context: &DocumentContext,
        survey: &Survey,
    ) -> Result<(Command, RenderScope), RenderError> {
        let DocumentRequest { format, params, .. } = &self.request;
        let (input, launch) = (&context.member.path, survey.launch(context));
        let site = Site::around(input, survey);
        let renders_in = |site: &&Site| {
            launch.knit_function.is_some() || (site.has_generator() && site.has_page(input))
        };
        let rendering_site = site.as_ref().filter(renders_in);

        let by_generator = rendering_site.filter(|_| launch.knit_function.is_none());
        if by_generator.is_some_and(Site::uses_new_sessions) && !params.is_empty() {
            return Err(RenderError::ParamsInNewSession);
        }
        // A merged book has one header, which is that of its index.
        let book = by_generator.filter(|site| site.project.is_merged_book());
        let index = book.and_then(|site| site.index.as_ref());
        let of_index = index.map(|it| survey.context(&it.path, &it.document));
        params::check(of_index.as_ref().unwrap_or(context), params)?;

        let request =
            RMarkdownRequest { input, format: format.as_deref(), params, site: site.as_ref() };
        let command = rmarkdown::command(request, &launch, self.temporary.path())?;
        let scope = match rendering_site {
            Some(site) => RenderScope::of_site_page(input, site, survey.files()),
            None => RenderScope::of_rmarkdown(input),
        };
        Ok((command, scope))
    }

    fn conclude(
        self,
        store: &Store,
        finished: &Finished,
        mut started: StartedRender,
    ) -> Result<RenderResult, RenderError> {
        let outputs = finished.succeeded().then(|| self.outputs(&finished.stderr, &started));
        let result = outputs.flatten().ok_or_else(|| started.diagnose(finished, store));
        let mut warnings = diagnosis::warnings(&finished.stderr);
        if let Err(diagnosis) = &result {
            let message = diagnosis.message.split_whitespace().collect::<Vec<_>>().join(" ");
            warnings.retain(|warning| !message.contains(warning));
        }
        warnings.extend(started.guard.finish(result.is_ok())?);
        // The renderer reads the file when it likes, and edits do not wait for it.
        if !store.open(&self.request.location).is_ok_and(|now| now.text() == self.as_asked.text()) {
            warnings.push(EDITED_MEANWHILE.to_owned());
        }
        Ok(RenderResult { result, warnings })
    }

    /// None if the document's code ended R before the render was complete.
    fn outputs(&self, log: &str, started: &StartedRender) -> Option<Vec<PathBuf>> {
        let StartedRender { member, root, time, .. } = started;
        if self.request.location.dialect == Dialect::Quarto {
            return Some(quarto::outputs(&member.path, root, log, *time));
        }
        let reported = rmarkdown::outputs(self.temporary.path())?;
        // A `knit` function may have left the rendering to another process.
        Some(match reported.is_empty() {
            true => quarto::announced_outputs(log, &[member.folder(), root]),
            false => reported,
        })
    }
}

impl StartedRender {
    /// Must come before the guard finishes, which removes bookdown's merged file.
    fn diagnose(&self, finished: &Finished, store: &Store) -> Diagnosis {
        let survey = store.survey_for_running();
        let family = survey.family(&self.member.path, &self.member.document);
        let others = family.members().iter().filter(|it| it.path != self.member.path);
        let documents: Vec<_> = [&self.member].into_iter().chain(others).cloned().collect();
        let is_knitted = |merged: &&PathBuf| {
            let name = merged.file_name().unwrap_or_default().to_string_lossy();
            finished.stderr.contains(&format!("processing file: {name}"))
        };
        let merged = self.merged_file.as_ref().filter(is_knitted);
        let merged_book = merged.and_then(|path| SplicedText::of_merged_book(path, survey.files()));
        let inputs = RenderInputs { documents: &documents, root: &self.root, merged_book };
        Diagnosis::of(finished, &inputs, &survey)
    }
}
