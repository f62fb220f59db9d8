//! Fenced divs that lack one of their two fences.

use super::{Code, Finding};
use crate::knitr::Document;
use crate::syntax::excerpt;

pub(super) fn check(document: &Document) -> Vec<Finding> {
    let unclosed = document.divs().iter().filter(|div| div.close.is_none()).map(|div| {
        let fence = excerpt(document.text()[div.open.clone()].trim(), 0, 60);
        let message = format!("the div `{fence}` is left open");
        let fix = "Close it, or the div inside it that took its fence, with a line `:::`.";
        Finding::new(Code::UnclosedDiv, div.open.clone(), message, fix)
    });
    let stray = document.stray_div_fences().iter().map(|fence| {
        let message = "this fence closes no div, and shows as text";
        let fix = "Remove it, or open the div above it. An opening fence needs a blank line above it, and one word or valid attributes such as `{.note key=\"value\"}`.";
        Finding::new(Code::StrayDivFence, fence.clone(), message, fix)
    });
    let findings: Vec<_> = unclosed.chain(stray).collect();
    if findings.is_empty() || code_may_write_fences(document) { Vec::new() } else { findings }
}

/// Code can print a fence, as `cat(":::\n")` does. R's `package:::name` is no such case.
fn code_may_write_fences(document: &Document) -> bool {
    let starts_text = ["\":::", "':::", "\\n:::", "\n:::"];
    document.chunks().any(|placed| {
        let code = placed.chunk.written_code().text;
        code.starts_with(":::") || starts_text.iter().any(|mark| code.contains(mark))
    })
}
