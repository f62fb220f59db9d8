//! A document as one call finds it: which cell an index or a label names, and whether that is
//! still the cell that the client saw there.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;

use super::knowledge::View;
use crate::edit::Refusal;
use crate::knitr::Document;
use crate::project::{DocumentContext, Survey};
use crate::store::{Location, lock};
use crate::syntax::excerpt;
use crate::tools::outline::{CellRow, rows};
use crate::tools::{Call, Failure};

// The parameters that name an existing cell.
#[derive(Debug, Deserialize, JsonSchema)]
pub(in crate::tools) struct Target {
    pub index: Option<i64>,
    /// Label, instead of index
    pub chunk: Option<String>,
}

pub(in crate::tools) struct Opened<'a> {
    pub call: &'a Call,
    pub location: Location,
    pub document: Arc<Document>,
    /// The files around it, as this call finds them.
    pub survey: Survey<'a>,
    pub(super) view: Arc<Mutex<View>>,
    /// The lines of old text that the caller wrote out, and so knows that it replaces.
    pub(super) spelt_out: Vec<String>,
    /// Edits and runs refuse a stale index; reads show what is there now.
    is_guarded: bool,
}

impl Call {
    /// The document as it is now, for reading.
    pub(in crate::tools) fn open(&self, file_path: &str) -> Result<Opened<'_>, Failure> {
        let location = self.locate(file_path)?;
        let document = self.store().open(&location)?;
        Ok(self.opened(location, document))
    }

    pub(in crate::tools) fn opened(
        &self,
        location: Location,
        document: Arc<Document>,
    ) -> Opened<'_> {
        let view = self.session.views.of(&location.path, &document);
        lock(&view).catch_up(&document, self.arrived);
        self.workspace().retained_views.note_use(&view);
        let survey = self.store().survey();
        Opened {
            call: self,
            location,
            document,
            survey,
            view,
            spelt_out: Vec::new(),
            is_guarded: false,
        }
    }
}

impl Opened<'_> {
    /// From here on an index must name the cell that the client saw there.
    pub fn guarded(self) -> Self {
        Self { is_guarded: true, ..self }
    }

    pub fn target(&self, target: &Target) -> Result<usize, Failure> {
        self.optional_target(target)?.ok_or_else(|| {
            Failure::new("Name the cell: give its `index`, or a chunk's label as `chunk`.")
        })
    }

    pub fn optional_target(&self, target: &Target) -> Result<Option<usize>, Failure> {
        let index = target.index.map(|index| self.index(index)).transpose()?;
        let Some(label) = target.chunk.as_deref().filter(|label| !label.is_empty()) else {
            return Ok(index);
        };
        let labelled: Vec<_> =
            self.document.chunks().filter(|it| it.chunk.label() == Some(label)).collect();
        // Empty chunks may repeat a label in order to run its code again.
        let with_code: Vec<_> =
            labelled.iter().filter(|it| it.chunk.has_code() || labelled.len() == 1).collect();
        let message = match (index, with_code.as_slice()) {
            (Some(index), _) if labelled.iter().any(|it| it.index == index) => {
                return Ok(Some(index));
            }
            (None, [only]) => return Ok(Some(only.index)),
            _ if labelled.is_empty() => {
                let labels: Vec<_> =
                    self.document.chunks().filter_map(|it| it.chunk.label()).take(200).collect();
                let known = if labels.is_empty() {
                    "No chunk has one; use an index".to_owned()
                } else {
                    format!("The labels are: {}", labels.join(", "))
                };
                return Err(Failure::new(format!(
                    "No chunk is labelled {:?}. {}.",
                    excerpt(label, 0, 80),
                    excerpt(&known, 0, 1000)
                )));
            }
            (Some(index), _) => format!(
                "Cell {index} is not labelled {label:?}. Give only one of index and chunk. That label is on:"
            ),
            (None, _) => format!("Several chunks are labelled {label:?}. Name one by its index:"),
        };
        Err(self.failure_showing(&message, labelled.iter().map(|it| it.index).take(20)))
    }

    /// The cell that an index names; -1 is the last.
    pub fn index(&self, index: i64) -> Result<usize, Failure> {
        let count = self.document.cells().len();
        let found = if index == -1 { count.checked_sub(1) } else { usize::try_from(index).ok() };
        found.map(|at| self.guard(at, index == -1)).transpose()?;
        Ok(found.filter(|&at| at < count).ok_or(Refusal::NoSuchCell { index, count })?)
    }

    /// The place before the cell that an index names; -1 and the cell count are the end.
    pub fn insertion_index(&self, index: i64) -> Result<usize, Failure> {
        let count = self.document.cells().len();
        match index {
            -1 => Ok(count),
            _ if index == count as i64 => self.guard(count, false).map(|()| count),
            _ => self.index(index),
        }
    }

    /// The cells from one index to another, both included.
    pub fn index_range(&self, first: i64, last: i64) -> Result<(usize, usize), Failure> {
        let (first, last) = (self.index(first)?, self.index(last)?);
        (first..last).try_for_each(|at| self.guard(at, false))?;
        Ok((first, last))
    }

    fn guard(&self, at: usize, is_named_as_last: bool) -> Result<(), Failure> {
        if !self.is_guarded || lock(&self.view).expects(at, is_named_as_last) {
            return Ok(());
        }
        let count = self.document.cells().len();
        let message = format!(
            "The file has changed outside this session, and cell {at} is no longer the cell that you saw there. Nothing was done. \
             Check the index and call again. The file has {count} cells now; around that place:"
        );
        let centre = at.min(count);
        let outline =
            self.failure_showing(&message, centre.saturating_sub(3)..count.min(centre + 4));
        let diff = self.diff(&mut lock(&self.view), &[at.saturating_add(1)], false);
        Err(Failure::new(format!("{outline}{diff}")))
    }

    fn failure_showing(&self, message: &str, indices: impl Iterator<Item = usize>) -> Failure {
        Failure::new(
            self.outline(indices)
                .iter()
                .fold(message.to_owned(), |text, row| format!("{text}\n{row}")),
        )
    }

    /// The document with the settings that it inherits, and its engine.
    pub fn context(&self) -> DocumentContext {
        self.survey.context(&self.location.path, &self.document)
    }

    /// The outline lines of some cells, whose places the client then knows.
    pub fn outline(&self, indices: impl Iterator<Item = usize>) -> Vec<CellRow> {
        let rows = rows(&self.context(), indices);
        self.show_places(rows.iter().map(|row| row.index));
        rows
    }

    /// Notes that the reply tells which cells stand at these indices, though not all of their text.
    pub fn show_places(&self, indices: impl IntoIterator<Item = usize>) {
        let mut view = lock(&self.view);
        // A slow search may end after later calls have moved the view on.
        if view.refers_to(&self.document) && view.learn_indices(indices, self.call.reply_time()) {
            self.call.hold_reply();
        }
    }

    /// Moves on to the version that the client's own edit made.
    pub fn advance(&mut self, document: Arc<Document>, origins: &[Option<usize>]) {
        let mut view = lock(&self.view);
        // A rename changes other documents out of turn, so their views may have moved on.
        if view.refers_to(&self.document) {
            view.follow_edit(&self.document, &document, origins);
        }
        drop(view);
        self.call.workspace().retained_views.note_use(&self.view);
        self.document = document;
    }
}
