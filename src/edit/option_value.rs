//! The key, value or label that a caller gives for a chunk option, checked and tidied.

use super::Refusal;
use crate::knitr::{Value, names};
use crate::syntax::excerpt;
use crate::syntax::r::{self, SyntaxError, Token};

fn one_line<'a>(text: &'a str, what: &'static str) -> Result<&'a str, Refusal> {
    let text = text.trim();
    if text.contains(['\n', '\r', '\0']) { Err(Refusal::NotOneLine(what)) } else { Ok(text) }
}

/// The name that a key stands for; it may come in quotes or backticks.
pub(super) fn key(text: &str) -> Result<String, Refusal> {
    let text = one_line(text, "key")?;
    let name = r::name_value(text).unwrap_or_else(|| text.to_owned());
    let is_bad = name.is_empty() || name.contains(['=', '\n', '\r']);
    if is_bad { Err(Refusal::BadKey(excerpt(text, 0, 80))) } else { Ok(name) }
}

/// One R expression. Words that could only be a mistake in R, such as `false`, are corrected.
pub(super) fn code(key: &str, text: &str) -> Result<String, Refusal> {
    let text = one_line(text, "value")?;
    if text.is_empty() {
        return Err(Refusal::EmptyValue(key.to_owned()));
    }
    if matches!(text, "true" | "false" | "null") {
        return Ok(text.to_uppercase());
    }
    if names::choices(names::canonical(key)).is_some_and(|words| words.contains(&text)) {
        return Ok(r::quote(text, '"'));
    }
    let has_comment = r::tokens(text).any(|(token, _)| token == Token::Comment);
    match r::check_value(text) {
        Ok(()) if !has_comment => Ok(text.to_owned()),
        Err(SyntaxError::TooDeep) => Err(Refusal::TooDeep),
        _ => {
            let value = excerpt(text, 0, 500);
            Err(Refusal::NotRCode { quoted: r::quote(&value, '"'), value })
        }
    }
}

/// The value of constant code such as `F`, `5L` or `c("a", "b")`, for documents that run without R.
pub(super) fn constant(code: &str) -> Option<Value> {
    let scalar = |code: &str| match Value::from_r(code) {
        name @ Value::Code(_) => name.as_bool().map(Value::Bool).or_else(|| {
            let digits = code.strip_suffix('L')?;
            Some(Value::Number(r::decimal_value(digits)?, digits.to_owned()))
        }),
        literal => Some(literal),
    };
    let Some(inside) = code.strip_prefix("c(").and_then(|it| it.strip_suffix(')')) else {
        return scalar(code);
    };
    let items = r::tokens(inside).filter(|(token, _)| !token.is_trivia() && *token != Token::Comma);
    items.map(|(_, span)| scalar(&inside[span])).collect::<Option<_>>().map(Value::List)
}

/// A label's text. Since other values are R code, a quoted one stands for what is in the quotes.
pub(super) fn label(text: &str) -> Result<String, Refusal> {
    let text = one_line(text, "label")?;
    Ok(one_line(r::string_value(text).as_deref().unwrap_or(text), "label")?.to_owned())
}

/// Whether a label closes each bracket and quote that it opens.
pub(super) fn is_balanced(label: &str) -> bool {
    let label = label.replace(['#', '`', '%'], "");
    let depth = r::tokens(&label).try_fold(0, |depth, (token, _)| {
        Some(depth + token.nesting()).filter(|&depth| depth >= 0 && token != Token::Unclosed)
    });
    depth == Some(0)
}
