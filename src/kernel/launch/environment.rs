//! The environment variables that a kernelspec or a Quarto project asks for.

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use regex::{Captures, Regex};

pub(super) type Variables = HashMap<String, String>;

/// What a project's files add to our own environment, which wins over them as it does in Quarto.
pub(super) fn of_project(project: &Path) -> Variables {
    let files = ["_environment", "_environment.local"].map(|name| project.join(name));
    let texts = files.iter().filter(|it| it.is_file()).filter_map(|it| fs::read_to_string(it).ok());
    texts.flat_map(|text| parse(&text)).filter(|(name, _)| env::var_os(name).is_none()).collect()
}

/// Reads `NAME=value` lines. A quoted value may span lines, and only a bare one is expanded.
fn parse(text: &str) -> Variables {
    let line = r#"(?m)^\s*(?:export\s+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:'\n?([^']*?)\n?'|"\n?([^"]*?)\n?"|([^\n#]*))"#;
    let mut variables = Variables::new();
    let Ok(line) = Regex::new(line) else { return variables };
    let text = text.trim_start_matches(crate::syntax::BOM).replace("\r\n", "\n");
    for found in line.captures_iter(&text) {
        let (_, [name, value]) = found.extract();
        let value = match (found.get(2), found.get(3)) {
            (Some(_), _) => value.to_owned(),
            (_, Some(_)) => value.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t"),
            _ => expanded(value.trim(), &variables),
        };
        variables.insert(name.to_owned(), value);
    }
    variables
}

/// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`, from `known` or else our own environment.
/// A name that has no value stays as it is written.
pub(super) fn expanded(value: &str, known: &Variables) -> String {
    let Ok(reference) = Regex::new(r"\$(?:\{(\w+)(?::-([^}]*))?\}|(\w+))") else {
        return value.to_owned();
    };
    // Lines that each double the one before must not fill the memory.
    let mut room = 1_usize << 20;
    let replace = |found: &Captures| {
        let name = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
        let value = known.get(name).cloned().or_else(|| env::var(name).ok());
        let value = value.filter(|it| it.len() <= room).inspect(|it| room -= it.len());
        value.unwrap_or_else(|| found.get(2).map_or(&found[0], |it| it.as_str()).to_owned())
    };
    reference.replace_all(value, replace).into_owned()
}
