//! Merging chunks. The merged chunk has every option of every chunk, and the first one's label.
//! Chunks that give one option different values are refused.

use std::collections::HashMap;

use super::draft::Draft;
use super::rewrite::{Changes, Rewrite, check_errors, require};
use super::{Edited, Refusal, cell, chunk_text, yaml_entries};
use crate::knitr::option_text::Items;
use crate::knitr::{Cell, Chunk, ChunkOption, Document, OptionLocation, Spelling, yaml};
use crate::syntax::fence::{Role, classify};
use crate::syntax::lines::is_blank;
use crate::syntax::{LineEnding, excerpt};

/// Options that decide what runs or shows, and so must not spread to code that lacked them.
const ALL_OR_NONE: [&str; 7] = ["eval", "include", "engine", "child", "file", "code", "ref.label"];

/// Merges the chunks from `start` to `end`, both included. Blank lines between them go.
pub fn merge_chunks(document: &Document, start: usize, end: usize) -> Result<Edited, Refusal> {
    let chunks = mergeable(document, start, end)?;
    let (first, later) = (chunks[0].1, &chunks[1..]);
    let mut draft = Draft::of(document);
    let is_on_first_line = start == 0 && document.front_matter().is_none();
    later
        .iter()
        .try_for_each(|&(index, chunk)| check_fences(first, is_on_first_line, index, chunk))?;

    let mut winners: HashMap<&str, (usize, &Spelling)> = HashMap::new();
    let (mut changes, mut added_lines) = (Changes::default(), String::new());
    for &(index, chunk) in &chunks {
        let mut dropped: Vec<_> =
            chunk.options().label_option().into_iter().flat_map(ChunkOption::spellings).collect();
        for option in chunk.options().all() {
            let (name, other) = (option.name(), option.winner());
            let (owner, winner) = *winners.entry(name).or_insert((index, other));
            if !winner.value.agrees(&other.value) {
                let [first_spelling, other_spelling] =
                    [winner, other].map(|it| excerpt(&it.written, 0, 80));
                return Err(Refusal::MergeConflict {
                    name: name.to_owned(),
                    first: owner,
                    first_spelling,
                    other: index,
                    other_spelling,
                });
            }
            if owner != index {
                dropped.extend(option.spellings());
            } else if index != start {
                let mut in_header: Vec<_> = option
                    .spellings()
                    .iter()
                    .filter(|it| it.location == OptionLocation::Header)
                    .collect();
                in_header.sort_by_key(|it| it.item);
                changes.header.last.extend(in_header.iter().map(|it| it.written.clone()));
            }
        }
        if index != start {
            dropped.retain(|it| it.location != OptionLocation::Header);
            let keys = || dropped.iter().filter_map(|it| it.key.clone()).collect();
            added_lines += &lines_without(chunk, &dropped)
                .ok_or_else(|| Refusal::MergeKeepsKeys { start, end, index, keys: keys() })?;
        }
    }

    let lines: Vec<_> =
        first.lines().chain(later.iter().flat_map(|(_, chunk)| chunk.code_lines())).collect();
    let joined = chunk_text::write(first, &lines, draft.ending)?;
    chunk_text::same_option_lines(first, &joined)?;
    let mut rewrite = Rewrite::changing(&joined, &changes)?;
    rewrite.lines = yaml_entries::lead_with_key(rewrite.lines + &added_lines);
    if let Some(lines) = chunks.iter().find_map(|(_, chunk)| chunk.options().lines.as_ref()) {
        rewrite.comment = lines.comment;
    }
    let merged = rewrite.build(draft.ending, |merged| {
        let options = merged.options();
        check_errors(first.options(), options)?;
        let is_kept = |it: &ChunkOption| {
            winners
                .get(it.name())
                .is_some_and(|(_, winner)| winner.value.agrees(&it.winner().value))
        };
        require(
            options.label() == first.label()
                && options.all().len() == winners.len()
                && options.all().iter().all(is_kept),
            merged,
        )
    })?;
    draft.pieces.drain(start + 1..=end);
    draft.replace(start, Cell::Chunk(merged));
    draft.pieces[start].bottom_origin = Some(end);
    draft.commit()
}

/// The chunks of the range, or the refusal for the first cell that cannot be merged.
fn mergeable(
    document: &Document,
    start: usize,
    end: usize,
) -> Result<Vec<(usize, &Chunk)>, Refusal> {
    cell(document, start).and(cell(document, end))?;
    if start >= end {
        return Err(Refusal::MergeRange(start, end));
    }
    let mut chunks = Vec::new();
    for (index, cell) in (start..).zip(&document.cells()[start..=end]) {
        match cell {
            Cell::Chunk(chunk) => chunks.push((index, chunk)),
            Cell::Prose(_) if index != start && index != end && is_blank(&cell.source()) => {}
            Cell::Prose(_) => return Err(Refusal::MergeProse(index)),
        }
    }
    let first = chunks[0].1;
    for &(index, chunk) in &chunks {
        if chunk.language() != first.language() {
            let [first_language, other_language] =
                [first, chunk].map(|it| it.language().to_owned());
            return Err(Refusal::MergeLanguages {
                first: start,
                first_language,
                other: index,
                other_language,
            });
        }
        if chunk.options().lines.as_ref().is_some_and(|lines| matches!(lines.items, Items::R(_))) {
            return Err(Refusal::MergeRLines(index));
        }
        if let Some((_, problem)) = chunk.options().errors().first() {
            return Err(Refusal::MergeUnreadable { index, problem: problem.clone() });
        }
        if chunk.numbers_its_expressions() {
            return Err(Refusal::NumberedEval(index));
        }
        let sets = |chunk: &Chunk, name| chunk.options().get(name).is_some();
        if let Some(name) =
            ALL_OR_NONE.into_iter().find(|name| sets(chunk, name) != sets(first, name))
        {
            let (with, without) = if sets(first, name) { (start, index) } else { (index, start) };
            return Err(Refusal::MergeOneSided { name, with, without });
        }
    }
    Ok(chunks)
}

/// Refuses a line of a later chunk that would end the chunk under the first one's fence.
fn check_fences(
    first: &Chunk,
    is_on_first_line: bool,
    index: usize,
    chunk: &Chunk,
) -> Result<(), Refusal> {
    let header = first.header();
    let ends_chunk = |line: &str| {
        let line = format!("{}{line}", header.indent());
        classify(&line).is_some_and(|it| match it.role {
            Role::Closing => is_on_first_line || it.fence == header.fence(),
            Role::Header(inner) => is_on_first_line || inner.interrupts(header.fence()),
            Role::Other => false,
        })
    };
    match chunk.lines().enumerate().find(|(_, line)| line.contains("```") && ends_chunk(line)) {
        Some((at, line)) => {
            Err(Refusal::MergeFence { index, line: at + 1, text: excerpt(line, 0, 80) })
        }
        None => Ok(()),
    }
}

/// A chunk's option lines without some entries, or none if the rest would not be valid.
fn lines_without(chunk: &Chunk, dropped: &[&Spelling]) -> Option<String> {
    let Some(lines) = &chunk.options().lines else { return Some(String::new()) };
    let Items::Yaml(entries) = &lines.items else { return None };
    let items: std::collections::BTreeSet<_> = dropped.iter().map(|it| it.item).collect();
    let rest = yaml_entries::replace(
        &lines.text,
        items.iter().map(|&item| (&entries[item], "")),
        LineEnding::Lf,
    );
    (items.is_empty() || (!lines.is_one_comment && yaml::load(&rest).is_ok())).then_some(rest)
}
