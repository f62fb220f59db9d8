//! Refusing an edit that would discard a change which the client has not been shown.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::Instant;

use super::Opened;
use super::knowledge::{Rewriting, View};
use super::unseen::{Change, ChangedLine, Extent, block_lines, is_chunk_header};
use crate::edit::Edited;
use crate::store::lock;
use crate::syntax::excerpt;
use crate::syntax::lines::{is_blank, lines};
use crate::tools::Failure;

/// About how much of a change one refusal shows.
const DIFF_BYTES: usize = 4000;

impl Opened<'_> {
    /// Notes that the reply gives the text of a part of these cells.
    pub fn show_text(&self, indices: impl Iterator<Item = usize> + Clone, extent: Extent) {
        self.show_places(indices.clone());
        // A header without options holds nothing that the cell's outline line does not.
        let is_plain_header = |line: &str| is_chunk_header(line) && !line.contains('=');
        for block in indices.map(|index| index + 1) {
            self.mark_shown(block, |line| {
                extent.covers(&self.document, block, &line.text) || is_plain_header(&line.text)
            });
        }
    }

    /// Notes that the reply lists a chunk's options. Such a list leaves out comments, and lines that
    /// only look like option lines.
    pub fn show_options(&self, index: usize, reply: &str) {
        self.show_places([index]);
        self.mark_shown(index + 1, |line| {
            let content = line.text.split_once('|').map_or("", |(_, content)| content.trim());
            let is_told = line.change != Change::Added
                || is_chunk_header(&line.text)
                || reply.contains(content);
            is_told && Extent::Options.covers(&self.document, index + 1, &line.text)
        });
    }

    /// Notes that the reply gives all cells, and so also shows which are gone.
    pub fn show_all_cells(&self) {
        for line in &mut lock(&self.view).displaced {
            line.shown_at.get_or_insert_with(|| self.call.hold_reply());
        }
    }

    /// Notes that the reply gives the YAML header.
    pub fn show_header(&self) {
        self.mark_shown(0, |_| true);
    }

    fn mark_shown(&self, block: usize, is_shown: impl Fn(&ChangedLine) -> bool) {
        let mut view = lock(&self.view);
        let Some(unseen) = view.unseen.get_mut(&block) else { return };
        for line in unseen.lines(&self.document, block).iter_mut().filter(|line| is_shown(line)) {
            line.shown_at.get_or_insert_with(|| self.call.hold_reply());
        }
    }

    /// Notes that the caller has written out the text that its edit replaces.
    pub fn spell_out(&mut self, text: &str) {
        let visible = lines(text).map(|line| line.content.trim()).filter(|line| !line.is_empty());
        self.spelt_out = visible.map(str::to_owned).collect();
    }

    /// Refuses to replace or delete a part of a cell in which anything changed unseen.
    pub fn require_seen(&self, index: usize, extent: Extent) -> Result<(), Failure> {
        let (block, view) = (index + 1, &mut *lock(&self.view));
        // The caller may mean the chunk that had this label before.
        let extent = if self.has_taken_label(view, index) { Extent::Whole } else { extent };
        let is_at_risk = |line: &ChangedLine| extent.covers(&self.document, block, &line.text);
        let blocks = self.has_unknown(view, block, is_at_risk).then_some(block);
        self.refuse_for(view, blocks.as_slice(), false)
    }

    /// Whether a chunk's label was taken from another cell, by a change that is still unseen.
    fn has_taken_label(&self, view: &View, index: usize) -> bool {
        let Some(label) = self.document.chunk_at(index).and_then(|it| it.chunk.label()) else {
            return false;
        };
        let others = view.unseen.iter().filter(|&(&block, _)| block != index + 1);
        let mut lines = others.flat_map(|(_, unseen)| unseen.traced_lines()).chain(&view.displaced);
        lines.any(|line| {
            line.change != Change::Added
                && line.is_unknown_at(self.call.arrived)
                && Extent::Options.covers(&self.document, index + 1, &line.text)
                && names_part_of(label, &line.text)
        })
    }

    /// Refuses to overwrite a file in which anything changed unseen.
    pub fn require_all_seen(&self) -> Result<(), Failure> {
        let view = &mut *lock(&self.view);
        let blocks: Vec<_> = view.unseen.keys().copied().collect();
        let has_displaced = !view.displaced.is_empty();
        self.refuse_for(view, &blocks, has_displaced)
    }

    /// Refuses any edit after which a line that was written outside, and never shown, is gone.
    pub fn require_unseen_lines_kept(&self, edited: &Edited) -> Result<(), Failure> {
        let view = &mut *lock(&self.view);
        if view.unseen.is_empty() {
            return Ok(());
        }
        let (old, new) = (&*self.document, &edited.document);
        let Rewriting { old_blocks, new_blocks, .. } = Rewriting::of(old, new, &edited.origins);
        let mut balance: HashMap<&str, isize> = HashMap::new();
        for (document, blocks, sign) in [(old, &old_blocks, -1), (new, &new_blocks, 1)] {
            for line in blocks.iter().flat_map(|&block| block_lines(document, block)) {
                *balance.entry(line).or_default() += sign;
            }
        }
        let is_lost = |block: usize, line: &ChangedLine| {
            // Setting a key again would bring back an item that was taken out of its value.
            let is_nested_yaml = block == 0 && line.text.starts_with([' ', '-']);
            (line.change == Change::Added || is_nested_yaml)
                && !is_blank(&line.text)
                && balance.get(line.anchor()).is_some_and(|&count| count < 0)
                && !self.spelt_out.iter().any(|text| names_part_of(text, line.anchor()))
        };
        let loses = |&block: &usize| self.has_unknown(view, block, |line| is_lost(block, line));
        let blocks: Vec<_> = old_blocks.iter().copied().filter(loses).collect();
        self.refuse_for(view, &blocks, false)
    }

    fn has_unknown(
        &self,
        view: &mut View,
        block: usize,
        counts: impl Fn(&ChangedLine) -> bool,
    ) -> bool {
        view.unseen.get_mut(&block).is_some_and(|unseen| {
            let lines = unseen.lines(&self.document, block);
            lines.iter().any(|line| line.is_unknown_at(self.call.arrived) && counts(line))
        })
    }

    fn refuse_for(
        &self,
        view: &mut View,
        blocks: &[usize],
        displaced: bool,
    ) -> Result<(), Failure> {
        if blocks.is_empty() && !displaced {
            return Ok(());
        }
        Err(Failure::new(format!(
            "This edit would discard a change that was made outside this session, so nothing was done. \
             Keep what should stay, and call again.{}",
            self.diff(view, blocks, displaced)
        )))
    }

    /// The unseen changes of some blocks, each under its name. They have then been shown.
    pub(super) fn diff(&self, view: &mut View, blocks: &[usize], displaced: bool) -> String {
        let mut diff = Diff { text: String::new(), left_out: 0, arrival: self.call.arrived };
        let shown_at = || self.call.hold_reply();
        for &block in blocks {
            let Some(unseen) = view.unseen.get_mut(&block) else { continue };
            let name = match block.checked_sub(1) {
                Some(index) => format!("Changed in cell {index}:"),
                None => "Changed in the YAML header:".to_owned(),
            };
            diff.add(&name, unseen.lines(&self.document, block), shown_at);
        }
        if displaced {
            diff.add("Deleted or moved:", &mut view.displaced, shown_at);
        }
        if diff.left_out > 0 {
            let _ = write!(
                diff.text,
                "\n{} more changed lines; get_cell with to_index, and get_frontmatter, show all.",
                diff.left_out
            );
        }
        diff.text
    }
}

struct Diff {
    text: String,
    left_out: usize,
    arrival: Instant,
}

impl Diff {
    fn add(&mut self, name: &str, lines: &mut [ChangedLine], shown_at: impl Fn() -> Instant) {
        let mut name = Some(name);
        for line in lines.iter_mut().filter(|line| line.is_unknown_at(self.arrival)) {
            if self.text.len() > DIFF_BYTES {
                self.left_out += 1;
                continue;
            }
            self.text.extend(name.take().into_iter().flat_map(|name| ["\n", name]));
            let sign = if line.change == Change::Added { '+' } else { '-' };
            let _ = write!(self.text, "\n{sign} {}", excerpt(&line.text, 0, DIFF_BYTES));
            match line.change == Change::Added && line.text.len() > DIFF_BYTES {
                true => self.left_out += 1,
                false => drop(line.shown_at.get_or_insert_with(&shown_at)),
            }
        }
    }
}

/// Whether a text is the line, or whole words of it: `n <- 10` is no part of `n <- 100`.
fn names_part_of(text: &str, line: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(text).any(|(at, _)| {
        let cuts_start = line[..at].ends_with(is_word) && text.starts_with(is_word);
        let cuts_end = line[at + text.len()..].starts_with(is_word) && text.ends_with(is_word);
        !cuts_start && !cuts_end
    })
}
