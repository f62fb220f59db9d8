//! How a document asks for its code to be run: its header, over its Quarto project's files.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};

use crate::knitr::{Dialect, Document, Files, Value, names, yaml};

#[derive(Debug)]
pub(super) struct Settings {
    /// Mappings, each of which overrides those after it.
    layers: Vec<Value>,
    /// The first of the formats that the document is rendered to.
    format: String,
    project: Option<PathBuf>,
}

impl Settings {
    pub fn read(path: &Path, document: &Document, files: &dyn Files) -> Self {
        let read = |folder: &Path, stem: &str| {
            let text = ["yml", "yaml"]
                .iter()
                .find_map(|it| files.text(&folder.join(stem).with_extension(it)))?;
            yaml::load(text.trim_start_matches(crate::syntax::BOM)).ok()
        };
        let folders = || path.ancestors().skip(1).filter(|_| document.dialect() == Dialect::Quarto);
        let project = folders().find_map(|folder| Some((folder, read(folder, "_quarto")?)));
        let mut sources: Vec<_> = document.setting(&[]).cloned().into_iter().collect();
        if let Some((top, settings)) = &project {
            let inside = folders().take_while(|folder| folder.starts_with(top));
            sources.extend(
                inside.filter_map(|folder| read(folder, "_metadata")).chain([settings.clone()]),
            );
        }
        let first_name = |formats: &Value| {
            formats
                .pairs()
                .first()
                .map(|pair| pair.key.clone())
                .or(formats.strings().into_iter().next())
        };
        let format = sources
            .iter()
            .find_map(|it| first_name(it.get("format")?))
            .unwrap_or("html".to_owned());
        let layers =
            sources.iter().flat_map(|it| [it.at(&["format", &format]), Some(it)]).flatten();
        let layers =
            layers.flat_map(|it| [it.get("execute"), Some(it)]).flatten().cloned().collect();
        Self { layers, format, project: project.map(|(folder, _)| folder.to_owned()) }
    }

    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    /// The project's folder, if code is to run there instead of in the document's.
    pub fn execute_dir(&self) -> Option<&Path> {
        let wanted = self.get("project")?.get("execute-dir")?.as_text()?;
        self.project().filter(|_| wanted == "project")
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.layers.iter().find_map(|layer| layer.get(key))
    }

    /// Whether a chunk that does not say is evaluated.
    pub fn evaluates(&self) -> bool {
        ["eval", "enabled", "execute"].iter().all(|key| self.get(key) != Some(&Value::Bool(false)))
    }

    /// The knitr settings that `rmarkdown::render` takes from the header, apart from the format's.
    pub fn of_rmarkdown(&self) -> Json {
        let root = self.get("knit_root_dir");
        root.map_or(json!({}), |root| json!({ "opts_knit": { "root.dir": to_json(root) } }))
    }

    /// The knitr settings that Quarto makes.
    pub fn of_quarto(&self) -> Json {
        let format = self.format.rsplit('-').next().unwrap_or_default();
        let to = match format {
            "pdf" => "latex",
            "dashboard" => "html",
            _ => format,
        };
        let (width, height) = match format {
            "pdf" | "latex" | "typst" => (5.5, 3.5),
            "docx" | "odt" | "rtf" | "epub" => (5.0, 4.0),
            "beamer" => (10.0, 7.0),
            "revealjs" => (10.0, 5.0),
            "pptx" => (11.0, 5.5),
            "dashboard" => (8.0, 5.0),
            _ => (7.0, 5.0),
        };
        let mut knit = Map::from_iter([
            ("quarto.version".to_owned(), json!(1)),
            ("rmarkdown.pandoc.to".to_owned(), json!(to)),
        ]);
        if let Some(project) = self.execute_dir() {
            knit.insert("root.dir".to_owned(), project.to_string_lossy().into());
        }
        let mut chunk = Map::from_iter([
            ("eval".to_owned(), json!(self.evaluates())),
            ("fig.width".to_owned(), json!(width)),
            ("fig.height".to_owned(), json!(height)),
        ]);
        let options = [
            ("error", "error"),
            ("warning", "warning"),
            ("warning", "message"),
            ("fig-width", "fig.width"),
            ("fig-height", "fig.height"),
            ("fig-asp", "fig.asp"),
            ("fig-dpi", "dpi"),
        ];
        chunk.extend(
            options
                .iter()
                .filter_map(|(key, name)| Some((name.to_string(), to_json(self.get(key)?)))),
        );
        for (name, table) in [("opts_knit", &mut knit), ("opts_chunk", &mut chunk)] {
            let given = self.layers.iter().rev().filter_map(|layer| layer.at(&["knitr", name]));
            let pairs = given.flat_map(Value::pairs);
            table.extend(
                pairs.map(|pair| (names::canonical(&pair.key).to_owned(), to_json(&pair.value))),
            );
        }
        json!({ "opts_knit": knit, "opts_chunk": chunk })
    }
}

/// R code becomes an object with the one key `!expr`.
pub(super) fn to_json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Missing(_) => Json::Null,
        Value::Bool(value) => json!(value),
        Value::Number(value, _) => json!(value),
        Value::Text(text) => json!(text),
        Value::Code(code) => json!({ "!expr": code }),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(pairs) => pairs.iter().map(|pair| (&pair.key, to_json(&pair.value))).collect(),
    }
}
