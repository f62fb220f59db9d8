//! Taking an edit back, also after other cells have changed.

use std::ops::Range;
use std::sync::Arc;

use super::{Alignment, Difference};
use crate::knitr::{Document, Fingerprint};
use crate::syntax::{BOM, LineEnding};

/// What it takes to undo one edit. It keeps only the old text of the blocks that the edit changed.
#[derive(Debug)]
pub struct Reversal {
    /// The fingerprints of the version that the edit made.
    fingerprints: Arc<[Fingerprint]>,
    ending: LineEnding,
    /// In order, and not overlapping.
    patches: Vec<Patch>,
    dropped_bom: bool,
    knitr_accepted_it: bool,
}

#[derive(Debug)]
struct Patch {
    /// The blocks of the edited version that undoing replaces.
    blocks: Range<usize>,
    old_text: String,
    /// The edit only changed line breaks here, so undoing may skip this patch if it no longer fits.
    is_spacing: bool,
}

impl Reversal {
    /// Records how to get from `new` back to `old`.
    pub fn between(old: &Document, new: &Document) -> Self {
        let alignment = Alignment::between(old.fingerprints(), new.fingerprints());
        let rewritten = alignment.differences.iter().map(|difference| Patch {
            blocks: difference.new.clone(),
            old_text: difference.old.clone().map(|block| old.block_text(block)).collect(),
            is_spacing: false,
        });
        let is_same = |old_block: usize, new_block: usize| match new_block {
            0 => old.block_text(0) == new.block_text(0),
            _ => old.cells()[old_block - 1] == new.cells()[new_block - 1],
        };
        let respaced = alignment.origins.iter().enumerate().filter_map(|(block, origin)| {
            let old_block = origin.filter(|&origin| !is_same(origin, block))?;
            let old_text = old.block_text(old_block).to_owned();
            Some(Patch { blocks: block..block + 1, old_text, is_spacing: true })
        });
        let mut patches: Vec<_> = rewritten.chain(respaced).collect();
        patches.sort_by_key(|patch| (patch.blocks.start, patch.blocks.end));
        Self {
            fingerprints: Arc::clone(new.fingerprints()),
            ending: new.line_ending(),
            patches,
            dropped_bom: old.has_bom() && !new.has_bom(),
            knitr_accepted_it: old.stops().is_empty(),
        }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let patches = self.patches.iter().map(|it| size_of::<Patch>() + it.old_text.len());
        size_of_val(&*self.fingerprints) + patches.sum::<usize>()
    }

    /// The document without the edit. Returns nothing if a cell that the edit wrote has changed
    /// since, or if the later changes leave no clear place for what it removed.
    pub fn apply(&self, now: &Document) -> Option<Document> {
        let later = Alignment::between(&self.fingerprints, now.fingerprints()).differences;
        let (ending, end) = (now.line_ending(), now.cells().len() + 1);
        let (mut parts, mut done) = (Vec::new(), 0);
        for patch in &self.patches {
            let Some(blocks) = present_place(&patch.blocks, &later) else {
                patch.is_spacing.then_some(())?;
                continue;
            };
            parts.extend((done..blocks.start).map(|block| now.block_text(block).into()));
            parts.push(match ending == self.ending {
                true => std::borrow::Cow::from(&patch.old_text),
                false => ending.apply(&patch.old_text).into(),
            });
            done = blocks.end;
        }
        parts.extend((done..end).map(|block| now.block_text(block).into()));
        let mut text = String::from(if now.has_bom() || self.dropped_bom { BOM } else { "" });
        text += &ending.join_lines(parts.iter().map(|part| &**part));
        let restored = now.revised(text).ok()?;
        // A label that the edit took away may have been given to another chunk since.
        let is_newly_broken =
            || self.knitr_accepted_it && now.stops().is_empty() && !restored.stops().is_empty();
        (later.is_empty() || !is_newly_broken()).then_some(restored)
    }
}

/// Where a run of blocks stands after later changes, unless they touched it.
fn present_place(blocks: &Range<usize>, later: &[Difference]) -> Option<Range<usize>> {
    let above = later.partition_point(|it| it.old.end <= blocks.start);
    let start = match above.checked_sub(1).map(|last| &later[last]) {
        Some(last) => last.new.end + (blocks.start - last.old.end),
        None => blocks.start,
    };
    let is_untouched = later.get(above).is_none_or(|next| {
        // The edit removed blocks here. Their position is still known if the cells on either side
        // were only rewritten.
        next.old.start >= blocks.end || (blocks.is_empty() && next.old.len() == next.new.len())
    });
    is_untouched.then_some(start..start + blocks.len())
}
