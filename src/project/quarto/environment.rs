//! The `_environment` files of a Quarto project.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::project::files::Files;
use crate::syntax::BOM;
use crate::syntax::lines::normalised;

/// Environment variables, by name.
pub type Variables = BTreeMap<String, String>;

/// What a project's files add to the environment. A variable that is set already stays as it is.
pub(super) fn of_project(root: &Path, profiles: &[String], files: &dyn Files) -> Variables {
    let of_profiles = profiles.iter().map(|profile| format!("_environment-{profile}"));
    let names = ["_environment.local".to_owned()].into_iter().chain(of_profiles);
    let mut variables = Variables::new();
    for name in names.chain(["_environment".to_owned()]) {
        for (name, value) in read(&root.join(name), &variables, files) {
            if files.variable(&name).is_none() {
                variables.entry(name).or_insert(value);
            }
        }
    }
    variables
}

/// Reads `NAME=value` lines. A quoted value may span lines, and only a bare one is expanded.
pub(super) fn read(path: &Path, earlier: &Variables, files: &dyn Files) -> Variables {
    static ASSIGNMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let pattern = r#"(?m)^\s*(?:export\s+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:'\n?([^']*?)\n?'|"\n?([^"]*?)\n?"|([^\n#]*))"#;
        Regex::new(pattern).ok()
    });
    let mut variables = Variables::new();
    let Some(Ok(text)) = files.settings_text(path) else { return variables };
    let text = normalised(text.trim_start_matches(BOM));
    for found in ASSIGNMENT.iter().flat_map(|assignment| assignment.captures_iter(&text)) {
        let (_, [name, value]) = found.extract();
        let value = match (found.get(2), found.get(3)) {
            (Some(_), _) => value.to_owned(),
            (_, Some(_)) => value.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t"),
            _ => expand_variables(value.trim(), |name| {
                variables.get(name).or(earlier.get(name)).cloned().or_else(|| files.variable(name))
            }),
        };
        variables.insert(name.to_owned(), value);
    }
    variables
}

/// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`. A name without a value stays as written.
pub fn expand_variables(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    static REFERENCE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:\{(\w+)(?::-([^}]*))?\}|(\w+))").ok());
    let Some(reference) = text.contains('$').then(|| REFERENCE.as_ref()).flatten() else {
        return text.to_owned();
    };
    // Lines that each double the one before must not fill the memory.
    let mut room = 1_usize << 20;
    let replace = |found: &Captures| {
        let name = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
        let value = value_of(name).filter(|it| it.len() <= room).inspect(|it| room -= it.len());
        value.unwrap_or_else(|| found.get(2).map_or(&found[0], |it| it.as_str()).to_owned())
    };
    reference.replace_all(text, replace).into_owned()
}
