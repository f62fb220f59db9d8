//! Where two versions of a document differ, so that only those cells are checked again.

use std::ops::Range;

use crate::knitr::Document;

/// The cells of each version that changed, were added or removed, or now follow a different cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    /// Runs of indices in the old version.
    pub old: Vec<Range<usize>>,
    /// Runs of indices in the new one.
    pub new: Vec<Range<usize>>,
}

impl Delta {
    /// Compares two versions, given [`Edited::origins`](super::Edited::origins).
    pub fn between(old: &Document, new: &Document, origins: &[Option<usize>]) -> Self {
        let mut is_changed = [old, new].map(|document| vec![true; document.cells().len()]);
        let mut expected = Some(0);
        for (index, (cell, origin)) in new.cells().iter().zip(origins).enumerate() {
            let kept = origin.filter(|&at| old.cells().get(at) == Some(cell));
            if let Some(at) = kept.filter(|_| kept == expected) {
                (is_changed[0][at], is_changed[1][index]) = (false, false);
            }
            expected = kept.map(|at| at + 1);
        }
        let [old, new] = is_changed.map(|flags| runs(&flags));
        Self { old, new }
    }
}

fn runs(flags: &[bool]) -> Vec<Range<usize>> {
    let mut end = 0;
    let run = |group: &[bool]| {
        end += group.len();
        group[0].then_some(end - group.len()..end)
    };
    flags.chunk_by(|a, b| a == b).filter_map(run).collect()
}
