//! Classifies a line of prose by how it starts.

use logos::Logos;

use super::elements::Above;
use crate::syntax::lines::Line;

/// The first thing on a line, after any indentation, `>` marks and list markers.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    #[regex(r"[ \t]+")]
    Space,
    #[token(">")]
    Quote,
    /// Also the start of a definition or of a footnote, under which text is indented as in a list.
    #[regex(
        r"([-+*:~]|\(?([0-9]+|[a-zA-Z#]|[ivx][ivx]+|@[a-zA-Z0-9_-]*)[.)]|\[\^[^\] \t]+\]:)[ \t]"
    )]
    ListMarker,
    /// Empty inline code hides a fence from knitr, and is gone when pandoc reads the line.
    #[regex(r#"(`r ''`|`r ""`)?(```+|~~~+)"#)]
    CodeFence,
    #[regex(":::+")]
    DivFence,
    #[regex("#+")]
    Hashes,
    #[regex(r"<(pre|script|style|textarea)|\\begin\{(verbatim|lstlisting)\}")]
    RawOpener,
    /// Anything else.
    Text,
    /// Nothing.
    End,
}

pub(super) struct LineStart {
    pub mark: Mark,
    /// The offset of the mark in the line.
    pub start: usize,
    /// The offset just after the mark.
    pub end: usize,
    pub is_list_item: bool,
    pub is_quoted: bool,
}

impl LineStart {
    #[inline]
    pub fn of(line: &str) -> Self {
        // Most lines start with a word, and need no lexer. Only `ii.` and the like are markers.
        if let [b'a'..=b'z' | b'A'..=b'Z', second, ..] = line.as_bytes()
            && !matches!(second, b'.' | b')' | b'i' | b'v' | b'x')
        {
            return Self {
                mark: Mark::Text,
                start: 0,
                end: 0,
                is_list_item: false,
                is_quoted: false,
            };
        }
        let mut lexer = Mark::lexer(line);
        let (mut is_list_item, mut is_quoted, mut start) = (false, false, 0);
        loop {
            match lexer.next().map_or(Mark::End, |mark| mark.unwrap_or(Mark::Text)) {
                Mark::Space => {}
                Mark::Quote => is_quoted = true,
                Mark::ListMarker => is_list_item = true,
                mark => {
                    return Self { mark, start, end: lexer.span().end, is_list_item, is_quoted };
                }
            }
            start = lexer.span().end;
        }
    }
}

/// The column at which some indentation ends. pandoc's tab stops are four columns apart.
pub(super) fn width(margin: &str) -> usize {
    margin
        .bytes()
        .fold(0, |column, byte| if byte == b'\t' { column / 4 * 4 + 4 } else { column + 1 })
}

/// The level of the heading that a line of `=` or `-` makes of the line above it.
pub(super) fn underline_level(line: &str) -> Option<u8> {
    let mark = line.bytes().next().filter(|mark| matches!(mark, b'=' | b'-'))?;
    line.trim_ascii_end().bytes().all(|byte| byte == mark).then_some(if mark == b'=' {
        1
    } else {
        2
    })
}

/// Whether a line may be HTML, TeX, a table, a rule or the like, and so perhaps not a paragraph.
pub(super) fn is_markup(line: &str, above: Above) -> bool {
    let visible = line.trim_ascii();
    if above != Above::Markup && line.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return visible.ends_with('>');
    }
    let is_rule = || {
        visible
            .bytes()
            .all(|byte| matches!(byte, b'-' | b'*' | b'_' | b'=' | b'+' | b':' | b'|' | b' '))
    };
    let may_start_block = above != Above::Paragraph
        && (line.starts_with("    ")
            || line.starts_with('\t')
            || visible.starts_with("`r ")
            || (visible.starts_with('[') && visible.contains("]:")));
    let is_table_row = above == Above::Markup && visible.contains('|');
    may_start_block
        || is_table_row
        || visible.starts_with(['<', '\\', '|'])
        || visible.starts_with("{{<")
        || visible.ends_with('>')
        || is_rule()
}

/// Whether the line at an offset can open a YAML block: `---` with a key directly
/// below. Any other `---` is a rule or part of a table.
pub(super) fn opens_metadata(text: &str, start: usize) -> bool {
    let line = Line::at(text, start);
    let next = || Line::at(text, line.end()).content;
    let is_key = |key: &str| {
        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    line.content.trim_ascii_end() == "---"
        && next().split_once(':').is_some_and(|(key, _)| is_key(key))
}
