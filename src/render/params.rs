//! Refusing parameters that a render would ignore, and so show the defaults without a word.
//!
//! knitr rejects an unknown name itself, but only if the header declares any. Quarto hands Jupyter
//! whatever it is given, and drops it all if no chunk is tagged `parameters`.

use super::error::RenderError;
use super::pattern::pattern;
use super::settings::Settings;
use crate::knitr::Chunk;
use crate::project::{DocumentContext, Engine};

pub(super) fn check(context: &DocumentContext, params: &Settings) -> Result<(), RenderError> {
    let Some(first) = params.keys().next() else { return Ok(()) };
    if matches!(context.engine, Engine::Knitr | Engine::Julia) {
        let document = &context.member.document;
        // A header that cannot be read is for the renderer to report, with its line.
        let is_unreadable = document.setting(&[]).is_none() && !document.yaml_range().is_empty();
        let declares = document.setting(&["params"]).is_some_and(|it| !it.pairs().is_empty());
        return match declares || is_unreadable {
            true => Ok(()),
            false => Err(RenderError::NoParamsInHeader(first.clone())),
        };
    }
    let is_tagged = |chunk: &&Chunk| {
        let tags = chunk.options().value("tags").map(|it| it.strings()).unwrap_or_default();
        tags.iter().any(|tag| tag == "parameters")
    };
    let stretches = context.expansion.stretches.iter();
    let chunks = stretches.flat_map(|it| it.member.document.chunks_in(it.range.clone()));
    let Some(chunk) = chunks.map(|it| it.chunk).find(is_tagged) else {
        return Err(RenderError::NoParametersChunk(first.clone()));
    };
    let declared = assigned_names(&chunk.code_lines().collect::<Vec<_>>().join("\n"));
    match params.keys().find(|name| !declared.contains(name)) {
        Some(name) => Err(RenderError::UnknownParam { name: name.clone(), declared }),
        None => Ok(()),
    }
}

/// The variables that the statements of a parameters chunk assign, in Python, Julia, R or a shell.
fn assigned_names(code: &str) -> Vec<String> {
    let string_or_comment =
        pattern!(r#"(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*"#);
    let code = string_or_comment.replace_all(code, " ");
    // Inside brackets, `=` names an argument and a line break ends nothing.
    let mut depth = 0_usize;
    let flattened: String = code
        .chars()
        .filter(|character| {
            match character {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 || !matches!(character, '=' | '\n' | ';')
        })
        .collect();
    let mut names = Vec::new();
    for statement in flattened.replace("<-", "=").split(['\n', ';']) {
        let statement = pattern!("[=!<>]=").replace_all(statement, "?");
        let Some((targets, _value)) = statement.rsplit_once('=') else { continue };
        for target in targets.split('=') {
            let unannotated = target.split(':').next().unwrap_or(target);
            let list = unannotated.trim().trim_start_matches(['(', '[']);
            let is_list = list.len() < unannotated.trim().len();
            let list = if is_list { list.trim_end_matches([')', ']']) } else { list };
            for name in list.split(',').map(str::trim) {
                let is_name = pattern!(r"^[\w.]+$").is_match(name);
                if is_name && !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_is_assigned_and_nothing_else() {
        let code = "a = 'x = 1' # y = 2\nb: dict[str, int] = dict(\n  z=1,\n)\nc, d = 1, 2; e = f = g == 1\n\
            (h, i) = 1, 2\nj[k] = 1\n'''\nw = 1\n'''\nål <- 3\nprint(v)";
        assert_eq!(assigned_names(code), ["a", "b", "c", "d", "e", "f", "h", "i", "ål"]);
    }
}
