//! Finding R, Python and Quarto, and starting them in an environment where they work.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::os;

/// A program on `PATH`, or else in the active conda environment, R's home, or a usual place.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    let homes = ["CONDA_PREFIX", "R_HOME"].into_iter().filter_map(env::var_os).flat_map(|home| {
        os::PROGRAM_SUBFOLDERS.iter().map(move |folder| Path::new(&home).join(folder))
    });
    path_folders()
        .into_iter()
        .chain(homes)
        .chain(os::usual_folders())
        // A relative entry would run whatever lies in the working directory.
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| find_in(&folder, name))
}

fn find_in(folder: &Path, name: &str) -> Option<PathBuf> {
    os::PROGRAM_SUFFIXES
        .iter()
        .find_map(|suffix| which::which_global(folder.join(format!("{name}{suffix}"))).ok())
}

fn path_folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder != Path::new("")).collect()
}

/// A command that inherits neither the server's streams, which carry the protocol, nor its token.
///
/// It reads and writes UTF-8. Its `PATH` ends with the program's own folder and the usual places,
/// so that it finds pandoc and TeX even when a desktop client gave the server a bare `PATH`.
pub(crate) fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .env_remove("RMD_EDITOR_TOKEN");
    let mut folders = path_folders();
    for folder in program.parent().map(Path::to_owned).into_iter().chain(os::usual_folders()) {
        if folder.is_absolute() && folder.is_dir() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    if let Ok(path) = env::join_paths(folders) {
        command.env("PATH", path);
    }
    os::use_utf8_locale(&mut command);
    command
}
