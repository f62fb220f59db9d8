//! Adding, removing, moving and rewriting cells.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::saved::Saved;
use super::spec::Tool;
use super::view::{Extent, Target};
use super::{Call, Effect, Failure, Group};
use crate::edit::{self, NewChunk};

/// Insert a chunk, with its label and options, or markdown. Chunk source has no fences; markdown
/// has no chunks.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AddCell {
    file_path: String,
    /// Goes before this cell; -1 appends
    index: i64,
    #[serde(default)]
    source: String,
    #[serde(default)]
    cell_type: CellType,
    /// Default: r
    #[serde(default)]
    language: String,
    #[serde(default)]
    label: String,
    /// Values are R code: {"echo":"FALSE","fig.cap":"'Text'"}
    #[serde(default)]
    #[schemars(with = "std::collections::HashMap<String, String>")]
    options: Map<String, Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CellType {
    #[default]
    Code,
    Markdown,
}

impl Tool for AddCell {
    const NAME: &str = "add_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let new = NewChunk {
            language: if self.language.is_empty() { "r" } else { &self.language },
            label: &self.label,
            options: self
                .options
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
                .collect(),
            source: &self.source,
        };
        call.edit(&self.file_path, |it| {
            let index = it.insertion_index(self.index)?;
            match self.cell_type {
                CellType::Code => {
                    Ok(edit::add_chunk(&it.document, index, &new, it.context().engine)?)
                }
                CellType::Markdown if new.label.is_empty() && new.options.is_empty() => {
                    Ok(edit::add_prose(&it.document, index, new.source)?)
                }
                CellType::Markdown => Err(Failure::new(
                    "Markdown has no label or options. Leave them out, or add a code cell.",
                )),
            }
        })
    }
}

/// Replace a cell's whole text. A chunk keeps its header, and its #| lines unless the text starts
/// with some.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReplaceCellSource {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    new_source: String,
    /// Also change the chunk's language
    language: Option<String>,
}

impl Tool for ReplaceCellSource {
    const NAME: &str = "replace_cell_source";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let language = self.language.as_deref().filter(|language| !language.is_empty());
        call.edit(&self.file_path, |it| {
            let index = it.target(&self.target)?;
            let edited = edit::replace_source(&it.document, index, &self.new_source, language)?;
            if edited.document.text() != it.document.text() {
                let extent = if edited.kept_option_lines { Extent::Code } else { Extent::Text };
                it.require_seen(index, extent)?;
            }
            Ok(edited)
        })
    }
}

/// Add lines at the top of a cell, below any #| lines.
#[derive(Deserialize, JsonSchema)]
pub(super) struct PrependToCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    source: String,
}

impl Tool for PrependToCell {
    const NAME: &str = "prepend_to_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            Ok(edit::prepend(&it.document, it.target(&self.target)?, &self.source)?)
        })
    }
}

/// Add lines at the end of a cell.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AppendToCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    source: String,
}

impl Tool for AppendToCell {
    const NAME: &str = "append_to_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            Ok(edit::append(&it.document, it.target(&self.target)?, &self.source)?)
        })
    }
}

/// Delete a cell.
#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
}

impl Tool for DeleteCell {
    const NAME: &str = "delete_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            let index = it.target(&self.target)?;
            it.require_seen(index, Extent::Whole)?;
            Ok(edit::delete_cell(&it.document, index)?)
        })
    }
}

/// Move a cell; to_index is its index afterwards.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MoveCell {
    file_path: String,
    from_index: Option<i64>,
    /// Label, instead of from_index
    chunk: Option<String>,
    to_index: i64,
}

impl Tool for MoveCell {
    const NAME: &str = "move_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let from = Target { index: self.from_index, chunk: self.chunk };
        call.edit(&self.file_path, |it| {
            Ok(edit::move_cell(&it.document, it.target(&from)?, it.index(self.to_index)?)?)
        })
    }
}

/// Split a chunk after its first line_offset lines. The new chunk gets the same options, but no
/// label or caption.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SplitCell {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    line_offset: usize,
}

impl Tool for SplitCell {
    const NAME: &str = "split_cell";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            Ok(edit::split_chunk(&it.document, it.target(&self.target)?, self.line_offset)?)
        })
    }
}

/// Merge chunks of one language, both ends included. Options join; only the first label stays.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MergeCells {
    file_path: String,
    start_index: i64,
    end_index: i64,
}

impl Tool for MergeCells {
    const NAME: &str = "merge_cells";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            let (start, end) = it.index_range(self.start_index, self.end_index)?;
            Ok(edit::merge_chunks(&it.document, start, end)?)
        })
    }
}
