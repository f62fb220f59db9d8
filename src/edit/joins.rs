//! Blank lines around chunks. Without one, pandoc takes a figure for part of the paragraph that it
//! touches, and drops its caption.

use super::piece::Piece;
use crate::knitr::{Cell, Chunk, Document, Prose, Value};
use crate::syntax::LineEnding;
use crate::syntax::lines::{is_space, lines};

const CAPTION_OPTIONS: [&str; 8] = [
    "fig.cap",
    "fig.subcap",
    "tab.cap",
    "tbl-cap",
    "tbl.cap",
    "tbl-subcap",
    "lst-cap",
    "exercise.cap",
];

/// Which of the chunks that newly touch prose get a blank line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spacing {
    EveryChunk,
    /// Only those with a caption. This is for a whole document that the caller has laid out.
    CaptionedChunks,
}

/// Adds a blank line wherever the pieces newly touch and need one. Returns whether it added any.
pub(super) fn space_out(
    pieces: &mut Vec<Piece>,
    base: &Document,
    ending: LineEnding,
    spacing: Spacing,
) -> bool {
    let needs_line = |pair: &[Piece]| needs_blank_line(&pair[0], &pair[1], base, spacing);
    let joins: Vec<_> = (1..pieces.len()).filter(|&at| needs_line(&pieces[at - 1..=at])).collect();
    if joins.is_empty() {
        return false;
    }
    let mut pending = joins.into_iter().peekable();
    for (index, mut piece) in std::mem::take(pieces).into_iter().enumerate() {
        if let (Some(_), Some(above)) = (pending.next_if_eq(&index), pieces.last_mut()) {
            let chunk = above.cell.as_chunk().or(piece.cell.as_chunk());
            // In a block quote, a blank line keeps the `>` marks, or it would end the quote.
            let marks = chunk.map_or("", |chunk| chunk.header().indent().trim_end());
            let line = format!("{marks}{}", ending.as_str());
            let prose = |parts: [&str; 2]| Cell::Prose(Prose::new(&ending.join_lines(parts)));
            match (&above.cell, &piece.cell) {
                (Cell::Prose(_), _) => above.cell = prose([&above.cell.source(), &line]),
                (_, Cell::Prose(_)) => piece.cell = prose([&line, &piece.cell.source()]),
                _ => pieces.push(Piece { is_focus: false, ..Piece::new(prose([&line, ""])) }),
            }
        }
        pieces.push(piece);
    }
    true
}

fn needs_blank_line(above: &Piece, below: &Piece, base: &Document, spacing: Spacing) -> bool {
    let old = |index: Option<usize>| base.cells().get(index?);
    let (old_above, old_below) = (old(above.bottom_origin), old(below.origin));
    let were_neighbours =
        above.bottom_origin.zip(below.origin).is_some_and(|(first, second)| first + 1 == second);
    if were_neighbours && old_above == Some(&above.cell) && old_below == Some(&below.cell) {
        return false;
    }
    let gains_caption =
        |piece: &Piece| has_caption(&piece.cell) && !old(piece.origin).is_some_and(has_caption);
    let is_new_caption = gains_caption(above) || gains_caption(below);
    let is_captioned = has_caption(&above.cell) || has_caption(&below.cell);
    let is_kept_join = match (&above.cell, &below.cell) {
        (Cell::Chunk(_), Cell::Chunk(_)) => {
            return is_new_caption || (is_captioned && !were_neighbours);
        }
        (Cell::Prose(_), _) => {
            let Some(line) = last_line(&above.cell) else { return false };
            let old_line = old(below.origin.and_then(|it| it.checked_sub(1))).and_then(last_line);
            old_line.is_some_and(|old_line| were_neighbours || old_line == line)
        }
        (_, Cell::Prose(_)) => {
            let Some(line) = first_line(&below.cell) else { return false };
            let old_line = old(above.bottom_origin.map(|it| it + 1)).and_then(first_line);
            old_line.is_some_and(|old_line| were_neighbours || old_line == line)
        }
    };
    is_new_caption || (!is_kept_join && (is_captioned || spacing == Spacing::EveryChunk))
}

fn has_caption(cell: &Cell) -> bool {
    let sets = |chunk: &Chunk, name| {
        chunk.options().value(name).is_some_and(|value| *value != Value::Null)
    };
    cell.as_chunk().is_some_and(|chunk| CAPTION_OPTIONS.iter().any(|name| sets(chunk, name)))
}

/// The first line of a prose cell, unless it is blank.
fn first_line(cell: &Cell) -> Option<String> {
    visible(lines(&prose_source(cell)?).next()?.content)
}

/// The last line of a prose cell, unless it is blank.
fn last_line(cell: &Cell) -> Option<String> {
    visible(lines(&prose_source(cell)?).last()?.content)
}

fn prose_source(cell: &Cell) -> Option<String> {
    cell.as_chunk().is_none().then(|| cell.source())
}

fn visible(line: &str) -> Option<String> {
    line.chars().any(|c| !is_space(c) && c != '>').then(|| line.to_owned())
}
