//! What a document's settings mean for an engine. The project model has merged them already.

use serde::Serialize;
use serde_json::{Map, Value as Json, json};

use super::step::Step;
use crate::knitr::{Dialect, Value, names};
use crate::project::{DocumentContext, Launch, Variables};

#[derive(Debug)]
pub(in crate::kernel) struct Settings {
    pub(super) context: DocumentContext,
    pub(super) launch: Launch,
}

/// In inches and dots an inch. What is not given stays as the kernel has it.
#[derive(Debug, PartialEq, Serialize)]
pub(in crate::kernel) struct FigureSize {
    width: Option<f64>,
    height: Option<f64>,
    dpi: Option<f64>,
}

/// The values that a render gives knitr's two tables and R's `options()`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(in crate::kernel) struct KnitrDefaults {
    opts_chunk: Map<String, Json>,
    opts_knit: Map<String, Json>,
    options: Map<String, Json>,
}

impl Settings {
    pub fn is_rmarkdown(&self) -> bool {
        self.context.member.document.dialect() == Dialect::RMarkdown
    }

    /// A chunk's own option, or else the document's default for it. Other code has no options.
    fn switch(&self, step: &Step, key: &str) -> Option<bool> {
        step.chunk()?;
        step.option(key).or_else(|| self.context.settings.execute_option(key))?.as_bool()
    }

    /// Whether a render goes on after an error in a step outside knitr.
    pub fn tolerates_errors(&self, step: &Step) -> bool {
        self.switch(step, "error") == Some(true)
    }

    /// Whether a render drops what a step outside knitr writes to standard error.
    pub fn hides_warnings(&self, step: &Step) -> bool {
        self.switch(step, "warning") == Some(false)
    }

    /// The size of a step's figures outside knitr, if any of it is given. A format's default does
    /// not count, since applying it would load matplotlib into every document.
    pub fn figure_size(&self, step: &Step) -> Option<FigureSize> {
        let settings = &self.context.settings;
        let of_document = |key| {
            let given = settings.get(&["execute", key]).or_else(|| settings.get(&[key]))?;
            settings.execute_option(key).or(Some(given))
        };
        let number = |key| positive_number(step.option(key).or_else(|| of_document(key))?);
        let [width, height, dpi] = ["fig-width", "fig-height", "fig-dpi"].map(number);
        width.or(height).or(dpi).map(|_| FigureSize { width, height, dpi })
    }

    /// What Quarto tells a Jupyter kernel about figures. It is empty for an `.Rmd`.
    pub fn figure_variables(&self) -> Variables {
        let settings = &self.context.settings;
        let number = |key| positive_number(settings.execute_option(key)?);
        let usual_format = match settings.base_format() {
            "pdf" | "latex" | "beamer" => "pdf",
            "typst" => "svg",
            "html" | "revealjs" | "dashboard" => "retina",
            _ => "png",
        };
        let format = settings.execute_option("fig-format").and_then(Value::as_text);
        let (format, scale) = match format.unwrap_or(usual_format) {
            "retina" => ("png", 2.0),
            other => (other, 1.0),
        };
        let sizes = [
            ("QUARTO_FIG_WIDTH", number("fig-width")),
            ("QUARTO_FIG_HEIGHT", number("fig-height")),
            ("QUARTO_FIG_DPI", number("fig-dpi").map(|dpi| dpi * scale)),
        ];
        let mut variables: Variables = sizes
            .iter()
            .filter_map(|(name, it)| Some((name.to_string(), (*it)?.to_string())))
            .collect();
        if !self.is_rmarkdown() {
            variables.insert("QUARTO_FIG_FORMAT".to_owned(), format.to_owned());
        }
        variables
    }

    /// Apart from those of an `.Rmd`'s output format, which only rmarkdown can tell.
    pub fn knitr_defaults(&self) -> KnitrDefaults {
        let (settings, mut defaults) = (&self.context.settings, KnitrDefaults::default());
        let mut set_knit = |name: &str, value| defaults.opts_knit.insert(name.to_owned(), value);
        if self.launch.working_folder != self.context.member.folder() {
            set_knit("root.dir", self.launch.working_folder.to_string_lossy().into());
        }
        if self.is_rmarkdown() {
            settings.get(&["knit_root_dir"]).map(|folder| set_knit("root.dir", to_json(folder)));
            return defaults;
        }
        let writer = match settings.base_format() {
            "pdf" => "latex",
            "dashboard" => "html",
            format => format,
        };
        set_knit("quarto.version", json!(1));
        set_knit("rmarkdown.pandoc.to", json!(writer));
        for pair in settings.get(&["knitr", "opts_knit"]).into_iter().flat_map(Value::pairs) {
            set_knit(names::canonical(&pair.key), to_json(&pair.value));
        }
        defaults.opts_chunk = to_json_map(&settings.knitr_chunk_defaults());
        defaults.options = settings.get(&["r-options"]).map(to_json_map).unwrap_or_default();
        defaults
    }

    /// Whether rmarkdown must be asked for the knitr settings of the output format.
    pub fn has_own_format(&self) -> bool {
        let output = self.context.settings.get(&["output"]).filter(|_| self.is_rmarkdown());
        !self.shared_format().is_empty()
            || output.is_some_and(|it| it.as_text() != Some("html_document"))
    }

    /// The texts of the files that add to an `.Rmd`'s format.
    pub fn shared_format(&self) -> &[String] {
        &self.launch.shared_format
    }

    /// All the settings that no single step owns, for telling when one has changed.
    pub fn of_every_step(&self) -> Json {
        let settings = &self.context.settings;
        let format = settings.get(&["output"]).filter(|_| self.has_own_format()).map(to_json);
        let switches = ["eval", "enabled", "error", "warning"]
            .map(|key| settings.execute_option(key).map(to_json));
        json!([
            format,
            self.shared_format(),
            switches,
            self.knitr_defaults(),
            self.figure_variables()
        ])
    }

    pub fn declared_params(&self) -> Option<Json> {
        self.context.member.document.setting(&["params"]).map(to_json)
    }
}

fn to_json_map(value: &Value) -> Map<String, Json> {
    value.pairs().iter().map(|pair| (pair.key.clone(), to_json(&pair.value))).collect()
}

fn positive_number(value: &Value) -> Option<f64> {
    if let Value::Number(number, _) = value { Some(*number).filter(|it| *it > 0.0) } else { None }
}

/// R code becomes an object with the one key `!expr`, which `document.R` turns back into code.
fn to_json(value: &Value) -> Json {
    value.to_json(|code| json!({ "!expr": code }))
}
