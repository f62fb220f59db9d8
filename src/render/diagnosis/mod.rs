//! A renderer's log turned into what went wrong, where, and what to do about it.

mod location;
mod log;

use std::fmt;

pub(crate) use self::location::FailureLocation;
pub(super) use self::location::RenderInputs;
pub(super) use self::log::warnings;
use crate::process::{Ending, Finished};
use crate::project::{SettingsError, Survey};
use crate::render::pattern::pattern;

#[derive(Debug)]
pub(crate) struct Diagnosis {
    pub message: String,
    pub location: Option<FailureLocation>,
}

impl Diagnosis {
    pub(super) fn of(finished: &Finished, inputs: &RenderInputs, survey: &Survey) -> Self {
        let search = location::FailureSearch::new(&finished.stderr, inputs, survey);
        let location = match finished.ending {
            Ending::Exited(_) => search.and_then(|it| it.failure()),
            _ => search.and_then(|it| it.running()),
        };
        Self { message: message(finished), location }
    }
}

impl From<SettingsError> for Diagnosis {
    fn from(SettingsError { path, line, problem }: SettingsError) -> Self {
        Self {
            message: format!("These settings cannot be read: {problem}. Nothing was rendered."),
            location: Some(FailureLocation { file: path, line, ..FailureLocation::default() }),
        }
    }
}

/// Why a renderer ended without its result, with advice if the cause lies outside the document.
pub(super) fn message(finished: &Finished) -> String {
    let status = match finished.ending {
        Ending::Exited(status) => status,
        Ending::Cancelled => return "It was cancelled.".to_owned(),
        Ending::TimedOut(limit) => {
            let seconds = limit.as_secs_f64();
            return format!(
                "It timed out after {seconds} s and was stopped. Raise `timeout` or pass `background`; for the quarto_* tools, raise QUARTO_MCP_RENDER_TIMEOUT_MS."
            );
        }
    };
    let said = log::error(&finished.stderr);
    match advice(&said) {
        Some(advice) => format!("{said}\n{advice}"),
        None if said.is_empty() => {
            format!("The renderer ended early without a message ({status}); code may have quit it.")
        }
        None => said,
    }
}

fn advice(error: &str) -> Option<&'static str> {
    let remedies = [
        (
            pattern!(r"pandoc version .* is required"),
            "Install pandoc from https://pandoc.org, or set RSTUDIO_PANDOC to the folder that holds it.",
        ),
        (
            pattern!(r#"(pdf|xe|lua)latex["']?:? (command )?not found|No (La)?TeX installation"#),
            "Install LaTeX, with tinytex::install_tinytex() in R or `quarto install tinytex`. Quarto's typst format makes a PDF without it.",
        ),
        (
            pattern!(r"no package called .(rmarkdown|knitr)\b"),
            "Install it in R with install.packages(\"rmarkdown\").",
        ),
        (
            pattern!(r"ERROR: Unknown format "),
            "Quarto's formats have names such as html, docx, pdf and typst.",
        ),
        (
            pattern!(r"NotADirectory: .*readdir '.*_files[/\\]"),
            "In a project, Quarto expects only folders in a document's `_files` folder. Move that file into a subfolder, or elsewhere.",
        ),
        (
            pattern!(r"however that file already exists"),
            "rmarkdown needs that name for its copy. Rename one of the two files.",
        ),
        (
            pattern!(r"params not declared in YAML"),
            "Declare each under `params:` in the YAML header, or leave it out.",
        ),
    ];
    remedies.into_iter().find(|(sign, _)| sign.is_match(error)).map(|(_, remedy)| remedy)
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "Render failed in {location}:\n{}", self.message),
            None => write!(f, "Render failed:\n{}", self.message),
        }
    }
}
