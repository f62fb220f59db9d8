//! Matches the blocks of two versions of a document by their content. This is for changes made by
//! another program, where no edit of ours recorded which cell went where.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use crate::knitr::Fingerprint;

/// The histogram method matches as a person would, but takes quadratic time when every other item
/// has changed.
const LONGEST_FOR_HISTOGRAM: usize = 1000;

/// A run of items of the old version, and the run that stands in its place in the new one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Indices in the old version.
    pub old: Range<usize>,
    /// Indices in the new version.
    pub new: Range<usize>,
}

impl Difference {
    /// The places, in order, at which two rows of items differ.
    pub fn between<T: Copy + Eq + Hash>(old: &[T], new: &[T]) -> Vec<Self> {
        // Most versions differ in one small place, and only that needs hashing.
        let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[start..], &new[start..]);
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let interner = Interner::new(old.len() + new.len() - 2 * tail);
        let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner };
        input.update_before(old[..old.len() - tail].iter().copied());
        input.update_after(new[..new.len() - tail].iter().copied());
        let placed = |run: Range<u32>| start + run.start as usize..start + run.end as usize;
        let is_short = input.before.len().min(input.after.len()) <= LONGEST_FOR_HISTOGRAM;
        let algorithm = if is_short { Algorithm::Histogram } else { Algorithm::Myers };
        let diff = Diff::compute(algorithm, &input);
        diff.hunks()
            .map(|hunk| Self { old: placed(hunk.before), new: placed(hunk.after) })
            .collect()
    }
}

/// How the [blocks](crate::knitr::Document::block_text) of two versions correspond.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// Where the versions differ. The YAML header never shares a difference with a cell.
    pub differences: Vec<Difference>,
    /// For each new block, the index that it had in the old version, if it is unchanged.
    pub origins: Vec<Option<usize>>,
}

impl Alignment {
    /// Compares two versions by their [fingerprints](crate::knitr::Document::fingerprints).
    pub fn between(old: &[Fingerprint], new: &[Fingerprint]) -> Self {
        let header = (old.first() != new.first()).then_some(Difference { old: 0..1, new: 0..1 });
        let [old_cells, new_cells] = [old, new].map(|blocks| blocks.get(1..).unwrap_or_default());
        let as_blocks = |cells: Range<usize>| cells.start + 1..cells.end + 1;
        let in_cells = Difference::between(old_cells, new_cells)
            .into_iter()
            .map(|it| Difference { old: as_blocks(it.old), new: as_blocks(it.new) });
        let differences: Vec<_> = header.into_iter().chain(in_cells).collect();

        let (mut origins, mut next_old) = (Vec::with_capacity(new.len()), 0);
        for difference in &differences {
            origins.extend((next_old..difference.old.start).map(Some));
            origins.resize(difference.new.end, None);
            next_old = difference.old.end;
        }
        origins.extend((next_old..old.len()).map(Some));
        Self { differences, origins }
    }

    /// The same as [`Edited::origins`](super::Edited::origins): by cells, not blocks.
    pub fn cell_origins(&self) -> Vec<Option<usize>> {
        self.origins.iter().skip(1).map(|origin| origin.and_then(|it| it.checked_sub(1))).collect()
    }
}
