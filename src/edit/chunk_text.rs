//! Rewrites the lines of a chunk, and refuses a change that would turn option lines into code or
//! code into option lines.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::Refusal;
use super::new_text::NewText;
use super::rewrite::{Rewrite, assemble, indented};
use crate::knitr::{Chunk, lines_of_text};
use crate::syntax::fence::{Header, Role, classify, unindented};
use crate::syntax::lines::{is_blank, lines};
use crate::syntax::option_lines::Comment;
use crate::syntax::{LineEnding, excerpt};

/// An empty chunk of a language.
pub(super) fn empty(language: &str, ending: LineEnding) -> Result<Chunk, Refusal> {
    let header = Header { opening: "```{", engine: engine(language)?, arguments: "", end: "}" };
    write(&Chunk::new(header, "", ""), &[], ending)
}

fn engine(language: &str) -> Result<&str, Refusal> {
    match classify(&format!("```{{{language}}}")).map(|line| line.role) {
        Some(Role::Header(header)) if header.engine == language => Ok(language),
        _ => Err(Refusal::BadLanguage(excerpt(language, 0, 80))),
    }
}

/// The chunk with these lines, closed, and in the document's line ending throughout.
pub(super) fn write(chunk: &Chunk, new: &[&str], ending: LineEnding) -> Result<Chunk, Refusal> {
    let (header, eol) = (chunk.header(), ending.as_str());
    let indent = header.indent();
    // A line that stays keeps its own indentation, which may be less than the chunk's.
    let old_body = if indent.is_empty() { String::new() } else { chunk.body() };
    let written: HashMap<_, _> =
        lines(&old_body).map(|line| (unindented(line.content, indent), line.content)).collect();
    let mut body = String::new();
    for line in new {
        match written.get(line) {
            Some(written) => body.push_str(written),
            None => body.push_str(&indented(line, indent)?),
        }
        body.push_str(eol);
    }
    let is_own =
        |closing: &&str| classify(closing).is_some_and(|line| line.fence == header.fence());
    let closing = Some(chunk.closing()).filter(is_own).unwrap_or(header.fence());
    let [end, closing] =
        [header.end, closing].map(|line| format!("{}{eol}", line.trim_end_matches(['\r', '\n'])));
    Ok(assemble(Header { end: &end, ..header }, &body, &closing, "", ending))
}

/// The chunk with its whole text replaced, option lines included.
pub(super) fn set_text(chunk: &Chunk, text: &str, ending: LineEnding) -> Result<Chunk, Refusal> {
    let text = NewText::code(text, Some(chunk))?;
    let new = lines_of_text(text.as_str());
    let result = write(chunk, &new, ending)?;
    check_option_lines(&result, 0..new.len(), 1, Some(chunk))?;
    Ok(result)
}

/// The chunk with a new text. It keeps its option lines if the text brings none, and the flag says so.
pub(super) fn replace(
    chunk: &Chunk,
    text: &str,
    language: Option<&str>,
    ending: LineEnding,
) -> Result<(Chunk, bool), Refusal> {
    let text = NewText::code(text, Some(chunk))?;
    let new = lines_of_text(text.as_str());
    let (old_engine, engine) = (chunk.engine(), language.map_or(Ok(chunk.engine()), engine)?);
    let starts_options =
        |engine| new.first().is_some_and(|line| Comment::starting(engine, line).is_some());
    let kept = match new.first() {
        _ if starts_options(engine) || starts_options(old_engine) => 0,
        Some(first) if !is_blank(first) => chunk.preamble_lines(),
        _ => chunk.option_line_count(),
    };
    let all: Vec<_> = chunk.lines().take(kept).chain(new.iter().copied()).collect();
    let mut result = write(chunk, &all, ending)?;
    if kept > 0 {
        same_option_lines(chunk, &result)?;
    }
    if engine != old_engine {
        result = match result.options().lines {
            Some(_) => {
                Rewrite { engine, comment: Comment::of_engine(engine), ..Rewrite::of(&result) }
                    .keeping_all(ending)?
            }
            None => {
                Chunk::new(Header { engine, ..result.header() }, &result.body(), result.closing())
            }
        };
    }
    if language.is_some_and(|language| !result.language().eq_ignore_ascii_case(language)) {
        return Err(Refusal::EngineOverrides);
    }
    check_option_lines(&result, kept..all.len(), 1, Some(chunk))?;
    Ok((result, kept > 0))
}

pub(super) fn prepend(chunk: &Chunk, text: &str, ending: LineEnding) -> Result<Chunk, Refusal> {
    let text = NewText::code(text, Some(chunk))?;
    let new: Vec<_> =
        text.as_str().strip_suffix('\n').unwrap_or(text.as_str()).split('\n').collect();
    let at = chunk.preamble_lines();
    if at > 0 && Comment::starting(chunk.engine(), new[0]).is_some() {
        return Err(Refusal::SecondOptionBlock(excerpt(new[0], 0, 80)));
    }
    let all: Vec<_> =
        chunk.lines().take(at).chain(new.iter().copied()).chain(chunk.code_lines()).collect();
    let result = write(chunk, &all, ending)?;
    if at > 0 || result.option_line_count() > new.len() {
        same_option_lines(chunk, &result)?;
    }
    check_option_lines(&result, at..at + new.len(), 1, Some(chunk))?;
    Ok(result)
}

pub(super) fn append(chunk: &Chunk, text: &str, ending: LineEnding) -> Result<Chunk, Refusal> {
    let text = NewText::code(text, Some(chunk))?;
    let rest = text.as_str().strip_prefix('\n');
    let at = chunk.lines().count();
    let all: Vec<_> = chunk.lines().chain(rest.unwrap_or(text.as_str()).split('\n')).collect();
    let result = write(chunk, &all, ending)?;
    let (had, has) = (chunk.option_line_count(), result.option_line_count());
    let adds_options = at == 0
        || (had == at
            && all[at..has.max(at)]
                .iter()
                .all(|line| Comment::starting(chunk.engine(), line).is_some()));
    if !adds_options || has < had {
        same_option_lines(chunk, &result)?;
    }
    check_option_lines(&result, at..all.len(), 1 + usize::from(rest.is_some()), None)?;
    Ok(result)
}

pub(super) fn same_option_lines(before: &Chunk, after: &Chunk) -> Result<(), Refusal> {
    match before.option_line_count() == after.option_line_count() {
        true => Ok(()),
        false => {
            Err(Refusal::OptionLinesShift { close: Comment::of_engine(before.engine()).close })
        }
    }
}

/// Refuses a new line that looks like an option line but would be read as code, unless the old chunk
/// already had that line as code.
fn check_option_lines(
    result: &Chunk,
    new: Range<usize>,
    first_number: usize,
    old: Option<&Chunk>,
) -> Result<(), Refusal> {
    let code =
        result.lines().enumerate().take(new.end).skip(new.start.max(result.option_line_count()));
    let mut late = code
        .filter_map(|(at, line)| Some((at, line, Comment::starting(result.engine(), line)?)))
        .peekable();
    let old: HashSet<_> =
        old.filter(|_| late.peek().is_some()).into_iter().flat_map(Chunk::code_lines).collect();
    match late.find(|(_, line, _)| !old.contains(line)) {
        Some((at, line, Comment { close, .. })) => Err(Refusal::LateOptionLine {
            line: at - new.start + first_number,
            text: excerpt(line, 0, 80),
            close,
        }),
        None => Ok(()),
    }
}
