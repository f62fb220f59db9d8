//! The lines that changed outside a session, until a reply has shown them.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use crate::edit::Difference;
use crate::knitr::Document;
use crate::syntax::fence::{Role, classify};
use crate::syntax::lines::{is_blank, lines};
use crate::syntax::option_lines::Comment;

/// By [block](Document::block_text).
pub(super) type UnseenBlocks = BTreeMap<usize, Unseen>;

/// What a client has not been shown of one block.
#[derive(Clone, Debug)]
pub(super) enum Unseen {
    /// The block is new, or its earlier text is no longer at hand.
    Whole,
    /// In the order of a diff.
    Lines(Vec<ChangedLine>),
}

#[derive(Clone, Debug)]
pub(super) struct ChangedLine {
    pub text: String,
    pub change: Change,
    /// When a reply that showed the line was sent.
    pub shown_at: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Added,
    /// With a line that now stands next to its place, by which it follows later edits.
    Removed {
        beside: String,
    },
}

/// A part of a cell, which a reply shows or an edit discards. Prose has only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tools) enum Extent {
    Whole,
    /// All but a chunk's header line.
    Text,
    /// All but a chunk's header line and its option lines.
    Code,
    /// A chunk's header line and its option lines.
    Options,
}

impl Extent {
    pub(super) fn covers(self, document: &Document, block: usize, line: &str) -> bool {
        let Some(placed) = block.checked_sub(1).and_then(|index| document.chunk_at(index)) else {
            return true;
        };
        let is_option_line = || {
            let unindented = line.trim_start_matches([' ', '\t', '>']);
            Comment::starting(placed.chunk.engine(), unindented).is_some()
        };
        match self {
            Self::Whole => true,
            Self::Text => !is_chunk_header(line),
            Self::Code => !is_chunk_header(line) && !is_option_line(),
            Self::Options => is_chunk_header(line) || is_option_line(),
        }
    }
}

pub(super) fn is_chunk_header(line: &str) -> bool {
    classify(line).is_some_and(|fence| matches!(fence.role, Role::Header(_)))
}

pub(super) fn block_lines(document: &Document, block: usize) -> impl Iterator<Item = &str> {
    lines(document.block_text(block)).map(|line| line.content)
}

impl ChangedLine {
    pub fn new(text: &str, change: Change) -> Self {
        Self { text: text.to_owned(), change, shown_at: None }
    }

    /// A call that was on its way when the line was shown did not know of it.
    pub fn is_unknown_at(&self, arrival: Instant) -> bool {
        self.shown_at.is_none_or(|shown_at| shown_at > arrival)
    }

    /// The line of the present text by which this one is found.
    pub fn anchor(&self) -> &str {
        match &self.change {
            Change::Added => &self.text,
            Change::Removed { beside } => beside,
        }
    }
}

impl Unseen {
    /// Nothing for a block that is unseen as a whole.
    pub fn traced_lines(&self) -> &[ChangedLine] {
        match self {
            Self::Whole => &[],
            Self::Lines(lines) => lines,
        }
    }

    pub fn lines(&mut self, document: &Document, block: usize) -> &mut Vec<ChangedLine> {
        match self {
            Self::Lines(lines) => lines,
            Self::Whole => {
                let added = |line| ChangedLine::new(line, Change::Added);
                *self = Self::Lines(block_lines(document, block).map(added).collect());
                self.lines(document, block)
            }
        }
    }
}

fn record(unseen: &mut UnseenBlocks, block: usize, line: ChangedLine) {
    if let Unseen::Lines(lines) = unseen.entry(block).or_insert(Unseen::Lines(Vec::new())) {
        lines.push(line);
    }
}

/// Records how some new blocks differ from the old ones whose place they took.
pub(super) fn record_differences(
    unseen: &mut UnseenBlocks,
    (old, old_blocks): (&Document, &[usize]),
    (new, new_blocks): (&Document, &[usize]),
) {
    let flatten = |document, blocks: &[usize]| -> (Vec<usize>, Vec<&str>) {
        let with_block = |&block: &usize| block_lines(document, block).map(move |it| (block, it));
        blocks.iter().flat_map(with_block).unzip()
    };
    let (old_owners, old_lines) = flatten(old, old_blocks);
    let (new_owners, new_lines) = flatten(new, new_blocks);
    for Difference { old: removed, new: added } in Difference::between(&old_lines, &new_lines) {
        let began_a_block = removed.start == 0
            || old_owners.get(removed.start - 1) != old_owners.get(removed.start);
        let takes_next = added.is_empty() && began_a_block && added.end < new_lines.len();
        let beside = if takes_next { added.end } else { added.end.saturating_sub(1) };
        if let (Some(&block), Some(beside)) = (new_owners.get(beside), new_lines.get(beside)) {
            for line in &old_lines[removed] {
                let change = Change::Removed { beside: (*beside).to_owned() };
                record(unseen, block, ChangedLine::new(line, change));
            }
        }
        for at in added {
            record(unseen, new_owners[at], ChangedLine::new(new_lines[at], Change::Added));
        }
    }
    for &block in new_blocks {
        let Some(Unseen::Lines(lines)) = unseen.get(&block) else { continue };
        let headers = || lines.iter().filter(|line| is_chunk_header(&line.text));
        // A chunk that replaces none is new, even if other cells had its lines.
        if headers().next().is_some() && headers().all(|line| line.change == Change::Added) {
            unseen.insert(block, Unseen::Whole);
        }
    }
}

/// Hands the unseen lines of a block that was rewritten on to the new blocks that hold them.
///
/// `candidates` are the new blocks with their lines. A line that none holds goes to `successor`
/// if it tells of a removal, and is otherwise returned.
pub(super) fn hand_on(
    unseen: &mut UnseenBlocks,
    lines: Vec<ChangedLine>,
    candidates: &[(usize, HashSet<&str>)],
    successor: Option<usize>,
) -> Vec<ChangedLine> {
    let mut gone = Vec::new();
    for line in lines {
        // Nearly every cell has a blank line or a fence, so those tell nothing of where text went.
        let is_common =
            is_blank(line.anchor()) || line.anchor().trim().bytes().all(|byte| byte == b'`');
        let holds = |(block, texts): &&(usize, HashSet<&str>)| {
            texts.contains(line.anchor())
                && (!is_common || successor.is_none_or(|successor| successor == *block))
        };
        let mut holders: Vec<_> = candidates.iter().filter(holds).map(|it| it.0).collect();
        if holders.is_empty() && line.change != Change::Added {
            holders.extend(successor.or(candidates.first().map(|it| it.0)));
        }
        holders.iter().for_each(|&block| record(unseen, block, line.clone()));
        gone.extend(holders.is_empty().then_some(line));
    }
    gone
}

/// Records the lines of a new block that its old version lacks.
pub(super) fn record_new_lines(
    unseen: &mut UnseenBlocks,
    (old, old_block): (&Document, usize),
    (new, new_block): (&Document, usize),
) {
    let old_lines: HashSet<_> = block_lines(old, old_block).collect();
    for line in block_lines(new, new_block).filter(|line| !old_lines.contains(line)) {
        record(unseen, new_block, ChangedLine::new(line, Change::Added));
    }
}
