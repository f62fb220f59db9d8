//! `params$x` where the header declares no `x`, which R silently reads as `NULL`.

use std::collections::BTreeSet;
use std::ops::Range;

use super::finding::slip_for;
use super::{Code, Finding};
use crate::knitr::{Cell, Document, Value};
use crate::project::{DocumentContext, Family};
use crate::syntax::r::{self, Token};

pub(super) struct Use {
    pub name: String,
    range: Range<usize>,
    /// `$` also finds a name by its start; `[[` does not.
    is_partial: bool,
}

pub(super) fn check(family: &Family) -> Vec<Finding> {
    let whole = |document: &Document| uses(document, 0..document.text().len(), &family.context);
    let mut undeclared = whole(family.document()).unwrap_or_default();
    if undeclared.is_empty() {
        return Vec::new();
    }
    let members = family.knitted_with(family.own).into_iter();
    let circle: Vec<_> = members.map(|it| &*family.members()[it].document).collect();
    let pairs = circle.iter().flat_map(|it| it.setting(&["params"]).map_or(&[][..], Value::pairs));
    let declared: BTreeSet<_> = pairs.map(|pair| pair.key.as_str()).collect();
    let is_declared = |it: &Use| {
        let next = declared.range(it.name.as_str()..).next();
        next.is_some_and(|key| *key == it.name || (it.is_partial && key.starts_with(&it.name)))
    };
    undeclared.retain(|it| !is_declared(it));
    // Nothing is reported if `params` may come from elsewhere: from a parent document, when there is
    // no header, or from a script.
    let is_unknown = || {
        let runs_scripts =
            |it: &&Document| it.text().contains("source(") || it.text().contains("load(");
        circle.iter().all(|it| it.front_matter().is_none())
            || circle.iter().any(|it| {
                it.front_matter().is_some_and(|it| it.value().is_err()) || whole(it).is_none()
            })
            || (declared.is_empty() && circle.iter().any(runs_scripts))
    };
    if undeclared.is_empty() || is_unknown() {
        return Vec::new();
    }
    let finding = |Use { name, range, .. }| {
        let fix = match slip_for(&name, declared.iter().copied().take(100)) {
            Some(known) => format!("Write `{known}`, or declare it under `params`."),
            None => "Declare it with set_frontmatter_key(parents=[\"params\"]).".to_owned(),
        };
        Finding::new(
            Code::UndeclaredParam,
            range,
            format!("the YAML header declares no parameter `{name}`, so this is NULL"),
            fix,
        )
    };
    undeclared.into_iter().map(finding).collect()
}

/// The parameters that the R code in a range reads; nothing if the code has a `params` of its own.
/// `context` decides which chunks are evaluated. For a child document it is that of the parent.
pub(super) fn uses(
    document: &Document,
    range: Range<usize>,
    context: &DocumentContext,
) -> Option<Vec<Use>> {
    let (text, mut found, mut done) = (document.text(), Vec::new(), 0);
    for at in memchr::memmem::find_iter(text[range.clone()].as_bytes(), "params")
        .map(|at| range.start + at)
    {
        if at < done {
            continue;
        }
        let index = document.cell_at(at);
        let block = document.range_of(index);
        done = block.end;
        match index.map(|index| &document.cells()[index]) {
            Some(Cell::Chunk(chunk))
                if chunk.language() != "r" || context.evaluates(chunk) == Some(false) => {}
            Some(Cell::Chunk(chunk)) => {
                let (header, code) = (chunk.header(), chunk.written_code());
                scan(
                    header.arguments,
                    block.start + header.opening.len() + header.engine.len(),
                    &mut found,
                )?;
                scan(code.text, block.start + code.start, &mut found)?;
            }
            _ => {
                for inline in document.inline_code(block).filter(|it| it.language == "r") {
                    scan(inline.code.text, inline.code.start, &mut found)?;
                }
            }
        }
    }
    Some(found)
}

fn scan(code: &str, offset: usize, found: &mut Vec<Use>) -> Option<()> {
    let tokens: Vec<_> = r::tokens(code).filter(|(token, _)| !token.is_trivia()).collect();
    let kind = |at: usize| tokens.get(at).map(|(token, _)| *token);
    let text = |at: usize| tokens.get(at).map_or("", |(_, span)| &code[span.clone()]);
    let mut depth = 0;
    let mut formals = None;
    for at in 0..tokens.len() {
        depth += tokens[at].0.nesting();
        formals = if kind(at.wrapping_sub(1)) == Some(Token::Function) {
            Some(depth)
        } else {
            formals.filter(|&it| it <= depth)
        };
        if text(at) != "params" || kind(at.wrapping_sub(1)) == Some(Token::Member) {
            continue;
        }
        let (is_partial, end) = match (kind(at + 1).unwrap_or(Token::Newline), kind(at + 2)) {
            (Token::Member, _) => (true, at + 3),
            (Token::OpenDoubleBracket, Some(Token::String)) => (false, at + 4),
            (Token::Arrow | Token::In, _) => return None,
            (Token::Equals, _) if depth == 0 => return None,
            _ if formals == Some(depth) || text(at.wrapping_sub(1)) == "->" => return None,
            _ => continue,
        };
        if matches!(kind(end), Some(Token::Arrow | Token::Equals)) {
            return None;
        }
        // Testing for a parameter shows that the author knows it may be absent.
        if let Some(name) = r::name_value(text(at + 2))
            .filter(|_| text(at.wrapping_sub(2)) != "is.null" && text(end) != "%||%")
        {
            found.push(Use {
                name,
                range: offset + tokens[at].1.start..offset + tokens[at + 2].1.end,
                is_partial,
            });
        }
    }
    Some(())
}
