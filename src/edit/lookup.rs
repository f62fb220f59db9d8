//! Looking up the cell that an edit names.

use super::Refusal;
use crate::knitr::{Cell, Chunk, Document};

/// The cell at an index, or the refusal that says which indices exist.
pub fn cell(document: &Document, index: usize) -> Result<&Cell, Refusal> {
    let count = document.cells().len();
    document.cells().get(index).ok_or(Refusal::NoSuchCell { index: index as i64, count })
}

/// The chunk at an index.
pub fn chunk(document: &Document, index: usize) -> Result<&Chunk, Refusal> {
    cell(document, index)?.as_chunk().ok_or(Refusal::NotAChunk(index))
}
