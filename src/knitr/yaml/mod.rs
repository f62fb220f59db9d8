//! YAML as R's yaml package reads it, or as Quarto does. saphyr parses; this layer gives their
//! types, R's verdicts where its parser differs from saphyr, and the stated limits.

mod libyaml;
mod load;
mod scalar;
pub(crate) mod write;

pub(crate) use load::{key_text, load, load_as};
pub(crate) use scalar::Schema;

use crate::limits::{ALIAS_NODES, NESTING};

/// Why a YAML text cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct YamlError {
    /// A byte offset.
    pub offset: usize,
    /// What is wrong there.
    pub problem: YamlProblem,
}

/// What can be wrong with a YAML text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum YamlProblem {
    /// It does not parse.
    #[error("{0}")]
    Syntax(String),
    /// R rejects a mapping that repeats a key.
    #[error("the key `{0}` is repeated")]
    RepeatedKey(String),
    /// An escape such as `\ud800`.
    #[error(
        "`{0}` is half of a surrogate pair; write the character itself, or `\\U` and eight digits"
    )]
    Surrogate(String),
    /// Past the stated limit.
    #[error("values nest deeper than the limit of {NESTING}")]
    TooDeep,
    /// Past the stated limit.
    #[error("aliases expand past the limit of {ALIAS_NODES} nodes or 64 MiB")]
    TooLarge,
}

impl YamlProblem {
    fn at(self, offset: usize) -> YamlError {
        YamlError { offset, problem: self }
    }
}
