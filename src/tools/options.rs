//! A chunk's label and options.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outline::{one_line, write_lines};
use super::saved::Saved;
use super::spec::{Reply, Tool};
use super::view::Target;
use super::{Call, Effect, Failure, Group};
use crate::edit;
use crate::knitr::{Chunk, OptionLocation, Spelling};

/// Get a chunk's language, label and options as knitr reads them, from its header and #| lines.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GetChunkOptions {
    file_path: String,
    #[serde(flatten)]
    target: Target,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ChunkOptions {
    language: String,
    /// Empty if there is none
    label: String,
    /// Where the label is written and what it overrides, unless it is a plain name
    label_note: String,
    options: Vec<OptionRow>,
    /// Why knitr fails on the chunk
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct OptionRow {
    /// As knitr knows it; empty for a name without a value
    name: String,
    /// R code, or YAML in an option line
    value: String,
    written: String,
    note: String,
}

impl Tool for GetChunkOptions {
    const NAME: &str = "get_chunk_options";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = ChunkOptions;

    async fn run(self, call: &Call) -> Result<ChunkOptions, Failure> {
        let opened = call.open(&self.file_path)?;
        let index = opened.target(&self.target)?;
        let chunk = edit::chunk(&opened.document, index)?;
        let reply = ChunkOptions::of(chunk);
        opened.show_options(index, &reply.to_string());
        Ok(reply)
    }
}

impl ChunkOptions {
    fn of(chunk: &Chunk) -> Self {
        let options = chunk.options();
        let mark = options.lines.as_ref().map_or("", |lines| lines.comment.open);
        let written = |it: &Spelling| {
            format!(
                "{}{}",
                if it.location == OptionLocation::Header { "" } else { mark },
                one_line(&it.written)
            )
        };
        let overrides = |losers: &[Spelling]| {
            (!losers.is_empty()).then(|| {
                format!(
                    "knitr reads it over {}",
                    losers.iter().map(written).collect::<Vec<_>>().join(", ")
                )
            })
        };
        let row = |name: &str, spellings: &[Spelling]| OptionRow {
            name: name.to_owned(),
            value: spellings[0].written_value().to_owned(),
            written: written(&spellings[0]),
            note: overrides(&spellings[1..]).unwrap_or_default(),
        };
        let label_notes = options.label_option().into_iter().flat_map(|option| {
            let (winner, losers) = (option.winner(), &option.spellings()[1..]);
            let is_plain = winner.key.is_none() && winner.location == OptionLocation::Header;
            let is_repeated = losers.iter().any(|it| {
                it.location == OptionLocation::Header
                    && it.key.is_some()
                    && option
                        .spellings()
                        .iter()
                        .filter(|other| other.location == it.location && other.key == it.key)
                        .nth(1)
                        .is_some()
            });
            [
                (!is_plain).then(|| format!("from {}", written(winner))),
                (is_plain && winner.written.contains(','))
                    .then(|| "one label, commas and all".to_owned()),
                overrides(losers),
                is_repeated.then(|| "some steps of knitr take the last label= instead".to_owned()),
            ]
        });
        let failure = (!options.strays().is_empty())
            .then(|| "knitr fails on this chunk's options".to_owned());
        let strays = options.strays().iter().map(|stray| row("", std::slice::from_ref(stray)));
        Self {
            language: chunk.language().to_owned(),
            label: chunk.label().unwrap_or_default().to_owned(),
            label_note: label_notes.flatten().chain(failure).collect::<Vec<_>>().join("; "),
            options: options
                .all()
                .iter()
                .map(|option| row(option.name(), option.spellings()))
                .chain(strays)
                .collect(),
            problems: options
                .errors()
                .iter()
                .map(|(_, error)| one_line(&error.to_string()))
                .collect(),
        }
    }
}

impl Reply for ChunkOptions {}

impl fmt::Display for ChunkOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "language: {}\nlabel: ", self.language)?;
        match (one_line(&self.label).as_str(), self.label_note.as_str()) {
            ("", "") => f.write_str("(none)"),
            ("", note) => write!(f, "(none: {note})"),
            (label, "") => f.write_str(label),
            (label, note) => write!(f, "{label} ({note})"),
        }?;
        write_lines(f, &self.options)?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n({problem})"))
    }
}

impl fmt::Display for OptionRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", self.written)?;
        if self.note.is_empty() { Ok(()) } else { write!(f, " ({})", self.note) }
    }
}

/// Set a chunk option where knitr reads it, in the header or a #| line. The key label sets the
/// label.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SetChunkOption {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    key: String,
    /// R code: FALSE, 7, "Quoted text"
    value: String,
}

impl Tool for SetChunkOption {
    const NAME: &str = "set_chunk_option";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            let (index, engine) = (it.target(&self.target)?, it.context().engine);
            Ok(edit::set_option(&it.document, index, &self.key, &self.value, engine)?)
        })
    }
}

/// Remove a chunk option, or the label, wherever it is written.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RemoveChunkOption {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    key: String,
}

impl Tool for RemoveChunkOption {
    const NAME: &str = "remove_chunk_option";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            Ok(edit::remove_option(&it.document, it.target(&self.target)?, &self.key)?)
        })
    }
}
