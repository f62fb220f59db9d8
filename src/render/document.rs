//! Rendering one of the user's own documents, where it lies.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use tempfile::TempDir;
use tokio::process::Command;

use super::guard::{Guard, Scope};
use super::spliced::Spliced;
use super::turns::Turn;
use super::{
    Diagnosis, Job, Projects, RenderError, Settings, diagnosis, in_background, params, quarto,
    rmarkdown,
};
use crate::knitr::{Dialect, Document, Family, Member};
use crate::process::Finished;
use crate::store::{Location, Store};

const EDITED_MEANWHILE: &str =
    "the document changed during the render, which may have read either version; render it again.";

pub(crate) struct DocumentRequest {
    pub location: Location,
    /// None leaves it to the document.
    pub format: Option<String>,
    pub params: Settings,
}

pub(crate) struct Rendered {
    /// The output files, or why there are none.
    pub result: Result<Vec<PathBuf>, Diagnosis>,
    pub warnings: Vec<String>,
}

/// `store` is a handle that can go to other threads, where all the work on files is done.
pub(crate) async fn render(
    request: DocumentRequest,
    store: impl Deref<Target = Store> + Send + 'static,
    projects: &Projects,
    job: Job<'_>,
) -> Result<Rendered, RenderError> {
    let location = &request.location;
    let check_format = match location.dialect {
        Dialect::Quarto => quarto::format,
        Dialect::RMarkdown => rmarkdown::format,
    };
    let format = request.format.as_deref().map(check_format).transpose()?.map(str::to_owned);
    // A project's documents share its working files, as do `report.Rmd` and `report.qmd`.
    let project = quarto::project_of(&location.path).map(PathBuf::from);
    let stem = location.path.file_stem().unwrap_or_default().to_string_lossy();
    let key = project.clone().unwrap_or(location.folder().join(rmarkdown::working_name(&stem)));
    let as_asked = store.open(location)?;
    let temporary = job.scratch.folder("render-")?;
    let turn = projects.queues.turn(&key, job.cancel).await?;

    let request = DocumentRequest { format, ..request };
    let render = DocumentRender { request, project, as_asked, temporary };
    let (render, store, prepared) = in_background(move || {
        let prepared = render.prepare(&store, turn)?;
        Ok((render, store, prepared))
    })
    .await?;
    let Prepared { command, guard, members } = prepared;
    let started = SystemTime::now();
    let finished = guard.run(job, command, render.temporary.path()).await?;
    in_background(move || render.conclude(&store, &finished, guard, &members, started)).await
}

struct DocumentRender {
    request: DocumentRequest,
    /// The folder of the Quarto project that the document is in.
    project: Option<PathBuf>,
    /// The document when the call arrived.
    as_asked: Arc<Document>,
    temporary: TempDir,
}

struct Prepared {
    command: Command,
    guard: Guard,
    /// The documents that may be rendered, the one that was asked for first.
    members: Vec<Member>,
}

impl DocumentRender {
    fn root(&self) -> &std::path::Path {
        self.project.as_deref().unwrap_or(self.request.location.folder())
    }

    fn prepare(&self, store: &Store, turn: Turn) -> Result<Prepared, RenderError> {
        let DocumentRequest { location, format, params } = &self.request;
        let (path, format, temporary) = (&location.path, format.as_deref(), self.temporary.path());
        let document = store.open(location)?;
        let mut members = vec![Member { path: path.clone(), document: Arc::clone(&document) }];
        if location.dialect == Dialect::RMarkdown {
            params::check(&document, params)?;
            let mut command = rmarkdown::command(path, format, params, temporary)?;
            let guard = Guard::start(turn, Scope::of_rmarkdown(path))?;
            rmarkdown::log_to(&mut command, &guard.renderer_log());
            return Ok(Prepared { command, guard, members });
        }

        let files = store.neighbours();
        if !params.is_empty() {
            let text = Spliced::of(path, document.text(), self.root(), &files).text;
            let spliced = Document::parse(text, Dialect::Quarto).ok();
            params::check(spliced.as_ref().unwrap_or(&document), params)?;
        }
        if self.project.is_some() {
            // A book's PDF is made from all its chapters.
            members = Family::of(path, Arc::clone(&document), &files).members().to_vec();
        }
        let mut command = quarto::render_document(path, &document, format, params, temporary)?;
        let family = members.iter().map(|member| &*member.path);
        let scope = Scope::of_quarto(path, &document, self.project.as_deref(), family);
        let guard = Guard::start(turn, scope)?;
        quarto::log_to(&mut command, &guard.renderer_log());
        Ok(Prepared { command, guard, members })
    }

    fn conclude(
        self,
        store: &Store,
        finished: &Finished,
        mut guard: Guard,
        members: &[Member],
        started: SystemTime,
    ) -> Result<Rendered, RenderError> {
        let location = &self.request.location;
        let outputs = finished.succeeded().then(|| match location.dialect {
            Dialect::Quarto => Some(quarto::outputs(&location.path, &finished.stderr, started)),
            Dialect::RMarkdown => rmarkdown::outputs(self.temporary.path()),
        });
        let result = outputs
            .flatten()
            .ok_or_else(|| Diagnosis::of(finished, members, self.root(), &store.neighbours()));
        let mut warnings = diagnosis::warnings(&finished.stderr);
        if let Err(diagnosis) = &result {
            let message = diagnosis.message.split_whitespace().collect::<Vec<_>>().join(" ");
            warnings.retain(|warning| !message.contains(warning));
        }
        warnings.extend(guard.finish(result.is_ok())?);
        // The renderer reads the file when it likes, and edits do not wait for it.
        if !store.open(location).is_ok_and(|now| now.text() == self.as_asked.text()) {
            warnings.push(EDITED_MEANWHILE.to_owned());
        }
        Ok(Rendered { result, warnings })
    }
}
