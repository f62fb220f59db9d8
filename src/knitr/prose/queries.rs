//! The questions that a [`Document`] answers from the index of its prose.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use memchr::memmem::{self, Finder};

use super::blocks::Blocks;
use super::elements::{
    Above, BlockTag, Citation, Div, Heading, Id, IdOwner, Link, LiteralBlock, LiteralKind,
};
use super::index::ProseIndex;
use super::inlines::Inlines;
use super::keys::quarto_reference;
use super::line_start::opens_metadata;
use super::shortcodes::{Shortcode, shortcodes};
use crate::knitr::{Cell, Dialect, Document};
use crate::syntax::lines::{Line, ends_line, lines};

impl Document {
    /// The headings, in order. A `#` line in a code block or a comment is not one.
    pub fn headings(&self) -> &[Heading] {
        &self.prose_index().blocks.headings
    }

    /// The fenced divs, in the order in which they open.
    pub fn divs(&self) -> &[Div] {
        &self.prose_index().blocks.divs
    }

    /// The closing fences that have no div to close.
    pub fn stray_div_fences(&self) -> &[Range<usize>] {
        &self.prose_index().blocks.stray_div_fences
    }

    /// The code blocks, comments and other stretches that are not Markdown, in order.
    pub fn literal_blocks(&self) -> &[LiteralBlock] {
        &self.prose_index().blocks.literals
    }

    /// The YAML of each metadata block below the header, without its delimiters.
    pub fn yaml_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        // Looking for a delimiter first avoids building the index for most documents.
        let below_header = &self.text()[self.cell_range(0).start..];
        let is_delimiter = |at: usize| {
            (at == 0 || ends_line(&below_header[..at])) && opens_metadata(below_header, at)
        };
        let may_have_one = memmem::find_iter(below_header.as_bytes(), "---").any(is_delimiter);
        let blocks = if may_have_one { self.literal_blocks() } else { &[] };
        blocks.iter().filter(|it| it.kind == LiteralKind::Metadata).map(
            |LiteralBlock { range, .. }| {
                let yaml_end =
                    self.text()[..range.end].trim_end_matches([' ', '\t']).len() - "---".len();
                Line::at(self.text(), range.start).end()..yaml_end
            },
        )
    }

    /// The code spans, in order. Inline code, which knitr replaces by its result, is not among them.
    pub fn code_spans(&self) -> impl Iterator<Item = &Range<usize>> {
        self.all_inlines().flat_map(|it| &it.code_spans)
    }

    /// The links, images and link definitions, in the order in which they end.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.all_inlines().flat_map(|it| &it.links)
    }

    /// The keys that the prose cites, in order. Quarto's cross-references are not citations.
    pub fn citations(&self) -> impl Iterator<Item = &Citation> {
        let text = self.text();
        let labels = self.all_inlines().flat_map(|it| &it.example_labels);
        let examples: HashSet<_> = labels.map(|label| &text[label.clone()]).collect();
        self.all_inlines().flat_map(|it| &it.citations).filter(move |Citation { key }| {
            let is_reference =
                self.dialect() == Dialect::Quarto && quarto_reference(text, key.clone()).is_some();
            !is_reference && !examples.contains(&text[key.clone()])
        })
    }

    /// The ids that are written out in the prose, in order.
    pub fn ids(&self) -> Vec<Id> {
        let blocks = &self.prose_index().blocks;
        let of_headings =
            blocks.headings.iter().map(|it| (IdOwner::Heading, it.attributes.id.clone()));
        let of_divs = blocks.divs.iter().map(|it| (IdOwner::Div, it.attributes.id.clone()));
        let of_code = blocks.code_block_ids.iter().map(|it| (IdOwner::Code, Some(it.clone())));
        let of_blocks = of_headings.chain(of_divs).chain(of_code);
        let mut ids: Vec<_> =
            of_blocks.filter_map(|(owner, range)| Some(Id { owner, range: range? })).collect();
        ids.extend(self.all_inlines().flat_map(|it| &it.ids).cloned());
        ids.sort_by_key(|id| id.range.start);
        ids.dedup_by_key(|id| id.range.start);
        ids
    }

    /// The HTML and TeX tags within a range that open or close a block, in order.
    pub fn block_tags(&self, range: Range<usize>) -> impl Iterator<Item = &BlockTag> {
        let cells = self.cells_overlapping(&range).filter_map(|index| self.inlines(index));
        cells.flat_map(|it| &it.block_tags).filter(move |tag| range.contains(&tag.start))
    }

    /// The shortcodes that start within a range, in the header, in prose and in code. Only a
    /// Quarto document has any.
    pub fn shortcodes(&self, range: Range<usize>) -> Vec<Shortcode> {
        if self.dialect() != Dialect::Quarto {
            return Vec::new();
        }
        let header = Some(self.yaml_range()).filter(|yaml| range.start < yaml.end);
        let cells = self.cells_overlapping(&range).map(|index| self.cell_range(index));
        let found = header.into_iter().chain(cells).flat_map(|part| shortcodes(self.text(), part));
        found.filter(|it| range.contains(&it.range.start)).collect()
    }

    /// The headings of one cell.
    pub fn headings_in(&self, index: usize) -> &[Heading] {
        let range = self.cell_range(index);
        if !lines(self.prose_text(index)).any(|line| line.content.starts_with(['#', '=', '-'])) {
            return &[];
        }
        let headings = self.headings();
        let before = |offset| headings.partition_point(|heading| heading.range.start < offset);
        &headings[before(range.start)..before(range.end)]
    }

    /// The headings of one cell that have no blank line above them. Few cells have a line that
    /// could be one, and checking for such a line first avoids building the index for most edits.
    pub(crate) fn glued_headings_in(&self, index: usize) -> impl Iterator<Item = &Heading> {
        let may_have_one = may_have_glued_heading(self.prose_text(index));
        let headings = if may_have_one { self.headings_in(index) } else { &[] };
        headings.iter().filter(|heading| heading.above != Above::Clear)
    }

    /// False if the cell cannot hold a fence of a div. This does not build the index.
    pub(crate) fn may_hold_div_fence(&self, index: usize) -> bool {
        static COLONS: LazyLock<Finder> = LazyLock::new(|| Finder::new(":::"));
        COLONS.find(self.prose_text(index).as_bytes()).is_some()
    }

    /// Whether an offset lies in a fenced code block or an HTML comment.
    pub(crate) fn is_in_code_block_or_comment(&self, offset: usize) -> bool {
        let blocks = self.prose_index().literals_in(&(offset..offset + 1));
        blocks.iter().any(|it| matches!(it.kind, LiteralKind::FencedCode | LiteralKind::Comment))
    }

    /// Whether an offset lies in a code span.
    pub(crate) fn is_in_code_span(&self, offset: usize) -> bool {
        let inlines = self.cell_at(offset).and_then(|index| self.inlines(index));
        let spans = inlines.map_or(&[][..], |it| &it.code_spans);
        let next = spans.get(spans.partition_point(|span| span.end <= offset));
        next.is_some_and(|span| span.start <= offset)
    }

    fn is_prose(&self, index: usize) -> bool {
        matches!(self.cells().get(index), Some(Cell::Prose(_)))
    }

    /// Empty for a chunk.
    fn prose_text(&self, index: usize) -> &str {
        if self.is_prose(index) { &self.text()[self.cell_range(index)] } else { "" }
    }

    fn prose_index(&self) -> &ProseIndex {
        self.prose_index.get_or_init(|| {
            let chunks: Vec<_> = self.chunks().map(|it| self.cell_range(it.index)).collect();
            let is_quarto = self.dialect() == Dialect::Quarto;
            let blocks = Blocks::read(self.text(), self.cell_range(0).start, &chunks, is_quarto);
            ProseIndex::new(blocks, self.cells().len())
        })
    }

    fn all_inlines(&self) -> impl Iterator<Item = &Inlines> {
        (0..self.cells().len()).filter_map(|index| self.inlines(index))
    }

    /// None for a chunk.
    fn inlines(&self, index: usize) -> Option<&Inlines> {
        let cell = self.cell_range(index);
        let computed = || {
            // Overwriting a shortcode also overwrites those inside it.
            let mut done = 0;
            let outermost =
                self.shortcodes(cell.clone()).into_iter().map(|it| it.range).filter(|it| {
                    let is_outermost = it.start >= done;
                    done = done.max(it.end);
                    is_outermost
                });
            outermost.chain(self.inline_code(cell.clone()).map(|it| it.range)).collect()
        };
        self.is_prose(index)
            .then(|| self.prose_index().inlines(self.text(), (index, cell.clone()), computed))
    }
}

/// Whether some prose has a `#` line with no blank line above it, or an underlined first line.
fn may_have_glued_heading(prose: &str) -> bool {
    let is_glued = |at: usize| {
        let above = &prose[..at];
        let without_break = above.strip_suffix("\r\n").or_else(|| above.strip_suffix(['\n', '\r']));
        without_break.map_or(at == 0, |above| {
            let visible = above.trim_end_matches([' ', '\t', '\x0C']);
            !visible.is_empty() && !ends_line(visible)
        })
    };
    let first = Line::at(prose, 0);
    (prose[first.end()..].starts_with(['=', '-']) && !first.content.trim_ascii().is_empty())
        || memchr::memchr_iter(b'#', prose.as_bytes()).any(is_glued)
}
