//! Turns a kernelspec into a command.
//!
//! To start faster, IRkernel begins without R's compiler and ipykernel without its debugger.
//! `kernel.R` and `helpers.py` bring both back before any of the document's code runs.

use std::io;
use std::path::Path;

use tokio::process::Command;

use super::context::LaunchContext;
use super::spec::{IPYKERNEL_MODULE, IRKERNEL_MAIN, KernelSpec};
use crate::process;
use crate::project::expand_variables;

/// What `-m ipykernel_launcher` does, with the debugger hidden.
const IPYKERNEL: &str = "import runpy, sys; sys.modules['debugpy'] = None; \
    runpy.run_module('ipykernel_launcher', run_name='__main__', alter_sys=True)";

/// `start.R` goes in this variable, since R's launchers mangle long arguments.
const R_START_VARIABLE: &str = "RMD_EDITOR_R_START";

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
    let program = Path::new(&name);
    if !program.has_root() {
        return Err(io::Error::other(format!("its program `{name}` is not on the server's PATH")));
    }
    let (mut command, mut arguments) = (process::command(program), argv.collect::<Vec<_>>());
    command.current_dir(context.start_folder());
    command.envs(&context.launch.variables).envs(&context.figure_variables);
    if let Some(at) = arguments.windows(2).position(|it| it == IPYKERNEL_MODULE) {
        arguments.splice(at..at + 2, ["-c", IPYKERNEL].map(str::to_owned));
    }
    if program.file_stem().is_some_and(|name| name == "R") {
        // IRkernel's own command would load the folder's .RData, which a render does not.
        command.arg("--no-restore");
        // By the doubled zero, `kernel.R` can tell our setting from the user's.
        command.envs(context.variable("R_ENABLE_JIT").is_none().then_some(("R_ENABLE_JIT", "00")));
        if let Some(code) = arguments.iter_mut().find(|argument| *argument == IRKERNEL_MAIN) {
            *code = format!("eval(str2expression(Sys.getenv('{R_START_VARIABLE}')))");
            command.env(R_START_VARIABLE, include_str!("start.R").replace('\r', ""));
        }
    }
    // With another backend, matplotlib would send no plots.
    command.args(arguments).env_remove("MPLBACKEND");
    for (name, value) in &spec.file.env {
        command.env(name, expand_variables(value, |name| context.variable(name)));
    }
    Ok(command)
}
