//! Lines as R reads them: only `\n`, `\r\n` and a lone `\r` end one.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2};

/// A UTF-8 byte order mark.
pub(crate) const BOM: &str = "\u{feff}";

/// One line of a text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub start: usize,
    pub content: &'a str,
    /// Empty for a last line that has no line break.
    pub ending: &'a str,
}

impl<'a> Line<'a> {
    /// The line that starts at `start`.
    #[inline]
    pub fn at(text: &'a str, start: usize) -> Self {
        let rest = &text[start..];
        let length = memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        let (content, rest) = rest.split_at(length);
        let ending = &rest[..if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) }];
        Self { start, content, ending }
    }

    /// Where the next line starts.
    pub fn end(self) -> usize {
        self.start + self.content.len() + self.ending.len()
    }

    pub fn content_range(self) -> Range<usize> {
        self.start..self.start + self.content.len()
    }
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let mut next = 0;
    std::iter::from_fn(move || {
        let line = (next < text.len()).then(|| Line::at(text, next))?;
        next = line.end();
        Some(line)
    })
}

/// `\s` in R's regular expressions, which leaves out NEL and the no-break spaces.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// knitr's `is_blank`.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

pub(crate) fn ends_line(text: &str) -> bool {
    text.ends_with(['\n', '\r'])
}

/// The text with every line break as `\n`.
pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    match memchr(b'\r', text.as_bytes()) {
        Some(_) => LineEnding::Lf.apply(text).into(),
        None => text.into(),
    }
}

/// A way to end lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEnding {
    /// `\n`
    Lf,
    /// `\r\n`
    CrLf,
    /// A lone `\r`
    Cr,
}

impl LineEnding {
    /// The ending that most lines of the text have.
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let (mut cr, mut crlf) = (0, 0);
        for at in memchr_iter(b'\r', bytes) {
            *if bytes.get(at + 1) == Some(&b'\n') { &mut crlf } else { &mut cr } += 1;
        }
        if cr + crlf == 0 {
            return Self::Lf;
        }
        let lf = memchr_iter(b'\n', bytes).count() - crlf;
        let counts = [(Self::Cr, cr), (Self::CrLf, crlf), (Self::Lf, lf)];
        counts.into_iter().max_by_key(|&(_, count)| count).map_or(Self::Lf, |(ending, _)| ending)
    }

    /// The line break itself.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::CrLf => "\r\n",
            Self::Cr => "\r",
        }
    }

    /// The text with this ending for each line break.
    pub(crate) fn apply(self, text: &str) -> String {
        let mut result = String::with_capacity(text.len());
        for line in lines(text) {
            result.push_str(line.content);
            if !line.ending.is_empty() {
                result.push_str(self.as_str());
            }
        }
        result
    }

    /// The text with the line break that `next` needs to start on its own line, or none if the text
    /// already has it. A final lone `\r` is replaced if it would merge with a `\n` that starts `next`.
    pub(crate) fn mend(self, text: &str, next: &str) -> Option<String> {
        let (cut, ending) = self.joint(text, next)?;
        Some([&text[..cut], ending].concat())
    }

    pub(crate) fn mended<'a>(self, text: &'a str, next: &str) -> Cow<'a, str> {
        self.mend(text, next).map_or(text.into(), Cow::Owned)
    }

    /// Concatenates texts so that each starts a line.
    pub(crate) fn join_lines<'a>(self, pieces: impl IntoIterator<Item = &'a str>) -> String {
        let mut text = String::new();
        for piece in pieces {
            if let Some((cut, ending)) = self.joint(&text, piece) {
                text.replace_range(cut.., ending);
            }
            text.push_str(piece);
        }
        text
    }

    fn joint(self, text: &str, next: &str) -> Option<(usize, &'static str)> {
        let ending = if self == Self::Cr && next.starts_with('\n') { Self::CrLf } else { self };
        let cut = match text.strip_suffix('\r') {
            Some(rest) => next.starts_with('\n').then_some(rest.len()),
            None => {
                (!text.is_empty() && !next.is_empty() && !ends_line(text)).then_some(text.len())
            }
        };
        Some((cut?, ending.as_str()))
    }
}

/// About `width` bytes of a text around an offset, with `…` where it is cut.
pub(crate) fn excerpt(text: &str, around: usize, width: usize) -> String {
    let start = text.floor_char_boundary(
        around.saturating_sub(width / 3).min(text.len().saturating_sub(width)),
    );
    let end = text.floor_char_boundary(start + width);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &text[start..end], mark(end < text.len())].concat()
}
