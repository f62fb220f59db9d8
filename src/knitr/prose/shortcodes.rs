//! Quarto's shortcodes, such as `{{< include part.qmd >}}`. Quarto expands them in code too, so
//! finding them needs nothing else from the index.

use std::ops::Range;

use logos::Logos;

/// A shortcode. An escaped one, `{{{< … >}}}`, is text and is not listed.
#[derive(Clone, Debug)]
pub struct Shortcode {
    /// Its bytes with the braces. If it is not closed, only those of `{{<`.
    pub range: Range<usize>,
    /// Its first word.
    pub name: Range<usize>,
    /// The text after the name, without the spaces around it.
    pub arguments: Range<usize>,
    /// False if no `>}}` comes before the next blank line.
    pub is_closed: bool,
}

#[derive(Logos)]
#[logos(skip r"[^{>\r\n]+")]
enum ShortcodeToken {
    #[token("{{<")]
    Open,
    #[regex(r"\{\{\{<|\{\{</\*")]
    EscapedOpen,
    #[token(">}}")]
    Close,
    #[regex(r"\n[ \t]*[\r\n]|\r[ \t]*\r")]
    BlankLine,
}

/// The shortcodes in a range of the text, ordered by their starts. One may be inside another.
pub(super) fn shortcodes(text: &str, range: Range<usize>) -> Vec<Shortcode> {
    let (mut found, mut done) = (Vec::new(), range.start);
    // Searching for the rarest character skips most text without lexing it.
    for at in memchr::memchr_iter(b'<', text[range.clone()].as_bytes()).map(|at| range.start + at) {
        if at > done && text[done..at].ends_with("{{") {
            let braces = if text[done..at].ends_with("{{{") { 3 } else { 2 };
            done = read_nested(text, at - braces..range.end, &mut found);
        }
    }
    found
}

/// Reads the shortcode that starts the range and those inside it. Returns where they end.
fn read_nested(text: &str, range: Range<usize>, found: &mut Vec<Shortcode>) -> usize {
    // Indices into `found`, or none for an escaped shortcode.
    let mut open: Vec<Option<usize>> = Vec::new();
    for (token, span) in ShortcodeToken::lexer(&text[range.clone()]).spanned() {
        let span = range.start + span.start..range.start + span.end;
        match token {
            Ok(ShortcodeToken::Open) => {
                let rest = text[span.end..range.end].trim_ascii_start();
                let length = rest.find(|c: char| c.is_whitespace() || "{>".contains(c));
                let start = range.end - rest.len();
                let end = start + length.unwrap_or(rest.len());
                open.push(Some(found.len()));
                found.push(Shortcode {
                    range: span.clone(),
                    name: start..end,
                    arguments: end..end,
                    is_closed: false,
                });
            }
            Ok(ShortcodeToken::EscapedOpen) => open.push(None),
            Ok(ShortcodeToken::Close) => {
                if let Some(shortcode) = open.pop().flatten().map(|index| &mut found[index]) {
                    let arguments = text[shortcode.name.end..span.start].trim_ascii_start();
                    let start = span.start - arguments.len();
                    shortcode.arguments = start..start + arguments.trim_ascii_end().len();
                    (shortcode.range.end, shortcode.is_closed) = (span.end, true);
                }
            }
            Ok(ShortcodeToken::BlankLine) => open.clear(),
            Err(()) => {}
        }
        if open.is_empty() {
            return span.end;
        }
    }
    range.end
}
