//! Why a render or a project could not even be attempted, in words that name the way out.

use std::io;
use std::path::{Path, PathBuf};

use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    #[error(
        "Quarto was not found. Install it from https://quarto.org, and put `quarto` on the server's PATH."
    )]
    NoQuarto,
    #[error(
        "R was not found. Install R from https://www.r-project.org with its rmarkdown package, and put `Rscript` on the server's PATH."
    )]
    NoR,
    #[error(
        "{0:?} is not an R Markdown format. Give a name such as html_document, word_document or bookdown::pdf_document2, or `all`."
    )]
    RMarkdownFormat(String),
    #[error(
        "{0:?} is not a Quarto format. Give a name such as html, docx or typst: letters, digits and `-._+`, with no dash first."
    )]
    QuartoFormat(String),
    #[error(
        "Quarto has no project type {0:?}. Use default, website, blog, book, manuscript or confluence."
    )]
    ProjectType(String),
    #[error(
        "There is no project {0:?}. Projects end with the server; make one with quarto_create_project."
    )]
    NoProject(String),
    #[error("The path {path:?} {reason}.")]
    Path { path: String, reason: &'static str },
    #[error("The link {} leads outside the project. Replace it with a copy of its target.", .0.display())]
    OutwardLink(PathBuf),
    #[error(
        "The project would exceed its storage limit of {0} bytes. Use fewer or smaller files, or raise QUARTO_MCP_MAX_PROJECT_BYTES."
    )]
    OverBudget(u64),
    #[error("{} is not a valid YAML mapping: {problem}. {fix}", path.display())]
    Settings { path: PathBuf, problem: String, fix: &'static str },
    #[error("There is no home folder for the defaults file. Set QUARTO_MCP_DEFAULTS_FILE.")]
    NoHome,
    #[error("`quarto {action}` failed: {message}")]
    Quarto { action: &'static str, message: String },
    #[error("Quarto would run the `{key}` that {} names, even to inspect the project. Remove that entry first.", path.display())]
    InspectRunsCode { path: PathBuf, key: &'static str },
    #[error("The YAML in {} may name code to run, such as `filters`, and could not be made inert. Remove that entry, mend the YAML, or pass execute=true.", .0.display())]
    NotInert(PathBuf),
    #[error("The included file {} could not be made inert: it is not UTF-8 text, includes itself, or is too large. Mend it, or pass execute=true.", .0.display())]
    IncludeNotInert(PathBuf),
    #[error("The format {0:?} is a Lua program, which runs only with execute=true.")]
    CustomFormat(String),
    #[error(
        "The parameter `{0}` would be ignored, since the YAML header has no `params:`. Declare each there, or leave it out."
    )]
    NoParamsInHeader(String),
    #[error(
        "The parameter `{0}` would be ignored, since no chunk is tagged `parameters`. Assign its default in a chunk with `#| tags: [parameters]`, or leave it out."
    )]
    NoParametersChunk(String),
    #[error("The `parameters` chunk does not assign `{name}`; it assigns: {}. Correct the name, or give it a default there.", declared.join(", "))]
    UnknownParam { name: String, declared: Vec<String> },
    #[error(
        "`params` would be ignored, since `new_session: true` has each page of this site or book knitted by another R process. Change the defaults in the YAML header instead."
    )]
    ParamsInNewSession,
    #[error("Nothing was rendered: bookdown would overwrite {} with its earlier copy, {}. Remove the one that you do not need.", own.display(), copy.display())]
    BookdownCopy { own: PathBuf, copy: PathBuf },
    #[error("Nothing was rendered: the renderer might destroy {}, and no backup of it could be made: {error}. Make it readable, or move it away.", path.display())]
    NoBackup { path: PathBuf, error: io::Error },
    #[error("A file that a render displaced could not be put back: {error}. The backups are in {}, and the next render tries again.", backups.display())]
    NotRestored { backups: PathBuf, error: io::Error },
    #[error("The call was cancelled.")]
    Cancelled,
    #[error("{}: {error}.", path.display())]
    File { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("The renderer could not be run: {0}.")]
    Io(#[from] io::Error),
    #[error("Unreadable JSON: {0}.")]
    Json(#[from] serde_json::Error),
    #[error("The settings cannot be written as YAML: {0}.")]
    Yaml(#[from] serde_saphyr::ser::Error),
}

impl RenderError {
    /// For `map_err`: an error that names its file.
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::File { path: path.to_owned(), error }
    }
}
