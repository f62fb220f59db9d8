//! Classifies lines that start with backticks. The parser and the checks on new text both use this.

use std::sync::LazyLock;

use logos::Logos;
use memchr::memmem::Finder;

use super::ast;
use super::lines::{Line, is_space};

#[derive(Logos, PartialEq)]
enum FenceToken {
    #[regex(r"[\t >]*```+")]
    Fence,
    #[regex(r"[\t\x0B\x0C \u{1680}\u{2000}-\u{2006}\u{2008}-\u{200A}\u{2028}\u{2029}\u{205F}\u{3000}]*\{")]
    Brace,
    #[regex("[a-zA-Z0-9_]+")]
    Engine,
}

/// A line that starts with three or more backticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FenceLine<'a> {
    /// The indentation or `>` marks, and the backticks.
    pub fence: &'a str,
    pub role: Role<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role<'a> {
    /// knitr's `chunk.begin`.
    Header(Header<'a>),
    /// knitr's `chunk.end`.
    Closing,
    /// A fence that knitr ignores, such as the start of a plain code block.
    Other,
}

/// A chunk's header line, cut into its tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header<'a> {
    pub opening: &'a str,
    pub engine: &'a str,
    pub arguments: &'a str,
    pub end: &'a str,
}

impl<'a> Header<'a> {
    pub fn of(chunk: ast::Chunk<'a>) -> Self {
        let node = chunk.chunk_header();
        let text = |token: Option<super::Token<'a>>| token.unwrap_or_default().text;
        Self {
            opening: text(node.and_then(ast::ChunkHeader::opening_fence)),
            engine: text(node.and_then(ast::ChunkHeader::engine)),
            arguments: text(node.and_then(ast::ChunkHeader::unparsed_arguments)),
            end: text(node.and_then(ast::ChunkHeader::header_end)),
        }
    }

    pub fn len(self) -> usize {
        self.opening.len() + self.engine.len() + self.arguments.len() + self.end.len()
    }

    /// The spaces, tabs and `>` marks before the backticks.
    pub fn indent(self) -> &'a str {
        &self.opening[..self.opening.bytes().take_while(|&byte| byte != b'`').count()]
    }

    /// The line that closes this chunk.
    pub fn fence(self) -> &'a str {
        self.opening.trim_end_matches(|c| c != '`')
    }

    /// Whether this header ends an open chunk of that fence: knitr's `match_chunk_begin`.
    pub fn interrupts(self, fence: &str) -> bool {
        self.opening.strip_suffix('{') == Some(fence)
    }
}

/// Classifies one line, with or without its line break.
pub(crate) fn classify(line: &str) -> Option<FenceLine<'_>> {
    let visible = line.trim_end_matches(is_space);
    let mut lexer = FenceToken::lexer(visible);
    let mut expect = |token| (lexer.next() == Some(Ok(token))).then(|| lexer.span().end);
    let fence = &line[..expect(FenceToken::Fence)?];
    let mut header = || {
        let (brace, engine) = (expect(FenceToken::Brace)?, expect(FenceToken::Engine)?);
        let arguments = visible[engine..].strip_suffix('}')?;
        (arguments.is_empty() || arguments.starts_with([' ', ','])).then(|| Header {
            opening: &line[..brace],
            engine: &line[brace..engine],
            arguments,
            end: &line[visible.len() - 1..],
        })
    };
    let role = match fence.len() == visible.len() {
        true => Role::Closing,
        false => header().map_or(Role::Other, Role::Header),
    };
    Some(FenceLine { fence, role })
}

/// Every fence line of the text. Searching for backticks skips the other lines unread.
pub(crate) fn fence_lines(text: &str) -> impl Iterator<Item = (Line<'_>, FenceLine<'_>)> {
    static BACKTICKS: LazyLock<Finder> = LazyLock::new(|| Finder::new("```"));
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next + BACKTICKS.find(&text.as_bytes()[next..])?;
            // A shortcut for the plain closing fence, which is nearly half of all fence lines.
            if text.as_bytes()[at.saturating_sub(1)..].starts_with(b"\n```\n") {
                let line = Line { start: at, content: "```", ending: "\n" };
                next = line.end();
                return Some((line, FenceLine { fence: line.content, role: Role::Closing }));
            }
            let before = text[..at].trim_end_matches([' ', '\t', '>']);
            let line = Line::at(text, before.len());
            next = line.end();
            if (before.is_empty() || before.ends_with(['\n', '\r']))
                && let Some(fence) = classify(&text[line.start..next])
            {
                return Some((line, fence));
            }
        }
    })
}

/// A chunk's line as knitr runs it. knitr strips the indentation, and then once more without its
/// trailing spaces, which is how a bare `>` becomes a blank line.
pub(crate) fn unindented<'a>(line: &'a str, indent: &str) -> &'a str {
    if indent.is_empty() {
        return line;
    }
    let line = line.strip_prefix(indent).unwrap_or(line);
    line.strip_prefix(indent.trim_end()).unwrap_or(line)
}
