//! The stored metadata that new projects start from, and how it goes under a project's own.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use super::error::RenderError;
use super::settings::{self, Settings};
use crate::store;

const AUTHOR_KEYS: [&str; 2] = ["author", "authors"];

#[derive(Debug)]
pub(crate) struct DefaultsFile {
    pub path: PathBuf,
}

impl DefaultsFile {
    pub fn locate() -> Result<Self, RenderError> {
        let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual = || {
            let folder =
                variable("XDG_CONFIG_HOME").or(env::home_dir().map(|it| it.join(".config")));
            Some(folder?.join("quarto-cli-mcp").join("defaults.yml"))
        };
        let path =
            variable("QUARTO_MCP_DEFAULTS_FILE").or_else(usual).ok_or(RenderError::NoHome)?;
        Ok(Self { path: std::path::absolute(&path).map_err(RenderError::at(&path))? })
    }

    pub fn read(&self) -> Result<Settings, RenderError> {
        if !self.path.try_exists().map_err(RenderError::at(&self.path))? {
            return Ok(Settings::new());
        }
        settings::read(&self.path, "Mend it, or overwrite it with quarto_defaults_set.")
    }

    pub fn write(&self, metadata: &Settings) -> Result<(), RenderError> {
        let yaml = settings::to_yaml(metadata)?;
        // What could not be read again, for its depth or size, would block every later project.
        settings::parse(&yaml).map_err(|problem| RenderError::Settings {
            path: "metadata".into(),
            problem,
            fix: "The defaults were left as they were.",
        })?;
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).map_err(RenderError::at(folder))?;
        }
        Ok(store::save(&self.path, &yaml)?)
    }
}

/// Adds what the project does not say itself. Formats and authors are taken whole or not at all.
pub(super) fn merge_under(project: &mut Settings, mut defaults: Settings) {
    if project.contains_key("format") {
        defaults.shift_remove("format");
    }
    if has_author(project) {
        remove_authors(&mut defaults);
    } else if let Some(Value::Object(book)) = project.get_mut("book")
        && !defaults.get("book").and_then(Value::as_object).is_some_and(has_author)
        && let Some(author) = AUTHOR_KEYS.iter().find_map(|key| defaults.shift_remove(*key))
    {
        // A book's title page looks only here, and each chapter would repeat a top-level author.
        book.insert("author".to_owned(), author);
    }
    // Quarto prefers `authors`, so under that key the default would beat a document's `author`.
    if let Some(authors) = defaults.shift_remove("authors") {
        defaults.insert("author".to_owned(), authors);
    }
    fill(project, defaults);
}

pub(super) fn has_author(settings: &Settings) -> bool {
    AUTHOR_KEYS.iter().any(|key| settings.contains_key(*key))
        || settings.get("book").and_then(Value::as_object).is_some_and(has_author)
}

pub(super) fn remove_authors(settings: &mut Settings) {
    settings.retain(|key, _| !AUTHOR_KEYS.contains(&key.as_str()));
    if let Some(Value::Object(book)) = settings.get_mut("book") {
        remove_authors(book);
    }
}

fn fill(own: &mut Settings, defaults: Settings) {
    for (key, default) in defaults {
        match (own.get_mut(&key), default) {
            (Some(Value::Object(own)), Value::Object(defaults)) => fill(own, defaults),
            (Some(_), _) => {}
            (None, default) => drop(own.insert(key, default)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(project: &str, defaults: &str, expected: &str) {
        let [mut project, defaults, expected] =
            [project, defaults, expected].map(|it| settings::parse(it).unwrap());
        merge_under(&mut project, defaults);
        assert_eq!(project, expected);
    }

    #[test]
    fn the_project_wins() {
        check("{a: {b: 1}, l: [1]}", "{a: {b: 2, c: 3}, l: [2]}", "{a: {b: 1, c: 3}, l: [1]}");
        check("format: {html: {}}", "format: {pdf: {}}", "format: {html: {}}");
        check("{}", "{format: docx, author: D}", "{format: docx, author: D}");
        check("authors: [P]", "author: D", "authors: [P]");
        check("author: {name: P}", "author: {name: D, email: d}", "author: {name: P}");
        check("book: {author: P}", "author: D", "book: {author: P}");
        check("book: {title: T}", "authors: [D]", "book: {title: T, author: [D]}");
    }
}
