//! Rendering an `.Rmd` as RStudio's Knit button does, in a fresh R, through a fixed script that
//! takes its request as JSON.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;
use tokio::process::Command;

use super::error::RenderError;
use super::pattern::pattern;
use super::settings::Settings;
use super::site::Site;
use crate::process;
use crate::project::Launch;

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

/// What the script is asked to do.
pub(super) struct RMarkdownRequest<'a> {
    pub input: &'a Path,
    pub format: Option<&'a str>,
    pub params: &'a Settings,
    /// The site or book around the document.
    pub site: Option<&'a Site>,
}

/// The script, its request and its reply go in `temporary`.
pub(super) fn command(
    RMarkdownRequest { input, format, params, site }: RMarkdownRequest,
    launch: &Launch,
    temporary: &Path,
) -> Result<Command, RenderError> {
    // rmarkdown hands the name to a shell, and guards only against some of its characters.
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    let has_variable =
        name.match_indices('$').any(|(at, _)| !name[at + 1..].starts_with(['.', ' ']));
    if has_variable || name.contains(|it: char| it == '"' || it == '`' || it.is_control()) {
        return Err(RenderError::Path {
            path: name.into_owned(),
            reason: "holds a `\"`, a backtick, a `$` or a control character, which rmarkdown would give to a shell; rename the file",
        });
    }
    let mut command = process::command(&process::find("Rscript").ok_or(RenderError::NoR)?);
    let index = site.and_then(|it| it.index.as_ref()).map(|it| &it.path);
    let stem = working_name(&input.file_stem().unwrap_or_default().to_string_lossy());
    let request = json!({
        "input": serde_json::to_value(input)?,
        "supporting_folder": serde_json::to_value(input.with_file_name(format!("{stem}_files")))?,
        "format": format,
        "params": params,
        "knit": launch.knit_function,
        "site": site.map(|site| json!({
            "has_page": site.has_page(input),
            "uses_new_sessions": site.uses_new_sessions(),
        })),
        "index": serde_json::to_value(index)?,
    });
    let script = temporary.join("render.R");
    // Nothing may be left in the global environment, where the document's code runs.
    let parts = [process::R_PARAMS, include_str!("knit_button.R"), include_str!("rmarkdown.R")];
    fs::write(&script, format!("local({{\n{}}})\n", parts.concat()))?;
    fs::write(temporary.join("request.json"), request.to_string())?;
    command.arg(script).current_dir(&launch.r_start_folder).envs(&launch.variables);
    command.env("RMD_EDITOR_RENDER", temporary);
    if env::var_os("RSTUDIO_PANDOC").is_none()
        && let Some(folder) = process::find("pandoc").as_deref().and_then(Path::parent)
    {
        command.env("RSTUDIO_PANDOC", folder);
    }
    Ok(command)
}

/// Has the script log the kinds of file that pandoc is about to write, and claim the names that a
/// `knit` function chooses.
pub(super) fn report_to(command: &mut Command, log: &Path, claims: &Path) {
    command.env("RMD_EDITOR_RENDER_LOG", log).env("RMD_EDITOR_RENDER_CLAIMS", claims);
}

/// The files that the script reported; none if R ended before that.
pub(super) fn outputs(temporary: &Path) -> Option<Vec<PathBuf>> {
    serde_json::from_slice(&fs::read(temporary.join("outputs.json")).ok()?).ok()
}

/// If a file's name has characters that are special to a shell, rmarkdown knits a copy with this name.
pub(super) fn working_name(name: &str) -> String {
    name.replace(|it| r" <>()|\:&;#?*'".contains(it), "-")
}
