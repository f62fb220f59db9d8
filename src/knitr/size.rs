//! Refusing a text that is past the stated limits, before any tree is built for it.

use crate::limits::{DOCUMENT_BYTES, DOCUMENT_PIECES};
use crate::syntax;

/// A text past a stated limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    /// It is too long.
    #[error("the document is larger than the limit of {} MiB; split it into child documents", DOCUMENT_BYTES >> 20)]
    Bytes,
    /// It has too many small parts.
    #[error(
        "the document has more chunks, pieces of inline code, option lines and header lines than the limit of {DOCUMENT_PIECES}; split it into child documents"
    )]
    Pieces,
}

impl TooLarge {
    pub(crate) fn check(text: String) -> Result<String, Self> {
        if text.len() > DOCUMENT_BYTES {
            return Err(Self::Bytes);
        }
        // A chunk or inline code has two backticks or more, and an option line has a bar.
        let count = |mark| memchr::memchr_iter(mark, text.as_bytes()).count();
        let most = || count(b'`') / 2 + count(b'|') + syntax::header_line_count(&text);
        if text.len() > DOCUMENT_PIECES && most() > DOCUMENT_PIECES {
            let mut pieces = 0;
            syntax::cut(&text, |block| pieces += block.pieces());
            if pieces > DOCUMENT_PIECES {
                return Err(Self::Pieces);
            }
        }
        Ok(text)
    }
}
