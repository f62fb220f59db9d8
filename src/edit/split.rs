//! Splitting a chunk in two.

use super::draft::Draft;
use super::options::OptionEditor;
use super::piece::Piece;
use super::{Edited, Refusal, cell, chunk_text};
use crate::knitr::{Cell, ChunkOption, Document};
use crate::syntax::excerpt;
use crate::syntax::option_lines::Comment;

/// The options that name or describe one chunk's output, or that supply its code.
const STAY_WITH_FIRST: [&str; 17] = [
    "label",
    "fig.cap",
    "fig.scap",
    "fig.subcap",
    "fig.alt",
    "fig.note",
    "tab.cap",
    "tab.id",
    "tbl-cap",
    "tbl.cap",
    "tbl-subcap",
    "lst-cap",
    "lst-label",
    "child",
    "file",
    "code",
    "ref.label",
];

/// Splits a chunk after its first `offset` lines. The new chunk gets the same options, so that the
/// second half of an `eval=FALSE` chunk does not start to run.
pub fn split_chunk(document: &Document, index: usize, offset: usize) -> Result<Edited, Refusal> {
    let chunk = cell(document, index)?.as_chunk().ok_or(Refusal::SplitProse(index))?;
    let (lines, option_lines): (Vec<_>, _) = (chunk.lines().collect(), chunk.option_line_count());
    let count = chunk.line_count();
    if !(1..count).contains(&offset) {
        return Err(Refusal::SplitOffset { offset, count });
    }
    if chunk.numbers_its_expressions() {
        return Err(Refusal::NumberedEval(index));
    }
    if offset < option_lines {
        return Err(Refusal::SplitInOptionLines(option_lines));
    }
    if Comment::starting(chunk.engine(), lines[offset]).is_some() {
        return Err(Refusal::SplitBeforeOptionLine(excerpt(lines[offset], 0, 80)));
    }
    let mut draft = Draft::of(document);
    let first = chunk_text::write(chunk, &lines[..offset], draft.ending)?;
    let second = chunk_text::write(
        chunk,
        &[&lines[..option_lines], &lines[offset..]].concat(),
        draft.ending,
    )?;
    chunk_text::same_option_lines(chunk, &first)?;
    chunk_text::same_option_lines(chunk, &second)?;
    let staying = STAY_WITH_FIRST
        .iter()
        .filter_map(|key| second.options().get(key))
        .flat_map(ChunkOption::spellings);
    let editor = OptionEditor::new(document, &second, draft.ending);
    let second = editor.remove(&staying.collect::<Vec<_>>())?;
    draft.replace(index, Cell::Chunk(first));
    let bottom_origin = draft.pieces[index].bottom_origin.take();
    draft.pieces.insert(index + 1, Piece { bottom_origin, ..Piece::new(Cell::Chunk(second)) });
    draft.commit()
}
