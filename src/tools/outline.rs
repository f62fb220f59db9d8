//! A cell in one line.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::knitr::Cell;
use crate::project::DocumentContext;
use crate::syntax::excerpt;
use crate::syntax::lines::{is_blank, lines};

const PREVIEW_WIDTH: usize = 60;
const HEADINGS_SHOWN: usize = 12;

/// Every row has every field, so that R can make a data frame of them.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct CellRow {
    pub index: usize,
    /// code or markdown
    cell_type: &'static str,
    /// Empty for markdown
    language: String,
    /// Empty if there is none
    label: String,
    options: usize,
    lines: usize,
    /// True for a chunk that will not be evaluated
    skipped: bool,
    /// The headings, or else the first line
    preview: String,
}

pub(super) fn rows(
    context: &DocumentContext,
    indices: impl Iterator<Item = usize>,
) -> Vec<CellRow> {
    indices.map(|index| CellRow::of(context, index)).collect()
}

impl CellRow {
    fn of(context: &DocumentContext, index: usize) -> Self {
        let document = &context.member.document;
        let text = document.text();
        let preview =
            |line: Option<&str>| excerpt(line.unwrap_or_default().trim(), 0, PREVIEW_WIDTH);
        match &document.cells()[index] {
            Cell::Chunk(chunk) => Self {
                index,
                cell_type: "code",
                language: chunk.language().to_owned(),
                label: chunk.label().unwrap_or_default().to_owned(),
                options: chunk.options().all().len(),
                lines: chunk.line_count(),
                skipped: context.evaluates(chunk) == Some(false),
                preview: preview(chunk.code_lines().find(|line| !is_blank(line))),
            },
            Cell::Prose(_) => {
                let (lines, headings) =
                    (lines(&text[document.cell_range(index)]), document.headings_in(index));
                let marked = |it: &crate::knitr::Heading| {
                    format!(
                        "{} {}",
                        &"######"[..usize::from(it.level)],
                        preview(Some(&text[it.title.clone()]))
                    )
                };
                let mut shown: Vec<_> = headings.iter().take(HEADINGS_SHOWN).map(marked).collect();
                if headings.len() > HEADINGS_SHOWN {
                    shown.push(format!("{} more", headings.len() - HEADINGS_SHOWN));
                }
                let first = lines.clone().map(|line| line.content).find(|line| !is_blank(line));
                let preview = if shown.is_empty() { preview(first) } else { shown.join(" | ") };
                let (language, label) = Default::default();
                Self {
                    index,
                    cell_type: "markdown",
                    language,
                    label,
                    options: 0,
                    lines: lines.count(),
                    skipped: false,
                    preview,
                }
            }
        }
    }
}

/// Text on one line, with its line breaks as escapes.
pub(super) fn one_line(text: &str) -> String {
    text.replace('\n', "\\n").replace('\r', "\\r")
}

impl fmt::Display for CellRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.index, self.cell_type)?;
        if self.cell_type == "code" {
            write!(f, " ({}", one_line(&self.language))?;
            if !self.label.is_empty() {
                write!(f, " label={}", excerpt(&one_line(&self.label), 0, 200))?;
            }
            if self.options > 0 {
                write!(f, " opts={}", self.options)?;
            }
            f.write_str(")")?;
        }
        write!(f, " {}L", self.lines)?;
        if self.skipped {
            f.write_str("  [not evaluated]")?;
        }
        if self.preview.is_empty() { Ok(()) } else { write!(f, "  {}", self.preview) }
    }
}

/// Writes items, each on a line of its own, after whatever has been written.
pub(super) fn write_lines(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    items.iter().try_for_each(|item| write!(f, "\n{item}"))
}

/// Writes items, a line each, or else some words for none.
pub(super) fn write_list(
    f: &mut fmt::Formatter<'_>,
    items: &[impl fmt::Display],
    none: &str,
) -> fmt::Result {
    match items.split_first() {
        Some((first, rest)) => write!(f, "{first}").and_then(|()| write_lines(f, rest)),
        None => f.write_str(none),
    }
}
