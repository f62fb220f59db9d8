//! Settings without the keys that choose an engine or name code to run, and with the new names
//! of the documents that were renamed.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::code;
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::render::settings::{self, Settings};

/// Documents that only R would render, and the `.qmd` files that stand in for them.
#[derive(Debug, Default)]
pub(super) struct Renames {
    pub paths: HashMap<PathBuf, PathBuf>,
    /// The same by file name, for references, which may count from any folder.
    names: HashMap<String, String>,
}

impl Renames {
    /// Renames a file in the copy: `a.Rmd` to `a.qmd`, or if that is taken to `a.Rmd.qmd`.
    pub fn add(&mut self, path: &Path, copy: &Path) -> Result<(), RenderError> {
        let mut new = path.with_extension("qmd");
        if copy.join(&new).exists() {
            new = path.with_added_extension("qmd");
        }
        fs::rename(copy.join(path), copy.join(&new)).map_err(RenderError::at(path))?;
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.names.insert(name(path), name(&new));
        self.paths.insert(path.to_owned(), new);
        Ok(())
    }

    /// The stem that a document's outputs must be given, if its stand-in has another.
    pub fn lost_stem<'a>(&self, path: &'a Path) -> Option<&'a str> {
        self.paths.get(path).filter(|new| new.file_stem() != path.file_stem())?;
        path.file_stem()?.to_str()
    }

    /// A path or a glob as it must read in the copy, if that differs.
    pub fn reference(&self, written: &str) -> Option<String> {
        let (folder, name) = written.split_at(written.rfind(['/', '!']).map_or(0, |at| at + 1));
        let glob = || {
            let stem = pattern!(r"(?i)^(.*\*.*)\.rmd$").captures(name)?;
            (!written.starts_with('!')).then(|| format!("{}.qmd", &stem[1]))
        };
        let new =
            self.names.get(name).cloned().or_else(glob).filter(|_| !written.contains("://"))?;
        Some(format!("{folder}{new}"))
    }
}

/// None if nothing has to change.
pub(super) fn inert(own: &Settings, renames: &Renames) -> Option<Settings> {
    let mut inert = own.clone();
    inert.retain(|key, _| !matches!(key.as_str(), "knitr" | "jupyter" | "julia" | "engine"));
    code::remove(&mut inert);
    clean(&mut inert, "", renames);
    (inert != *own).then_some(inert)
}

fn clean(settings: &mut Settings, parent: &str, renames: &Renames) {
    settings.retain(|key, value| match (parent, key.as_str()) {
        ("execute", "engine" | "enabled") => false,
        // Either makes Jupyter run a notebook, in spite of the flag or when it is embedded.
        (_, "ipynb" | "execute") => *value != true,
        _ => true,
    });
    for (key, value) in settings {
        clean_value(value, key, renames);
    }
}

fn clean_value(value: &mut Value, key: &str, renames: &Renames) {
    const PATH_KEYS: [&str; 13] = [
        "render",
        "chapters",
        "appendices",
        "part",
        "contents",
        "href",
        "file",
        "left",
        "right",
        "menu",
        "article",
        "notebook",
        "notebooks",
    ];
    match value {
        Value::Object(settings) => clean(settings, key, renames),
        Value::Array(items) => items.iter_mut().for_each(|item| clean_value(item, key, renames)),
        Value::String(text) if PATH_KEYS.contains(&key) => {
            if let Some(new) = renames.reference(text) {
                *text = new;
            }
        }
        _ => {}
    }
}

/// The files from which a settings file takes more settings, relative to the copy.
pub(super) fn included_files(
    own: &Settings,
    path: &Path,
    copy: &Path,
) -> Result<Vec<PathBuf>, RenderError> {
    let folder = copy.join(path.parent().unwrap_or(path));
    let existing = settings::metadata_files(own)
        .filter_map(|name| Some((name, dunce::canonicalize(folder.join(name)).ok()?)));
    let inside = |(name, file): (&str, PathBuf)| {
        file.strip_prefix(copy).map(Path::to_owned).map_err(|_| RenderError::Path {
            path: name.to_owned(),
            reason: "in `metadata-files` leads outside the project; copy the file in",
        })
    };
    existing.map(inside).collect()
}

/// The inert form of a YAML block in a document. None if it needs no change, or does not parse,
/// which Quarto will report.
pub(super) fn inert_block(
    yaml: &str,
    output_stem: Option<&str>,
    renames: &Renames,
) -> Result<Option<String>, RenderError> {
    let Ok(own) = settings::parse(yaml) else { return Ok(None) };
    let mut new = inert(&own, renames).unwrap_or_else(|| own.clone());
    // Quarto would print "Invalid Date" for code.
    let has_tag = pattern!(r"!(r|expr)\s").is_match(yaml);
    let has_tagged_date = pattern!(r"(?m)^date: *!").is_match(yaml);
    new.retain(|key, value| {
        key != "date" || !(has_tagged_date || value.as_str().is_some_and(|it| it.contains('`')))
    });
    if let Some(stem) = output_stem {
        new.entry("output-file").or_insert_with(|| stem.into());
    }
    // Quarto joins a document's blocks, and `{}` cannot follow another block's entries.
    if new.is_empty() && !own.is_empty() {
        return Ok(Some("# inert\n".to_owned()));
    }
    (has_tag || new != own).then(|| settings::to_yaml(&new)).transpose()
}
