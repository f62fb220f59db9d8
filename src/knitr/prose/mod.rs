//! The index of the prose: what pandoc's Markdown holds between the chunks.
//!
//! The syntax tree is flat, but a div, a code block or a comment may span chunks, so these are
//! indexed beside the tree. Each of the index's two layers is built on first use. The blocks are
//! read for the whole document at once, from the starts of its lines. What is inside paragraphs is
//! read one cell at a time, so a question about one cell does not lex the others.
//!
//! This is not a Markdown parser: it finds elements and their byte ranges, and builds no tree of
//! lists, quotes or tables. Its time is linear in the length of any input.

mod attributes;
mod blocks;
mod elements;
mod html_tag;
mod index;
mod inlines;
mod keys;
mod line_start;
mod link_target;
mod queries;
mod rows;
mod shortcodes;

pub use attributes::Attributes;
pub use elements::{
    Above, BlockTag, Citation, Container, Div, Heading, Id, IdOwner, Link, LinkKind, LiteralBlock,
    LiteralKind,
};
pub(super) use index::ProseIndex;
pub(super) use keys::cross_references;
pub use shortcodes::Shortcode;
