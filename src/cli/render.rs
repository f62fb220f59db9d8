//! `rmd-editor render`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::call::call_tool;
use crate::tools::Failure;

#[derive(Args)]
pub(super) struct Render {
    /// An .Rmd or .qmd file
    file: PathBuf,
    /// Such as word_document for .Rmd, typst for .qmd, or all [default: the header's]
    #[arg(long, visible_alias = "to")]
    format: Option<String>,
    /// Values for the header's params, as a JSON object
    #[arg(long, value_name = "JSON")]
    params: Option<String>,
    /// Stop the render after this long [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
}

impl Render {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let Self { file, format, params, timeout } = self;
        let file_path = serde_json::to_value(file)?;
        let arguments = json!({ "file_path": file_path, "format": format, "params": params, "timeout": timeout });
        call_tool("render_document", arguments, json)
    }
}

/// The hidden command that a render starts, to restore the user's files should it be killed.
pub(super) fn watch(folder: &Path) -> Result<ExitCode, Failure> {
    crate::render::watch(folder)?;
    Ok(ExitCode::SUCCESS)
}
