//! The meaning of an `ArgumentList`: its values, and whether xfun's `csv_options` accepts it.

use std::ops::Range;

use rowan::GreenNode;

use super::Value;
use crate::limits::NESTING;
use crate::syntax::r::{self, SyntaxError, Token};
use crate::syntax::{AstNode, Node, arguments, ast};

/// Why knitr cannot read a list of options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentError {
    /// R's parser rejects the option.
    #[error("`{0}` is not valid R")]
    Syntax(String),
    /// Only the label may lack a value.
    #[error("only the label may go without a value, but `{}` all do", .0.join("`, `"))]
    SeveralNames(Vec<String>),
    /// Past the stated limit.
    #[error("an R expression nests deeper than the limit of {NESTING}")]
    TooDeep,
}

/// Options written as R arguments, in a header or in option lines. Offsets count from the start of
/// the text that was read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    /// None for an empty text.
    green: Option<GreenNode>,
    pub error: Option<(Range<usize>, ArgumentError)>,
}

impl Arguments {
    /// Reads what follows the engine in a chunk header.
    pub fn of_header(text: &str) -> Self {
        if text.is_empty() { Self::default() } else { Self::read(arguments::of_header(text), text) }
    }

    /// Reads the joined content of option lines.
    pub fn of_lines(text: &str) -> Self {
        Self::read(arguments::of_option_lines(text), text)
    }

    fn read(green: GreenNode, text: &str) -> Self {
        let error = first_error(ast::ArgumentList(Node::root(&green)), text);
        Self { green: Some(green), error }
    }

    pub fn iter(&self) -> impl Iterator<Item = ast::Argument<'_>> {
        self.green.iter().flat_map(|green| ast::ArgumentList(Node::root(green)).arguments())
    }
}

/// The value that R gets for an argument.
pub(super) fn value_of(argument: ast::Argument) -> Value {
    let label = argument.bare_label().and_then(|label| match is_plain_text(label.text) {
        true => Some(label.text.to_owned()),
        false => r::string_value(&format!("'{}'", label.text)),
    });
    label.map_or_else(|| Value::from_r(argument.value().text), Value::Text)
}

/// Whether a label is unchanged by putting it in single quotes and reading it as an R string.
fn is_plain_text(label: &str) -> bool {
    label.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'\'' | b'\\'))
}

fn check(argument: ast::Argument) -> Result<(), SyntaxError> {
    let code = argument.value().text;
    match argument.key() {
        Some(key) if r::name_value(key).is_none() => Err(SyntaxError::Invalid),
        Some(_) if code.is_empty() => Ok(()),
        None if argument.misquoted_label().is_some() => Err(SyntaxError::Invalid),
        None if argument.bare_label().is_some() && is_plain_text(code) => Ok(()),
        None if argument.bare_label().is_some() => r::check_value(&format!("'{code}'")),
        _ => r::check_value(code),
    }
}

fn first_error(list: ast::ArgumentList, text: &str) -> Option<(Range<usize>, ArgumentError)> {
    let invalid =
        |range: Range<usize>| Some((range.clone(), ArgumentError::Syntax(text[range].to_owned())));
    for argument in list.arguments() {
        match check(argument) {
            Ok(()) => {}
            Err(SyntaxError::Invalid) => return invalid(argument.syntax().range()),
            Err(SyntaxError::TooDeep) => {
                return Some((argument.syntax().range(), ArgumentError::TooDeep));
            }
        }
    }
    let end = || list.paddings().find(|it| it.start > 0).map_or(text.len(), |it| it.start);
    // A comment on the last line hides the parenthesis with which knitr closes the list.
    if text.contains('#') {
        let (last, end) = (list.arguments().last(), end());
        let start = last.map_or(0, |it| it.syntax().range().start);
        let start = match last.and_then(ast::Argument::bare_label) {
            Some(label) => arguments::quote_label(&text[..end], label.start)?.end,
            None => start,
        };
        if let Some((Token::Comment, span)) = r::tokens(&text[start..end]).last() {
            return invalid(start + span.start..end);
        }
    }
    let unnamed =
        || list.arguments().filter(|it| it.equals().is_none()).map(|it| it.syntax().range());
    let first = unnamed().next()?;
    if let Some(last) = unnamed().skip(1).last() {
        let names = unnamed().map(|range| text[range].to_owned()).collect();
        return Some((first.start..last.end, ArgumentError::SeveralNames(names)));
    }
    // In a list without any `=`, knitr counts the empty argument beside a comma as a second name.
    let has_comma =
        || list.separators().any(|it| r::tokens(it.text).any(|(token, _)| token == Token::Comma));
    if list.arguments().count() == 1 && has_comma() { invalid(first.start..end()) } else { None }
}
