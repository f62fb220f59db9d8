//! The address of a link. Each function reads from the start of its text, and returns where in
//! that text the address lies and how much it has read.

use std::ops::Range;

/// Reads `(address "title")`. pandoc allows spaces and balanced parentheses in the address.
pub(super) fn in_parentheses(text: &str) -> Option<(Range<usize>, usize)> {
    let inside = text.strip_prefix('(')?.trim_ascii_start();
    let start = text.len() - inside.len();
    let (target, end) = match inside.strip_prefix('<').and_then(|it| it.find('>')) {
        Some(length) => (start + 1..start + 1 + length, start + length + "<>".len()),
        None => {
            let end = start + address_length(inside)?;
            (start..start + text[start..end].trim_ascii_end().len(), end)
        }
    };
    let after = text[end..].trim_ascii_start();
    let after = match after.chars().next()? {
        quote @ ('"' | '\'') => {
            let title = &after[1..];
            let mut afters =
                title.match_indices(quote).map(|(at, _)| title[at + 1..].trim_ascii_start());
            afters.find(|after| after.starts_with(')'))?
        }
        _ => after,
    };
    Some((target, text.len() - after.strip_prefix(')')?.len()))
}

/// The length of the text up to a title or to the parenthesis that closes the link.
fn address_length(text: &str) -> Option<usize> {
    let (mut depth, mut previous) = (0_usize, b'(');
    text.bytes().position(|byte| {
        let before = std::mem::replace(&mut previous, byte);
        match byte {
            _ if before == b'\\' => {}
            b'(' => depth += 1,
            b')' if depth == 0 => return true,
            b')' => depth -= 1,
            b'"' | b'\'' => return depth == 0 && before.is_ascii_whitespace(),
            _ => {}
        }
        false
    })
}

/// Reads the `: address` of a link's definition.
pub(super) fn after_colon(text: &str) -> Option<(Range<usize>, usize)> {
    let rest = text.strip_prefix(':')?.trim_ascii_start();
    let word = rest.split_ascii_whitespace().next().filter(|word| !word.starts_with('['))?;
    let start = text.len() - rest.len();
    // Only a title or attributes may follow on the line.
    let after = rest[word.len()..].trim_start_matches([' ', '\t']);
    if !after.is_empty() && !after.starts_with(['\r', '\n', '"', '\'', '(', '{']) {
        return None;
    }
    let brackets = usize::from(word.starts_with('<') && word.ends_with('>'));
    Some((start + brackets..start + word.len() - brackets, start + word.len()))
}
