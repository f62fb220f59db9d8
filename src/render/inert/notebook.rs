//! A notebook that keeps its stored outputs, and asks for neither execution nor filter scripts.

use serde_json::Value;

use super::blocks;
use super::config::Renames;
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::syntax::BOM;

#[derive(Default)]
pub(super) struct Notebook {
    /// None if the file can stay as it is.
    pub text: Option<String>,
    /// The cells in which Quarto looks for settings, as they were and as they are now.
    pub old_markdown: String,
    pub new_markdown: String,
}

/// What is not JSON is left for Quarto to report. `splice` expands a cell's includes.
pub(super) fn inert(
    text: &str,
    splice: impl Fn(&str) -> Result<String, RenderError>,
    renames: &Renames,
) -> Result<Notebook, RenderError> {
    let Ok(mut notebook) = serde_json::from_str::<Value>(text.trim_start_matches(BOM)) else {
        let (old_markdown, new_markdown) = (String::new(), format!("---\n{}\n---", text.trim()));
        // Quarto's reader may be more lenient than ours, so the text is still searched for code.
        return Ok(Notebook { text: None, old_markdown, new_markdown });
    };
    let (mut result, mut is_suspect) = (Notebook::default(), false);
    let cells = notebook.get_mut("cells").and_then(Value::as_array_mut).into_iter().flatten();
    for cell in cells.filter(|cell| cell["cell_type"] != "code") {
        let Some(source) = cell.get_mut("source") else { continue };
        let lines = source.as_array().map_or(std::slice::from_ref(&*source), Vec::as_slice);
        let old = splice(&lines.iter().filter_map(Value::as_str).collect::<String>())?;
        let new = blocks::inert(old.clone(), renames)?;
        result.old_markdown += &old;
        result.new_markdown += &new;
        is_suspect |= new != old || pattern!(r"ipynb\W*:|\{\{<\s*include").is_match(&new);
        if new != old {
            *source = new.split_inclusive('\n').collect();
        }
    }
    // Should a request to execute have been missed, there is no such kernel to honour it.
    if let Some(name) = notebook.pointer_mut("/metadata/kernelspec/name") {
        *name = "not-executed".into();
    }
    Ok(Notebook { text: is_suspect.then(|| notebook.to_string()), ..result })
}
