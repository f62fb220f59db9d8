//! Text to a lossless tree.
//!
//! Parsing never fails and never loses a byte. The tree is physical layout only, and flat: the
//! YAML header, prose and chunks are the root's children, whatever the input nests.
//! `grammar/rmd.ungram` gives its shape.

pub(crate) mod arguments;
mod block;
mod expand;
pub(crate) mod fence;
mod green;
pub(crate) mod inline;
mod line_index;
pub(crate) mod lines;
pub(crate) mod make;
mod node;
pub(crate) mod option_lines;
mod parser;
pub(crate) mod r;
pub(crate) mod yaml;

mod generated {
    pub mod comments;
    pub mod kinds;
    pub mod nodes;
}

pub(crate) use block::Block;
pub use generated::kinds::SyntaxKind;
pub use line_index::{Encoding, LineIndex, Position};
pub use lines::LineEnding;
pub(crate) use lines::{BOM, excerpt};
pub use node::{AstNode, Node, RmdLanguage, SyntaxNode, Token};
pub use parser::{FenceError, Parse, parse};
pub(crate) use parser::{cut, cut_as_knitr, header_line_count};

/// Typed views of the tree's nodes.
pub mod ast {
    pub use super::generated::nodes::*;
}
