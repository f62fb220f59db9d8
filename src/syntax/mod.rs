//! Text to a lossless tree.
//!
//! Parsing never fails and never loses a byte. The tree is physical layout only, and flat: the
//! YAML header, prose and chunks are the root's children, whatever the input nests.
//! `grammar/rmd.ungram` gives its shape.

mod block;
pub(crate) mod fence;
mod generated;
pub(crate) mod inline;
mod line_index;
pub(crate) mod lines;
pub(crate) mod make;
mod node;
pub(crate) mod option_lines;
mod parser;
pub(crate) mod yaml;

pub(crate) use block::Block;
pub use generated::SyntaxKind;
pub use line_index::{Encoding, LineIndex, Position};
pub use lines::LineEnding;
pub(crate) use lines::excerpt;
pub use node::{AstNode, Node, RmdLanguage, SyntaxNode, Token};
pub use parser::{FenceError, Parse, parse};
pub(crate) use parser::{cut, cut_as_knitr, header_line_count};

/// Typed views of the tree's nodes.
pub mod ast {
    pub use super::generated::{
        Cell, Chunk, ChunkHeader, Document, FrontMatter, InlineCode, OptionLines, Prose, YamlBlock,
        YamlEntry,
    };
}

/// A UTF-8 byte order mark.
pub(crate) const BOM: &str = "\u{feff}";
