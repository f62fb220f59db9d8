//! What follows an `@`: a citation's key, Quarto's `@fig-name`, or bookdown's `\@ref(fig:name)`.

use std::ops::Range;

use crate::knitr::reference::{Reference, ReferenceKind};

/// The prefixes of bookdown's references whose name can be a chunk's label.
const BOOKDOWN_PREFIXES: [&str; 11] =
    ["fig", "tab", "thm", "lem", "cor", "prp", "cnj", "def", "exm", "exr", "hyp"];

/// Everything in a range of the text that is spelt like a cross-reference, also inside code.
pub(in crate::knitr) fn cross_references(
    text: &str,
    range: Range<usize>,
) -> impl Iterator<Item = Reference> {
    let marks = memchr::memchr_iter(b'@', text[range.clone()].as_bytes());
    marks.map(move |at| range.start + at).filter_map(|at| {
        bookdown_reference(text, at).or_else(|| quarto_reference(text, citation_key(text, at)?))
    })
}

/// The key after the `@` at an offset, unless the `@` is part of a word or an address.
pub(super) fn citation_key(text: &str, at: usize) -> Option<Range<usize>> {
    let before = &text[..at];
    // After a slash it is most likely part of an address, unless the slash follows another key.
    let is_in_path = before.strip_suffix('/').is_some_and(|before| {
        !before.trim_end_matches(|c: char| c.is_alphanumeric() || "-_".contains(c)).ends_with('@')
    });
    if is_in_path || before.ends_with(|c: char| c.is_ascii_alphanumeric() || "\\.".contains(c)) {
        return None;
    }
    if let Some(braced) = text[at..].strip_prefix("@{") {
        let length = braced.find(|c: char| c.is_whitespace() || "{}".contains(c))?;
        let start = at + "@{".len();
        return (length > 0 && braced[length..].starts_with('}')).then_some(start..start + length);
    }
    // Punctuation belongs to a key only if a word character follows it.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let rest = Some(&text[at + 1..]).filter(|rest| rest.starts_with(is_word))?;
    let is_end = |&(at, c): &(usize, char)| {
        !(is_word(c) || (":.#$%&-+?<>~/".contains(c) && rest[at + 1..].starts_with(is_word)))
    };
    let length = rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at);
    Some(at + 1..at + 1 + length)
}

/// The cross-reference that a key makes in Quarto, if it has one of Quarto's prefixes.
pub(super) fn quarto_reference(text: &str, key: Range<usize>) -> Option<Reference> {
    // `@Fig-x` asks for a capital in the output, and names `fig-x`.
    let mut name = text[key.clone()].to_owned();
    name.get_mut(..1)?.make_ascii_lowercase();
    Reference::is_quarto_label(&name).then_some(Reference {
        kind: ReferenceKind::Quarto,
        name,
        range: key,
    })
}

fn bookdown_reference(text: &str, at: usize) -> Option<Reference> {
    let rest = text[at..].strip_prefix("@ref(").filter(|_| text[..at].ends_with('\\'))?;
    let prefix = BOOKDOWN_PREFIXES.into_iter().find(|prefix| rest.starts_with(prefix))?;
    let rest = rest[prefix.len()..].strip_prefix(':')?;
    let length = rest
        .find([')', '(', '\n', '\r'])
        .filter(|&length| length > 0 && rest[length..].starts_with(')'))?;
    let start = text.len() - rest.len();
    Some(Reference {
        kind: ReferenceKind::Bookdown(prefix),
        name: rest[..length].to_owned(),
        range: start..start + length,
    })
}
