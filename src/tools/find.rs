//! Searching a document.

use std::fmt;
use std::sync::Arc;

use memchr::memmem::Finder;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::outline::write_list;
use super::spec::{Reply, Tool};
use super::{Call, Effect, Failure, Group};
use crate::knitr::Document;
use crate::syntax::excerpt;
use crate::syntax::lines::normalised;

const LISTED: usize = 200;

/// Find the lines that hold a pattern, in cells, chunk headers and the YAML header. Case matters.
#[derive(Deserialize, JsonSchema)]
pub(super) struct FindInRmd {
    file_path: String,
    pattern: String,
    #[serde(default)]
    regex: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Hits {
    hits: Vec<Hit>,
    /// Hits past those listed
    more: usize,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    /// -1 for the YAML header
    index: i64,
    /// From 1 within the cell's text or the YAML; 0 for a chunk's header
    line: usize,
    text: String,
}

enum Pattern {
    Literal(Box<Finder<'static>>),
    Regex(Regex),
}

impl Pattern {
    fn find(&self, text: &str, from: usize) -> Option<usize> {
        match self {
            Self::Literal(finder) => finder.find(&text.as_bytes()[from..]).map(|at| from + at),
            Self::Regex(regex) => regex.find_at(text, from).map(|found| found.start()),
        }
    }
}

impl Tool for FindInRmd {
    const NAME: &str = "find_in_rmd";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = Hits;

    async fn run(self, call: &Call) -> Result<Hits, Failure> {
        let opened = call.open(&self.file_path)?;
        let (document, wanted) = (Arc::clone(&opened.document), normalised(&self.pattern));
        if wanted.is_empty() {
            return Err(Failure::new("The pattern is empty. Give the text to look for."));
        }
        let (wanted, cancel) = (wanted.into_owned(), call.cancel.clone());
        let found = match self.regex {
            false => {
                let finder = Box::new(Finder::new(&wanted).into_owned());
                Hits::in_document(&document, &Pattern::Literal(finder), &cancel)
            }
            // Some expressions take seconds, in which the document's later calls need not wait.
            true => {
                let search = tokio::task::spawn_blocking(move || {
                    let regex = RegexBuilder::new(&wanted).multi_line(true).build();
                    regex.map(|it| Hits::in_document(&document, &Pattern::Regex(it), &cancel))
                });
                let searched = call.cancel.run_until_cancelled(search).await;
                searched.ok_or_else(|| Failure::new("The search was cancelled."))???
            }
        };
        opened.show_places(found.hits.iter().filter_map(|hit| usize::try_from(hit.index).ok()));
        Ok(found)
    }
}

impl Hits {
    fn in_document(document: &Document, pattern: &Pattern, cancel: &CancellationToken) -> Self {
        let mut found = Self::default();
        found.search(pattern, -1, 1, &normalised(&document.text()[document.yaml_range()]));
        let is_one_line =
            matches!(pattern, Pattern::Literal(finder) if !finder.needle().contains(&b'\n'));
        for (index, cell) in document.cells().iter().enumerate() {
            let written = &document.text()[document.cell_range(index)];
            // One line of plain text is in a cell's bytes if it is in its text.
            if is_one_line && pattern.find(written, 0).is_none() {
                continue;
            }
            if cancel.is_cancelled() {
                break;
            }
            if cell.as_chunk().is_some() {
                let header = written.split(['\n', '\r']).next().unwrap_or_default();
                found.search(pattern, index as i64, 0, header);
            }
            found.search(pattern, index as i64, 1, &cell.text());
        }
        found
    }

    /// Adds each line on which a match starts.
    fn search(&mut self, pattern: &Pattern, index: i64, mut line: usize, text: &str) {
        let mut from = 0;
        while from < text.len()
            && let Some(at) =
                pattern.find(text, from).filter(|&at| at < text.len() || !text.ends_with('\n'))
        {
            line += text[from..at].matches('\n').count();
            let start = text[..at].rfind('\n').map_or(0, |it| it + 1);
            let end = text[at..].find('\n').map_or(text.len(), |it| at + it);
            match self.hits.len() {
                LISTED => self.more += 1,
                _ => self.hits.push(Hit {
                    index,
                    line,
                    text: excerpt(&text[start..end], at - start, 200),
                }),
            }
            (from, line) = (end + 1, line + 1);
        }
    }
}

impl Reply for Hits {}

impl fmt::Display for Hits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_list(f, &self.hits, "No matches.")?;
        if self.more > 0 {
            write!(f, "\n{} more hits; narrow the pattern.", self.more)
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { index: -1, line, text } => write!(f, "frontmatter line {line}: {text}"),
            Self { index, line: 0, text } => write!(f, "cell[{index}] header: {text}"),
            Self { index, line, text } => write!(f, "cell[{index}] line {line}: {text}"),
        }
    }
}
