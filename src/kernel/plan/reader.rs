//! Collects a document's steps in order, with those of the files that it includes.

use std::collections::HashMap;
use std::ops::Range;

use super::step::{Code, Step, StepLocation};
use crate::kernel::language::Language;
use crate::knitr::{Chunk, Dialect, Document};
use crate::project::{Expansion, Stretch};
use crate::syntax::lines::normalised;
use crate::syntax::{BOM, LineIndex};

/// Returns the steps, and each `{{< include >}}` that cannot be read with the name that it gives.
pub(super) fn read_steps(
    outermost: &Document,
    expansion: &Expansion,
) -> (Vec<Step>, Vec<(StepLocation, String)>) {
    let mut reader = Reader { outermost, lines: HashMap::new(), steps: Vec::new(), chunks: 0 };
    let (mut stretches, mut done) = (expansion.stretches.as_slice(), 0);
    while let Some(stretch) = stretches.first() {
        let unfinished = reader.read(stretch, done.max(stretch.range.start)..stretch.range.end);
        (stretches, done) = match unfinished {
            Some(chunk) => (reader.read_spliced_chunk(stretches, &chunk), chunk.end),
            None => (&stretches[1..], 0),
        };
    }
    let missing = expansion.unresolved.iter().map(|it| {
        let location = reader.locate(&expansion.stretches[it.after], it.include.range.start);
        (location, it.include.path.clone())
    });
    let missing = missing.collect();
    (reader.steps, missing)
}

struct Reader<'a> {
    outermost: &'a Document,
    /// By file.
    lines: HashMap<&'a std::path::Path, LineIndex<'a>>,
    steps: Vec<Step>,
    chunks: usize,
}

impl<'a> Reader<'a> {
    /// Reads a range of a stretch. Returns the range of the last chunk if an include cuts it short.
    fn read(&mut self, stretch: &'a Stretch, range: Range<usize>) -> Option<Range<usize>> {
        let (knitted, mut done) = (stretch.member.document.as_knitted(), range.start);
        for placed in knitted.chunks_in(range.clone()) {
            self.read_inline(stretch, done..placed.start);
            let whole = knitted.cell_range(placed.index);
            if whole.end > range.end {
                return Some(whole);
            }
            self.push_chunk(stretch, placed.start, placed.chunk.clone(), false);
            done = whole.end;
        }
        self.read_inline(stretch, done..range.end);
        None
    }

    /// Quarto replaces an include inside a chunk with the file's text. The chunk starts in the first
    /// of the stretches. Returns them from the one in which it ends.
    fn read_spliced_chunk(
        &mut self,
        stretches: &'a [Stretch],
        chunk: &Range<usize>,
    ) -> &'a [Stretch] {
        let Some(first) = stretches.first() else { return stretches };
        let ends_chunk = |it: &Stretch| it.depth == first.depth && it.range.end >= chunk.end;
        let last = stretches.iter().position(ends_chunk).unwrap_or(stretches.len() - 1);
        let mut text = String::new();
        for stretch in &stretches[..=last] {
            let mut range = stretch.range.clone();
            if stretch.depth == first.depth {
                range = range.start.max(chunk.start)..range.end.min(chunk.end);
            }
            text += stretch.member.document.text()[range].trim_start_matches(BOM);
        }
        let spliced = Document::parse(text, Dialect::Quarto);
        for placed in spliced.iter().flat_map(Document::chunks) {
            self.push_chunk(first, chunk.start, placed.chunk.clone(), true);
        }
        &stretches[last.max(1)..]
    }

    fn push_chunk(&mut self, stretch: &'a Stretch, start: usize, chunk: Chunk, is_spliced: bool) {
        let label = chunk.label().map(str::to_owned);
        let location = Some(StepLocation { label, ..self.locate(stretch, start) });
        let language = Language::named(chunk.language());
        let code = Code::Chunk { chunk, number: self.chunks, is_spliced };
        self.steps.push(Step { language, code, location });
        self.chunks += 1;
    }

    fn read_inline(&mut self, stretch: &'a Stretch, range: Range<usize>) {
        for inline in stretch.member.document.inline_code(range) {
            let location = Some(self.locate(stretch, inline.range.start));
            let code = Code::Inline(normalised(inline.code.text).into_owned());
            self.steps.push(Step { language: Language::named(inline.language), code, location });
        }
    }

    fn locate(&mut self, stretch: &'a Stretch, offset: usize) -> StepLocation {
        let member = &*stretch.member;
        let lines = self
            .lines
            .entry(&member.path)
            .or_insert_with(|| LineIndex::new(member.document.text()));
        let included_as = stretch.included_as.as_ref();
        StepLocation {
            cell: self.outermost.cell_at(included_as.map_or(offset, |(_, at)| *at)),
            label: None,
            file: included_as.map(|(name, _)| name.clone()),
            line: lines.line(offset) + 1,
        }
    }
}
