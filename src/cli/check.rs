//! `rmd-editor check`, for people, CI and pre-commit hooks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::{documents, print};
use crate::check::{self, Code, Finding, Severity};
use crate::knitr::Document;
use crate::project::Survey;
use crate::store::{Store, StoreError};
use crate::syntax::lines::Line;
use crate::syntax::{Encoding, LineIndex, Position};
use crate::tools::{Failure, FindingRow};

#[derive(Args)]
pub(super) struct Check {
    /// Files, and folders to search; hidden files and ignored, untracked ones are skipped
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
}

struct Checked {
    path: PathBuf,
    document: Arc<Document>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Row {
    file: String,
    #[serde(flatten)]
    finding: FindingRow,
}

impl Check {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let files = documents(self.paths)?;
        let store = Store::default();
        let survey = store.survey();
        let checked: Vec<_> = files
            .into_par_iter()
            .map(|path| Checked::of(path, &store, &survey))
            .collect::<Result<_, _>>()?;
        let count = |severity| {
            checked
                .iter()
                .flat_map(|it| &it.findings)
                .filter(|it| it.code.severity() == severity)
                .count()
        };
        let (files, errors, warnings) =
            (checked.len(), count(Severity::Error), count(Severity::Warning));
        if json {
            let findings: Vec<_> = checked.iter().flat_map(Checked::rows).collect();
            print(&serde_json::json!({ "files": files, "errors": errors, "warnings": warnings, "findings": findings }).to_string())?;
        } else {
            let excerpts: String = checked.par_iter().map(Checked::excerpts).collect();
            // Colours are stripped unless a terminal shows them; `print` reports a failure to write.
            let _ = anstream::stdout().write_all(excerpts.as_bytes());
            let counted = |count: usize, noun: &str| {
                format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
            };
            print(&format!(
                "Checked {}: {}, {}.",
                counted(files, "file"),
                counted(errors, "error"),
                counted(warnings, "warning")
            ))?;
        }
        Ok(ExitCode::from(u8::from(errors > 0)))
    }
}

impl Checked {
    fn of(path: PathBuf, store: &Store, survey: &Survey) -> Result<Self, Failure> {
        let read = |path: &Path| -> Result<_, StoreError> {
            let location = store.locate(path)?;
            // The survey's own copy lets the chapters of a book share what is known about it.
            let surveyed = survey.files().document(&location.path, location.dialect);
            let document = surveyed.map_or_else(|| store.open(&location), Ok)?;
            Ok((check::family(&survey.family(&location.path, &document)), document))
        };
        let (findings, document) = match read(&std::path::absolute(&path)?) {
            Ok(found) => found,
            Err(error) => {
                let finding = Finding::new(Code::Unreadable, 0..0, error.problem.to_string(), "");
                (vec![finding], Arc::new(Document::parse("", crate::knitr::Dialect::RMarkdown)?))
            }
        };
        Ok(Self { path, document, findings })
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        FindingRow::all(&self.document, &self.findings)
            .into_iter()
            .map(|finding| Row { file: self.path.display().to_string(), finding })
    }

    fn excerpts(&self) -> String {
        let (text, path) = (self.document.text(), self.path.to_string_lossy());
        let lines = std::cell::LazyCell::new(|| LineIndex::new(text));
        let snippet = |range: std::ops::Range<usize>, kind: AnnotationKind| {
            let number = lines.line(range.start);
            let line = Line::at(
                text,
                lines.offset(Position { line: number, column: 0 }, Encoding::Utf8).unwrap_or(0),
            );
            let inside =
                |offset: usize| line.content.floor_char_boundary(offset.saturating_sub(line.start));
            Snippet::source(line.content)
                .line_start(number + 1)
                .path(&*path)
                .annotation(kind.span(inside(range.start)..inside(range.end)))
        };
        let render = |finding: &Finding| {
            let level = if finding.code.severity() == Severity::Error {
                Level::ERROR
            } else {
                Level::WARNING
            };
            let title = level.primary_title(&finding.message).id(finding.code.as_str());
            let group = match finding.code {
                Code::Unreadable => title.element(annotate_snippets::Origin::path(&*path)),
                _ => title
                    .element(snippet(finding.range.clone(), AnnotationKind::Primary))
                    .elements(
                        finding.related.map(|at| snippet(at..usize::MAX, AnnotationKind::Context)),
                    )
                    .element(Level::HELP.message(&finding.fix)),
            };
            Renderer::styled().render(&[group]) + "\n\n"
        };
        self.findings.iter().map(render).collect()
    }
}
