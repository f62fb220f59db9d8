//! Turns a kernelspec into a command.
//!
//! To start faster, IRkernel begins without R's compiler and ipykernel without its debugger.
//! `kernel.R` and `helpers.py` bring both back before any of the document's code runs.

use std::path::{Path, PathBuf};
use std::{env, io};

use tokio::process::Command;

use super::context::LaunchContext;
use super::environment::{self, expanded};
use super::spec::{IPYKERNEL_MODULE, KernelSpec};
use crate::process;

/// What `-m ipykernel_launcher` does, with the debugger hidden.
const IPYKERNEL: &str = "import runpy, sys; sys.modules['debugpy'] = None; \
    runpy.run_module('ipykernel_launcher', run_name='__main__', alter_sys=True)";

pub(in crate::kernel) fn command(
    spec: &KernelSpec,
    connection_file: &Path,
    context: &LaunchContext,
) -> io::Result<Command> {
    let resources = spec.folder.as_deref().unwrap_or(Path::new(""));
    let mut argv = spec.file.argv.iter().map(|argument| {
        argument
            .replace("{connection_file}", &connection_file.to_string_lossy())
            .replace("{resource_dir}", &resources.to_string_lossy())
    });
    let name = argv.next().ok_or(io::Error::other("its kernel.json has no argv"))?;
    let program = program(&name, resources)?;
    let (mut command, mut arguments) = (process::command(&program), argv.collect::<Vec<_>>());
    if let Some(at) = arguments.windows(2).position(|it| it == IPYKERNEL_MODULE) {
        arguments.splice(at..at + 2, ["-c", IPYKERNEL].map(str::to_owned));
    }
    if program.file_stem().is_some_and(|name| name == "R") {
        // IRkernel's own command would load the folder's .RData, which a render does not.
        command.arg("--no-restore");
        // By the doubled zero, `kernel.R` can tell our setting from the user's.
        command.envs(env::var_os("R_ENABLE_JIT").is_none().then_some(("R_ENABLE_JIT", "00")));
    }
    let variables = context.project.as_deref().map(environment::of_project).unwrap_or_default();
    command.current_dir(&context.directory).envs(&variables);
    // With another backend, matplotlib would send no plots.
    command.args(arguments).env_remove("MPLBACKEND");
    command.envs(spec.file.env.iter().map(|(name, value)| (name, expanded(value, &variables))));
    Ok(command)
}

/// A bare name means the program of the environment that holds the kernelspec, if that has one.
fn program(name: &str, resources: &Path) -> io::Result<PathBuf> {
    if Path::new(name).is_absolute() {
        return Ok(name.into());
    }
    let beside = || {
        let kernels = resources.parent().filter(|it| it.ends_with("share/jupyter/kernels"))?;
        let prefix = kernels.ancestors().nth(3)?;
        let folders = env::join_paths([&prefix.join("bin"), prefix]).ok()?;
        which::which_in_global(name, Some(folders)).ok()?.next()
    };
    let missing = || io::Error::other(format!("its program `{name}` is not on the server's PATH"));
    beside().or_else(|| process::find(name)).ok_or_else(missing)
}
