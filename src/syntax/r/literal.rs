//! R's strings, names and numbers, read and written.

use std::iter::Peekable;
use std::str::Chars;

use super::lexer::{Token, only_token, tokens};

/// The text of a string, if the code is one valid string literal.
pub(crate) fn string_value(code: &str) -> Option<String> {
    (only_token(code)? == Token::String).then(|| unquote(code))?
}

/// The name that an argument's key stands for, if R accepts it as one.
pub(crate) fn name_value(code: &str) -> Option<String> {
    match only_token(code)? {
        Token::Name | Token::Null => Some(code.to_owned()),
        Token::String | Token::QuotedName => unquote(code).filter(|name| !name.is_empty()),
        _ => None,
    }
}

/// The value of a decimal number, which may be negative.
pub(crate) fn decimal_value(code: &str) -> Option<f64> {
    let digits = code.strip_prefix('-').unwrap_or(code);
    (only_token(digits)? == Token::Number).then(|| code.parse().ok())?
}

/// The strings of `c("a", "b")`, or of the same inside `I()`.
pub(crate) fn string_vector(code: &str) -> Option<Vec<String>> {
    let mut strings = Vec::new();
    for (token, span) in tokens(code) {
        match (token, &code[span]) {
            (Token::String, text) => strings.push(unquote(text)?),
            (Token::Name, "c" | "I") | (Token::OpenParen | Token::CloseParen | Token::Comma, _) => {
            }
            _ if token.is_trivia() => {}
            _ => return None,
        }
    }
    Some(strings)
}

/// Decodes a string or backticked token, unless R rejects one of its escapes.
pub(super) fn unquote(token: &str) -> Option<String> {
    if token.starts_with(['r', 'R']) {
        let opener = token.find(['(', '[', '{'])?;
        return token.get(opener + 1..token.len() - opener).map(str::to_owned);
    }
    let inside = token.get(1..token.len() - 1)?;
    if !inside.contains('\\') {
        return Some(inside.to_owned());
    }
    let (mut bytes, mut chars) = (Vec::new(), inside.chars().peekable());
    let (mut has_byte_escape, mut has_unicode_escape) = (false, false);
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            let byte = match chars.peek()? {
                '0'..='7' => Some(digits(&mut chars, 8, 3)?),
                _ => chars.next_if_eq(&'x').map(|_| digits(&mut chars, 16, 2).unwrap_or(0)),
            };
            if let Some(byte) = byte {
                has_byte_escape = true;
                bytes.push(u8::try_from(byte).ok().filter(|&byte| byte != 0)?);
                continue;
            }
            c = match chars.next()? {
                letter @ ('u' | 'U') if !token.starts_with('`') => {
                    has_unicode_escape = true;
                    code_point(&mut chars, if letter == 'u' { 4 } else { 8 })?
                }
                same @ ('\\' | '\'' | '"' | '`' | ' ' | '\n') => same,
                letter => CONTROL_ESCAPES.iter().find(|(it, _)| *it == letter)?.1,
            };
        }
        bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
    (!(has_byte_escape && has_unicode_escape)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

const CONTROL_ESCAPES: [(char, char); 7] = [
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('v', '\x0b'),
];

fn digits(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    digits.take(most).reduce(|number, digit| number * radix + digit)
}

fn code_point(chars: &mut Peekable<Chars>, most: usize) -> Option<char> {
    let is_braced = chars.next_if_eq(&'{').is_some();
    let number = digits(chars, 16, most).filter(|number| (1..=0x10FFFF).contains(number))?;
    if is_braced {
        chars.next_if_eq(&'}')?;
    }
    // R lets half of a surrogate pair through.
    Some(char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// A string literal for the text, on one line, between the given quotes.
pub(crate) fn quote(text: &str, mark: char) -> String {
    let mut literal = String::from(mark);
    for c in text.chars() {
        match CONTROL_ESCAPES.iter().find(|(_, control)| *control == c) {
            Some(&(letter, _)) => literal.extend(['\\', letter]),
            None if c == mark || c == '\\' => literal.extend(['\\', c]),
            None => literal.push(c),
        }
    }
    literal.push(mark);
    literal
}

/// A number as R prints it: 15 digits, in the shorter of fixed and scientific notation.
pub(crate) fn format_number(number: f64) -> String {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    let (fixed, scientific) = (rounded.to_string(), format!("{rounded:e}"));
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return fixed };
    let scientific = format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0));
    if fixed.len() <= scientific.len() { fixed } else { scientific }
}

/// The label that xfun's `csv_options` makes of R code: its deparsed text without spaces.
pub(crate) fn deparse_label(code: &str) -> String {
    let deparsed = tokens(code).filter(|(token, _)| !token.is_trivia()).map(|(token, span)| {
        let text = &code[span];
        let respelt = match token {
            Token::String => unquote(text).map(|text| quote(&text, '"')),
            Token::QuotedName => unquote(text).filter(|name| super::is_syntactic_name(name)),
            Token::Number if text == code && text.ends_with('L') => Some(text.replace('L', "")),
            Token::Number => match text.strip_prefix("0x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok().map(f64::from).map(format_number),
                None => text.parse().ok().map(format_number),
            },
            _ => (text == "**").then(|| "^".to_owned()),
        };
        respelt.as_deref().unwrap_or(text).replace(' ', "")
    });
    deparsed.collect()
}
