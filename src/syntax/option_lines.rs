//! Finds the option lines at the top of a chunk and cuts off their comment marks, as xfun's
//! `divide_chunk` does.

use std::ops::Range;

use rowan::GreenNode;

use super::SyntaxKind;
use super::fence::{Header, unindented};
use super::generated::comments::comment_marks;
use super::green::{Child, node, token};
use super::lines::{Line, lines};

/// The marks around an option line, such as `#| ` and nothing, or `/*| ` and `*/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Comment {
    pub open: &'static str,
    pub close: &'static str,
}

impl Comment {
    /// What knitr accepts for every engine.
    pub const HASH: Self = Self { open: "#| ", close: "" };

    pub fn of_engine(engine: &str) -> Self {
        comment_marks(engine).map_or(Self::HASH, |(open, close)| Self { open, close })
    }

    /// The comment with which the line would start option lines, if it came first in the chunk.
    pub fn starting(engine: &str, line: &str) -> Option<Self> {
        [Self::of_engine(engine), Self::HASH].into_iter().find(|it| line.starts_with(it.open))
    }

    fn is_closed(self, line: &str) -> bool {
        line.trim_end_matches([' ', '\t']).ends_with(self.close)
    }

    /// The part of an option line between the marks. knitr removes as many characters from the end
    /// as the closing mark has, even if spaces follow the mark.
    fn inside(self, line: &str) -> Range<usize> {
        let start = if line.starts_with(self.open) { self.open.len() } else { 0 };
        let end = line.len() - if self.is_closed(line) { self.close.len() } else { 0 };
        start..end.max(start)
    }
}

/// The `OptionLines` node for the option lines of a chunk with this header.
pub(crate) fn parse(header: Header, text: &str) -> GreenNode {
    let indent = header.indent();
    let first = unindented(Line::at(text, 0).content, indent);
    let comment = Comment::starting(header.engine, first).unwrap_or(Comment::HASH);
    let option_line = |line: Line| {
        let marked = unindented(line.content, indent);
        let content = comment.inside(marked);
        let parts = [
            token(SyntaxKind::Indent, &line.content[..line.content.len() - marked.len()]),
            token(SyntaxKind::OptionOpen, &marked[..content.start]),
            token(SyntaxKind::OptionContent, &marked[content.clone()]),
            token(SyntaxKind::OptionClose, &marked[content.end..]),
            token(SyntaxKind::LineBreak, line.ending),
        ];
        Child::from(node(SyntaxKind::OptionLine, parts))
    };
    GreenNode::new(SyntaxKind::OptionLines.into(), Vec::from_iter(lines(text).map(option_line)))
}

/// How many of a chunk's unindented lines are option lines.
pub(crate) fn count<'a>(engine: &str, mut lines: impl Iterator<Item = &'a str>) -> usize {
    let Some(first) = lines.next() else { return 0 };
    let Some(comment) = Comment::starting(engine, first) else { return 0 };
    let more = if comment.close.is_empty() {
        Some(lines.take_while(|line| line.starts_with(comment.open)).count())
    } else if comment.is_closed(first) {
        lines.position(|line| !comment.is_closed(line))
    } else {
        lines.position(|line| comment.is_closed(line)).map(|last| last + 1)
    };
    // If no line ends the options, knitr takes only the first line for them.
    1 + more.unwrap_or(0)
}
