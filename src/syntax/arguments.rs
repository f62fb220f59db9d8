//! Cuts options that are written as R arguments into names, values and separators, at the places
//! where xfun's `csv_options` does.
//!
//! A list that knitr cannot read is still cut into arguments, so that an edit can repair it.

use std::ops::Range;

use rowan::GreenNode;

use super::green::{Child, node, token};
use super::lines::is_space;
use super::{AstNode, SyntaxKind, Token, ast, r};

impl<'a> ast::Argument<'a> {
    /// The text before the `=`, or none if the argument has no `=`.
    pub fn key(self) -> Option<&'a str> {
        self.equals().map(|_| self.argument_name().unwrap_or_default().text)
    }

    /// The value or label. After an `=` with no value, this is an empty token at the end.
    pub fn value(self) -> Token<'a> {
        let written = self.argument_value().or_else(|| self.bare_label());
        written
            .or_else(|| self.misquoted_label())
            .unwrap_or_else(|| Token { text: "", start: self.syntax().range().end })
    }
}

/// The `ArgumentList` for the text that follows the engine in a chunk header. The padding is what
/// knitr's `clean_empty_params` strips.
pub(crate) fn of_header(text: &str) -> GreenNode {
    let rest =
        text.trim_start_matches(is_space).trim_start_matches(',').trim_start_matches(is_space);
    let inner = rest.trim_end_matches(is_space).trim_end_matches(',').trim_end_matches(is_space);
    let start = text.len() - rest.len();
    list(text, start..start + inner.len())
}

/// The `ArgumentList` for the joined content of option lines such as `#| echo=FALSE`.
pub(crate) fn of_option_lines(text: &str) -> GreenNode {
    list(text, 0..text.len())
}

/// Where the parts of one argument lie.
struct ArgumentRanges {
    start: usize,
    name_end: Option<usize>,
    value: Range<usize>,
    value_kind: SyntaxKind,
}

fn list(padded: &str, inner: Range<usize>) -> GreenNode {
    let text = &padded[..inner.end];
    let rest = text[inner.start..].trim_start_matches(is_space);
    let start = text.len() - rest.strip_prefix(',').unwrap_or(rest).len();
    let arguments = match quote_label(text, start) {
        Some(label) => with_misquoted_label(text, &label)
            .unwrap_or_else(|| split(text, label.end, Some(label))),
        None => split(text, start, None),
    };
    let mut children: Vec<Child> = Vec::with_capacity(2 * arguments.len() + 2);
    children.extend(token(SyntaxKind::Padding, &text[..start]));
    let mut done = start;
    for ArgumentRanges { start, name_end, value, value_kind } in arguments {
        children.extend(token(SyntaxKind::Separator, &text[done..start]));
        let name_end = name_end.unwrap_or(start);
        done = value.end;
        let parts = [
            token(SyntaxKind::ArgumentName, &text[start..name_end]),
            token(SyntaxKind::Equals, &text[name_end..value.start]),
            token(value_kind, &text[value]),
        ];
        children.push(node(SyntaxKind::Argument, parts).into());
    }
    children.extend(token(SyntaxKind::Separator, &text[done..]));
    children.extend(token(SyntaxKind::Padding, &padded[inner.end..]));
    GreenNode::new(SyntaxKind::ArgumentList.into(), children)
}

/// The arguments, if knitr's quotes would end in the middle of valid R such as `f(x, y=1)`. That
/// code is kept in one piece, so that messages show all of it and edits replace all of it.
fn with_misquoted_label(text: &str, label: &Range<usize>) -> Option<Vec<ArgumentRanges>> {
    let quoted = &text[label.clone()];
    let leaves_open = || {
        let tokens = || r::tokens(quoted).map(|(token, _)| token);
        tokens().map(r::Token::nesting).sum::<isize>() > 0
            || tokens().any(|token| token == r::Token::Unclosed)
    };
    if !quoted.contains(['(', '[', '{', '"', '\'', '`']) || !leaves_open() {
        return None;
    }
    let mut arguments = split(text, label.start, None);
    let first = arguments.first_mut().filter(|it| it.value.end > label.end)?;
    r::check_value(&text[first.start..first.value.end]).ok()?;
    first.value_kind = SyntaxKind::MisquotedLabel;
    Some(arguments)
}

/// Splits the text from `start` at the commas outside brackets. `label` becomes the first argument.
fn split(text: &str, start: usize, label: Option<Range<usize>>) -> Vec<ArgumentRanges> {
    let unnamed = |value: Range<usize>, value_kind| ArgumentRanges {
        start: value.start,
        name_end: None,
        value,
        value_kind,
    };
    let mut arguments = Vec::from_iter(label.map(|it| unnamed(it, SyntaxKind::BareLabel)));
    let (mut depth, mut is_in_argument, mut ends_in_comment) = (0, false, false);
    for (token, span) in r::tokens(&text[start..]) {
        let span = start + span.start..start + span.end;
        ends_in_comment = token == r::Token::Comment;
        if token == r::Token::Comma && depth <= 0 {
            (depth, is_in_argument) = (0, false);
            continue;
        }
        if token.is_trivia() {
            continue;
        }
        if !std::mem::replace(&mut is_in_argument, true) {
            arguments.push(unnamed(span.start..span.start, SyntaxKind::ArgumentValue));
        }
        let Some(argument) = arguments.last_mut() else { continue };
        if token == r::Token::Equals && depth == 0 && argument.name_end.is_none() {
            argument.name_end = Some(argument.value.end);
            argument.value = span.end..span.end;
        } else if argument.value.is_empty() {
            argument.value = span;
        } else {
            argument.value.end = span.end;
        }
        depth += token.nesting();
    }
    // A final comment breaks the list. As part of the last value, it goes when that is replaced.
    if let Some(last) = arguments.last_mut().filter(|_| ends_in_comment) {
        last.value.end = text.len();
    }
    arguments
}

/// The leading text that xfun's `quote_label` puts in quotes: a first name of one character, or
/// else everything up to the last comma before the first `=`.
pub(crate) fn quote_label(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches(is_space);
    let first = rest.chars().next().filter(|c| !matches!(c, '"' | '\''))?;
    let after = &rest[first.len_utf8()..];
    let more = match after.find('=') {
        _ if after.starts_with(',') || after.chars().all(is_space) => 0,
        Some(equals) => after[..equals].rfind(',')?,
        None => after.len(),
    };
    Some(text.len() - rest.len()..text.len() - after.len() + more)
}
