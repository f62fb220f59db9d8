//! One cell of a draft, and where it came from.

use crate::knitr::Cell;

/// A cell in a draft. Unlike in a document, two pieces of prose may be neighbours.
#[derive(Clone)]
pub(super) struct Piece {
    pub cell: Cell,
    /// The index of the cell that this is, or is a new version of.
    pub origin: Option<usize>,
    /// The index of the cell that its last line came from, which differs where cells were joined.
    pub bottom_origin: Option<usize>,
    /// Whether [`Edited::focus`](super::Edited::focus) reports this piece's new index.
    pub is_focus: bool,
}

impl Piece {
    pub fn new(cell: Cell) -> Self {
        Self { cell, origin: None, bottom_origin: None, is_focus: true }
    }

    /// A version of the cell that stood at an index.
    pub fn from_cell(index: usize, cell: Cell) -> Self {
        Self { cell, origin: Some(index), bottom_origin: Some(index), is_focus: false }
    }
}
