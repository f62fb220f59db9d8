//! Keeping the two fences of a div together when a cell holds only one of them.

use super::Refusal;
use crate::knitr::{Div, Document};
use crate::syntax::{LineIndex, excerpt};

/// Refuses to move or delete a cell that holds only one of a div's two fences.
pub(super) fn require_whole_divs(document: &Document, index: usize) -> Result<(), Refusal> {
    let [closed, opened] = split_divs(document, index);
    match closed.iter().chain(&opened).find(|div| div.close.is_some()) {
        Some(div) => Err(refusal(document, index, div)),
        None => Ok(()),
    }
}

/// Refuses a cell's new text if it drops a div's fence while the other fence is in another cell.
pub(super) fn require_kept_fences(
    old: &Document,
    new: &Document,
    index: usize,
) -> Result<(), Refusal> {
    let [closed, opened] = split_divs(old, index);
    if closed.is_empty() && opened.is_empty() {
        return Ok(());
    }
    let new_cell = new.cells().get(index).filter(|cell| cell.as_chunk().is_none());
    // Text that was only added to has lost no fence, whatever the additions do.
    if new_cell.is_some_and(|cell| cell.text().contains(old.cells()[index].text().trim())) {
        return Ok(());
    }
    let [still_closed, still_opened] = match new_cell {
        Some(_) => split_divs(new, index).map(|divs| divs.len()),
        None => [0, 0],
    };
    let partnered: Vec<_> = opened.into_iter().filter(|div| div.close.is_some()).collect();
    match closed.get(still_closed).or(partnered.get(still_opened)) {
        Some(div) => Err(refusal(old, index, div)),
        None => Ok(()),
    }
}

/// The divs that a cell closes but does not open, and those that it opens but does not close.
fn split_divs(document: &Document, index: usize) -> [Vec<&Div>; 2] {
    let cell = document.cell_range(index);
    let (mut closed, mut opened) = (Vec::new(), Vec::new());
    for div in if document.may_hold_div_fence(index) { document.divs() } else { &[] } {
        let closes_here = div.close.as_ref().is_some_and(|close| cell.contains(&close.start));
        match (cell.contains(&div.open.start), closes_here) {
            (false, true) => closed.push(div),
            (true, false) => opened.push(div),
            _ => {}
        }
    }
    [closed, opened]
}

fn refusal(document: &Document, index: usize, div: &Div) -> Refusal {
    let (lines, close) = (LineIndex::new(document.text()), div.close.as_ref().unwrap_or(&div.open));
    let cell_of = |offset| document.cell_at(offset).unwrap_or_default();
    Refusal::SplitsDiv {
        index,
        opening: excerpt(document.text()[div.open.clone()].trim(), 0, 80),
        cells: [div.open.start, close.start].map(cell_of),
        lines: [div.open.start, close.start].map(|offset| lines.line(offset) + 1),
    }
}
