//! rmarkdown and Quarto as child processes.
//!
//! They remain the source of truth for formats and configuration. Paths, formats and parameters
//! reach them as data, never as code, and nothing that they start outlives the call.

mod defaults;
mod diagnosis;
mod document;
mod error;
mod guard;
mod inert;
mod job;
mod params;
mod progress;
mod project;
mod quarto;
mod rmarkdown;
mod settings;
mod spliced;
mod turns;

pub(crate) use defaults::DefaultsFile;
pub(crate) use diagnosis::{Diagnosis, FailureLocation};
pub(crate) use document::{DocumentRequest, render};
pub(crate) use error::RenderError;
pub(crate) use guard::{enable_watcher, watch};
pub(crate) use job::{Job, OUTPUT_BYTES};
pub(crate) use progress::{Listener, RenderStep};
pub(crate) use project::{NewProject, ProjectLimits, ProjectRender, Projects};
pub(crate) use settings::Settings;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
use pattern;

/// A file's text as Quarto reads it, whatever its encoding.
fn read_lossy(path: &std::path::Path) -> Result<String, RenderError> {
    let bytes = std::fs::read(path).map_err(RenderError::at(path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Does work on many files without holding up the server's one thread.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RenderError> + Send + 'static,
) -> Result<T, RenderError> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?
}
