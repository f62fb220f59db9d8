//! Making Quarto start the R and the Python that a run starts, in the same surroundings.

use std::path::Path;
use std::{env, fs};

use tokio::process::Command;

use super::error::RenderError;
use crate::project::{DocumentContext, Launch, Survey};

/// Configures a `quarto render` of a document. Quarto reads the `_environment` files itself.
pub(super) fn apply_to_quarto(
    command: &mut Command,
    context: &DocumentContext,
    survey: &Survey,
    temporary: &Path,
) -> Result<(), RenderError> {
    let launch = survey.launch(context);
    command.envs(launch.r_programs.iter().map(|folder| ("QUARTO_R", folder)));
    command.envs(launch.python.iter().map(|python| ("QUARTO_PYTHON", python)));
    let added = |name| Some((name, launch.variables.get(name)?));
    command.envs(["VIRTUAL_ENV", "R_ENVIRON_USER"].into_iter().filter_map(added));

    let project_root = context.rendering_project().map(|project| &*project.root);
    if launch.r_start_folder != project_root.unwrap_or(context.member.folder()) {
        redirect_r_start(command, &launch, temporary)?;
    }
    Ok(())
}

/// Quarto has no option for the folder in which R starts, so R is given that folder's startup
/// files by name. Files that the user has named in R's own variables still come first.
fn redirect_r_start(
    command: &mut Command,
    launch: &Launch,
    temporary: &Path,
) -> Result<(), RenderError> {
    let is_unset = |name: &str| {
        !launch.variables.contains_key(name) && env::var_os(name).is_none_or(|it| it.is_empty())
    };
    let environ = launch.r_start_folder.join(".Renviron");
    if is_unset("R_ENVIRON_USER") && environ.is_file() {
        command.env("R_ENVIRON_USER", environ);
    }
    if is_unset("R_PROFILE_USER") {
        let profile = temporary.join("profile.R");
        fs::write(&profile, include_str!("quarto_profile.R"))?;
        command.env("R_PROFILE_USER", profile).env("RMD_EDITOR_R_START", &launch.r_start_folder);
    }
    Ok(())
}
