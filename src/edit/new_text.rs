//! Text from a caller, checked by the parser's own classifier before it goes near a document.

use std::collections::HashSet;

use super::Refusal;
use crate::knitr::{Cell, Chunk, Prose};
use crate::syntax::fence::{Role, classify};
use crate::syntax::lines::normalised;
use crate::syntax::{LineEnding, excerpt};

/// Text with `\n` for each line break and nothing that R cannot read.
pub(super) struct NewText(String);

impl NewText {
    pub fn new(text: &str) -> Result<Self, Refusal> {
        let text = normalised(text).into_owned();
        match text.find('\0') {
            Some(at) => Err(Refusal::Nul(text[..at].matches('\n').count() + 1)),
            None => Ok(Self(text)),
        }
    }

    /// Text that opens no chunk.
    pub fn prose(text: &str) -> Result<Self, Refusal> {
        let text = Self::new(text)?;
        match text.find_fence(|_, role| matches!(role, Role::Header(_))) {
            Some((line, text)) => Err(Refusal::HeaderInProse { line, text }),
            None => Ok(text),
        }
    }

    /// Text with no line that could end a chunk. Lines that `chunk` already has as code are allowed.
    pub fn code(text: &str, chunk: Option<&Chunk>) -> Result<Self, Refusal> {
        let (text, mut held) = (Self::new(text)?, None);
        let found = text.find_fence(|line, role| {
            let held = held.get_or_insert_with(|| {
                chunk.into_iter().flat_map(Chunk::lines).collect::<HashSet<_>>()
            });
            !matches!(role, Role::Other) && !held.contains(line)
        });
        match found {
            Some((line, text)) => Err(Refusal::FenceInCode { line, text }),
            None => Ok(text),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn find_fence(&self, mut is_wrong: impl FnMut(&str, Role) -> bool) -> Option<(usize, String)> {
        let mut lines = self.0.split('\n').enumerate();
        let found =
            lines.find(|(_, line)| classify(line).is_some_and(|fence| is_wrong(line, fence.role)));
        found.map(|(index, line)| (index + 1, excerpt(line, 0, 80)))
    }
}

/// A prose cell of texts that each start a line, ending with a line break.
pub(super) fn prose_cell(texts: &[&str], ending: LineEnding) -> Cell {
    let mut text = LineEnding::Lf.join_lines(texts.iter().copied());
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    Cell::Prose(Prose::new(&ending.apply(&text)))
}
