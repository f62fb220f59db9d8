//! Adding, deleting and moving cells, and changing their text.

use super::draft::Draft;
use super::new_text::{NewText, prose_cell};
use super::options::OptionEditor;
use super::piece::Piece;
use super::{Edited, Refusal, cell, chunk_text, divs};
use crate::knitr::{Cell, Document};
use crate::project::Engine;
use crate::syntax::lines::normalised;

/// A chunk to add.
#[derive(Clone, Debug)]
pub struct NewChunk<'a> {
    /// The engine, such as `r`.
    pub language: &'a str,
    /// Empty for none.
    pub label: &'a str,
    /// Keys and R code, as [`set_option`](super::set_option) takes them.
    pub options: Vec<(&'a str, &'a str)>,
    /// The lines between the fences.
    pub source: &'a str,
}

/// Inserts a chunk before the cell at `index`, or at the end if `index` is the number of cells.
/// `engine` is as for [`set_option`](super::set_option).
pub fn add_chunk(
    document: &Document,
    index: usize,
    new: &NewChunk,
    engine: Engine,
) -> Result<Edited, Refusal> {
    let mut draft = draft_for_insertion(document, index)?;
    let ending = draft.ending;
    let mut chunk =
        chunk_text::set_text(&chunk_text::empty(new.language.trim(), ending)?, new.source, ending)?;
    let label = Some(("label", new.label)).filter(|(_, label)| !label.trim().is_empty());
    for (key, value) in label.iter().chain(&new.options) {
        chunk = OptionEditor::new(document, &chunk, ending).set(key, value, engine)?;
    }
    draft.pieces.insert(index, Piece::new(Cell::Chunk(chunk)));
    draft.commit()
}

/// Inserts Markdown. Next to other prose it is set off by a blank line, and the two become one cell.
pub fn add_prose(document: &Document, index: usize, text: &str) -> Result<Edited, Refusal> {
    let mut draft = draft_for_insertion(document, index)?;
    if !text.is_empty() {
        draft
            .pieces
            .insert(index, Piece::new(prose_cell(&[NewText::prose(text)?.as_str()], draft.ending)));
        for (join, neighbour) in [(index + 1, Some(index)), (index, index.checked_sub(1))] {
            if let Some(Cell::Prose(_)) = neighbour.and_then(|at| document.cells().get(at)) {
                draft.separate(join);
            }
        }
    }
    draft.commit()
}

fn draft_for_insertion(document: &Document, index: usize) -> Result<Draft<'_>, Refusal> {
    if index != document.cells().len() {
        cell(document, index)?;
    }
    Ok(Draft::of(document))
}

/// Deletes a cell.
pub fn delete_cell(document: &Document, index: usize) -> Result<Edited, Refusal> {
    cell(document, index)?;
    divs::require_whole_divs(document, index)?;
    let mut draft = Draft::of(document);
    draft.pieces.remove(index);
    draft.commit()
}

/// Moves a cell to the index `to`. Prose cells that become neighbours are joined afterwards.
pub fn move_cell(document: &Document, from: usize, to: usize) -> Result<Edited, Refusal> {
    cell(document, from).and(cell(document, to))?;
    if from != to {
        divs::require_whole_divs(document, from)?;
    }
    let mut draft = Draft::of(document);
    let piece = draft.pieces.remove(from);
    draft.pieces.insert(to, Piece { is_focus: true, ..piece });
    draft.commit()
}

/// Replaces a cell's text and, for a chunk, perhaps its language. A chunk keeps its option lines
/// unless the new text starts with some.
pub fn replace_source(
    document: &Document,
    index: usize,
    text: &str,
    language: Option<&str>,
) -> Result<Edited, Refusal> {
    let (old, draft) = (cell(document, index)?, Draft::of(document));
    let language = match language.map(str::trim) {
        Some(language) => Some(language)
            .filter(|_| !super::chunk(document, index).is_ok_and(|it| it.language() == language)),
        None => None,
    };
    let (new, kept_option_lines) = match old {
        _ if language.is_none() && normalised(text) == old.text() => (old.clone(), false),
        Cell::Prose(_) if language.is_some() => return Err(Refusal::NotAChunk(index)),
        Cell::Prose(_) => (prose_cell(&[NewText::prose(text)?.as_str()], draft.ending), false),
        Cell::Chunk(chunk) => {
            let (new, kept) = chunk_text::replace(chunk, text, language, draft.ending)?;
            let is_same = language.is_none() && new.lines().eq(chunk.lines());
            (if is_same { old.clone() } else { Cell::Chunk(new) }, kept)
        }
    };
    let edited = draft.with(index, new)?;
    divs::require_kept_fences(document, &edited.document, index)?;
    Ok(Edited { kept_option_lines, ..edited })
}

/// Adds lines at the top of a cell, below any option lines.
pub fn prepend(document: &Document, index: usize, text: &str) -> Result<Edited, Refusal> {
    let (old, draft) = (cell(document, index)?, Draft::of(document));
    let new = match old {
        _ if text.is_empty() => old.clone(),
        Cell::Prose(_) => prose_cell(&[NewText::prose(text)?.as_str(), &old.text()], draft.ending),
        Cell::Chunk(chunk) => Cell::Chunk(chunk_text::prepend(chunk, text, draft.ending)?),
    };
    draft.with(index, new)
}

/// Adds lines at the end of a cell.
pub fn append(document: &Document, index: usize, text: &str) -> Result<Edited, Refusal> {
    let (old, draft) = (cell(document, index)?, Draft::of(document));
    let new = match old {
        _ if text.is_empty() => old.clone(),
        Cell::Prose(_) => {
            let (old, text) = (old.text(), NewText::prose(text)?);
            // The new text may supply the line break that the last line lacks.
            let text = text
                .as_str()
                .strip_prefix('\n')
                .filter(|_| !old.ends_with('\n'))
                .unwrap_or(text.as_str());
            prose_cell(&[&old, text], draft.ending)
        }
        Cell::Chunk(chunk) => Cell::Chunk(chunk_text::append(chunk, text, draft.ending)?),
    };
    draft.with(index, new)
}
