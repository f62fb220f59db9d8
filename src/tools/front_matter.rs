//! The YAML header.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::saved::Saved;
use super::spec::{Reply, Tool};
use super::{Call, Effect, Failure, Group};
use crate::edit;
use crate::syntax::lines::normalised;
use crate::syntax::{Encoding, LineIndex, Position};

/// Get the YAML header as written.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GetFrontmatter {
    file_path: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Header {
    present: bool,
    yaml: String,
    /// Empty if the YAML is valid
    problem: String,
}

impl Tool for GetFrontmatter {
    const NAME: &str = "get_frontmatter";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = Header;

    async fn run(self, call: &Call) -> Result<Header, Failure> {
        let opened = call.open(&self.file_path)?;
        opened.show_header();
        let document = &opened.document;
        let range = document.yaml_range();
        let problem =
            document.front_matter().and_then(|header| header.value().err()).map(|error| {
                let above = LineIndex::new(&document.text()[..range.end]);
                let Position { line, column } =
                    above.position(range.start + error.offset, Encoding::Utf32);
                format!(
                    "Invalid YAML at line {}, column {} of the file: {error}",
                    line + 1,
                    column + 1
                )
            });
        let yaml = normalised(&document.text()[range]).into_owned();
        Ok(Header {
            present: document.front_matter().is_some(),
            yaml,
            problem: problem.unwrap_or_default(),
        })
    }
}

impl Reply for Header {}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { present: false, .. } => f.write_str("(no YAML header)"),
            Self { yaml, .. } if yaml.is_empty() => f.write_str("(empty YAML header)"),
            Self { yaml, problem, .. } if problem.is_empty() => f.write_str(yaml),
            Self { yaml, problem, .. } => write!(f, "({problem})\n{yaml}"),
        }
    }
}

/// Set one key of the YAML header, leaving its other lines as they are.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SetFrontmatterKey {
    file_path: String,
    key: String,
    /// YAML
    value: String,
    /// Keys above a nested one: ["output","html_document"]
    #[serde(default)]
    parents: Vec<String>,
}

impl Tool for SetFrontmatterKey {
    const NAME: &str = "set_frontmatter_key";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let parents: Vec<_> = self.parents.iter().map(String::as_str).collect();
        call.edit(&self.file_path, |it| {
            Ok(edit::set_key(&it.document, &parents, &self.key, &self.value)?)
        })
    }
}

/// Remove one key of the YAML header.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RemoveFrontmatterKey {
    file_path: String,
    key: String,
    #[serde(default)]
    parents: Vec<String>,
}

impl Tool for RemoveFrontmatterKey {
    const NAME: &str = "remove_frontmatter_key";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let parents: Vec<_> = self.parents.iter().map(String::as_str).collect();
        call.edit(&self.file_path, |it| Ok(edit::remove_key(&it.document, &parents, &self.key)?))
    }
}
