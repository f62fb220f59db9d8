//! A document: its text, its tree and its cells. It never changes; an edit makes a new one.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::prose::ProseIndex;
use super::{
    Cell, Chunk, Fingerprint, FrontMatter, Include, PlacedChunk, Prose, Stop, TooLarge, Value,
};
use crate::syntax::fence::{Role, fence_lines};
use crate::syntax::{self, AstNode, BOM, Block, FenceError, LineEnding, Parse, make};

/// Which program's rules a document follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// An `.Rmd` file.
    RMarkdown,
    /// A `.qmd` file.
    Quarto,
}

impl Dialect {
    /// The dialect that a path's extension names, in any letter case.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let dialects = [("rmd", Self::RMarkdown), ("qmd", Self::Quarto)];
        dialects
            .into_iter()
            .find(|(name, _)| extension.eq_ignore_ascii_case(name))
            .map(|(_, it)| it)
    }
}

/// An R Markdown or Quarto document.
#[derive(Debug)]
pub struct Document {
    text: String,
    dialect: Dialect,
    parts: Parts,
    /// Where each cell starts, and then where the last one ends.
    starts: Vec<usize>,
    parse: OnceLock<Parse>,
    pub(super) prose_index: OnceLock<ProseIndex>,
    pub(super) fingerprints: OnceLock<Arc<[Fingerprint]>>,
    pub(super) includes: OnceLock<Vec<Include>>,
    pub(super) stops: OnceLock<Vec<Stop>>,
    /// What [`Self::as_knitted`] returns, if that is not this document itself.
    knitted: OnceLock<Option<Box<Self>>>,
}

/// What the parser makes of a text.
#[derive(Debug, Default)]
pub(crate) struct Parts {
    pub front_matter: Option<FrontMatter>,
    pub cells: Vec<Cell>,
    pub errors: Vec<FenceError>,
}

impl Parts {
    fn push(&mut self, block: Block) {
        match block {
            Block::FrontMatter { open, yaml, close } => {
                self.front_matter = Some(FrontMatter::new(open, yaml, close));
            }
            Block::Prose(text) => self.cells.push(Cell::Prose(Prose::new(text))),
            Block::Chunk { header, body, closing } => {
                self.cells.push(Cell::Chunk(Chunk::new(header, body, closing)));
            }
        }
    }
}

impl Document {
    /// Reads any text within the size limit.
    pub fn parse(text: impl Into<String>, dialect: Dialect) -> Result<Self, TooLarge> {
        let (text, mut parts) = (TooLarge::check(text.into())?, Parts::default());
        parts.errors = syntax::cut(&text, |block| parts.push(block));
        Ok(Self::from_parts(text, dialect, parts))
    }

    /// Reads another version of the document. Unchanged cells are reused, together with their
    /// parsed options and fingerprints.
    pub fn revised(&self, text: impl Into<String>) -> Result<Self, TooLarge> {
        let (text, mut parts) = (TooLarge::check(text.into())?, Parts::default());
        let old = |index: usize| &self.text[self.cell_range(index)];
        let by_text: LazyCell<HashMap<_, _>, _> =
            LazyCell::new(|| (0..self.cells().len()).map(|index| (old(index), index)).collect());
        let (mut rest, mut expected) = (text.strip_prefix(BOM).unwrap_or(&text), 0);
        parts.errors = syntax::cut(&text, |block| {
            let source;
            (source, rest) = rest.split_at(block.len());
            let found = match block {
                Block::FrontMatter { .. } => None,
                _ if old(expected) == source => Some(expected),
                _ => by_text.get(source).copied(),
            };
            match found.filter(|&index| block.builds(self.cells()[index].node())) {
                Some(index) => {
                    parts.cells.push(self.cells()[index].clone());
                    expected = index + 1;
                }
                None => parts.push(block),
            }
        });
        Ok(Self::from_parts(text, self.dialect, parts))
    }

    /// The caller guarantees that parsing the text would give these parts.
    pub(crate) fn from_parts(text: String, dialect: Dialect, parts: Parts) -> Self {
        let mut starts = vec![text.len(); parts.cells.len() + 1];
        for (index, cell) in parts.cells.iter().enumerate().rev() {
            starts[index] = starts[index + 1] - cell.node().range().len();
        }
        Self {
            text,
            dialect,
            parts,
            starts,
            parse: OnceLock::new(),
            prose_index: OnceLock::new(),
            fingerprints: OnceLock::new(),
            includes: OnceLock::new(),
            stops: OnceLock::new(),
            knitted: OnceLock::new(),
        }
    }

    /// The exact text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whose rules the document follows.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The syntax tree.
    pub fn syntax(&self) -> &Parse {
        self.parse.get_or_init(|| {
            let header = self.front_matter().map(FrontMatter::green);
            let blocks = header.into_iter().chain(self.cells().iter().map(Cell::green)).cloned();
            Parse {
                green: make::document(self.has_bom(), blocks.collect()),
                errors: self.fence_errors().into(),
            }
        })
    }

    pub(super) fn fence_errors(&self) -> &[FenceError] {
        &self.parts.errors
    }

    pub(crate) fn has_bom(&self) -> bool {
        self.text.starts_with(BOM)
    }

    /// The ending that most lines have, and that edits write.
    pub fn line_ending(&self) -> LineEnding {
        LineEnding::of(&self.text)
    }

    /// The YAML header.
    pub fn front_matter(&self) -> Option<&FrontMatter> {
        self.parts.front_matter.as_ref()
    }

    /// The bytes between the header's delimiters; empty without a header.
    pub fn yaml_range(&self) -> Range<usize> {
        let start = if self.has_bom() { BOM.len() } else { 0 };
        let block = self.front_matter().and_then(|header| header.tree().yaml_block());
        block.map(|it| it.syntax().range()).map_or(0..0, |it| start + it.start..start + it.end)
    }

    /// The value at a path of keys in the header, if that is valid YAML.
    pub fn setting(&self, path: &[&str]) -> Option<&Value> {
        self.front_matter()?.value().ok()?.at(path)
    }

    /// The cells, in order. Two prose cells are never neighbours.
    pub fn cells(&self) -> &[Cell] {
        &self.parts.cells
    }

    /// The bytes of a cell, fences included. An index past the last gives the end of the text.
    pub fn cell_range(&self, index: usize) -> Range<usize> {
        let start = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        start(index)..start(index.saturating_add(1))
    }

    /// The bytes of a cell, or of the header's YAML if `cell` is none, as from [`Self::cell_at`].
    pub(crate) fn range_of(&self, cell: Option<usize>) -> Range<usize> {
        cell.map_or_else(|| self.yaml_range(), |index| self.cell_range(index))
    }

    /// The index of the cell that holds an offset; none in the YAML header.
    pub fn cell_at(&self, offset: usize) -> Option<usize> {
        self.starts[..self.cells().len()].partition_point(|&start| start <= offset).checked_sub(1)
    }

    /// The indices of the cells that have a byte in the range.
    pub(crate) fn cells_overlapping(&self, range: &Range<usize>) -> Range<usize> {
        let end = self.starts[..self.cells().len()].partition_point(|&start| start < range.end);
        self.starts[1..].partition_point(|&end| end <= range.start)..end
    }

    /// The chunks, in order.
    pub fn chunks(&self) -> impl Iterator<Item = PlacedChunk<'_>> + Clone {
        self.chunks_in(0..self.text.len())
    }

    /// The chunks that start within a range of bytes.
    pub fn chunks_in(&self, range: Range<usize>) -> impl Iterator<Item = PlacedChunk<'_>> + Clone {
        let before =
            |offset| self.starts[..self.cells().len()].partition_point(|&start| start < offset);
        (before(range.start)..before(range.end)).filter_map(|index| self.chunk_at(index))
    }

    /// The cell at an index, if it is a chunk.
    pub fn chunk_at(&self, index: usize) -> Option<PlacedChunk<'_>> {
        let chunk = self.cells().get(index)?.as_chunk()?;
        Some(PlacedChunk { index, start: self.starts[index], chunk })
    }

    /// The document as knitr cuts it up. That differs only where the YAML header holds a chunk,
    /// which knitr runs like any other.
    pub fn as_knitted(&self) -> &Self {
        let reparse = || {
            let has_chunk = fence_lines(&self.text[self.yaml_range()])
                .any(|(_, it)| matches!(it.role, Role::Header(_)));
            has_chunk.then(|| {
                let mut parts = Parts::default();
                parts.errors = syntax::cut_as_knitr(&self.text, |block| parts.push(block));
                Box::new(Self::from_parts(self.text.clone(), self.dialect, parts))
            })
        };
        self.knitted.get_or_init(reparse).as_deref().unwrap_or(self)
    }
}
