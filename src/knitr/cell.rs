//! The cells of a document: its chunks, and the prose between them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rowan::GreenNode;

use super::{Chunk, Fingerprint};
use crate::syntax::lines::normalised;
use crate::syntax::{Node, ast, make};

/// All the Markdown between two chunks. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Prose(Arc<ProseData>);

#[derive(Debug)]
struct ProseData {
    green: GreenNode,
    fingerprint: OnceLock<Fingerprint>,
}

impl Prose {
    pub(crate) fn new(text: &str) -> Self {
        Self(Arc::new(ProseData { green: make::prose(text), fingerprint: OnceLock::new() }))
    }

    /// The prose's tree, with offsets counted from its start.
    pub fn tree(&self) -> ast::Prose<'_> {
        ast::Prose(Node::root(&self.0.green))
    }
}

/// A chunk, or the prose between two chunks. Tools address cells by their index.
#[derive(Clone, Debug)]
pub enum Cell {
    /// Markdown.
    Prose(Prose),
    /// Code.
    Chunk(Chunk),
}

impl Cell {
    pub(crate) fn green(&self) -> &GreenNode {
        match self {
            Self::Prose(prose) => &prose.0.green,
            Self::Chunk(chunk) => chunk.green(),
        }
    }

    /// The cache for the cell's fingerprint, which later versions of the document share.
    pub(super) fn fingerprint(&self) -> &OnceLock<Fingerprint> {
        match self {
            Self::Prose(prose) => &prose.0.fingerprint,
            Self::Chunk(chunk) => chunk.fingerprint(),
        }
    }

    pub(crate) fn node(&self) -> Node<'_> {
        Node::root(self.green())
    }

    /// The chunk, if the cell is one.
    pub fn as_chunk(&self) -> Option<&Chunk> {
        if let Self::Chunk(chunk) = self { Some(chunk) } else { None }
    }

    /// The cell's exact bytes, fences included.
    pub fn source(&self) -> String {
        self.node().text()
    }

    /// The cell's text, with `\n` for each line break.
    pub fn text(&self) -> String {
        match self {
            Self::Prose(_) => normalised(&self.source()).into_owned(),
            Self::Chunk(chunk) => chunk.text(),
        }
    }
}

/// Cells are equal when their bytes are.
impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        let is_shared = match (self, other) {
            (Self::Prose(a), Self::Prose(b)) => Arc::ptr_eq(&a.0, &b.0),
            (Self::Chunk(a), Self::Chunk(b)) => a.is_shared_with(b),
            _ => return false,
        };
        is_shared || self.green() == other.green()
    }
}

/// A chunk and where it stands in its document.
#[derive(Clone, Copy, Debug)]
pub struct PlacedChunk<'a> {
    /// Its cell's index.
    pub index: usize,
    /// The offset of its header.
    pub start: usize,
    /// The chunk.
    pub chunk: &'a Chunk,
}

impl PlacedChunk<'_> {
    /// Where a range of the chunk lies in the document.
    pub fn in_document(&self, range: &Range<usize>) -> Range<usize> {
        self.start + range.start..self.start + range.end
    }

    /// The header line, without its line break.
    pub fn header_range(&self) -> Range<usize> {
        let header = self.chunk.header();
        self.in_document(&(0..header.len() - header.end.len() + "}".len()))
    }

    /// Where the label is written, or else the header line.
    pub fn label_range(&self) -> Range<usize> {
        let label = self.chunk.options().label_option();
        label.map_or_else(|| self.header_range(), |label| self.in_document(&label.winner().range))
    }
}
