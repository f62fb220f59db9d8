//! The errors at which knitr's parser gives up on a document.

use std::ops::Range;

use super::OptionError;

/// A place at which knitr's parser stops.
#[derive(Clone, Debug)]
pub struct Stop {
    /// The bytes at fault.
    pub range: Range<usize>,
    /// What is wrong with them.
    pub reason: StopReason,
}

/// Why knitr's parser stops.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StopReason {
    /// A closing fence differs from the opening one, which is given.
    #[error("this closing fence does not match the chunk's opening fence {0:?}")]
    FenceMismatch(String),
    /// A chunk header stands inside a chunk that starts on the file's first line.
    #[error("this chunk header stands inside the chunk that starts on line 1")]
    HeaderInFirstChunk,
    /// The header or the option lines cannot be read.
    #[error(transparent)]
    Options(OptionError),
    /// Option lines start with `#| ` where Quarto demands the engine's own mark, which is given.
    #[error("in a Quarto document this engine's option lines must start with `{0}`, not `#| `")]
    ForeignComment(&'static str),
    /// Two chunks with code share a label.
    #[error("duplicate chunk label `{label}`")]
    DuplicateLabel {
        /// The label.
        label: String,
        /// The offset of the first chunk that has it.
        first: usize,
    },
}

impl StopReason {
    /// How to fix it, as a sentence.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::FenceMismatch(_) => {
                "The chunk runs on past it. Give replace_cell_source just its code, which closes it, and put back what followed with add_cell."
            }
            Self::HeaderInFirstChunk => {
                "Close the first chunk above this line, or put a YAML header or text above it."
            }
            Self::Options(OptionError::Header(_)) => {
                "Write the header as {r label, key=value}, with commas between options and quotes around text."
            }
            Self::Options(_) => {
                "Write each option line as `key: value`, with quotes around text that holds `: `."
            }
            Self::ForeignComment(_) => "Respell the lines with replace_cell_source.",
            Self::DuplicateLabel { .. } => "Give one of the chunks another label.",
        }
    }
}
