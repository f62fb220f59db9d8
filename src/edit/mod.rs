//! Tree to tree, or a refusal.
//!
//! An edit takes a [`Document`] and returns a new one; it does no I/O. Every edit goes through
//! one pipeline (`draft`), which gives back each byte that the edit did not mean to change and
//! proves that the result reads back as planned.

mod alignment;
mod cells;
mod chunk_text;
mod create;
mod delta;
mod divs;
mod draft;
mod front_matter;
mod joins;
mod merge;
mod new_text;
mod option_value;
mod options;
mod piece;
mod refusal;
mod rename;
mod replace;
mod reversal;
mod rewrite;
mod sections;
mod split;
mod text_edit;
mod yaml_entries;

pub use alignment::{Alignment, Difference};
pub use cells::{
    NewChunk, add_chunk, add_prose, append, delete_cell, move_cell, prepend, replace_source,
};
pub use create::{NewDocument, create};
pub use delta::Delta;
pub use front_matter::{remove_key, set_key};
pub use merge::merge_chunks;
pub use options::{remove_option, set_option};
pub use refusal::Refusal;
pub use rename::{Renamed, rename_chunk};
pub use replace::replace_text;
pub use reversal::Reversal;
pub use sections::move_section;
pub use split::split_chunk;
pub use text_edit::TextEdit;

use crate::knitr::{Cell, Chunk, Document};

/// The result of an edit that was not refused. Its text may equal the old one.
#[derive(Debug)]
pub struct Edited {
    /// The new document.
    pub document: Document,
    /// The cells that the edit wrote, moved or joined, by their new indices.
    pub focus: Vec<usize>,
    /// For each cell, the index that it had; none for a new one.
    pub origins: Vec<Option<usize>>,
    /// Whether the chunk kept option lines that its new text did not repeat.
    pub kept_option_lines: bool,
}

/// The cell at an index, or the refusal that says which indices exist.
pub fn cell(document: &Document, index: usize) -> Result<&Cell, Refusal> {
    let count = document.cells().len();
    document.cells().get(index).ok_or(Refusal::NoSuchCell { index: index as i64, count })
}

/// The chunk at an index.
pub fn chunk(document: &Document, index: usize) -> Result<&Chunk, Refusal> {
    cell(document, index)?.as_chunk().ok_or(Refusal::NotAChunk(index))
}
