//! The content of a chunk's option lines, joined into the text that knitr reads as YAML or as R.

use std::ops::Range;

use rowan::GreenNode;

use super::arguments::Arguments;
use crate::syntax::fence::Header;
use crate::syntax::lines::is_space;
use crate::syntax::option_lines::{self, Comment};
use crate::syntax::yaml::{self, Entry};
use crate::syntax::{Node, Token, ast};

#[derive(Debug)]
pub(crate) struct OptionText {
    green: GreenNode,
    pub comment: Comment,
    /// Each line ends with `\n`.
    pub text: String,
    pub items: Items,
    /// True if some line lacks its closing mark. Such lines cannot be rewritten one by one.
    pub is_one_comment: bool,
    /// Where each line starts, in `text` and in the chunk.
    starts: Vec<(usize, usize)>,
}

#[derive(Debug)]
pub(crate) enum Items {
    Yaml(Vec<Entry>),
    R(Arguments),
}

impl OptionText {
    /// Reads a chunk's `unparsed_option_lines` token.
    pub fn read(header: Header, unparsed: Token) -> Option<Self> {
        let green = option_lines::parse(header, unparsed.text);
        let tree = ast::OptionLines(Node::root(&green));
        let comment = Comment::starting(header.engine, tree.lines().next()?.option_open()?.text)?;
        let mut text = String::with_capacity(unparsed.text.len());
        let (mut starts, mut is_one_comment) = (Vec::new(), false);
        for line in tree.lines() {
            let before_content = line.option_open().or_else(|| line.indent());
            let start = before_content.map_or(line.0.range().start, |it| it.range().end);
            starts.push((text.len(), unparsed.start + start));
            text.extend([line.option_content().unwrap_or_default().text, "\n"]);
            is_one_comment |= !comment.close.is_empty() && line.option_close().is_none();
        }
        let items = match starts_with_key(&text) {
            true => Items::Yaml(yaml::entries(&text, 0)),
            false => Items::R(Arguments::of_lines(text.strip_suffix('\n')?)),
        };
        Some(Self { green, comment, text, items, is_one_comment, starts })
    }

    /// The lines' nodes, with offsets counted from the start of the first line.
    pub fn lines(&self) -> impl Iterator<Item = ast::OptionLine<'_>> {
        ast::OptionLines(Node::root(&self.green)).lines()
    }

    /// The text without its final line break, which is what knitr parses.
    pub fn content(&self) -> &str {
        &self.text[..self.text.len() - 1]
    }

    /// Where a range of `text` lies in the chunk.
    pub fn in_chunk(&self, range: Range<usize>) -> Range<usize> {
        let offset = |offset: usize| {
            let line = self.starts.partition_point(|&(start, _)| start <= offset).saturating_sub(1);
            self.starts[line].1 + offset.min(self.content().len()) - self.starts[line].0
        };
        offset(range.start)..offset(range.end)
    }
}

/// Whether knitr takes option lines for YAML: the first must match `^[^ :]+:($|\s)`.
pub(crate) fn starts_with_key(text: &str) -> bool {
    let first = text.split('\n').next().unwrap_or_default();
    first.split_once(':').is_some_and(|(key, after)| {
        !key.is_empty() && !key.contains(' ') && after.chars().next().is_none_or(is_space)
    })
}
