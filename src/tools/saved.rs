//! The way from a request to a saved file, and the reply that spares the next `list_cells`.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::check::FindingRow;
use super::outline::{CellRow, write_lines};
use super::run::note_on_edit;
use super::spec::Reply;
use super::view::Opened;
use super::{Call, Failure};
use crate::check::{self, Code, Finding};
use crate::edit::Edited;
use crate::knitr::Document;

/// How many cells, and how many findings, a reply lists.
const LISTED: usize = 40;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Saved {
    /// False if the file was left untouched
    changed: bool,
    cell_count: usize,
    /// The cells that the edit wrote, moved or joined
    cells: Vec<CellRow>,
    shifts: Vec<Shift>,
    /// What the edit introduced
    problems: Vec<FindingRow>,
    notes: Vec<String>,
}

/// The cells that had the indices first to last moved by this much
#[derive(Debug, Serialize, JsonSchema)]
struct Shift {
    first: usize,
    last: usize,
    by: isize,
}

impl Call {
    /// Locks a document, edits it and saves it.
    pub(super) fn edit(
        &self,
        file_path: &str,
        edit: impl FnOnce(&mut Opened) -> Result<Edited, Failure>,
    ) -> Result<Saved, Failure> {
        let location = self.locate(file_path)?;
        let (transaction, old) = self.store().begin_one(&location)?;
        let mut opened = self.opened(location, Arc::clone(&old)).guarded();
        let edited = edit(&mut opened)?;
        opened.require_unseen_lines_kept(&edited)?;
        let Edited { document, focus, origins, kept_option_lines } = edited;
        let new = Arc::new(document);
        let problems = opened.introduced(&new, &origins);
        // A duplicate in another file of the family is as fatal as one that the edit itself refuses.
        if let Some(duplicate) = problems.iter().find(|it| {
            it.code == Code::DuplicateLabel && new.stops().is_empty() && old.stops().is_empty()
        }) {
            return Err(Failure::new(format!(
                "knitr would refuse the result: {}. {}",
                duplicate.message, duplicate.fix
            )));
        }
        transaction.commit(self.session.id, &[(&opened.location.path, &new)])?;
        let note =
            "The chunk's option lines were kept; start the text with option lines to replace them.";
        Ok(opened
            .saved(new, &focus, &origins, &problems)
            .noting(kept_option_lines.then(|| note.to_owned())))
    }
}

impl Opened<'_> {
    pub fn introduced(&self, new: &Arc<Document>, origins: &[Option<usize>]) -> Vec<Finding> {
        let [before, after] =
            [&self.document, new].map(|it| self.survey.context(&self.location.path, it));
        check::introduced(&before, &after, origins, &self.survey)
    }

    /// Moves on to a version that has been saved, and reports on it.
    pub fn saved(
        &mut self,
        new: Arc<Document>,
        focus: &[usize],
        origins: &[Option<usize>],
        problems: &[Finding],
    ) -> Saved {
        let changed = new.text() != self.document.text();
        self.advance(new, origins);
        let mut shifts: Vec<Shift> = Vec::new();
        for (index, origin) in origins.iter().enumerate() {
            let Some(old) =
                origin.filter(|&old| old != index && focus.binary_search(&index).is_err())
            else {
                continue;
            };
            let by = index as isize - old as isize;
            match shifts.last_mut() {
                Some(run) if run.by == by => run.last = old,
                _ => shifts.push(Shift { first: old, last: old, by }),
            }
        }
        let mut notes = Vec::new();
        for (count, what) in [
            (focus.len(), "cells changed; list_cells shows them"),
            (problems.len(), "problems; check_document shows them"),
        ] {
            notes.extend((count > LISTED).then(|| format!("{} more {what}.", count - LISTED)));
        }
        if changed {
            notes.extend(note_on_edit(self.call, &self.location.path, &self.document));
        }
        Saved {
            changed,
            cell_count: self.document.cells().len(),
            cells: self.outline(focus.iter().copied().take(LISTED)),
            shifts,
            problems: FindingRow::all(&self.document, &problems[..problems.len().min(LISTED)]),
            notes,
        }
    }
}

impl Saved {
    pub fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl Reply for Saved {}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.changed { "Saved" } else { "Saved (no change)" })?;
        write_lines(f, &self.cells)?;
        write_lines(f, &self.shifts)?;
        write_lines(f, &self.problems)?;
        write_lines(f, &self.notes)
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first, last, by } = self;
        let [now_first, now_last] = [first, last].map(|index| index.saturating_add_signed(*by));
        match first == last {
            true => write!(f, "Cell {first} is now {now_first} ({by:+})."),
            false => write!(f, "Cells {first}-{last} are now {now_first}-{now_last} ({by:+})."),
        }
    }
}
