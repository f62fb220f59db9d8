//! Which lines of a YAML text belong to which key.
//!
//! This is layout, not a YAML parser: it follows quotes, brackets and indentation just far enough
//! to tell a key from text that looks like one, and it also works on invalid YAML.

use std::ops::Range;

use logos::Logos;

use super::lines::{Line, lines};

/// The tokens of a quoted or bracketed value.
#[derive(Logos, Clone, Copy, Debug, PartialEq)]
pub(crate) enum FlowToken {
    #[regex(r"[\[{]")]
    Open,
    #[regex(r"[\]}]")]
    Close,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[regex(r#"(?s)"([^"\\]|\\.)*""#)]
    #[regex("'([^']|'')*'")]
    Quoted,
    #[regex(r"#[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"[ \t\r\n]+")]
    Space,
    #[regex(r"[!&][^ \t\r\n,\[\]{}]*")]
    Property,
    #[regex(r##"[^ \t\r\n,\[\]{}:"'#!&](:*[^ \t\r\n,\[\]{}:]|[ \t]+[^ \t\r\n,\[\]{}:#])*"##)]
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Blank,
    Comment,
    /// Starts with a key of this length, before its colon.
    Key(usize),
    /// Starts with `- `.
    Item,
    /// Any other start of a value.
    Value,
    /// Continues a plain or block scalar.
    Text,
    /// Continues a quoted or bracketed value. R does not require such a line to be indented.
    Flow,
}

#[derive(Clone, Debug)]
pub(crate) struct YamlLine<'a> {
    pub line: Line<'a>,
    /// Leading spaces.
    pub indent: usize,
    pub role: Role,
    /// The column of the innermost key or dash that owns the line's value.
    pub owner: usize,
    /// Where a value starts on this line, before any tag or anchor.
    pub value: Option<usize>,
    /// That value's whole extent, if it is quoted or bracketed.
    pub flow: Option<Range<usize>>,
    /// Whether the last value to start was a `|+` scalar, whose final blank lines are its text.
    pub keeps_blanks: bool,
}

const BLANKS: [char; 2] = [' ', '\t'];

/// Gives each line its role.
pub(crate) fn scan(text: &str) -> impl Iterator<Item = YamlLine<'_>> {
    let mut scanner = Scanner { text, owner: 0, scalar: None, flow_end: 0, broken: false };
    lines(text).map(move |line| scanner.next(line))
}

#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    Plain,
    Block { keeps_blanks: bool },
}

struct Scanner<'a> {
    text: &'a str,
    owner: usize,
    /// The kind of scalar that a line continues if it is indented past `owner`.
    scalar: Option<Scalar>,
    flow_end: usize,
    /// A quote or bracket was left open. Later ones are followed to their line's end only, which
    /// keeps the scan linear.
    broken: bool,
}

impl<'a> Scanner<'a> {
    fn next(&mut self, line: Line<'a>) -> YamlLine<'a> {
        let indent = line.content.len() - line.content.trim_start_matches(' ').len();
        let rest = line.content.trim_start_matches(BLANKS);
        let scalar = self.scalar.filter(|_| indent > self.owner);
        let (mut value, mut flow) = (None, None);
        let role = if line.start < self.flow_end {
            Role::Flow
        } else if rest.is_empty() {
            Role::Blank
        } else if rest.starts_with('#') && !matches!(scalar, Some(Scalar::Block { .. })) {
            Role::Comment
        } else if scalar.is_some() {
            Role::Text
        } else {
            let (role, rest) = self.structure(line.content, rest);
            let end = line.content_range().end;
            value = Some(end - rest.len());
            flow = self.value(rest, end);
            role
        };
        let keeps_blanks = self.scalar == Some(Scalar::Block { keeps_blanks: true });
        YamlLine { line, indent, role, owner: self.owner, value, flow, keeps_blanks }
    }

    /// Passes the dashes and the key that start a line, and returns what follows them.
    fn structure(&mut self, line: &str, mut rest: &'a str) -> (Role, &'a str) {
        let mut role = None;
        while let Some(after) = rest.strip_prefix('-').filter(|after| is_separated(after)) {
            self.owner = line.len() - rest.len();
            role = Some(Role::Item);
            rest = after.trim_start_matches(BLANKS);
        }
        if let Some(length) = key_length(rest) {
            self.owner = line.len() - rest.len();
            role = role.or(Some(Role::Key(length)));
            rest = rest[length + 1..].trim_start_matches(BLANKS);
        }
        (role.unwrap_or(Role::Value), rest)
    }

    fn value(&mut self, rest: &str, line_end: usize) -> Option<Range<usize>> {
        let rest = without_properties(rest);
        self.scalar = match rest.bytes().next() {
            None | Some(b'#') => None,
            Some(b'|' | b'>') => Some(Scalar::Block {
                keeps_blanks: rest
                    .bytes()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .any(|byte| byte == b'+'),
            }),
            Some(_) => Some(Scalar::Plain),
        };
        if !rest.starts_with(['"', '\'', '[', '{']) {
            return None;
        }
        let start = line_end - rest.len();
        let reach = if self.broken { line_end } else { self.text.len() };
        let end = flow_length(&self.text[start..reach]).map(|length| start + length);
        // If the closing quote or bracket is on a later line and text follows it, it most likely
        // belongs to another key's value, and this one was left open.
        let end = end.filter(|&end| {
            let after = Line::at(self.text, end).content.trim_start_matches(BLANKS);
            end <= line_end || after.is_empty() || after.starts_with('#')
        });
        self.broken |= end.is_none();
        self.flow_end = end?;
        Some(start..self.flow_end)
    }
}

/// A value without its leading tag and anchor.
pub(crate) fn without_properties(mut value: &str) -> &str {
    while value.starts_with(['!', '&']) {
        value = value.trim_start_matches(|c| !BLANKS.contains(&c)).trim_start_matches(BLANKS);
    }
    value
}

fn is_separated(after: &str) -> bool {
    after.is_empty() || after.starts_with(BLANKS)
}

/// The offset of the colon, if the text starts with a key.
fn key_length(text: &str) -> Option<usize> {
    if text.starts_with(['[', '{', '#', '|', '>']) {
        return None;
    }
    let node = without_properties(text);
    if node.starts_with(['"', '\'']) {
        let after = node[flow_length(node)?..].trim_start_matches(BLANKS);
        return after
            .strip_prefix(':')
            .filter(|it| is_separated(it))
            .map(|_| text.len() - after.len());
    }
    if node.starts_with(['[', '{']) {
        return None;
    }
    for at in memchr::memchr2_iter(b':', b'#', text.as_bytes()) {
        match text.as_bytes()[at] {
            b':' if is_separated(&text[at + 1..]) => return Some(at),
            b'#' if text[..at].ends_with(BLANKS) => return None,
            _ => {}
        }
    }
    None
}

/// The length of the quoted or bracketed value that starts the text, if it is closed.
fn flow_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (token, span) in FlowToken::lexer(text).spanned() {
        match token.ok()? {
            FlowToken::Open => depth += 1,
            FlowToken::Close => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(span.end);
        }
    }
    None
}

/// A key and the lines that it owns.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Whole lines, with the last one's line break.
    pub range: Range<usize>,
    /// The key as written, up to its colon.
    pub key: Range<usize>,
}

/// The entries whose keys stand at the given column. An entry owns the lines indented below it, a
/// list at its own column, and the rest of an open quote or bracket.
pub(crate) fn entries(text: &str, column: usize) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut is_open = false;
    for YamlLine { line, indent, role, keeps_blanks, .. } in scan(text) {
        let is_deeper = indent > column || line.content[indent..].starts_with('\t');
        let is_owned = match role {
            Role::Blank
                if keeps_blanks && entries.last().is_some_and(|it| it.range.end == line.start) =>
            {
                true
            }
            Role::Blank => continue,
            Role::Comment if !is_deeper => continue,
            Role::Comment if entries.last().is_some_and(|it| it.range.end < line.start) => continue,
            Role::Key(length) if indent == column && !is_deeper => {
                let key = line.start + indent..line.start + indent + length;
                entries.push(Entry { range: line.start..line.end(), key });
                is_open = true;
                continue;
            }
            Role::Flow => true,
            Role::Item => indent >= column,
            _ => is_deeper,
        };
        is_open &= is_owned;
        if is_open && let Some(entry) = entries.last_mut() {
            entry.range.end = line.end();
        }
    }
    entries
}

/// The first line that is neither blank nor a comment.
pub(crate) fn first_content(text: &str) -> Option<YamlLine<'_>> {
    scan(text).find(|line| !matches!(line.role, Role::Blank | Role::Comment))
}
