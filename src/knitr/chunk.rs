//! A code chunk. It stores no position, so the next version of an edited document can reuse it
//! together with its parsed options.

use std::sync::{Arc, LazyLock, OnceLock};

use rowan::GreenNode;

use super::option_text::OptionText;
use super::{Fingerprint, OptionLocation, Options, Value};
use crate::syntax::fence::{Header, unindented};
use crate::syntax::lines::{is_blank, lines};
use crate::syntax::{Node, Token, ast, make};

/// A code chunk. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Chunk(Arc<ChunkData>);

#[derive(Debug)]
struct ChunkData {
    green: GreenNode,
    options: OnceLock<Option<Box<Options>>>,
    fingerprint: OnceLock<Fingerprint>,
}

impl Chunk {
    pub(crate) fn new(header: Header, body: &str, closing: &str) -> Self {
        let green = make::chunk(header, body, closing);
        Self(Arc::new(ChunkData { green, options: OnceLock::new(), fingerprint: OnceLock::new() }))
    }

    pub(super) fn fingerprint(&self) -> &OnceLock<Fingerprint> {
        &self.0.fingerprint
    }

    /// Whether the two are clones of one chunk. This compares pointers, not text.
    pub(super) fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn green(&self) -> &GreenNode {
        &self.0.green
    }

    /// The chunk's tree, with offsets counted from its start.
    pub fn tree(&self) -> ast::Chunk<'_> {
        ast::Chunk(Node::root(self.green()))
    }

    pub(crate) fn header(&self) -> Header<'_> {
        Header::of(self.tree())
    }

    /// The option lines as written; empty if there are none.
    fn written_option_lines(&self) -> &str {
        self.tree().unparsed_option_lines().unwrap_or_default().text
    }

    pub(crate) fn option_line_count(&self) -> usize {
        lines(self.written_option_lines()).count()
    }

    /// The lines below the option lines, as written.
    pub(crate) fn written_code(&self) -> Token<'_> {
        self.tree().code().unwrap_or_default()
    }

    /// Everything between the fences, as written.
    pub(crate) fn body(&self) -> String {
        [self.written_option_lines(), self.written_code().text].concat()
    }

    /// The closing fence with its line break; empty if nothing closes the chunk.
    pub(crate) fn closing(&self) -> &str {
        self.tree().closing_fence().unwrap_or_default().text
    }

    /// The engine as the header names it.
    pub fn engine(&self) -> &str {
        self.header().engine
    }

    /// The language that the code runs in: the engine, unless an `engine` option overrides it.
    pub fn language(&self) -> &str {
        let engine = self.engine();
        // For any engine but R, knitr appends `engine=` to the header's options, which overrides an
        // `engine` option written in the header.
        let counts = |option: &&super::ChunkOption| {
            engine.eq_ignore_ascii_case("r")
                || option.spellings().iter().all(|it| it.location != OptionLocation::Header)
        };
        let option = self.options().get("engine").filter(counts);
        match option.and_then(|option| option.winner().value.as_text()).unwrap_or(engine) {
            "R" => "r",
            language => language,
        }
    }

    /// The label and the options.
    pub fn options(&self) -> &Options {
        static NONE: LazyLock<Options> = LazyLock::new(|| Options::read(Token::default(), None));
        let read = || {
            let arguments =
                self.tree().chunk_header().and_then(ast::ChunkHeader::unparsed_arguments);
            let lines = self
                .tree()
                .unparsed_option_lines()
                .and_then(|lines| OptionText::read(self.header(), lines));
            (arguments.is_some() || lines.is_some())
                .then(|| Box::new(Options::read(arguments.unwrap_or_default(), lines)))
        };
        self.0.options.get_or_init(read).as_deref().unwrap_or(&NONE)
    }

    /// The label that knitr uses, unless it makes one up.
    pub fn label(&self) -> Option<&str> {
        self.options().label()
    }

    /// The lines between the fences, option lines included, without the chunk's indentation.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let indent = self.header().indent();
        let written = lines(self.written_option_lines()).chain(lines(self.written_code().text));
        written.map(move |line| unindented(line.content, indent))
    }

    /// The cell's text: its lines, without a line break after the last. If all lines are empty, each
    /// keeps its `\n`, so that the text differs from that of a chunk with no lines.
    pub fn text(&self) -> String {
        let mut text: String = self.lines().flat_map(|line| [line, "\n"]).collect();
        if text.bytes().any(|byte| byte != b'\n') {
            text.pop();
        }
        text
    }

    /// How many lines the cell's text has, which leaves out one empty line before the fence.
    pub fn line_count(&self) -> usize {
        let tally = |(count, _, has_text): (usize, bool, bool), line: &str| {
            (count + 1, line.is_empty(), has_text || !line.is_empty())
        };
        let (count, ends_empty, has_text) = self.lines().fold((0, false, false), tally);
        count - usize::from(ends_empty && has_text)
    }

    /// How many lines stand above the code: the option lines, and one blank line after them.
    pub fn preamble_lines(&self) -> usize {
        let count = self.option_line_count();
        count + usize::from(count > 0 && self.lines().nth(count).is_some_and(is_blank))
    }

    /// The lines that knitr runs.
    pub fn code_lines(&self) -> impl Iterator<Item = &str> {
        self.lines().skip(self.preamble_lines())
    }

    /// Whether `eval` picks expressions by their numbers, as `-2` and `c(1, 3)` do.
    pub(crate) fn numbers_its_expressions(&self) -> bool {
        match self.options().value("eval") {
            Some(Value::Number(..) | Value::List(_)) => true,
            Some(Value::Code(code)) => {
                code.chars().all(|c| c.is_ascii_digit() || "-:,c()L ".contains(c))
                    && code.contains(char::is_numeric)
            }
            _ => false,
        }
    }

    /// Whether the chunk has code, its own or from `file` or `code`. Only a chunk without code may
    /// repeat another's label.
    pub fn has_code(&self) -> bool {
        let supplies = |key| self.options().value(key).is_some_and(|value| *value != Value::Null);
        self.code_lines().next().is_some() || supplies("file") || supplies("code")
    }
}

/// The inverse of [`Chunk::text`].
pub(crate) fn lines_of_text(text: &str) -> Vec<&str> {
    if text.bytes().all(|byte| byte == b'\n') {
        vec![""; text.len()]
    } else {
        text.split('\n').collect()
    }
}
