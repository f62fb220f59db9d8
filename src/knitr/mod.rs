//! Tree to meaning: what knitr, rmarkdown and Quarto make of a document.
//!
//! Meaning is computed on demand and carries byte ranges back into the text. Nothing here does
//! I/O or runs R; `corpus/` holds real knitr's answers to compare with.

pub(crate) mod arguments;
mod block_text;
mod cell;
mod chunk;
mod document;
mod find_references;
mod find_stops;
mod fingerprint;
mod front_matter;
mod generated;
mod includes;
mod inline_code;
pub(crate) mod names;
pub(crate) mod option_text;
mod options;
mod prose;
mod reference;
mod size;
mod stop;
mod value;
pub(crate) mod yaml;

pub use arguments::ArgumentError;
pub use cell::{Cell, PlacedChunk, Prose};
pub use chunk::Chunk;
pub(crate) use chunk::lines_of_text;
pub(crate) use document::Parts;
pub use document::{Dialect, Document};
pub use fingerprint::Fingerprint;
pub use front_matter::FrontMatter;
pub use includes::{Include, IncludeKind};
pub use inline_code::InlineCode;
pub use options::{ChunkOption, OptionError, OptionLocation, Options, Spelling};
pub use prose::{
    Above, Attributes, BlockTag, Citation, Container, Div, Heading, Id, IdOwner, Link, LinkKind,
    LiteralBlock, LiteralKind, Shortcode,
};
pub use reference::{Reference, ReferenceKind};
pub use size::TooLarge;
pub use stop::{Stop, StopReason};
pub use value::{Pair, Value};
pub use yaml::{YamlError, YamlProblem};
