//! Walks a document line by line, passing over its chunks.

use std::ops::Range;

use crate::syntax::lines::Line;

/// The lines of prose. A whole chunk counts as one row.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    pub text: &'a str,
    /// Where the next row starts.
    pub next: usize,
    /// The chunks that are still ahead.
    pub chunks: &'a [Range<usize>],
}

pub(super) enum Row<'a> {
    Prose(Line<'a>),
    /// A chunk, and where it starts.
    Chunk(usize),
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    #[inline]
    fn next(&mut self) -> Option<Row<'a>> {
        if let Some((chunk, later)) = self.chunks.split_first()
            && chunk.start == self.next
        {
            (self.next, self.chunks) = (chunk.end, later);
            return Some(Row::Chunk(chunk.start));
        }
        let line = (self.next < self.text.len()).then(|| Line::at(self.text, self.next))?;
        self.next = line.end();
        Some(Row::Prose(line))
    }
}
