//! Finds the references in a document, and the names that they may point to besides labels.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::{Cell, Document, PlacedChunk, Reference, ReferenceKind, prose};
use crate::syntax::fence::unindented;
use crate::syntax::lines::{is_space, lines};

/// The options whose values are labels. The last is learnr's.
const LABEL_OPTIONS: [&str; 4] = ["ref.label", "dependson", "opts.label", "exercise.setup"];

impl Document {
    /// Every reference, in order. Examples in code blocks, code spans and comments are left out.
    pub fn references(&self) -> Vec<Reference> {
        self.references_in(0..self.text().len())
    }

    /// The names that may be defined by other means than a chunk's label: `{#fig-x}`,
    /// `(\#tab:x)`, `\label{fig:x}`, `label = "x"`. Code can print any of these, so unlike
    /// [`Self::ids`] this searches chunks too, and lists too many names rather than too few.
    pub fn anchors(&self) -> Vec<&str> {
        self.anchors_in(0..self.text().len())
    }

    pub(crate) fn anchors_in(&self, range: Range<usize>) -> Vec<&str> {
        let text = &self.text()[range];
        let name_at = |start: usize| {
            let rest = &text[start..];
            let length = rest
                .find(|c: char| !c.is_alphanumeric() && !"-_.:/".contains(c))
                .unwrap_or(rest.len());
            Some(&rest[..length]).filter(|name| !name.is_empty())
        };
        let hashes = memchr_iter(b'#', text.as_bytes()).filter(|&at| !text[..at].ends_with("]("));
        let keys = ["label", "id"].into_iter().flat_map(|key| {
            memmem::find_iter(text.as_bytes(), key).filter_map(move |at| {
                let value =
                    text[at + key.len()..].trim_start_matches(' ').strip_prefix(['=', ':', '{'])?;
                Some(text.len() - value.trim_start_matches([' ', '"', '\'']).len())
            })
        });
        hashes.map(|at| at + 1).chain(keys).filter_map(name_at).collect()
    }

    /// The references in a run of whole cells.
    pub(crate) fn references_in(&self, range: Range<usize>) -> Vec<Reference> {
        let spelt = prose::cross_references(self.text(), range.clone());
        let mut found: Vec<_> = spelt.filter(|it| self.is_rendered(it)).collect();
        for placed in self.chunks_in(range) {
            embeds(placed, &mut found);
            self.option_references(placed, &mut found);
        }
        found.sort_by_key(|reference| reference.range.start);
        found
    }

    /// Whether something that is spelt like a cross-reference becomes one in a render.
    fn is_rendered(&self, reference: &Reference) -> bool {
        let at = reference.range.start;
        let Some(index) = self.cell_at(at) else { return true };
        match &self.cells()[index] {
            // In R code, `x@fig-y` may just as well be a slot and a subtraction as part of a caption.
            Cell::Chunk(chunk) => {
                reference.kind != ReferenceKind::Quarto
                    || !chunk.written_code().range().contains(&(at - self.cell_range(index).start))
            }
            Cell::Prose(_) => !self.is_in_code_block_or_comment(at) && !self.is_in_code_span(at),
        }
    }

    fn option_references(&self, placed: PlacedChunk, found: &mut Vec<Reference>) {
        for option in placed.chunk.options().all() {
            let Some(key) = LABEL_OPTIONS.into_iter().find(|key| *key == option.name()) else {
                continue;
            };
            let written = placed.in_document(&option.winner().range);
            let mut from = written.start + key.len();
            for name in option.winner().value.names().into_iter().filter(|name| !name.is_empty()) {
                let rest = self.text().get(from..written.end).unwrap_or_default();
                let is_edge =
                    |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "\"',;[]".contains(c));
                let is_whole = |at: &usize| {
                    is_edge(rest[..*at].chars().next_back())
                        && is_edge(rest[at + name.len()..].chars().next())
                };
                // A name spelt with escapes is not found, and neither are those after it.
                let Some(at) = memmem::find_iter(rest.as_bytes(), &name).find(is_whole) else {
                    break;
                };
                let range = from + at..from + at + name.len();
                from = range.end;
                found.push(Reference { kind: ReferenceKind::Option(key), name, range });
            }
        }
    }
}

/// The `<<label>>` lines of a chunk, which knitr finds with its `ref.chunk` pattern.
fn embeds(placed: PlacedChunk, found: &mut Vec<Reference>) {
    let code = placed.chunk.written_code();
    for line in lines(if code.text.contains("<<") { code.text } else { "" }) {
        let rest =
            unindented(line.content, placed.chunk.header().indent()).trim_start_matches(is_space);
        let name =
            rest.trim_end_matches(is_space).strip_prefix("<<").and_then(|it| it.strip_suffix(">>"));
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            let start =
                placed.start + code.start + line.content_range().end - rest.len() + "<<".len();
            found.push(Reference {
                kind: ReferenceKind::Embed,
                name: name.to_owned(),
                range: start..start + name.len(),
            });
        }
    }
}
