//! The difference between two texts as replacements, for editors that apply edits themselves.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::syntax::lines::lines;

/// One replacement in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    /// The bytes of the old text that are replaced.
    pub range: Range<usize>,
    /// What takes their place.
    pub text: String,
}

impl TextEdit {
    /// The minimal replacements, ordered and not overlapping, that turn `old` into `new`.
    pub fn diff(old: &str, new: &str) -> Vec<Self> {
        let starts =
            |text: &str| lines(text).map(|line| line.start).chain([text.len()]).collect::<Vec<_>>();
        let (old_starts, new_starts) = (starts(old), starts(new));
        let mut input = InternedInput::default();
        input.update_before(old_starts.windows(2).map(|line| &old[line[0]..line[1]]));
        input.update_after(new_starts.windows(2).map(|line| &new[line[0]..line[1]]));
        let bytes = |starts: &[usize], lines: Range<u32>| {
            starts[lines.start as usize]..starts[lines.end as usize]
        };
        let diff = Diff::compute(Algorithm::Histogram, &input);
        let edits = diff.hunks().map(|hunk| {
            let removed = bytes(&old_starts, hunk.before);
            let Self { range, text } =
                Self::spanning(&old[removed.clone()], &new[bytes(&new_starts, hunk.after)]);
            Self { range: removed.start + range.start..removed.start + range.end, text }
        });
        edits.collect()
    }

    /// The one replacement that reaches from the first difference to the last.
    pub fn spanning(old: &str, new: &str) -> Self {
        // Whole blocks compare many times faster than single bytes.
        const BLOCK: usize = 256;
        let (a, b) = (old.as_bytes(), new.as_bytes());
        let mut start =
            a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count()
                * BLOCK;
        start += a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count();
        // An editor cannot address the inside of a character or of a `\r\n`.
        let splits = |text: &str, at: usize| {
            !text.is_char_boundary(at)
                || (text[..at].ends_with('\r') && text[at..].starts_with('\n'))
        };
        while splits(old, start) || splits(new, start) {
            start -= 1;
        }
        let (a, b) = (&a[start..], &b[start..]);
        let mut end =
            a.rchunks_exact(BLOCK).zip(b.rchunks_exact(BLOCK)).take_while(|(a, b)| a == b).count()
                * BLOCK;
        let (a, b) = (&a[..a.len() - end], &b[..b.len() - end]);
        end += a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        while splits(old, old.len() - end) || splits(new, new.len() - end) {
            end -= 1;
        }
        Self { range: start..old.len() - end, text: new[start..new.len() - end].to_owned() }
    }

    /// Applies replacements that are ordered and do not overlap. Returns nothing if one does not fit.
    pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let (mut result, mut done) = (String::with_capacity(text.len()), 0);
        for edit in edits {
            result.extend([text.get(done..edit.range.start)?, &edit.text]);
            done = edit.range.end;
        }
        Some(result + text.get(done..)?)
    }
}
