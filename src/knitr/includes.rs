//! The other files that a document pulls in.

use std::cell::LazyCell;
use std::ops::Range;

use super::{Dialect, Document, PlacedChunk, Shortcode};
use crate::syntax::lines::Line;

/// How a file is pulled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncludeKind {
    /// A document, by the `child` option.
    Child,
    /// Code, by the `file` option.
    Code,
    /// A document, by Quarto's `{{< include >}}`.
    Shortcode,
    /// Text, by such a shortcode inside code or a comment.
    Listing,
}

impl IncludeKind {
    /// Whether the file's cells become part of the document.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Child | Self::Shortcode)
    }

    /// Whether Quarto reads the file before any code runs.
    pub fn is_shortcode(self) -> bool {
        matches!(self, Self::Shortcode | Self::Listing)
    }
}

/// One file that a document names.
#[derive(Clone, Debug)]
pub struct Include {
    /// How it is pulled in.
    pub kind: IncludeKind,
    /// The path as written.
    pub path: String,
    /// The option or shortcode.
    pub range: Range<usize>,
    /// False if an earlier chunk's `knit_exit()` or `opts_chunk$set(eval=)` may keep the file from
    /// being read. Whether the chunk itself is evaluated is left to the document's context.
    pub is_certain: bool,
}

impl Document {
    /// The files that the document names outright. A path that R code computes is left out.
    pub fn includes(&self) -> Vec<Include> {
        self.includes.get_or_init(|| self.includes_in(0..self.text().len())).clone()
    }

    pub(crate) fn includes_in(&self, range: Range<usize>) -> Vec<Include> {
        let mut found = Vec::new();
        let (exit, new_default) = (
            LazyCell::new(|| self.first_chunk_with(&["knit_exit"])),
            LazyCell::new(|| self.first_chunk_with(&["opts_chunk$set", "eval"])),
        );
        let is_reached = |placed: PlacedChunk| {
            placed.index < *exit
                && (placed.index < *new_default || placed.chunk.options().get("eval").is_some())
        };
        for placed in self.chunks_in(range.clone()) {
            for option in placed.chunk.options().all() {
                let value = &option.winner().value;
                // knitr reads a `file` even for a chunk that it does not evaluate.
                let (kind, paths, is_certain) = match option.name() {
                    "child" => (IncludeKind::Child, value.names(), is_reached(placed)),
                    "file" => (IncludeKind::Code, value.strings(), true),
                    _ => continue,
                };
                let range = placed.in_document(&option.winner().range);
                found.extend(paths.into_iter().map(|path| Include {
                    kind,
                    path,
                    range: range.clone(),
                    is_certain,
                }));
            }
        }
        if self.dialect() == Dialect::Quarto {
            let shortcodes =
                self.shortcodes(range).into_iter().filter_map(|it| self.included_by(it));
            // `shortcodes=false` switches shortcodes off in a code block. If a document may use that,
            // includes in code are left out, so that none is wrongly reported as missing.
            let has_shield = LazyCell::new(|| self.text().contains("shortcodes"));
            found.extend(shortcodes.filter(|it| it.kind != IncludeKind::Listing || !*has_shield));
        }
        found
    }

    /// The index of the first chunk whose code holds all the words, or `usize::MAX` if none does.
    fn first_chunk_with(&self, words: &[&str]) -> usize {
        let holds =
            |it: &PlacedChunk| words.iter().all(|word| it.chunk.written_code().text.contains(word));
        self.chunks().find(holds).map_or(usize::MAX, |it| it.index)
    }

    /// Quarto expands an include only where it stands alone on its line.
    fn included_by(&self, Shortcode { range, name, arguments, .. }: Shortcode) -> Option<Include> {
        let (text, at) = (self.text(), range.start);
        let before = text[..at].trim_end_matches([' ', '\t']).trim_start_matches('\u{feff}');
        let is_alone = || {
            (before.is_empty() || before.ends_with(['\n', '\r']))
                && Line::at(text, at).content.trim_ascii_end().len() == range.len()
        };
        if &text[name] != "include" || arguments.is_empty() || !is_alone() {
            return None;
        }
        let path = text[arguments].trim_matches(['"', '\'']).to_owned();
        let is_text =
            self.chunk_at(self.cell_at(at)?).is_some() || self.is_in_code_block_or_comment(at);
        let kind = if is_text { IncludeKind::Listing } else { IncludeKind::Shortcode };
        Some(Include { kind, path, range, is_certain: true })
    }
}
