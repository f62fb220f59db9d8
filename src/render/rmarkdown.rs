//! `rmarkdown::render` in a fresh R, through a fixed script that takes its request as JSON.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;
use tokio::process::Command;

use super::{RenderError, Settings, pattern};
use crate::process;

/// The name of a format's function. rmarkdown evaluates it as R code, so it can be nothing else.
pub(super) fn format(name: &str) -> Result<&str, RenderError> {
    match name {
        "html" => Ok("html_document"),
        "pdf" => Ok("pdf_document"),
        "docx" | "word" => Ok("word_document"),
        _ if pattern!(r"^([A-Za-z][A-Za-z0-9.]*::)?[A-Za-z][A-Za-z0-9._]*$").is_match(name) => {
            Ok(name)
        }
        _ => Err(RenderError::RMarkdownFormat(name.to_owned())),
    }
}

/// The script, its request and its reply go in `temporary`.
pub(super) fn command(
    input: &Path,
    format: Option<&str>,
    params: &Settings,
    temporary: &Path,
) -> Result<Command, RenderError> {
    // rmarkdown hands the name to a shell, and guards only against some of its characters.
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    if pattern!(r#"["`\p{Cc}]|\$[^. ]"#).is_match(&name) {
        return Err(RenderError::Path {
            path: name.into_owned(),
            reason: "holds a `\"`, a backtick, a `$` or a control character, which rmarkdown would give to a shell; rename the file",
        });
    }
    let mut command = process::command(&process::find("Rscript").ok_or(RenderError::NoR)?);
    let stem = working_name(&input.file_stem().unwrap_or_default().to_string_lossy());
    let request = json!({
        "input": serde_json::to_value(input)?,
        "supporting_folder": serde_json::to_value(input.with_file_name(format!("{stem}_files")))?,
        "format": format,
        "params": params,
    });
    let script = temporary.join("render.R");
    // Nothing may be left in the global environment, where the document's code runs.
    fs::write(
        &script,
        ["local({\n", process::R_PARAMS, include_str!("rmarkdown.R"), "})\n"].concat(),
    )?;
    fs::write(temporary.join("request.json"), request.to_string())?;
    // R activates a project's library only if it starts there. Chunks run beside the document.
    let folders = input.ancestors().skip(1);
    let start = folders.clone().find(|it| it.join("renv/activate.R").is_file()).or(input.parent());
    command.arg(script).current_dir(start.unwrap_or(temporary)).env("RMD_EDITOR_RENDER", temporary);
    if env::var_os("RSTUDIO_PANDOC").is_none()
        && let Some(folder) = process::find("pandoc").as_deref().and_then(Path::parent)
    {
        command.env("RSTUDIO_PANDOC", folder);
    }
    Ok(command)
}

/// Has the script log the kinds of file that pandoc is about to write.
pub(super) fn log_to(command: &mut Command, file: &Path) {
    command.env("RMD_EDITOR_RENDER_LOG", file);
}

/// The files that the script reported; none if R ended before that.
pub(super) fn outputs(temporary: &Path) -> Option<Vec<PathBuf>> {
    serde_json::from_slice(&fs::read(temporary.join("outputs.json")).ok()?).ok()
}

/// rmarkdown knits a copy, under this name, of a file whose name would trouble a shell.
pub(super) fn working_name(name: &str) -> String {
    pattern!(r"[ <>()|\\:&;#?*']").replace_all(name, "-").into_owned()
}
