//! The second layer of the index: what the paragraphs of one prose cell hold.

use std::ops::Range;

use logos::Logos;

use super::attributes::Attributes;
use super::elements::{BlockTag, Citation, Container, Id, IdOwner, Link, LinkKind};
use super::html_tag::rest_of_tag;
use super::{keys, link_target};
use crate::syntax::lines::lines;

/// The byte that stands in for inline code and shortcodes, whose results we do not know.
pub(super) const COMPUTED: u8 = 1;

/// After this many searches for a closer have failed in one paragraph, later searches look only
/// [`SHORT_REACH`] bytes ahead. This keeps the time linear however many openers lack a closer.
const FAILED_SEARCHES: usize = 32;
const SHORT_REACH: usize = 256;

/// How many lines above a table's attributes the start of its caption is looked for.
const CAPTION_LINES: usize = 20;

#[derive(Debug, Default)]
pub(super) struct Inlines {
    pub code_spans: Vec<Range<usize>>,
    /// Every `@key`, also those that are cross-references or name an example.
    pub citations: Vec<Citation>,
    /// The labels of numbered examples, which are defined by a line that starts with `(@label)`.
    pub example_labels: Vec<Range<usize>>,
    pub links: Vec<Link>,
    pub ids: Vec<Id>,
    pub block_tags: Vec<BlockTag>,
}

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[^\\`$\[\]@{<|]+")]
enum InlineToken {
    #[regex(r"\\[!-/:-@\[-`{-~]")]
    Escape,
    #[regex(r"\\begin\{[a-zA-Z0-9*]+\}")]
    BeginEnvironment,
    #[regex(r"\\end\{[a-zA-Z0-9*]+\}")]
    EndEnvironment,
    #[regex(r"\\label\{[^{}\\\r\n]+\}")]
    TexLabel,
    #[regex(r"\\#[a-zA-Z]+:[a-zA-Z0-9/-]+\)")]
    BookdownLabel,
    #[regex("`+")]
    Backticks,
    #[token("$$")]
    DisplayMath,
    #[token("$")]
    Math,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("@")]
    At,
    #[token("{")]
    Brace,
    #[regex(r"<[a-zA-Z][a-zA-Z0-9+.-]*:[^<> \t\r\n]+>")]
    AutomaticLink,
    #[regex("</?[a-zA-Z][a-zA-Z0-9-]*")]
    Tag,
    /// In a grid table, the start of a cell that holds indented code.
    #[token("|     ")]
    IndentedCell,
}

impl Inlines {
    /// Reads a cell that starts at `offset` in the document. In `text`, literal blocks must have
    /// been overwritten with spaces, and inline code and shortcodes with [`COMPUTED`].
    pub fn read(text: &str, offset: usize) -> Self {
        let mut reader = InlineReader {
            found: Self::default(),
            text,
            offset,
            paragraph: 0..0,
            failed_searches: 0,
            open_brackets: Vec::new(),
            math_end: 0,
            open_environments: 0,
        };
        let mut start = 0;
        for blank in lines(text).filter(|line| line.content.trim_ascii_end().is_empty()) {
            reader.read_paragraph(std::mem::replace(&mut start, blank.end())..blank.start);
        }
        reader.read_paragraph(start..text.len());
        reader.found
    }
}

/// Its offsets count from the start of the cell, and those in `found` from that of the document.
struct InlineReader<'a> {
    found: Inlines,
    text: &'a str,
    offset: usize,
    paragraph: Range<usize>,
    failed_searches: usize,
    open_brackets: Vec<usize>,
    /// Where the latest math ends.
    math_end: usize,
    /// How many TeX environments are open. Unlike math, they may span paragraphs.
    open_environments: usize,
}

impl<'a> InlineReader<'a> {
    fn read_paragraph(&mut self, range: Range<usize>) {
        let mut lexer = InlineToken::lexer(&self.text[range.clone()]);
        (self.paragraph, self.failed_searches) = (range.clone(), 0);
        self.open_brackets.clear();
        while let Some(token) = lexer.next() {
            let span = range.start + lexer.span().start..range.start + lexer.span().end;
            if let Some(end) = token.ok().and_then(|token| self.element(token, span.clone())) {
                lexer.bump(end - span.end);
            }
        }
    }

    /// Records what a token starts. Returns its end if the lexer must skip to there.
    fn element(&mut self, token: InlineToken, span: Range<usize>) -> Option<usize> {
        let is_in_tex = span.start < self.math_end || self.open_environments > 0;
        match token {
            InlineToken::TexLabel => {
                self.id(IdOwner::Label, span.start + "\\label{".len()..span.end - 1)
            }
            InlineToken::BookdownLabel => {
                self.id(IdOwner::Label, span.start + "\\#".len()..span.end - 1)
            }
            InlineToken::BeginEnvironment => {
                self.open_environments += 1;
                self.block_tag(Container::TexEnvironment, true, span.start);
            }
            InlineToken::EndEnvironment => {
                self.open_environments = self.open_environments.saturating_sub(1);
                self.block_tag(Container::TexEnvironment, false, span.start);
            }
            InlineToken::Backticks if span.start >= self.math_end => return self.code_span(span),
            InlineToken::Escape | InlineToken::Backticks => {}
            _ if is_in_tex => {}
            InlineToken::DisplayMath => {
                self.math_end =
                    span.end + self.search(span.end, |rest| rest.find("$$"))? + "$$".len();
            }
            InlineToken::Math => self.math_end = span.end + self.search(span.end, math_length)?,
            InlineToken::OpenBracket => self.open_brackets.push(span.start),
            InlineToken::CloseBracket => return self.after_brackets(span.end),
            InlineToken::At => return self.citation(span.start),
            InlineToken::Brace => return self.lone_attributes(span.start),
            InlineToken::AutomaticLink => {
                self.link(LinkKind::Automatic, span.clone(), span.start + 1..span.end - 1)
            }
            InlineToken::IndentedCell if self.rest(self.paragraph.start).starts_with("+-") => {
                return Some(
                    span.end + self.search(span.end, |rest| rest.find(['|', '\r', '\n']))?,
                );
            }
            InlineToken::IndentedCell => {}
            InlineToken::Tag => return self.html_tag(span),
        }
        None
    }

    /// Runs a search on the rest of the paragraph from an offset.
    fn search<T>(&mut self, from: usize, find: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut rest = &self.text[from..self.paragraph.end];
        if self.failed_searches >= FAILED_SEARCHES {
            rest = &rest[..rest.floor_char_boundary(SHORT_REACH)];
        }
        let found = find(rest);
        self.failed_searches += usize::from(found.is_none());
        found
    }

    fn rest(&self, from: usize) -> &'a str {
        &self.text[from..self.paragraph.end]
    }

    fn in_document(&self, range: Range<usize>) -> Range<usize> {
        self.offset + range.start..self.offset + range.end
    }

    /// Whether only spaces stand between the start of a line and the offset.
    fn starts_line(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches(' ');
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    fn is_computed(&self, range: Range<usize>) -> bool {
        self.text.as_bytes()[range].contains(&COMPUTED)
    }

    fn id(&mut self, owner: IdOwner, name: Range<usize>) {
        if !name.is_empty() && !self.is_computed(name.clone()) {
            self.found.ids.push(Id { owner, range: self.in_document(name) });
        }
    }

    fn link(&mut self, kind: LinkKind, range: Range<usize>, target: Range<usize>) {
        let is_computed = self.is_computed(target.clone());
        let (range, target) = (self.in_document(range), self.in_document(target));
        self.found.links.push(Link { kind, range, target, is_computed });
    }

    fn block_tag(&mut self, container: Container, is_opening: bool, start: usize) {
        self.found.block_tags.push(BlockTag { container, is_opening, start: self.offset + start });
    }

    fn code_span(&mut self, opener: Range<usize>) -> Option<usize> {
        let length = self.search(opener.end, |rest| {
            let mut done = 0;
            loop {
                let start = done + memchr::memchr(b'`', &rest.as_bytes()[done..])?;
                done = rest.len() - rest[start..].trim_start_matches('`').len();
                if done - start == opener.len() {
                    return Some(done);
                }
            }
        })?;
        let end = opener.end + length;
        self.found.code_spans.push(self.in_document(opener.start..end));
        self.attributes(IdOwner::Code, end).or(Some(end))
    }

    /// Reads the attributes at an offset, if there are any, and returns their end.
    fn attributes(&mut self, owner: IdOwner, start: usize) -> Option<usize> {
        if !self.rest(start).starts_with('{') {
            return None;
        }
        let (attributes, length) = self.search(start, |rest| Attributes::read(rest, start))?;
        if let Some(id) = attributes.id {
            self.id(owner, id);
        }
        Some(start + length)
    }

    /// Attributes that touch no element. Those of headings and divs are in the first layer.
    fn lone_attributes(&mut self, start: usize) -> Option<usize> {
        let (attributes, length) = self.search(start, |rest| Attributes::read(rest, start))?;
        let before = self.text[self.paragraph.start..start].trim_ascii_end();
        let is_caption = || {
            let after = self.rest(start + length).trim_start_matches([' ', '\t']);
            let has_mark = |text: &str| {
                let text = text.trim_ascii_start();
                text == ":" || [": ", "Table:", "table:"].iter().any(|mark| text.starts_with(mark))
            };
            (after.is_empty() || after.starts_with(['\r', '\n']))
                && before.rsplit(['\r', '\n']).take(CAPTION_LINES).any(has_mark)
        };
        match attributes.id {
            Some(id) if before.ends_with("$$") => self.id(IdOwner::Equation, id),
            Some(id) if is_caption() => self.id(IdOwner::Table, id),
            _ => {}
        }
        Some(start + length)
    }

    /// Reads what follows a `]` that ends at `end`: an address, attributes, or nothing.
    fn after_brackets(&mut self, end: usize) -> Option<usize> {
        let start = self.open_brackets.pop()?;
        let shifted = |target: Range<usize>| end + target.start..end + target.end;
        if self.rest(start).starts_with("[^") {
            return None;
        }
        if self.rest(end).starts_with(':')
            && self.starts_line(start)
            && !self.rest(start).starts_with("[@")
        {
            let (target, length) = self.search(end, link_target::after_colon)?;
            self.link(LinkKind::Definition, start..end + length, shifted(target));
            return Some(end + length);
        }
        if !self.rest(end).starts_with('(') {
            return self.attributes(IdOwner::Span, end);
        }
        let (target, length) = self.search(end, link_target::in_parentheses)?;
        let before = &self.text[..start];
        let (kind, owner, start) = match before.ends_with('!') && !before.ends_with("\\!") {
            true => (LinkKind::Image, IdOwner::Image, start - 1),
            false => (LinkKind::Inline, IdOwner::Span, start),
        };
        self.link(kind, start..end + length, shifted(target));
        self.attributes(owner, end + length).or(Some(end + length))
    }

    fn citation(&mut self, at: usize) -> Option<usize> {
        let key = keys::citation_key(self.text, at)?;
        let (after, end) = (self.rest(key.end), key.end);
        if self.text[..at].ends_with('(') && self.starts_line(at - 1) && after.starts_with(") ") {
            self.found.example_labels.push(self.in_document(key));
        } else if !after.trim_start_matches(['-', ':']).starts_with(char::from(COMPUTED)) {
            self.found.citations.push(Citation { key: self.in_document(key) });
        }
        Some(end)
    }

    fn html_tag(&mut self, opener: Range<usize>) -> Option<usize> {
        if !self.rest(opener.end).starts_with([' ', '\t', '\r', '\n', '/', '>']) {
            return None;
        }
        let (length, id) = self.search(opener.end, rest_of_tag)?;
        let (name, is_opening) = match &self.text[opener.start + 1..opener.end] {
            closing if closing.starts_with('/') => (&closing[1..], false),
            opening => (opening, true),
        };
        for (tag, container) in [("div", Container::HtmlDiv), ("details", Container::HtmlDetails)] {
            if name.eq_ignore_ascii_case(tag) {
                self.block_tag(container, is_opening, opener.start);
            }
        }
        if let Some(id) = id {
            self.id(IdOwner::Html, opener.end + id.start..opener.end + id.end);
        }
        Some(opener.end + length)
    }
}

/// The length of inline math after its first `$`. The dollars must touch the formula, and no digit
/// may follow the second, so that prices are not math.
fn math_length(rest: &str) -> Option<usize> {
    let (end, _) = rest.match_indices('$').find(|(at, _)| !rest[..*at].ends_with('\\'))?;
    let is_math = rest[..end].trim_ascii().len() == end
        && !rest[end + 1..].starts_with(|c: char| c.is_ascii_digit());
    is_math.then_some(end + 1)
}
