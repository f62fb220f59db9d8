//! The settings through which a project makes Quarto, pandoc or LaTeX run code of its own.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::render::pattern::pattern;
use crate::render::settings::Settings;

/// Keys that name code, or a file or an option that can. pandoc's `defaults` may hold filters, and
/// its `data-dir` an `init.lua`.
const CODE_KEYS: [&str; 16] = [
    "filters",
    "quarto-filters",
    "shortcodes",
    "engines",
    "pre-render",
    "post-render",
    "ipynb-filter",
    "ipynb-filters",
    "server",
    "defaults",
    "data-dir",
    "pdf-engine-opt",
    "pdf-engine-opts",
    "latex-makeindex",
    "latex-makeindex-opts",
    "latex-tlmgr-opts",
];

/// Keys that name code only with some values; see [`names_code`].
const CONDITIONAL_KEYS: [&str; 3] = ["pdf-engine", "template", "about"];

/// Not latexmk, which runs the Perl in a `latexmkrc`.
const PDF_ENGINES: [&str; 6] =
    ["pdflatex", "xelatex", "lualatex", "tectonic", "typst", "weasyprint"];

/// Any other template of an about page is JavaScript.
const ABOUT_TEMPLATES: [&str; 5] = ["jolla", "trestles", "solana", "marquee", "broadside"];

/// Removes the entries that name code, at any depth, and returns their keys.
pub(super) fn remove(settings: &mut Settings) -> BTreeSet<String> {
    let mut removed = BTreeSet::new();
    remove_under("", settings, &mut removed);
    removed
}

fn remove_under(parent: &str, settings: &mut Settings, removed: &mut BTreeSet<String>) {
    let had_template = settings.contains_key("template");
    settings.retain(|key, value| {
        let is_code = names_code(parent, key, value);
        removed.extend(is_code.then(|| key.clone()));
        !is_code
    });
    // Quarto's own layout stands in for the template.
    if had_template && !settings.contains_key("template") {
        match parent {
            "about" => drop(settings.insert("template".to_owned(), ABOUT_TEMPLATES[0].into())),
            _ => settings.retain(|key, value| key != "type" || value != "custom"),
        }
    }
    // A document's parameters are data, whatever their names.
    for (key, value) in
        settings.iter_mut().filter(|(key, _)| !parent.is_empty() || *key != "params")
    {
        remove_within(key, value, removed);
    }
}

fn remove_within(key: &str, value: &mut Value, removed: &mut BTreeSet<String>) {
    match value {
        Value::Object(settings) => remove_under(key, settings, removed),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_within(key, item, removed)),
        _ => {}
    }
}

fn names_code(parent: &str, key: &str, value: &Value) -> bool {
    let is_among = |names: &[&str]| value.as_str().is_some_and(|it| names.contains(&it));
    match (parent, key) {
        ("listing", "template") => true,
        ("about", "template") => !is_among(&ABOUT_TEMPLATES),
        (_, "about") => value.is_string() && !is_among(&ABOUT_TEMPLATES),
        (_, "pdf-engine") => !is_among(&PDF_ENGINES),
        (_, "format" | "to" | "from" | "reader" | "writer" | "variant") if !value.is_object() => {
            is_custom_format(&value.to_string())
        }
        // With a slash in its name, a profile's settings are in a file of any name.
        ("", "profile") => value.to_string().contains(['/', '\\']),
        // An extension's further settings could lie anywhere.
        ("metadata" | "project", "metadata-file" | "metadata-files") => true,
        _ => CODE_KEYS.contains(&key) || is_custom_format(key),
    }
}

/// Whether a format is a reader or a writer in Lua.
pub(in crate::render) fn is_custom_format(name: &str) -> bool {
    pattern!(r"(?i)\.lua\b").is_match(name)
}

/// Whether YAML that we cannot read might name code to a more lenient reader.
pub(super) fn may_be_named_in(yaml: &str) -> bool {
    let includes = ["metadata-file", "metadata-files"];
    let mut keys = pattern!(r#"([a-z-]+)["']?\s*:"#).captures_iter(yaml);
    let is_disguised = pattern!(r"(?m)\\[xuU\n]|^\s*\? |\*\S+\s+:").is_match(yaml);
    is_disguised
        || is_custom_format(yaml)
        || keys.any(|key| {
            CODE_KEYS.iter().chain(&CONDITIONAL_KEYS).chain(&includes).any(|it| *it == &key[1])
        })
}

/// Files that act without being named: Lua's `require`, for one, looks in the working directory.
pub(super) fn is_active_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    pattern!(r"(?i)\.lua$|^\.?latexmkrc$|^texmf\.cnf$").is_match(&name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::settings;

    #[track_caller]
    fn check(before: &str, after: &str) {
        let mut own = settings::parse(before).unwrap();
        assert_eq!(remove(&mut own).is_empty(), before == after);
        assert_eq!(own, settings::parse(after).unwrap());
        assert!(before == after || may_be_named_in(before));
    }

    #[test]
    fn code_goes_and_the_rest_stays() {
        check(
            "format: {pdf: {pdf-engine: ./x, toc: true}, w.lua: default}",
            "format: {pdf: {toc: true}}",
        );
        check("{to: w.lua, format: [w.lua], data-dir: d, pdf-engine-opts: [-shell-escape]}", "{}");
        check("listing: [{id: a, type: custom, template: t.ejs}]", "listing: [{id: a}]");
        check("about: {template: t.ejs}", "about: {template: jolla}");
        let harmless = "{pdf-engine: xelatex, about: solana, template: t.tex, params: {server: a}}";
        check(harmless, harmless);
    }
}
