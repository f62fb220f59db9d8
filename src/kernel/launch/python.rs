//! The Python that Quarto would use, and where it is installed.

use std::path::{Path, PathBuf};

use crate::process;

#[derive(Debug)]
pub(super) struct Python {
    pub program: PathBuf,
    /// Its `sys.prefix`.
    pub prefix: PathBuf,
}

impl Python {
    /// The one that the project names, or else `python` if that is conda's, or else `python3`.
    pub fn find(named: Option<&Path>) -> Option<Self> {
        let named = named.and_then(|name| match name.is_absolute() {
            true => Some(name.to_owned()),
            false => process::find(name.to_str()?),
        });
        if let Some(program) = named {
            // One that cannot even be asked is still the one to blame.
            let prefix = prefix_of(&program).unwrap_or_else(|| program.clone());
            return Some(Self { program, prefix });
        }
        let locate = |program: PathBuf| Some(Self { prefix: prefix_of(&program)?, program });
        let (plain, third) = (process::find("python").and_then(locate), process::find("python3"));
        let is_beside_third =
            |it: &Self| third.as_deref().and_then(Path::parent) == it.program.parent();
        match plain {
            Some(plain) if plain.is_conda() || is_beside_third(&plain) => Some(plain),
            plain => third.and_then(locate).or(plain),
        }
    }

    fn is_conda(&self) -> bool {
        self.prefix.join("conda-meta").is_dir()
    }

    pub fn is_virtual_environment(&self) -> bool {
        self.prefix.join("pyvenv.cfg").is_file()
    }
}

/// An environment is recognised by its files, which saves starting its Python to ask.
fn prefix_of(program: &Path) -> Option<PathBuf> {
    let is_environment =
        |folder: &&Path| folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir();
    let known = program.ancestors().skip(1).take(2).find(is_environment).map(Path::to_owned);
    let code = "import sys; sys.stdout.buffer.write(sys.prefix.encode())";
    known.or_else(|| output_of(program, &["-c", code]).map(PathBuf::from))
}

pub(super) fn has_ipykernel(python: &Path) -> bool {
    let code = "import importlib.util as u, sys; sys.exit(not u.find_spec('ipykernel'))";
    output_of(python, &["-c", code]).is_some()
}

/// What a program prints, if it succeeds. It runs where no project's files can be loaded.
pub(super) fn output_of(program: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = process::command(program).into_std();
    let output = command.args(arguments).current_dir("/").output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
