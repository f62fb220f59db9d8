//! The text of a YAML header, of prose or of a chunk, before a node is built from it.
//!
//! Comparing a block with a node allocates nothing. That makes it cheap to check an edited text
//! against its planned tree, and to reuse the nodes of an older version of the document.

use rowan::GreenNode;

use super::fence::Header;
use super::inline::inline_code;
use super::lines::lines;
use super::{AstNode, Node, SyntaxKind, ast, make};

/// The stretches of text from which `make` builds a node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Block<'a> {
    FrontMatter { open: &'a str, yaml: &'a str, close: &'a str },
    Prose(&'a str),
    Chunk { header: Header<'a>, body: &'a str, closing: &'a str },
}

impl Block<'_> {
    pub fn node(self) -> GreenNode {
        match self {
            Self::FrontMatter { open, yaml, close } => make::front_matter(open, yaml, close),
            Self::Prose(text) => make::prose(text),
            Self::Chunk { header, body, closing } => make::chunk(header, body, closing),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::FrontMatter { open, yaml, close } => open.len() + yaml.len() + close.len(),
            Self::Prose(text) => text.len(),
            Self::Chunk { header, body, closing } => header.len() + body.len() + closing.len(),
        }
    }

    /// How many nodes and option lines the block makes, at most.
    pub fn pieces(self) -> usize {
        match self {
            Self::FrontMatter { yaml, .. } => lines(yaml).count(),
            Self::Prose(text) => inline_code(text).count(),
            Self::Chunk { header, body, .. } => 1 + make::option_line_count(header, body),
        }
    }

    /// Whether [`Self::node`] would equal `node`, given that both start at the same byte of the same
    /// text. A node depends only on where its block is cut, so only the cuts are compared.
    pub fn builds(self, node: Node) -> bool {
        let is_cut_alike = match self {
            Self::FrontMatter { .. } => self.node() == node.green(),
            Self::Prose(_) => node.kind() == SyntaxKind::Prose,
            Self::Chunk { header, closing, .. } => ast::Chunk::cast(node).is_some_and(|chunk| {
                Header::of(chunk) == header
                    && chunk.closing_fence().unwrap_or_default().text == closing
            }),
        };
        is_cut_alike && node.range().len() == self.len()
    }
}
