//! The types that R and Quarto give to scalars.

use logos::Logos;
use saphyr_parser::{ScalarStyle, Tag};

use crate::knitr::Value;
use crate::syntax::r;

/// Whose reading of a bare word counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Schema {
    /// R's yaml package: YAML 1.1, with its own quirks.
    #[default]
    R,
    /// YAML 1.2, where `no` and `y` are text.
    Quarto,
}

#[derive(Logos)]
enum QuartoImplicit {
    #[regex("~|null|Null|NULL")]
    Null,
    #[regex("true|True|TRUE")]
    True,
    #[regex("false|False|FALSE")]
    False,
    #[regex("[-+]?0x[0-9a-fA-F_]+", |_| 16)]
    #[regex("[-+]?0o[0-7_]+", |_| 8)]
    #[regex("[-+]?0b[01_]+", |_| 2)]
    Prefixed(u32),
    #[regex(r"[-+]?([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9_]+)([eE][-+]?[0-9]+)?")]
    Decimal,
}

#[derive(Logos)]
enum Implicit {
    #[regex("~|null|Null|NULL")]
    Null,
    #[regex("y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON")]
    True,
    #[regex("n|N|no|No|NO|false|False|FALSE|off|Off|OFF")]
    False,
    #[regex(r"\.na(\.(integer|real|character))?|\.(nan|NaN|NAN)")]
    Missing,
    #[regex(r"[-+]?\.(inf|Inf|INF)")]
    Infinite,
    #[regex("[-+]?(0|[1-9][0-9,]*)")]
    Decimal,
    #[regex("[-+]?0[0-7,]+")]
    Octal,
    #[regex("[-+]?0x[0-9a-fA-F,]+")]
    Hexadecimal,
    #[regex(r"[-+]?([0-9][0-9,]*)?\.[0-9,]*([eE][-+][0-9]+)?")]
    Real,
}

impl Schema {
    pub(super) fn resolve(self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
        let string = || Value::Text(text.to_owned());
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
        let implicit = if self == Self::R { implicit } else { quarto_implicit };
        match tag.map(|tag| tag.suffix.as_str()) {
            Some("r" | "expr") if self == Self::Quarto => Value::Code(text.to_owned()),
            Some("r" | "expr") if r::check_program(text).is_ok() => Value::from_r(text),
            Some("null") => Value::Null,
            Some("int" | "float" | "bool") => {
                implicit(text).unwrap_or(Value::Missing(text.to_owned()))
            }
            None | Some("!") if !is_quoted => implicit(text).unwrap_or_else(string),
            _ => string(),
        }
    }
}

fn quarto_implicit(text: &str) -> Option<Value> {
    let mut lexer = QuartoImplicit::lexer(text);
    let Some(token) = lexer.next() else { return Some(Value::Null) };
    let digits = || (!text.ends_with('_')).then(|| text.replace('_', ""));
    let number = match token.ok().filter(|_| lexer.remainder().is_empty())? {
        QuartoImplicit::Null => return Some(Value::Null),
        QuartoImplicit::True => return Some(Value::Bool(true)),
        QuartoImplicit::False => return Some(Value::Bool(false)),
        QuartoImplicit::Prefixed(radix) => {
            let digits = digits()?;
            let (sign, prefixed) = digits.split_at(digits.find('0')?);
            i64::from_str_radix(&format!("{sign}{}", &prefixed[2..]), radix).ok()? as f64
        }
        QuartoImplicit::Decimal => digits()?.parse().ok().filter(|it: &f64| it.is_finite())?,
    };
    Some(Value::Number(number, text.to_owned()))
}

fn implicit(text: &str) -> Option<Value> {
    let mut lexer = Implicit::lexer(text);
    let Some(token) = lexer.next() else { return Some(Value::Null) };
    let integer = |text: &str, radix| {
        i32::from_str_radix(text, radix).ok().filter(|&number| number != i32::MIN).map(f64::from)
    };
    let number = match token.ok().filter(|_| lexer.remainder().is_empty())? {
        Implicit::Null => return Some(Value::Null),
        Implicit::True => return Some(Value::Bool(true)),
        Implicit::False => return Some(Value::Bool(false)),
        Implicit::Missing => None,
        Implicit::Infinite => text.replace('.', "").parse().ok(),
        Implicit::Decimal => integer(text, 10),
        Implicit::Octal => integer(text, 8),
        Implicit::Hexadecimal => integer(&text.replace("0x", ""), 16),
        Implicit::Real => text.parse().ok(),
    };
    Some(match number {
        Some(number) => Value::Number(number, text.to_owned()),
        None => Value::Missing(text.to_owned()),
    })
}
