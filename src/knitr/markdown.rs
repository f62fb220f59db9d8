//! The little of pandoc's Markdown that editing needs: headings, fenced divs, and the stretches
//! that are shown as they are or not at all. A code block or a comment may span chunks, so this is
//! read for a whole document at once.

use std::ops::Range;

use super::{Cell, Document};
use crate::syntax::lines::lines;

/// What stands on the line above a heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Above {
    /// Nothing, a blank line, or the end of a block after which a heading always counts.
    Clear,
    /// A chunk, whose output may end in a paragraph.
    Chunk,
    /// HTML, TeX, a table or the like, which may or may not be a paragraph.
    Markup,
    /// A paragraph, which swallows the heading.
    Paragraph,
}

/// A heading in prose.
#[derive(Clone, Debug)]
pub struct Heading {
    /// From 1 to 6.
    pub level: u8,
    /// Its line, without the line break.
    pub range: Range<usize>,
    /// Its text, without `#` marks and attributes.
    pub title: Range<usize>,
    /// What it stands directly under.
    pub above: Above,
    /// Where its section ends: at the next heading of its level or higher, or with its fenced div.
    pub section_end: usize,
}

/// A fenced div.
#[derive(Clone, Debug)]
pub struct Div {
    /// The line that opens it.
    pub open: Range<usize>,
    /// The line that closes it, if any does.
    pub close: Option<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Markdown {
    headings: Vec<Heading>,
    divs: Vec<Div>,
    stray_div_fences: Vec<Range<usize>>,
    /// Fenced code blocks and HTML comments, in order.
    verbatim: Vec<Range<usize>>,
}

impl Document {
    /// The headings, in order. A `#` line in a code block or a comment is not one.
    pub fn headings(&self) -> &[Heading] {
        &self.markdown().headings
    }

    /// The fenced divs, in the order in which they open.
    pub fn divs(&self) -> &[Div] {
        &self.markdown().divs
    }

    /// The closing fences that have no div to close.
    pub fn stray_div_fences(&self) -> &[Range<usize>] {
        &self.markdown().stray_div_fences
    }

    /// False if the cell surely has no fence of a div, which is told without reading the others.
    pub(crate) fn may_hold_div_fence(&self, index: usize) -> bool {
        self.chunk_at(index).is_none() && self.text()[self.cell_range(index)].contains(":::")
    }

    /// The headings of one cell.
    pub fn headings_in(&self, index: usize) -> &[Heading] {
        let range = self.cell_range(index);
        if !self.prose_lines(index).any(|line| line.starts_with(['#', '=', '-'])) {
            return &[];
        }
        let headings = self.headings();
        let before = |offset| headings.partition_point(|heading| heading.range.start < offset);
        &headings[before(range.start)..before(range.end)]
    }

    /// The headings of one cell that have no blank line above them. Few cells have a line that
    /// could be one, and looking for that first spares reading the whole document.
    pub(crate) fn glued_headings_in(&self, index: usize) -> impl Iterator<Item = &Heading> {
        let mut is_under_blank = false;
        let may_have_one = self.prose_lines(index).enumerate().any(|(number, line)| {
            let is_underline = number == 1 && line.starts_with(['=', '-']);
            !std::mem::replace(&mut is_under_blank, line.trim_ascii().is_empty())
                && (line.starts_with('#') || is_underline)
        });
        let headings = if may_have_one { self.headings_in(index) } else { &[] };
        headings.iter().filter(|heading| heading.above != Above::Clear)
    }

    fn prose_lines(&self, index: usize) -> impl Iterator<Item = &str> {
        let is_prose = matches!(self.cells().get(index), Some(Cell::Prose(_)));
        lines(if is_prose { &self.text()[self.cell_range(index)] } else { "" }).map(|it| it.content)
    }

    /// Whether an offset lies in a fenced code block or an HTML comment.
    pub(crate) fn is_verbatim(&self, offset: usize) -> bool {
        let ranges = &self.markdown().verbatim;
        let next = ranges.partition_point(|range| range.end <= offset);
        ranges.get(next).is_some_and(|range| range.start <= offset)
    }

    fn markdown(&self) -> &Markdown {
        self.markdown.get_or_init(|| Markdown::read(self))
    }
}

/// How the blocks start and end whose lines pandoc passes on unread.
const RAW_BLOCKS: [(&str, &str); 6] = [
    ("<pre", "</pre>"),
    ("<script", "</script>"),
    ("<style", "</style>"),
    ("<textarea", "</textarea>"),
    ("\\begin{verbatim}", "\\end{verbatim}"),
    ("\\begin{lstlisting}", "\\end{lstlisting}"),
];

/// A line of prose and its offset, or none for a whole chunk.
type Item<'a> = Option<(usize, &'a str)>;

impl Markdown {
    fn read(document: &Document) -> Self {
        let text = document.text();
        let items = document.cells().iter().enumerate().flat_map(|(index, cell)| {
            let (range, is_chunk) = (document.cell_range(index), matches!(cell, Cell::Chunk(_)));
            let prose = lines(if is_chunk { "" } else { &text[range.clone()] });
            prose
                .map(move |line| Some((range.start + line.start, line.content)))
                .chain(is_chunk.then_some(None))
        });
        let mut reader = Reader {
            found: Self::default(),
            text,
            open: Vec::new(),
            open_divs: Vec::new(),
            unclosed: [usize::MAX; 3 + RAW_BLOCKS.len()],
        };
        reader.read(items);
        reader.found
    }
}

struct Reader<'a> {
    found: Markdown,
    text: &'a str,
    /// The headings whose sections are still open, each with its depth in divs.
    open: Vec<(usize, usize)>,
    /// Indices of the divs that are not closed yet, the innermost last.
    open_divs: Vec<usize>,
    /// For backticks, tildes, comments and each raw block: the shortest opener known to have no closer, which
    /// pandoc reads as text. Remembering it keeps the scan linear.
    unclosed: [usize; 3 + RAW_BLOCKS.len()],
}

impl<'a> Reader<'a> {
    fn read(&mut self, mut items: impl Iterator<Item = Item<'a>> + Clone) {
        let mut above = Above::Clear;
        // The previous line and what it stood under, if an underline would make it a heading.
        let mut title: Option<(Range<usize>, Above)> = None;
        while let Some(item) = items.next() {
            let previous = title.take();
            let Some((start, line)) = item else {
                above = Above::Chunk;
                continue;
            };
            let (range, visible) = (start..start + line.len(), line.trim_ascii());
            above = match visible.bytes().next() {
                None => Above::Clear,
                Some(b'`' | b'~' | b'>') if self.code_block(start, visible, &mut items) => {
                    Above::Clear
                }
                Some(b'<' | b'\\') if self.raw_block(visible, &mut items) => Above::Markup,
                Some(b':') if visible.starts_with(":::") => self.div_fence(range, visible),
                Some(b'#') if self.atx_heading(range.clone(), above) => Above::Clear,
                Some(mark @ (b'=' | b'-'))
                    if line.trim_ascii_end().bytes().all(|byte| byte == mark)
                        && previous.is_some() =>
                {
                    let (line, above) = previous.unwrap_or((range, above));
                    self.heading(if mark == b'=' { 1 } else { 2 }, line.clone(), line, above);
                    Above::Clear
                }
                Some(_) if self.comments(start, line, &mut items) => Above::Markup,
                Some(_) if is_markup(line, visible, above) => Above::Markup,
                Some(_) => {
                    title = matches!(above, Above::Clear | Above::Chunk).then_some((range, above));
                    Above::Paragraph
                }
            };
        }
    }

    /// Skips to the first line that `closes` gives an offset for, if there is one.
    fn skip<I>(
        &mut self,
        opener: (usize, usize),
        items: &mut I,
        closes: impl Fn(&str) -> Option<usize>,
    ) -> Option<usize>
    where
        I: Iterator<Item = Item<'a>> + Clone,
    {
        let (kind, length) = opener;
        if length >= self.unclosed[kind] {
            return None;
        }
        let mut ahead = items.clone();
        let end = ahead.by_ref().flatten().find_map(|(start, line)| Some(start + closes(line)?));
        match end {
            Some(_) => *items = ahead,
            None => self.unclosed[kind] = length,
        }
        end
    }

    fn code_block(
        &mut self,
        start: usize,
        line: &str,
        items: &mut (impl Iterator<Item = Item<'a>> + Clone),
    ) -> bool {
        const MARGIN: [char; 3] = [' ', '\t', '>'];
        // Empty inline code hides a fence from knitr, and is gone when pandoc reads the line.
        let line = line
            .trim_start_matches(MARGIN)
            .trim_start_matches("`r ''`")
            .trim_start_matches("`r \"\"`");
        let mark = if line.starts_with('~') { '~' } else { '`' };
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        if length < 3 || (info.contains('`') && !info.contains("`r ")) {
            return false;
        }
        let end = self.skip((usize::from(mark == '~'), length), items, |line| {
            let fence = line.trim_start_matches(MARGIN).trim_ascii_end();
            (fence.len() >= length && fence.chars().all(|c| c == mark)).then_some(line.len())
        });
        self.found.verbatim.extend(end.map(|end| start..end));
        end.is_some()
    }

    fn raw_block(
        &mut self,
        line: &str,
        items: &mut (impl Iterator<Item = Item<'a>> + Clone),
    ) -> bool {
        let is_open = |(opener, closer): &(&str, &str)| {
            line.strip_prefix(opener).is_some_and(|rest| {
                !rest.starts_with(char::is_alphabetic) && !rest.contains(closer)
            })
        };
        RAW_BLOCKS.iter().position(is_open).is_some_and(|kind| {
            self.skip((3 + kind, 0), items, |line| line.find(RAW_BLOCKS[kind].1)).is_some()
        })
    }

    /// Notes the line's HTML comments, and returns whether the last runs on past it.
    fn comments(
        &mut self,
        start: usize,
        line: &str,
        items: &mut (impl Iterator<Item = Item<'a>> + Clone),
    ) -> bool {
        let closer = |text: &str| text.find("-->").map(|at| at + "-->".len());
        let mut done = 0;
        for at in memchr::memchr_iter(b'<', line.as_bytes()) {
            if at < done || !line[at..].starts_with("<!--") || line[..at].ends_with('`') {
                continue;
            }
            let Some(length) = closer(&line[at..]) else {
                let end = self.skip((2, 0), items, closer);
                self.found.verbatim.extend(end.map(|end| start + at..end));
                return end.is_some();
            };
            done = at + length;
            self.found.verbatim.push(start + at..start + done);
        }
        false
    }

    fn div_fence(&mut self, range: Range<usize>, line: &str) -> Above {
        if line.bytes().any(|byte| byte != b':') {
            self.open_divs.push(self.found.divs.len());
            self.found.divs.push(Div { open: range, close: None });
        } else if let Some(&innermost) = self.open_divs.last() {
            self.end_sections(1, range.start);
            self.open_divs.pop();
            self.found.divs[innermost].close = Some(range);
        } else {
            self.found.stray_div_fences.push(range);
        }
        Above::Clear
    }

    fn atx_heading(&mut self, range: Range<usize>, above: Above) -> bool {
        let rest = self.text[range.clone()].trim_start_matches('#');
        let level = range.len() - rest.len();
        let is_heading =
            (1..=6).contains(&level) && (rest.is_empty() || rest.starts_with([' ', '\t']));
        if is_heading {
            self.heading(level as u8, range.clone(), range.start + level..range.end, above);
        }
        is_heading
    }

    fn heading(&mut self, level: u8, range: Range<usize>, title: Range<usize>, above: Above) {
        let text = self.text[title.clone()].trim_ascii_start();
        let start = title.end - text.len();
        let text = text.trim_ascii_end();
        let attributes = text.strip_suffix('}').and_then(|text| text.rsplit_once('{'));
        let is_attributes =
            |inside: &str| inside.trim_start().starts_with(['#', '.', '-']) || inside.contains('=');
        let text = attributes
            .filter(|(_, inside)| is_attributes(inside))
            .map_or(text, |(text, _)| text.trim_ascii_end());
        let unmarked =
            Some(text.trim_end_matches('#')).filter(|text| text.ends_with(' ')).unwrap_or(text);
        self.end_sections(level, range.start);
        self.open.push((self.found.headings.len(), self.open_divs.len()));
        let title = start..start + unmarked.trim_ascii_end().len();
        self.found.headings.push(Heading {
            level,
            range,
            title,
            above,
            section_end: self.text.len(),
        });
    }

    /// Ends the open sections of the innermost div that are at this level or below it.
    fn end_sections(&mut self, level: u8, end: usize) {
        let (headings, depth) = (&mut self.found.headings, self.open_divs.len());
        while let Some((index, _)) =
            self.open.pop_if(|(index, divs)| *divs == depth && headings[*index].level >= level)
        {
            headings[index].section_end = end;
        }
    }
}

fn is_markup(line: &str, visible: &str, above: Above) -> bool {
    let is_rule = || visible.bytes().all(|byte| b"-*_=+:| ".contains(&byte));
    let may_start_block = above != Above::Paragraph
        && (line.starts_with("    ")
            || line.starts_with('\t')
            || visible.starts_with("`r ")
            || (visible.starts_with('[') && visible.contains("]:")));
    let is_table_row = above == Above::Markup && visible.contains('|');
    may_start_block
        || is_table_row
        || visible.starts_with(['<', '\\', '|'])
        || visible.starts_with("{{<")
        || visible.ends_with('>')
        || is_rule()
}
