//! Holds the two layers of the index, and builds each part of them when it is first asked for.

use std::ops::Range;
use std::sync::OnceLock;

use super::blocks::Blocks;
use super::elements::LiteralBlock;
use super::inlines::{COMPUTED, Inlines};

#[derive(Debug)]
pub(in crate::knitr) struct ProseIndex {
    pub(super) blocks: Blocks,
    cell_count: usize,
    /// One entry for each cell.
    inlines: OnceLock<Vec<OnceLock<Box<Inlines>>>>,
}

impl ProseIndex {
    pub(super) fn new(blocks: Blocks, cell_count: usize) -> Self {
        Self { blocks, cell_count, inlines: OnceLock::new() }
    }

    /// The literal blocks that have a byte in the range.
    pub(super) fn literals_in(&self, range: &Range<usize>) -> &[LiteralBlock] {
        let literals = &self.blocks.literals;
        let later = &literals[literals.partition_point(|it| it.range.end <= range.start)..];
        &later[..later.partition_point(|it| it.range.start < range.end)]
    }

    /// The inline elements of the prose cell with this index and range. `computed` gives the
    /// ranges of its inline code and shortcodes.
    pub(super) fn inlines(
        &self,
        text: &str,
        (index, cell): (usize, Range<usize>),
        computed: impl FnOnce() -> Vec<Range<usize>>,
    ) -> &Inlines {
        let cells =
            self.inlines.get_or_init(|| (0..self.cell_count).map(|_| OnceLock::new()).collect());
        cells[index].get_or_init(|| {
            // Overwriting what pandoc will not read as Markdown keeps every offset as it is.
            let mut visible = text[cell.clone()].as_bytes().to_vec();
            let mut overwrite = |range: &Range<usize>, byte| {
                let (start, end) = (range.start.max(cell.start), range.end.min(cell.end));
                visible[start - cell.start..end - cell.start].fill(byte);
            };
            computed().iter().for_each(|range| overwrite(range, COMPUTED));
            self.literals_in(&cell).iter().for_each(|block| overwrite(&block.range, b' '));
            Box::new(Inlines::read(&String::from_utf8(visible).unwrap_or_default(), cell.start))
        })
    }
}
