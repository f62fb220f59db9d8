//! Rewrites a chunk's header and option lines, and leaves its code and closing fence untouched.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{Refusal, yaml_entries};
use crate::knitr::arguments::Arguments;
use crate::knitr::option_text::Items;
use crate::knitr::{Chunk, OptionError, OptionLocation, Options, Spelling};
use crate::syntax::fence::{Header, unindented};
use crate::syntax::lines::{ends_line, normalised};
use crate::syntax::option_lines::Comment;
use crate::syntax::{AstNode, LineEnding, Node, excerpt};

/// Builds a chunk from its parts. A part gets a final line break if any text follows it, where
/// `after` is the text that will follow the chunk.
pub(super) fn assemble(
    header: Header,
    body: &str,
    closing: &str,
    after: &str,
    ending: LineEnding,
) -> Chunk {
    let first = |parts: &[&'_ str]| {
        parts
            .iter()
            .find(|part| !part.is_empty())
            .map_or(String::new(), |part| part.chars().take(1).collect())
    };
    let end = ending.mended(header.end, &first(&[body, closing, after]));
    Chunk::new(
        Header { end: &end, ..header },
        &ending.mended(body, &first(&[closing, after])),
        &ending.mended(closing, after),
    )
}

/// A line as it is written in a chunk of that indentation.
pub(super) fn indented<'a>(line: &'a str, indent: &str) -> Result<Cow<'a, str>, Refusal> {
    let written: Cow<str> = match (indent, line) {
        ("", _) => line.into(),
        (_, "") => indent.trim_end().to_owned().into(),
        _ => format!("{indent}{line}").into(),
    };
    if unindented(&written, indent) == line {
        Ok(written)
    } else {
        Err(Refusal::LostInQuote(excerpt(line, 0, 80)))
    }
}

/// Changes to one list of options: a header's arguments, or the option lines.
#[derive(Clone, Default)]
pub(super) struct ListChanges {
    pub first: Option<String>,
    /// By position: an item's new text, or none to remove it.
    pub items: BTreeMap<usize, Option<String>>,
    pub last: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Changes {
    pub header: ListChanges,
    pub lines: ListChanges,
}

impl Changes {
    pub fn removing<'a>(spellings: impl IntoIterator<Item = &'a Spelling>) -> Self {
        spellings
            .into_iter()
            .fold(Self::default(), |changes, spelling| changes.with(spelling, None))
    }

    pub fn with(mut self, spelling: &Spelling, text: Option<String>) -> Self {
        let list = if spelling.location == OptionLocation::Header {
            &mut self.header
        } else {
            &mut self.lines
        };
        list.items.insert(spelling.item, text);
        self
    }
}

pub(super) struct Rewrite<'a> {
    pub chunk: &'a Chunk,
    pub engine: &'a str,
    pub arguments: String,
    /// The option lines without their marks, each ending with `\n`.
    pub lines: String,
    pub comment: Comment,
}

impl<'a> Rewrite<'a> {
    pub fn of(chunk: &'a Chunk) -> Self {
        let (header, lines) = (chunk.header(), chunk.options().lines.as_ref());
        Self {
            chunk,
            engine: header.engine,
            arguments: header.arguments.to_owned(),
            lines: lines.map(|lines| lines.text.clone()).unwrap_or_default(),
            comment: lines.map_or(Comment::of_engine(header.engine), |lines| lines.comment),
        }
    }

    pub fn changing(chunk: &'a Chunk, changes: &Changes) -> Result<Self, Refusal> {
        let (options, ListChanges { first, items, last }) = (chunk.options(), &changes.lines);
        let mut rewrite = Self::of(chunk);
        rewrite.arguments =
            change_arguments(&rewrite.arguments, &options.header, &changes.header, " ");
        if first.is_none() && items.is_empty() && last.is_empty() {
            return Ok(rewrite);
        }
        rewrite.lines =
            match options.lines.as_ref().map(|lines| (lines.is_one_comment, &lines.items)) {
                Some((true, _)) => return Err(Refusal::OneComment),
                Some((_, Items::R(arguments))) => {
                    change_arguments(&rewrite.lines, arguments, &changes.lines, "")
                }
                yaml => {
                    let entries = if let Some((_, Items::Yaml(entries))) = yaml {
                        entries.as_slice()
                    } else {
                        &[]
                    };
                    let replaced = items
                        .iter()
                        .map(|(&item, text)| (&entries[item], text.as_deref().unwrap_or_default()));
                    let kept = yaml_entries::replace(&rewrite.lines, replaced, LineEnding::Lf);
                    yaml_entries::lead_with_key(
                        first.iter().chain([&kept]).chain(last).map(String::as_str).collect(),
                    )
                }
            };
        Ok(rewrite)
    }

    /// The rewritten chunk, if its option lines are the planned ones and `check` accepts it.
    pub fn build(
        &self,
        ending: LineEnding,
        check: impl Fn(&Chunk) -> Result<(), Refusal>,
    ) -> Result<Chunk, Refusal> {
        let attempt = |is_tidy| {
            let chunk = self.write(is_tidy, ending)?;
            let is_same_code =
                normalised(chunk.written_code().text) == normalised(self.chunk.written_code().text);
            if !is_same_code {
                return Err(Refusal::OptionLinesShift { close: self.comment.close });
            }
            check(&chunk).map(|()| chunk)
        };
        // The space before a closing mark is part of the YAML, which a block scalar would keep.
        attempt(true).or_else(|refusal| attempt(false).map_err(|_| refusal))
    }

    /// The rewritten chunk, if all its options still have the same values.
    pub fn keeping_all(&self, ending: LineEnding) -> Result<Chunk, Refusal> {
        self.build(ending, |after| {
            let (before, now) = (self.chunk.options(), after.options());
            check_errors(before, now)?;
            require(same_spellings(before.spellings(), now.spellings(), before), after)
        })
    }

    fn write(&self, is_tidy: bool, ending: LineEnding) -> Result<Chunk, Refusal> {
        let (chunk, eol) = (self.chunk, ending.as_str());
        let mut header =
            Header { engine: self.engine, arguments: &self.arguments, ..chunk.header() };
        let end = ending.apply(header.end);
        if self.arguments != chunk.header().arguments {
            header.end = &end;
        }
        // A line that stays keeps its bytes.
        let old = chunk.options().lines.as_ref();
        let old = old.filter(|old| {
            old.comment == self.comment && (!old.is_one_comment || old.text == self.lines)
        });
        let mut written: HashMap<&str, VecDeque<String>> = HashMap::new();
        for line in old.iter().flat_map(|old| old.lines()) {
            let content = line.option_content().unwrap_or_default().text;
            written.entry(content).or_default().push_back(line.syntax().text());
        }
        let Comment { open, close } = self.comment;
        let mut parts: Vec<Cow<str>> = Vec::new();
        for line in self.lines.split_terminator('\n') {
            parts.push(match written.get_mut(line).and_then(|copies| copies.pop_front()) {
                Some(written) => written.into(),
                None => {
                    let space = if is_tidy && close.len() > 1 { " " } else { "" };
                    let line = format!(
                        "{open}{}{space}{close}",
                        if is_tidy { line.trim_end() } else { line }
                    );
                    (indented(&line, header.indent())?.into_owned() + eol).into()
                }
            });
        }
        let mut body =
            ending.join_lines(parts.iter().map(|part| &**part).chain([chunk.written_code().text]));
        if chunk.closing().is_empty() && !ends_line(Node::root(chunk.green()).edges().1) {
            body.truncate(body.trim_end_matches(['\r', '\n']).len());
        }
        Ok(assemble(header, &body, chunk.closing(), "", ending))
    }
}

/// The text of the arguments after the changes. Arguments that stay keep their separators.
fn change_arguments(text: &str, list: &Arguments, changes: &ListChanges, space: &str) -> String {
    if changes.first.is_none() && changes.items.is_empty() && changes.last.is_empty() {
        return text.to_owned();
    }
    let ranges: Vec<_> = list.iter().map(|argument| argument.syntax().range()).collect();
    let (lead, tail) = match (ranges.first(), ranges.last()) {
        (Some(first), Some(last)) => (&text[..first.start], &text[last.end..]),
        _ => (if text.contains(',') { ", " } else { space }, ""),
    };
    let kept = ranges.iter().enumerate().filter_map(|(index, range)| {
        let separator = index.checked_sub(1).map_or(", ", |it| &text[ranges[it].end..range.start]);
        let written =
            changes.items.get(&index).map_or(Some(&text[range.clone()]), Option::as_deref)?;
        Some([separator, written])
    });
    let (first, last) = (changes.first.iter(), changes.last.iter());
    let parts = first.map(|it| [", ", it]).chain(kept).chain(last.map(|it| [", ", it]));
    let items: String = parts.flatten().skip(1).collect();
    // Without any key, knitr takes a trailing comma in option lines for part of the label.
    let tail = if space.is_empty() && !items.contains('=') { "\n" } else { tail };
    match changes.first {
        _ if items.is_empty() => items,
        Some(_) => format!("{space}{items}{tail}"),
        None => format!("{lead}{items}{tail}"),
    }
}

/// Refuses an error in the header, or in the lines, where there was none.
pub(super) fn check_errors(before: &Options, after: &Options) -> Result<(), Refusal> {
    let in_header = |error: &OptionError| matches!(error, OptionError::Header(_));
    let is_new = |error: &OptionError| {
        before.errors().iter().all(|(_, old)| in_header(old) != in_header(error))
    };
    match after.errors().iter().find(|(_, error)| is_new(error)) {
        Some((_, error)) => Err(Refusal::BreaksOptions(error.clone())),
        None => Ok(()),
    }
}

/// Whether two sets of spellings have the same keys and values. Values count only if knitr could read them before.
pub(super) fn same_spellings<'a>(
    a: impl Iterator<Item = &'a Spelling>,
    b: impl Iterator<Item = &'a Spelling>,
    before: &Options,
) -> bool {
    let (mut a, mut b): (Vec<_>, Vec<_>) = (a.collect(), b.collect());
    for spellings in [&mut a, &mut b] {
        spellings.sort_by_key(|it| it.range.start);
    }
    let same = |(a, b): (&&Spelling, &&Spelling)| {
        let is_readable = before.errors().is_empty() || a.location != OptionLocation::YamlLines;
        (a.location, &a.key) == (b.location, &b.key)
            && (!is_readable
                || a.value.agrees(&b.value)
                || (a.key.is_none() && a.written == b.written))
    };
    a.len() == b.len() && a.iter().zip(&b).all(same)
}

/// Turns a failed comparison into the refusal that shows how the chunk would read.
pub(super) fn require(is_as_meant: bool, after: &Chunk) -> Result<(), Refusal> {
    if is_as_meant {
        return Ok(());
    }
    let (header, options) = (after.header(), after.options());
    let lines = after.lines().take(after.option_line_count()).flat_map(|line| [" ", line]);
    let written: String =
        ["{", header.engine, header.arguments, "}"].into_iter().chain(lines).collect();
    let label = format!("the label {:?}", options.label().unwrap_or_default());
    let others = options.all().iter().map(|option| option.winner()).chain(options.strays());
    let found: Vec<_> =
        [label].into_iter().chain(others.map(|it| format!("`{}`", it.written))).collect();
    Err(Refusal::OptionsReadBack {
        written: excerpt(&written, 0, 300),
        found: excerpt(&found.join(", "), 0, 300),
    })
}
