//! The code that Quarto runs even to inspect a project: its engines, and its notebooks' filters.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::kind::FileKind;
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::render::settings;
use crate::render::text::read_lossy;

/// Refuses to inspect `input` if that could run any of it. `paths` are the project's files.
pub(in crate::render) fn refuse_code(
    root: &Path,
    input: &Path,
    paths: &[&Path],
) -> Result<(), RenderError> {
    let of_kind = |kind| paths.iter().copied().filter(move |path| FileKind::of(path) == Some(kind));
    let read = |path| Ok((path, read_lossy(&root.join(path))?));
    let mut files = of_kind(FileKind::Config).map(read).collect::<Result<Vec<_>, RenderError>>()?;
    let parsed: Vec<_> = files.iter().filter_map(|(_, text)| settings::parse(text).ok()).collect();
    let names = parsed.iter().flat_map(settings::metadata_files);
    let included: HashSet<_> = names.map(|name| Path::new(name).file_name()).collect();
    for path in paths.iter().filter(|path| included.contains(&path.file_name())) {
        files.push(read(path)?);
    }

    let refuse = |path: &Path, key| Err(RenderError::InspectRunsCode { path: path.into(), key });
    let mut reads_every_notebook = false;
    for (path, text) in &mut files {
        let names_engine = match settings::parse(text) {
            Ok(own) => {
                // Books and sites read their pages' titles, through the filters.
                let kind = own.get("project").and_then(|it| it.get("type"));
                reads_every_notebook |= kind.is_some_and(|it| it != "default");
                let own = Value::Object(own);
                // As JSON, a key has one spelling.
                *text = own.to_string();
                has_engine_script(&own)
            }
            Err(_) => pattern!(r"engines|\\").is_match(text),
        };
        if names_engine {
            return refuse(path, "engines");
        }
    }
    let notebooks =
        of_kind(FileKind::Notebook).filter(|path| reads_every_notebook || *path == input);
    let notebooks = notebooks.map(read).collect::<Result<Vec<_>, RenderError>>()?;
    let mut all = notebooks.iter().chain(files.iter().filter(|_| !notebooks.is_empty()));
    match all.find(|(_, text)| text.contains("ipynb-filter")) {
        Some((path, _)) => refuse(path, "ipynb-filters"),
        None => Ok(()),
    }
}

/// An entry of `engines` is a built-in engine's name, or a mapping with a script's path.
fn has_engine_script(value: &Value) -> bool {
    value.as_object().into_iter().flatten().any(|(key, value)| match value {
        Value::Array(items) if key == "engines" => {
            items.iter().any(|it| it.as_str().is_none_or(|name| name.contains('.')))
        }
        _ => has_engine_script(value),
    })
}
