//! What an edit returns.

use crate::knitr::Document;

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
