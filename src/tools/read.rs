//! Listing cells and reading them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outline::{CellRow, rows, write_list};
use super::spec::{Reply, Tool};
use super::view::{Extent, Target};
use super::{Call, Effect, Failure, Group, Output};
use crate::edit::Refusal;
use crate::project::DocumentContext;
use crate::syntax::lines::normalised;

const PAGE: usize = 500;

/// Outline an .Rmd or .qmd file, a line for each cell (a code chunk, or the markdown between).
/// Start here. Every file_path is absolute; indices count from 0, and -1 is the last.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListCells {
    file_path: String,
    /// First index of a page of 500
    #[serde(default)]
    start: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Outline {
    cells: Vec<CellRow>,
    cell_count: usize,
    /// Where the next page starts, if there is one
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start: Option<usize>,
}

impl Tool for ListCells {
    const NAME: &str = "list_cells";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = Outline;

    async fn run(self, call: &Call) -> Result<Outline, Failure> {
        let opened = call.open(&self.file_path)?;
        let count = opened.document.cells().len();
        if self.start > count {
            return Err(Refusal::NoSuchCell { index: self.start as i64, count }.into());
        }
        let end = count.min(self.start + PAGE);
        Ok(Outline {
            cells: opened.outline(self.start..end),
            cell_count: count,
            next_start: (end < count).then_some(end),
        })
    }
}

/// What `list_cells` gives, without pages.
pub(crate) fn whole_outline(
    context: &DocumentContext,
    wants_json: bool,
) -> Result<Output, Failure> {
    let cell_count = context.member.document.cells().len();
    Output::of(
        Outline { cells: rows(context, 0..cell_count), cell_count, next_start: None },
        wants_json,
    )
}

impl Reply for Outline {}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_list(f, &self.cells, "No cells.")?;
        self.next_start.map_or(Ok(()), |next| {
            write!(f, "\n{} more cells: call list_cells with start={next}.", self.cell_count - next)
        })
    }
}

/// Get a cell's exact text; a chunk's comes without its fences.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GetCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    /// Get all cells up to this one, as written
    to_index: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CellTexts {
    cells: Vec<CellText>,
    #[serde(skip)]
    is_range: bool,
}

#[derive(Serialize, JsonSchema)]
struct CellText {
    index: usize,
    /// With fences only for a range
    text: String,
}

impl Tool for GetCell {
    const NAME: &str = "get_cell";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = CellTexts;

    async fn run(self, call: &Call) -> Result<CellTexts, Failure> {
        let opened = call.open(&self.file_path)?;
        let first = opened.target(&self.target)?;
        let last = self.to_index.map_or(Ok(first), |index| opened.index(index))?;
        if last < first {
            return Err(Failure::new(format!(
                "to_index ({last}) comes before the first cell ({first}). Swap them."
            )));
        }
        let (document, is_range) = (&opened.document, self.to_index.is_some());
        opened.show_text(first..=last, if is_range { Extent::Whole } else { Extent::Text });
        if first == 0 && last + 1 == document.cells().len() {
            opened.show_all_cells();
        }
        let text = |index: usize| match is_range {
            true => normalised(&document.text()[document.cell_range(index)]).into_owned(),
            false => document.cells()[index].text(),
        };
        Ok(CellTexts {
            cells: (first..=last).map(|index| CellText { index, text: text(index) }).collect(),
            is_range,
        })
    }
}

impl Reply for CellTexts {}

impl fmt::Display for CellTexts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cells.iter().try_for_each(|CellText { index, text }| {
            if self.is_range { write!(f, "[{index}]\n{text}") } else { f.write_str(text) }
        })
    }
}
