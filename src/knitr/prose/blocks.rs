//! The first layer of the index: headings, fenced divs and the blocks that are not Markdown.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::attributes::{Attributes, div_attributes, split_heading};
use super::elements::{Above, Div, Heading, LiteralBlock, LiteralKind};
use super::line_start::{LineStart, Mark, is_markup, opens_metadata, underline_level, width};
use super::rows::{Row, Rows};
use crate::syntax::lines::Line;

static COMMENT_OPENER: LazyLock<Finder> = LazyLock::new(|| Finder::new("<!--"));

#[derive(Debug, Default)]
pub(super) struct Blocks {
    pub headings: Vec<Heading>,
    pub divs: Vec<Div>,
    pub stray_div_fences: Vec<Range<usize>>,
    /// In order. No two overlap.
    pub literals: Vec<LiteralBlock>,
    pub code_block_ids: Vec<Range<usize>>,
}

impl Blocks {
    /// Reads the text from `start`, which is just below the YAML header, passing over the chunks.
    pub fn read(text: &str, start: usize, chunks: &[Range<usize>], is_quarto: bool) -> Self {
        let mut reader = BlockReader {
            found: Self::default(),
            text,
            is_quarto,
            rows: Rows { text, next: start, chunks },
            above: Above::Clear,
            open_sections: Vec::new(),
            open_divs: Vec::new(),
            list_indent: 0,
            is_in_html: false,
            next_comment: 0,
            unclosed: foldhash::HashMap::default(),
        };
        reader.read();
        reader.found
    }
}

struct BlockReader<'a> {
    found: Blocks,
    text: &'a str,
    is_quarto: bool,
    rows: Rows<'a>,
    /// What the previous row was.
    above: Above,
    /// The headings whose sections are still open, each with the number of divs around it.
    open_sections: Vec<(usize, usize)>,
    /// Indices of the divs that are not closed yet, the innermost last.
    open_divs: Vec<usize>,
    /// The column at which the text of the latest list item starts, or 0 outside a list.
    list_indent: usize,
    /// True if the latest unindented line was an HTML tag, under which indentation is not code.
    is_in_html: bool,
    /// No comment starts between the current line and this offset, so those lines are not searched.
    next_comment: usize,
    /// For each closer, the length of the shortest opener for which the search reached the end of
    /// the document. Not repeating such a search keeps the time linear.
    unclosed: foldhash::HashMap<&'static str, usize>,
}

impl<'a> BlockReader<'a> {
    fn read(&mut self) {
        // The previous line and what it stood under, if an underline would make it a heading.
        let mut title: Option<(Range<usize>, Above)> = None;
        while let Some(row) = self.rows.next() {
            let previous = title.take();
            self.above = match row {
                Row::Chunk(start) => {
                    if self.text[start..].starts_with('`') {
                        self.list_indent = 0;
                    }
                    Above::Chunk
                }
                Row::Prose(line) if line.content.trim_ascii_end().is_empty() => Above::Clear,
                Row::Prose(line) => match previous.zip(underline_level(line.content)) {
                    Some(((title, above), level)) => {
                        self.heading(level, title.clone(), title, above);
                        Above::Clear
                    }
                    None => {
                        let kind = self.line(line);
                        if kind == Above::Paragraph && self.is_at_block_start() {
                            title = Some((line.content_range(), self.above));
                        }
                        kind
                    }
                },
            };
        }
    }

    fn is_at_block_start(&self) -> bool {
        matches!(self.above, Above::Clear | Above::Chunk)
    }

    /// Reads a line that is not blank, and the rest of any literal block that it opens.
    fn line(&mut self, line: Line<'a>) -> Above {
        let (content, start) = (line.content, LineStart::of(line.content));
        let is_unindented = !content.starts_with([' ', '\t']);
        if !is_unindented && self.indented_code(line) {
            return Above::Markup;
        }
        // Outside a list, a list marker does not interrupt a paragraph.
        let starts_item =
            start.is_list_item && (self.above != Above::Paragraph || self.list_indent > 0);
        if starts_item {
            self.list_indent = width(&content[..start.start]).max(4);
        } else if is_unindented && self.is_at_block_start() {
            self.list_indent = 0;
        }
        if is_unindented {
            self.is_in_html = content.starts_with('<');
        }
        let may_open_block = starts_item || !start.is_list_item;
        let kind = match start.mark {
            Mark::CodeFence if may_open_block && self.code_block(line, &start) => {
                return Above::Clear;
            }
            Mark::RawOpener if self.raw_block(line, &start) => return Above::Markup,
            Mark::Text if content.starts_with("---") && self.metadata(line) => return Above::Clear,
            Mark::DivFence if may_open_block && self.div_fence(line, &start) => Above::Clear,
            Mark::Hashes if start.start == 0 && self.hash_heading(line, start.end) => Above::Clear,
            _ if is_markup(content, self.above) => Above::Markup,
            _ => Above::Paragraph,
        };
        if self.may_have_comment(line) && self.comments(line) { Above::Markup } else { kind }
    }

    /// Skips to the first line for which `end_in` gives an offset, and returns that offset in the
    /// document. If there is none, nothing is skipped, since pandoc reads the opener as text.
    fn skip_to(
        &mut self,
        closer: &'static str,
        opener_length: usize,
        end_in: impl Fn(&str) -> Option<usize>,
    ) -> Option<usize> {
        if self.unclosed.get(closer).is_some_and(|&shortest| opener_length >= shortest) {
            return None;
        }
        let mut ahead = self.rows.clone();
        let end = ahead.find_map(|row| match row {
            Row::Prose(line) => Some(line.start + end_in(line.content)?),
            Row::Chunk(_) => None,
        });
        match end {
            Some(_) => self.rows = ahead,
            None => drop(self.unclosed.insert(closer, opener_length)),
        }
        end
    }

    /// Like [`Self::skip_to`] for a fixed closer, which may also be on the line itself after `from`.
    fn skip_past(&mut self, closer: &'static str, line: Line, from: usize) -> Option<usize> {
        let end_in = |text: &str| text.find(closer).map(|at| at + closer.len());
        let on_line = end_in(&line.content[from..]).map(|end| line.start + from + end);
        on_line.or_else(|| self.skip_to(closer, 0, end_in))
    }

    /// Records a block if it has an end, and returns whether it has.
    fn literal(&mut self, kind: LiteralKind, start: usize, end: Option<usize>) -> bool {
        self.found.literals.extend(end.map(|end| LiteralBlock { kind, range: start..end }));
        end.is_some()
    }

    fn indented_code(&mut self, line: Line) -> bool {
        let least = self.list_indent + 4;
        let is_code =
            |line: &str| width(&line[..line.len() - line.trim_ascii_start().len()]) >= least;
        if self.above != Above::Clear || self.is_in_html || !is_code(line.content) {
            return false;
        }
        let (mut ahead, mut end) = (self.rows.clone(), line.content_range().end);
        while let Some(Row::Prose(next)) = ahead.next() {
            if next.content.trim_ascii().is_empty() {
                continue;
            }
            if !is_code(next.content) {
                break;
            }
            (self.rows, end) = (ahead.clone(), next.content_range().end);
        }
        self.literal(LiteralKind::IndentedCode, line.start, Some(end))
    }

    fn code_block(&mut self, line: Line, start: &LineStart) -> bool {
        let (opener, info) = (&line.content[start.start..start.end], &line.content[start.end..]);
        if info.contains('`') && !info.contains("`r ") {
            return false;
        }
        let closer = if opener.ends_with('~') { "~" } else { "`" };
        let hiding_code = if opener.starts_with("`r") { "`r ''`".len() } else { 0 };
        let length = opener.len() - hiding_code;
        let end = self.skip_to(closer, length, |line| {
            let fence = line.trim_start_matches([' ', '\t', '>']).trim_ascii_end();
            let is_fence =
                fence.len() >= length && fence.bytes().all(|it| it == closer.as_bytes()[0]);
            is_fence.then_some(line.len())
        });
        if let Some(brace) = info.find('{').filter(|_| end.is_some()) {
            let attributes = Attributes::read(&info[brace..], line.start + start.end + brace);
            self.found.code_block_ids.extend(attributes.and_then(|(it, _)| it.id));
        }
        self.literal(LiteralKind::FencedCode, line.start, end)
    }

    fn raw_block(&mut self, line: Line, start: &LineStart) -> bool {
        let (kind, closer) = match &line.content[start.start..start.end] {
            _ if line.content[start.end..].starts_with(char::is_alphabetic) => return false,
            "<pre" => (LiteralKind::Html, "</pre>"),
            "<script" => (LiteralKind::Html, "</script>"),
            "<style" => (LiteralKind::Html, "</style>"),
            "<textarea" => (LiteralKind::Html, "</textarea>"),
            "\\begin{verbatim}" => (LiteralKind::Tex, "\\end{verbatim}"),
            _ => (LiteralKind::Tex, "\\end{lstlisting}"),
        };
        let end = self.skip_past(closer, line, start.end);
        self.literal(kind, line.start + start.start, end)
    }

    fn metadata(&mut self, line: Line) -> bool {
        if self.above != Above::Clear || !opens_metadata(self.text, line.start) {
            return false;
        }
        let end = self.skip_to("---", 0, |line| {
            matches!(line.trim_end_matches([' ', '\t']), "---" | "...").then_some(line.len())
        });
        self.literal(LiteralKind::Metadata, line.start, end)
    }

    fn may_have_comment(&mut self, line: Line) -> bool {
        if self.next_comment <= line.start {
            let rest = &self.text.as_bytes()[line.start..];
            self.next_comment = line.start + COMMENT_OPENER.find(rest).unwrap_or(rest.len());
        }
        self.next_comment < line.end()
    }

    /// Records the line's HTML comments, and returns whether the last one ends on a later line.
    fn comments(&mut self, line: Line) -> bool {
        let (content, mut done, mut is_in_code) = (line.content, 0, false);
        for at in memchr::memchr_iter(b'<', content.as_bytes()) {
            if at < done || !content[at..].starts_with("<!--") {
                continue;
            }
            let runs = content.as_bytes()[done..at].chunk_by(|a, b| a == b);
            is_in_code ^= runs.filter(|run| run[0] == b'`').count() % 2 == 1;
            done = at;
            if is_in_code {
                continue;
            }
            let Some(end) = self.skip_past("-->", line, at) else { return false };
            self.literal(LiteralKind::Comment, line.start + at, Some(end));
            done = end - line.start;
            if done > content.len() {
                return true;
            }
        }
        false
    }

    /// Records the fence, unless pandoc reads the line as text.
    fn div_fence(&mut self, line: Line, start: &LineStart) -> bool {
        let (range, rest) = (line.content_range(), line.content[start.end..].trim_ascii_start());
        if rest.is_empty() {
            let Some(&innermost) = self.open_divs.last() else {
                self.found.stray_div_fences.push(range);
                return true;
            };
            self.end_sections(1, range.start);
            self.open_divs.pop();
            self.found.divs[innermost].close = Some(range);
            return true;
        }
        if self.above == Above::Paragraph && !start.is_list_item && !start.is_quoted {
            return false;
        }
        let Some(attributes) =
            div_attributes(self.text, range.end - rest.len()..range.end, self.is_quarto)
        else {
            return false;
        };
        let parent = self.open_divs.last().copied();
        self.open_divs.push(self.found.divs.len());
        self.found.divs.push(Div { open: range, close: None, attributes, parent });
        true
    }

    fn hash_heading(&mut self, line: Line, level: usize) -> bool {
        let (range, rest) = (line.content_range(), &line.content[level..]);
        let is_heading = level <= 6 && (rest.is_empty() || rest.starts_with([' ', '\t']));
        if is_heading {
            self.heading(level as u8, range.clone(), range.start + level..range.end, self.above);
        }
        is_heading
    }

    fn heading(&mut self, level: u8, range: Range<usize>, content: Range<usize>, above: Above) {
        let (title, attributes) = split_heading(self.text, content);
        self.end_sections(level, range.start);
        self.open_sections.push((self.found.headings.len(), self.open_divs.len()));
        let section_end = self.text.len();
        self.found.headings.push(Heading { level, range, title, attributes, above, section_end });
    }

    /// Ends the open sections of the innermost div that are at this level or below it.
    fn end_sections(&mut self, level: u8, end: usize) {
        let (headings, depth) = (&mut self.found.headings, self.open_divs.len());
        let ends = |headings: &[Heading], (index, divs): (usize, usize)| {
            divs == depth && headings[index].level >= level
        };
        while let Some((index, _)) = self.open_sections.pop_if(|it| ends(headings, *it)) {
            headings[index].section_end = end;
        }
    }
}
