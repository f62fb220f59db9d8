//! The inline code of a document, read from the tree's `InlineCode` nodes.

use std::ops::Range;

use super::{Cell, Dialect, Document};
use crate::syntax::{AstNode, Token, ast};

/// One piece of inline code: knitr's `` `r x` ``, or in Quarto also `` `{r} x` ``.
#[derive(Clone, Debug)]
pub struct InlineCode<'a> {
    /// `r`, `python` or `julia`.
    pub language: &'a str,
    /// Its bytes in the document, with the backticks.
    pub range: Range<usize>,
    /// The code as written, and its offset in the document.
    pub code: Token<'a>,
}

impl Document {
    /// The inline code that starts within a range of bytes, in order, in the YAML header and in
    /// prose. As in knitr, code inside a Markdown code block or a comment counts too.
    pub fn inline_code(&self, range: Range<usize>) -> impl Iterator<Item = InlineCode<'_>> {
        let yaml = self.yaml_range();
        let header = self.front_matter().filter(|_| range.start < yaml.end);
        let cells = self.cells_overlapping(&range).filter_map(|index| match &self.cells()[index] {
            Cell::Prose(prose) => Some((self.cell_range(index).start, prose.tree())),
            Cell::Chunk(_) => None,
        });
        let trees = header.map(|header| (yaml.start, header.as_prose())).into_iter().chain(cells);
        trees
            .flat_map(|(offset, prose)| prose.inline_code().map(move |node| (offset, node)))
            .filter_map(|(offset, node)| read(node, offset, self.dialect()))
            .filter(move |inline| range.contains(&inline.range.start))
    }
}

fn read(node: ast::InlineCode<'_>, offset: usize, dialect: Dialect) -> Option<InlineCode<'_>> {
    let opener = node.inline_open()?.text.trim_end();
    let language = match opener.strip_prefix("`{").and_then(|it| it.strip_suffix('}')) {
        Some(_) if dialect == Dialect::RMarkdown => return None,
        Some(language) => language,
        None => "r",
    };
    let (range, body) = (node.syntax().range(), node.inline_body()?);
    let code = Token { start: offset + body.start, ..body };
    Some(InlineCode { language, range: offset + range.start..offset + range.end, code })
}
