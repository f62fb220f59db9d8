//! Calls to `helpers.py`. They run in a namespace of their own, so the user's stays clean.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::kernel::plan::FigureSize;
use crate::project::Variables;

/// A function of `helpers.py`, and its arguments.
#[derive(Debug, Serialize)]
#[serde(tag = "function", content = "arguments", rename_all = "snake_case")]
pub(super) enum Helper<'a> {
    SetUp { is_attached: bool, log: Option<String> },
    SetVariables { variables: &'a Variables },
    SizeNextFigures(FigureSize),
    CheckParams { code: &'a str, names: Vec<&'a str> },
    SetParams { params: &'a Map<String, Value> },
}

impl Helper<'_> {
    /// The code that makes the call. It relies on a JSON string being a Python string too.
    pub fn code(&self) -> String {
        let (program, call) = (json!(include_str!("helpers.py")), json!(json!(self).to_string()));
        format!(
            r#"(lambda names: __import__("builtins").exec({program}, names) or names["call"]({call}))({{}})"#
        )
    }
}
