//! A value as R sees it, whether it was written as R code or as YAML.

use std::sync::Arc;

use crate::syntax::r;

/// The value of a chunk option or a YAML key.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// `NULL`.
    Null,
    /// R's `NA`, which is also what its yaml package makes of `1,000`.
    Missing(String),
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// A number, and how it is written: `7` and `7.0` count as different.
    Number(f64, String),
    /// A string.
    Text(String),
    /// R code, whose value only running it can tell.
    Code(String),
    /// A YAML list.
    List(Arc<[Value]>),
    /// A YAML mapping, in the order written.
    Map(Arc<[Pair]>),
}

/// One entry of a YAML mapping.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    /// The key's text.
    pub key: String,
    /// The name that R gives it: the key `n` becomes `FALSE`.
    pub name: String,
    /// Its value.
    pub value: Value,
}

impl Pair {
    /// An entry whose key means what it says.
    pub fn new(key: &str, value: Value) -> Self {
        Self { key: key.to_owned(), name: key.to_owned(), value }
    }
}

impl Value {
    /// The value of R code: a literal's own, or else the code.
    pub fn from_r(code: &str) -> Self {
        let code = code.trim();
        match code {
            "TRUE" => Self::Bool(true),
            "FALSE" => Self::Bool(false),
            "NULL" => Self::Null,
            _ => None
                .or_else(|| r::string_value(code).map(Self::Text))
                .or_else(|| r::decimal_value(code).map(|it| Self::Number(it, code.to_owned())))
                .unwrap_or_else(|| Self::Code(code.to_owned())),
        }
    }

    /// The entries, if this is a mapping.
    pub fn pairs(&self) -> &[Pair] {
        if let Self::Map(pairs) = self { pairs } else { &[] }
    }

    /// The items of a list, or else the value itself as the only one.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// Whether JavaScript, in which Quarto is written, would take it for true.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) => false,
            Self::Number(number, _) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            _ => true,
        }
    }

    /// The value as JSON, where `of_code` says what R code becomes.
    #[cfg(feature = "server")]
    pub fn to_json(&self, of_code: fn(&str) -> serde_json::Value) -> serde_json::Value {
        match self {
            Self::Null | Self::Missing(_) => serde_json::Value::Null,
            Self::Bool(value) => (*value).into(),
            // A whole number keeps all its digits, and a number with a point stays a fraction.
            Self::Number(value, written) => match written.parse::<serde_json::Number>() {
                Ok(number) if number.as_f64() == Some(*value) => number.into(),
                _ if value.fract() == 0.0 && !written.contains('.') => (*value as i64).into(),
                _ => (*value).into(),
            },
            Self::Text(text) => text.as_str().into(),
            Self::Code(code) => of_code(code),
            Self::List(items) => items.iter().map(|item| item.to_json(of_code)).collect(),
            Self::Map(pairs) => {
                pairs.iter().map(|it| (&it.key, it.value.to_json(of_code))).collect()
            }
        }
    }

    /// A mapping's value for a key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.pairs().iter().find(|pair| pair.key == key).map(|pair| &pair.value)
    }

    /// The value that a path of keys leads to.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The truth value, if it is plain without running R. `T` and `F` count.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(value) => Some(*value),
            Self::Code(code) if code == "T" || code == "F" => Some(code == "T"),
            _ => None,
        }
    }

    /// The strings of a string, a list, or a `c(...)` of literals.
    pub fn strings(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.clone()],
            Self::List(items) => items.iter().flat_map(Self::strings).collect(),
            Self::Code(code) => r::string_vector(code).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// The names that an option such as `child` lists: knitr's `sc_split`.
    pub(crate) fn names(&self) -> Vec<String> {
        match self.strings().as_slice() {
            [one] => one.split([',', ';']).map(|name| name.trim().to_owned()).collect(),
            several => several.to_vec(),
        }
    }

    /// The first scalar as R's `as.character` gives it, as for a label or a key.
    pub(crate) fn as_name(&self) -> Option<String> {
        Some(match self {
            Self::Null => return None,
            Self::Missing(_) => "NA".to_owned(),
            Self::Bool(value) => if *value { "TRUE" } else { "FALSE" }.to_owned(),
            Self::Number(value, written) if written.contains('.') => r::format_number(*value),
            Self::Number(value, _) => value.to_string(),
            Self::Text(text) | Self::Code(text) => text.clone(),
            Self::List(items) => items.iter().find_map(Self::as_name)?,
            Self::Map(pairs) => pairs.iter().find_map(|pair| pair.value.as_name())?,
        })
    }

    /// Equality, but for the final line break that a last block scalar gains when a key follows.
    pub(crate) fn agrees(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.trim_end_matches('\n') == b.trim_end_matches('\n'),
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.agrees(b))
            }
            (Self::Map(a), Self::Map(b)) => {
                let agree = |(a, b): (&Pair, &Pair)| a.name == b.name && a.value.agrees(&b.value);
                a.len() == b.len() && a.iter().zip(b.iter()).all(agree)
            }
            _ => self == other,
        }
    }
}
