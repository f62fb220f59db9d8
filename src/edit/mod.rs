//! Tree to tree, or a refusal.
//!
//! An edit takes a [`Document`](crate::knitr::Document) and returns a new one; it does no I/O. Every edit goes through
//! one pipeline (`draft`), which keeps every byte that the edit did not mean to change, and parses
//! the result again to check that it is what the edit planned.

mod alignment;
mod cells;
mod chunk_text;
mod create;
mod delta;
mod divs;
mod draft;
mod edited;
mod front_matter;
mod joins;
mod lookup;
mod merge;
mod new_text;
mod option_value;
mod options;
mod piece;
mod refusal;
mod rename;
mod replace;
mod reversal;
mod rewrite;
mod sections;
mod split;
mod text_edit;
mod yaml_entries;

pub use alignment::{Alignment, Difference};
pub use cells::{
    NewChunk, add_chunk, add_prose, append, delete_cell, move_cell, prepend, replace_source,
};
pub use create::{NewDocument, create};
pub use delta::Delta;
pub use edited::Edited;
pub use front_matter::{remove_key, set_key};
pub use lookup::{cell, chunk};
pub use merge::merge_chunks;
pub use options::{remove_option, set_option};
pub use refusal::Refusal;
pub use rename::{Renamed, rename_chunk};
pub use replace::replace_text;
pub use reversal::Reversal;
pub use sections::move_section;
pub use split::split_chunk;
pub use text_edit::TextEdit;
