//! One client's knowledge of one document, carried from each version to the next.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::unseen::{self, Change, ChangedLine, Unseen, UnseenBlocks, block_lines};
use crate::edit::Alignment;
use crate::knitr::{Document, Fingerprint};
use crate::syntax::lines::is_blank;

/// Among more rewritten blocks than this, unseen lines are not traced: all of them count as unseen.
const TRACED_BLOCKS: usize = 64;

#[derive(Debug)]
pub(super) struct View {
    /// The version that all below refers to.
    version: Weak<Document>,
    fingerprints: Arc<[Fingerprint]>,
    /// That version's text, for a diff with the next, as long as memory allows.
    retained: Option<Arc<Document>>,
    /// The cell that the client believes to be at each index.
    believed: Vec<Option<Fingerprint>>,
    /// When a reply corrected that belief, for the indices where one did so lately.
    corrected_at: HashMap<usize, Instant>,
    pub unseen: UnseenBlocks,
    /// The lines of cells that were deleted or moved outside, which only overwriting would undo.
    pub displaced: Vec<ChangedLine>,
}

impl View {
    pub fn new(document: &Arc<Document>) -> Self {
        Self {
            version: Arc::downgrade(document),
            fingerprints: Arc::clone(document.fingerprints()),
            retained: Some(Arc::clone(document)),
            believed: document.fingerprints()[1..].iter().copied().map(Some).collect(),
            corrected_at: HashMap::new(),
            unseen: UnseenBlocks::new(),
            displaced: Vec::new(),
        }
    }

    pub fn refers_to(&self, document: &Arc<Document>) -> bool {
        std::ptr::eq(self.version.as_ptr(), Arc::as_ptr(document))
    }

    pub fn retained_bytes(&self) -> usize {
        let changed = self.unseen.values().flat_map(Unseen::traced_lines);
        let lines = changed.chain(&self.displaced).map(|it| size_of_val(it) + it.text.len());
        self.retained.as_ref().map_or(0, |it| it.text().len()) + lines.sum::<usize>()
    }

    /// Gives up all text, and keeps only which blocks have changed.
    pub fn release_text(&mut self) {
        self.forget_shown(Instant::now());
        self.retained = None;
        self.unseen.values_mut().for_each(|unseen| *unseen = Unseen::Whole);
        if !self.displaced.is_empty() {
            self.displaced = vec![unknown_removal()];
        }
    }

    /// Calls take effect in order, so what one call knew of, all later ones know of.
    fn forget_shown(&mut self, arrival: Instant) {
        self.corrected_at.retain(|_, corrected_at| *corrected_at > arrival);
        self.displaced.retain(|line| line.is_unknown_at(arrival));
        self.unseen.retain(|_, unseen| {
            let Unseen::Lines(lines) = unseen else { return true };
            lines.retain(|line| line.is_unknown_at(arrival));
            !lines.is_empty()
        });
    }

    /// Whether the cell at `index` is the one that the client expects there, or as the last.
    pub fn expects(&self, index: usize, as_last: bool) -> bool {
        let believed_at = if as_last { self.believed.len().saturating_sub(1) } else { index };
        match (self.believed.get(believed_at), self.fingerprints.get(index.saturating_add(1))) {
            (Some(believed), Some(&actual)) => {
                *believed == Some(actual) && !self.corrected_at.contains_key(&believed_at)
            }
            (believed, actual) => believed.is_none() && actual.is_none(),
        }
    }

    /// Notes that a reply tells which cells stand at some indices. Returns whether that was news.
    pub fn learn_indices(&mut self, indices: impl IntoIterator<Item = usize>, at: Instant) -> bool {
        let (cells, mut is_news) = (&self.fingerprints[1..], false);
        for index in indices {
            let is_last = index + 1 == cells.len();
            let known = if is_last { cells.len() } else { self.believed.len().max(index + 1) };
            self.believed.resize(known, None);
            if self.believed[index].replace(cells[index]) != Some(cells[index]) {
                self.corrected_at.insert(index, at);
                is_news = true;
            }
        }
        if cells.is_empty() {
            self.believed.clear();
        }
        is_news
    }

    /// Moves on to the version that a call finds on disk. All that differs changed outside.
    pub fn catch_up(&mut self, new: &Arc<Document>, arrival: Instant) {
        self.forget_shown(arrival);
        if !self.refers_to(new) {
            self.record_outside_changes(new);
        }
        self.move_to(new);
    }

    fn move_to(&mut self, new: &Arc<Document>) {
        self.version = Arc::downgrade(new);
        self.fingerprints = Arc::clone(new.fingerprints());
        self.retained = Some(Arc::clone(new));
    }

    fn record_outside_changes(&mut self, new: &Document) {
        let Alignment { differences, mut origins } =
            Alignment::between(&self.fingerprints, new.fingerprints());
        let mut vacated: HashMap<Fingerprint, Vec<usize>> = HashMap::new();
        for block in differences.iter().flat_map(|it| it.old.clone()).filter(|&block| block > 0) {
            vacated.entry(self.fingerprints[block]).or_default().push(block);
        }
        let mut moved = HashSet::new();
        for block in differences.iter().flat_map(|it| it.new.clone()).filter(|&block| block > 0) {
            origins[block] = vacated.get_mut(&new.fingerprints()[block]).and_then(Vec::pop);
            moved.extend(origins[block]);
            if let (Some(_), Some(line)) =
                (origins[block], block_lines(new, block).find(|line| !is_blank(line)))
            {
                let note = format!("(moved to cell {}) {line}", block - 1);
                self.displaced.push(ChangedLine::new(&note, Change::Added));
            }
        }
        let mut earlier = self.carry_unseen(origins.iter().copied());
        let old = self.retained.clone();
        for difference in differences {
            let old_blocks: Vec<_> = difference.old.filter(|it| !moved.contains(it)).collect();
            let new_blocks: Vec<_> = difference
                .new
                .filter(|&block| origins[block].is_none() && !new.block_text(block).is_empty())
                .collect();
            match (&old, new_blocks.is_empty()) {
                (Some(old), false) => {
                    let inherited = take_lines(&mut earlier, old, &old_blocks);
                    self.hand_on(inherited, new, &new_blocks, |_| None);
                    let (old, new) = ((&**old, &*old_blocks), (new, &*new_blocks));
                    unseen::record_differences(&mut self.unseen, old, new);
                }
                (Some(old), true) => {
                    let removed = Change::Removed { beside: String::new() };
                    let lines = old_blocks.iter().flat_map(|&block| block_lines(old, block));
                    let visible = lines.filter(|line| !is_blank(line));
                    self.displaced.extend(visible.map(|it| ChangedLine::new(it, removed.clone())));
                }
                (None, false) => self.mark_wholly_unseen(&new_blocks),
                (None, true) => {
                    self.displaced.extend((!old_blocks.is_empty()).then(unknown_removal));
                }
            }
        }
    }

    /// Moves on to the version that the client's own edit made, given its
    /// [origins](crate::edit::Edited::origins). What the client knew stays known in its new place,
    /// and what it did not stays unknown.
    pub fn follow_edit(&mut self, old: &Document, new: &Arc<Document>, origins: &[Option<usize>]) {
        let old_cells = &self.fingerprints[1..];
        let believe = |(&cell, origin): (&Fingerprint, &Option<usize>)| {
            let was_known = |at: usize| self.believed.get(at) == Some(&Some(old_cells[at]));
            origin.is_none_or(was_known).then_some(cell)
        };
        let vanished = self.believed.iter().skip(old_cells.len()).copied();
        self.believed =
            new.fingerprints()[1..].iter().zip(origins).map(believe).chain(vanished).collect();
        if !self.corrected_at.is_empty() {
            let carry = |(index, origin): (usize, &Option<usize>)| {
                Some((index, *self.corrected_at.get(&(*origin)?)?))
            };
            self.corrected_at = origins.iter().enumerate().filter_map(carry).collect();
        }
        if !self.unseen.is_empty() {
            let rewriting = Rewriting::of(old, new, origins);
            let mut earlier = self.carry_unseen(rewriting.unchanged.iter().copied());
            let old_blocks: Vec<_> = earlier.keys().copied().collect();
            let inherited = take_lines(&mut earlier, old, &old_blocks);
            let successor = |block| rewriting.successors.get(&block).copied();
            // An unseen line that the edit changed in part, as a rename does, is still unseen.
            for block in self.hand_on(inherited, new, &rewriting.new_blocks, successor) {
                if let Some(successor) = successor(block) {
                    unseen::record_new_lines(&mut self.unseen, (old, block), (new, successor));
                }
            }
        }
        self.move_to(new);
    }

    /// Renumbers the unseen blocks that are unchanged, and returns the others.
    fn carry_unseen(&mut self, origins: impl Iterator<Item = Option<usize>>) -> UnseenBlocks {
        let mut earlier = std::mem::take(&mut self.unseen);
        let carry =
            |(block, origin): (usize, Option<usize>)| Some((block, earlier.remove(&origin?)?));
        self.unseen = origins.enumerate().filter_map(carry).collect();
        earlier
    }

    /// Hands old blocks' unseen lines on to the blocks that were written in their place. Returns
    /// the old blocks with a line that is in none of those, and was never shown.
    fn hand_on(
        &mut self,
        inherited: Vec<(usize, Vec<ChangedLine>)>,
        new: &Document,
        new_blocks: &[usize],
        successor: impl Fn(usize) -> Option<usize>,
    ) -> Vec<usize> {
        if inherited.is_empty() {
            return Vec::new();
        }
        if new_blocks.len() > TRACED_BLOCKS {
            self.mark_wholly_unseen(new_blocks);
            return Vec::new();
        }
        let candidates: Vec<_> =
            new_blocks.iter().map(|&block| (block, block_lines(new, block).collect())).collect();
        let loses_a_line = |(block, lines): (usize, Vec<ChangedLine>)| {
            let gone = unseen::hand_on(&mut self.unseen, lines, &candidates, successor(block));
            gone.iter()
                .any(|line| line.shown_at.is_none() && !is_blank(&line.text))
                .then_some(block)
        };
        inherited.into_iter().filter_map(loses_a_line).collect()
    }

    fn mark_wholly_unseen(&mut self, blocks: &[usize]) {
        self.unseen.extend(blocks.iter().map(|&block| (block, Unseen::Whole)));
    }
}

/// What one of the client's own edits did to the blocks.
pub(super) struct Rewriting {
    /// For each new block, the old one that it equals.
    pub unchanged: Vec<Option<usize>>,
    /// The new blocks that equal none.
    pub new_blocks: Vec<usize>,
    /// The old blocks that were changed or removed.
    pub old_blocks: Vec<usize>,
    /// The new version of each old block that was changed.
    successors: HashMap<usize, usize>,
}

impl Rewriting {
    pub fn of(old: &Document, new: &Document, origins: &[Option<usize>]) -> Self {
        let (mut unchanged, mut new_blocks) = (Vec::new(), Vec::new());
        let (mut is_kept, mut successors) = (vec![false; old.fingerprints().len()], HashMap::new());
        let in_cells = origins.iter().map(|origin| origin.map(|index| index + 1));
        for (block, origin) in [Some(0)].into_iter().chain(in_cells).enumerate() {
            let same = origin.filter(|&it| old.fingerprints()[it] == new.fingerprints()[block]);
            unchanged.push(same);
            match same {
                Some(old_block) => is_kept[old_block] = true,
                None => {
                    new_blocks.push(block);
                    successors.extend(origin.map(|old_block| (old_block, block)));
                }
            }
        }
        let old_blocks = (0..is_kept.len()).filter(|&block| !is_kept[block]).collect();
        Self { unchanged, new_blocks, old_blocks, successors }
    }
}

fn take_lines(
    unseen: &mut UnseenBlocks,
    document: &Document,
    blocks: &[usize],
) -> Vec<(usize, Vec<ChangedLine>)> {
    let take = |&block: &usize| {
        Some((block, std::mem::take(unseen.remove(&block)?.lines(document, block))))
    };
    blocks.iter().filter_map(take).collect()
}

/// Stands for removed cells whose text is no longer at hand.
fn unknown_removal() -> ChangedLine {
    ChangedLine::new(
        "(cells that were deleted or moved)",
        Change::Removed { beside: String::new() },
    )
}
