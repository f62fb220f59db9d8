//! Replacing a piece of text inside cells.

use memchr::memmem::Finder;

use super::draft::Draft;
use super::new_text::{NewText, prose_cell};
use super::refusal::LISTED;
use super::{Edited, Refusal, cell, chunk_text};
use crate::knitr::{Cell, Document};
use crate::syntax::excerpt;
use crate::syntax::lines::{lines, normalised};

/// Replaces `old` in the text of one cell, or of any. It must occur once, unless `all` is set.
pub fn replace_text(
    document: &Document,
    index: Option<usize>,
    old: &str,
    new: &str,
    all: bool,
) -> Result<Edited, Refusal> {
    let (old, new) = (normalised(old), normalised(new));
    let range = match index {
        _ if old.is_empty() => return Err(Refusal::EmptySearch),
        Some(index) => cell(document, index).map(|_| index..index + 1)?,
        None => 0..document.cells().len(),
    };
    // Indentation and line endings may differ between a cell's text and its bytes, but a single line
    // of `old` is the same in both. Searching the bytes for one line rules out most cells quickly.
    let longest = old.split('\n').max_by_key(|line| line.len()).unwrap_or_default();
    let finder = Finder::new(longest);
    let likely = range.clone().filter(|&index| {
        finder.find(document.text()[document.cell_range(index)].as_bytes()).is_some()
    });
    let hits: Vec<_> = likely
        .map(|index| (index, document.cells()[index].text()))
        .filter(|(_, text)| text.contains(&*old))
        .collect();
    let count: usize = hits.iter().map(|(_, text)| text.matches(&*old).count()).sum();
    if count == 0 {
        return Err(Refusal::TextNotFound(nearest(document, longest.trim())));
    }
    if count > 1 && !all {
        let matches = hits.iter().flat_map(|(index, text)| {
            text.match_indices(&*old).map(move |(at, _)| place(*index, text, at))
        });
        return Err(Refusal::TextAmbiguous { count, shown: matches.take(LISTED).collect() });
    }
    if count.saturating_mul(new.len()) > crate::limits::DOCUMENT_BYTES {
        return Err(crate::knitr::TooLarge::Bytes.into());
    }
    let mut draft = Draft::of(document);
    for (index, text) in hits.into_iter().filter(|_| old != new) {
        let text = text.replace(&*old, &new);
        let cell = match &document.cells()[index] {
            Cell::Prose(_) => prose_cell(&[NewText::prose(&text)?.as_str()], draft.ending),
            Cell::Chunk(chunk) => Cell::Chunk(chunk_text::set_text(chunk, &text, draft.ending)?),
        };
        draft.replace(index, cell);
    }
    draft.commit()
}

fn place(index: usize, text: &str, at: usize) -> String {
    let start = text[..at].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].split('\n').next().unwrap_or_default();
    format!(
        "cell[{index}] line {}: {}",
        text[..at].matches('\n').count() + 1,
        excerpt(line, at - start, 120)
    )
}

/// The few lines of the whole file that share most of the wanted line's character triples.
fn nearest(document: &Document, wanted: &str) -> Vec<String> {
    fn triples(text: &str) -> impl Iterator<Item = usize> {
        let hash = |triple: &[u8]| {
            triple.iter().fold(0, |hash, byte| hash * 37 + usize::from(byte.to_ascii_lowercase()))
                % BUCKETS
        };
        text.as_bytes().windows(3).map(hash)
    }
    const BUCKETS: usize = 1 << 16;
    // For each triple of the wanted line: the last line that it was counted for.
    let mut counted: Vec<Option<usize>> = vec![None; BUCKETS];
    let total =
        triples(wanted).filter(|&triple| counted[triple].replace(usize::MAX).is_none()).count();
    let mut scored: Vec<_> = lines(document.text())
        .map(|line| {
            let is_new = |triple: &usize| {
                counted[*triple]
                    .as_mut()
                    .is_some_and(|last| std::mem::replace(last, line.start) != line.start)
            };
            (triples(line.content).filter(is_new).count(), line)
        })
        .filter(|(score, _)| score * 2 > total)
        .collect();
    scored.sort_by_key(|(score, line)| (std::cmp::Reverse(*score), line.content.len()));
    let shown = scored.iter().take(3).map(|(_, line)| {
        let text = excerpt(line.content, 0, 120);
        let Some(index) = document.cell_at(line.start) else {
            return format!("frontmatter (use set_frontmatter_key): {text}");
        };
        let above = lines(&document.text()[document.cell_range(index).start..line.start]).count();
        match (&document.cells()[index], above) {
            (Cell::Chunk(_), 0) => format!("cell[{index}] header (use set_chunk_option): {text}"),
            (cell, _) => format!(
                "cell[{index}] line {}: {text}",
                above + usize::from(cell.as_chunk().is_none())
            ),
        }
    });
    shown.collect()
}
