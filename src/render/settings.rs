//! Quarto's settings, which are YAML 1.2: unlike in R, `no` and `y` are text.

use std::path::Path;

use serde_json::{Map, Value};

use super::error::RenderError;
use super::pattern::pattern;
use super::text::read_lossy;
use crate::knitr::yaml::{self, Schema};
use crate::syntax::{BOM, LineIndex};

pub(crate) type Settings = Map<String, Value>;

/// A text with no value in it is an empty mapping. Tags such as `!expr` are dropped.
pub(super) fn parse(text: &str) -> Result<Settings, String> {
    let text = text.trim_start_matches(BOM);
    let value = yaml::load_as(text, Schema::Quarto).map_err(|error| {
        format!("{error} at line {}", LineIndex::new(text.trim_end()).line(error.offset) + 1)
    })?;
    match value.to_json(|code| code.into()) {
        Value::Object(settings) => Ok(settings),
        Value::Null => Ok(Settings::new()),
        _ => Err("it must consist of `key: value` lines".to_owned()),
    }
}

/// `fix` is the way out if the file is not a mapping.
pub(super) fn read(path: &Path, fix: &'static str) -> Result<Settings, RenderError> {
    let text = std::fs::read_to_string(path).map_err(RenderError::at(path))?;
    parse(&text).map_err(|problem| RenderError::Settings { path: path.to_owned(), problem, fix })
}

/// Those of a project's files that could hold settings, each with its text.
pub(super) fn files_among<'a>(
    root: &Path,
    paths: impl Iterator<Item = &'a Path>,
) -> impl Iterator<Item = (&'a Path, String)> {
    paths
        .filter(|path| pattern!(r"(?i)\.(ya?ml|json|local)$").is_match(&path.to_string_lossy()))
        .filter_map(|path| Some((path, read_lossy(&root.join(path)).ok()?)))
}

/// The names of the files from which these settings take more.
pub(super) fn metadata_files(own: &Settings) -> impl Iterator<Item = &str> {
    let values = ["metadata-file", "metadata-files"].into_iter().filter_map(|key| own.get(key));
    let names = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    // Quarto joins a name to its folder as text, so a leading slash does not start from the top.
    names.filter_map(Value::as_str).map(|name| name.trim_start_matches('/'))
}

pub(super) fn to_yaml(settings: &Settings) -> Result<String, RenderError> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    Ok(serde_saphyr::to_string_with_options(settings, options)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_stays_text() {
        let texts = [
            "007",
            "no",
            "y",
            "1e3",
            "0o7",
            "null",
            "",
            " a ",
            "a: b #c",
            "a\n---\nb\n",
            "!expr x",
            "*a",
            "é\u{85}\u{2028}\u{7f}",
            "2024-01-02",
            "<<",
        ];
        for text in texts {
            let Value::Object(settings) = json!({ "key": text, text: [text, 1, 1.5, true, {}] })
            else {
                unreachable!()
            };
            let yaml = to_yaml(&settings).unwrap();
            assert_eq!(parse(&yaml), Ok(settings), "{yaml}");
        }
    }

    #[test]
    fn reads_as_quarto_does() {
        let read = |text| parse(text).map(Value::Object);
        assert_eq!(read("\u{feff}n: no\r\nb: !expr f()"), Ok(json!({ "n": "no", "b": "f()" })));
        assert_eq!(read("# nothing\n"), Ok(json!({})));
        assert_eq!(read(""), Ok(json!({})));
        assert!(read("- a").is_err() && read("a: [").is_err() && read("a: 1\na: 2").is_err());
    }
}
