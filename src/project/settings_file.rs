//! Reading one YAML settings file.

use std::path::{Path, PathBuf};

use super::files::Files;
use crate::knitr::Value;
use crate::knitr::yaml::{self, Schema};
use crate::syntax::{BOM, LineIndex};

/// A settings file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}, line {line}: {problem}", path.display())]
pub struct SettingsError {
    /// The file.
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: String,
}

/// Reads settings files, and collects what is wrong with them. A broken file counts as empty.
pub(super) struct SettingsReader<'a> {
    pub files: &'a dyn Files,
    pub errors: Vec<SettingsError>,
    /// The files that were found, in the order of their reading.
    pub paths: Vec<PathBuf>,
}

impl<'a> SettingsReader<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, errors: Vec::new(), paths: Vec::new() }
    }

    /// The first of some names that exists in a folder, as Quarto reads it.
    pub fn first_of(&mut self, folder: &Path, names: &[&str]) -> Option<Value> {
        names.iter().find_map(|name| self.read(&folder.join(name), Schema::Quarto))
    }

    /// Returns nothing if there is no such file.
    pub fn read(&mut self, path: &Path, schema: Schema) -> Option<Value> {
        let parse = |text: String| {
            let text = text.trim_start_matches(BOM);
            match yaml::load_as(text, schema) {
                Ok(settings @ (Value::Map(_) | Value::Null)) => Ok(settings),
                Ok(_) => Err((1, "settings must be `key: value` lines".to_owned())),
                Err(error) => {
                    let line = LineIndex::new(text.trim_end()).line(error.offset) + 1;
                    Err((line, format!("not valid YAML: {error}")))
                }
            }
        };
        let parsed = self.files.settings_text(path)?.map_err(|cause| (1, cause)).and_then(parse);
        self.paths.push(path.to_owned());
        Some(parsed.unwrap_or_else(|(line, problem)| {
            self.errors.push(SettingsError { path: path.to_owned(), line, problem });
            Value::Null
        }))
    }
}
