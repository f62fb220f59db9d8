//! Which program runs a document's code in a render.

use super::quarto::execute_options;
use crate::knitr::Value;

/// What runs a document's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// knitr, in R. It runs every chunk, in whatever language.
    Knitr,
    /// One Jupyter kernel. Chunks in another language than the kernel's are only shown.
    Jupyter,
    /// Quarto's own Julia engine, which is no Jupyter kernel.
    Julia,
    /// Nothing runs.
    Markdown,
}

impl Engine {
    /// The order in which Quarto asks the engines, after those that the project lists.
    const ORDER: [Self; 4] = [Self::Julia, Self::Knitr, Self::Jupyter, Self::Markdown];

    /// Quarto's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Knitr => "knitr",
            Self::Jupyter => "jupyter",
            Self::Julia => "julia",
            Self::Markdown => "markdown",
        }
    }

    /// Whether Quarto draws a chunk of this language itself, or leaves it to the browser.
    pub fn is_diagram(language: &str) -> bool {
        matches!(language, "mermaid" | "dot" | "ojs")
    }

    /// Quarto's `markdownExecutionEngine`. Only the document's own header can name an engine; the
    /// project can only set their order. `languages` are those of the chunks, includes and all.
    pub(super) fn of_quarto<'a>(
        header: &Value,
        project: &Value,
        languages: impl Iterator<Item = &'a str>,
    ) -> Self {
        let listed = project.get("engines").map(Value::strings).unwrap_or_default();
        let listed =
            listed.iter().filter_map(|it| Self::ORDER.into_iter().find(|e| e.name() == it));
        let order: Vec<_> = listed.chain(Self::ORDER).collect();
        let options = execute_options(header);
        let is_named = |engine: &&Self| {
            header.get(engine.name()).is_some_and(Value::is_truthy)
                || options.get("engine").and_then(Value::as_text) == Some(engine.name())
        };
        if let Some(named) = order.iter().find(is_named) {
            return *named;
        }
        let mut otherwise = Self::Markdown;
        for language in languages {
            if language.eq_ignore_ascii_case("r") {
                return Self::Knitr;
            }
            if language.eq_ignore_ascii_case("julia") {
                let takes_julia = |engine: &Self| matches!(engine, Self::Julia | Self::Jupyter);
                return order.into_iter().find(takes_julia).unwrap_or(Self::Julia);
            }
            if !Self::is_diagram(language) {
                otherwise = Self::Jupyter;
            }
        }
        otherwise
    }
}
