//! Moving a section: a heading and all that stands under it.

use std::ops::Range;

use super::draft::Draft;
use super::piece::Piece;
use super::refusal::LISTED;
use super::{Edited, Refusal};
use crate::knitr::{Cell, Container, Document, Heading, Prose};
use crate::syntax::excerpt;

/// Moves the section of a heading to just above another heading, or to the end.
pub fn move_section(
    document: &Document,
    heading: &str,
    before: Option<&str>,
) -> Result<Edited, Refusal> {
    let moved = find(document, heading)?;
    let (start, end) = (moved.range.start, moved.section_end);
    let target = before
        .map_or(Ok(document.text().len()), |name| find(document, name).map(|it| it.range.start))?;
    let mut draft = Draft::of(document);
    if target == start || target == end {
        return draft.commit();
    }
    if (start..end).contains(&target) {
        return Err(Refusal::SectionIntoItself(before.unwrap_or_default().to_owned()));
    }
    // A move must not separate the two tags of a block. If the whole document is unbalanced, as when
    // it closes a template's <div> on purpose, there is no telling which tags belong together.
    let is_torn = |block: &Container| {
        !is_balanced(document, start..end, *block)
            && is_balanced(document, 0..document.text().len(), *block)
    };
    if let Some(block) = Container::ALL.into_iter().find(is_torn) {
        return Err(Refusal::SectionTearsBlock(block.opener()));
    }
    // A move swaps two neighbouring stretches of the text.
    let offsets = if target < start { [target, start, end] } else { [start, end, target] };
    let [a, b, c] = cut(&mut draft, document, offsets);
    draft.pieces[if target < start { b } else { a }].is_focus = true;
    draft.pieces[a..c].rotate_left(b - a);
    let is_heading =
        |offset| document.headings().binary_search_by_key(&offset, |it| it.range.start).is_ok();
    for (join, offset) in [(c, offsets[2]), (a + c - b, offsets[0]), (a, offsets[1])] {
        if is_heading(offset) {
            draft.separate(join);
        }
    }
    let edited = draft.commit()?;
    if edited.document.headings().len() == document.headings().len() {
        Ok(edited)
    } else {
        Err(Refusal::SectionReadBack)
    }
}

/// Whether the prose in a range closes each such block that it opens, and no other.
fn is_balanced(document: &Document, range: Range<usize>, container: Container) -> bool {
    let mut tags = document.block_tags(range).filter(|tag| tag.container == container);
    let depth =
        tags.try_fold(
            0_usize,
            |depth, tag| if tag.is_opening { Some(depth + 1) } else { depth.checked_sub(1) },
        );
    depth == Some(0)
}

/// Cuts the prose at rising offsets, and returns the index of the piece that starts at each.
fn cut(draft: &mut Draft, document: &Document, offsets: [usize; 3]) -> [usize; 3] {
    let (mut added, mut last_cut) = (0, 0);
    offsets.map(|offset| {
        let index = document
            .cell_at(offset)
            .filter(|_| offset < document.text().len())
            .unwrap_or(document.cells().len());
        let range = document.cell_range(index);
        let start = range.start.max(std::mem::replace(&mut last_cut, offset));
        if start < offset {
            let halves = [start..offset, offset..range.end]
                .map(|half| Cell::Prose(Prose::new(&document.text()[half])));
            let at = index + added;
            draft
                .pieces
                .splice(at..=at, halves.map(|cell| Piece { is_focus: false, ..Piece::new(cell) }));
            added += 1;
        }
        index + added
    })
}

/// The one heading that a name fits best: its text, its whole line, its level and text, its id, or
/// its text in another letter case.
fn find<'a>(document: &'a Document, name: &str) -> Result<&'a Heading, Refusal> {
    let (text, name) = (document.text(), name.trim());
    let (title, line) =
        (|it: &Heading| &text[it.title.clone()], |it: &Heading| text[it.range.clone()].trim_end());
    let unmarked = name.trim_start_matches('#');
    let id = name.trim_start_matches('{').trim_end_matches('}');
    let rules: [&dyn Fn(&Heading) -> bool; 5] = [
        &|it| title(it) == name,
        &|it| line(it) == name || text[it.title.start..it.range.end].trim_end() == name,
        &|it| usize::from(it.level) == name.len() - unmarked.len() && title(it) == unmarked.trim(),
        &|it| it.attributes.id.clone().is_some_and(|own| Some(&text[own]) == id.strip_prefix('#')),
        &|it| title(it).to_lowercase() == name.to_lowercase(),
    ];
    let shown = |headings: &[&Heading]| {
        let show = |it: &&Heading| {
            format!(
                "cell[{}]: {}",
                document.cell_at(it.range.start).unwrap_or(0),
                excerpt(line(it), 0, 80)
            )
        };
        headings.iter().take(LISTED).map(show).collect()
    };
    let mut matches = rules
        .iter()
        .map(|fits| document.headings().iter().filter(|it| fits(it)).collect::<Vec<_>>());
    match matches.find(|found| !found.is_empty()).as_deref() {
        Some([only]) => Ok(only),
        Some(several) => {
            Err(Refusal::HeadingAmbiguous { name: name.to_owned(), shown: shown(several) })
        }
        None => {
            let (mut present, wanted): (Vec<_>, _) =
                (document.headings().iter().collect(), unmarked.trim().to_lowercase());
            present.sort_by_cached_key(|it| !title(it).to_lowercase().contains(&wanted));
            Err(Refusal::NoSuchHeading { name: excerpt(name, 0, 80), present: shown(&present) })
        }
    }
}
