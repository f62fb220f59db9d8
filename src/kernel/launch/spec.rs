//! A kernelspec: how to start one kernel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::python::Python;
use crate::kernel::language::Language;
use crate::process;

/// The arguments with which Python starts ipykernel, and the code with which R starts IRkernel.
pub(super) const IPYKERNEL_MODULE: [&str; 2] = ["-m", "ipykernel_launcher"];
pub(super) const IRKERNEL_MAIN: &str = "IRkernel::main()";

#[derive(Clone, Debug)]
pub(in crate::kernel) struct KernelSpec {
    pub name: String,
    /// In lower case.
    pub language: Language,
    pub(super) file: KernelJson,
    /// The folder that holds `kernel.json`, if the kernel is registered.
    pub(super) folder: Option<PathBuf>,
}

/// What we use of a `kernel.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct KernelJson {
    language: String,
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    interrupt_mode: String,
}

impl KernelSpec {
    pub(super) fn read(folder: PathBuf) -> Option<Self> {
        let text = std::fs::read_to_string(folder.join("kernel.json")).ok()?;
        let file: KernelJson =
            serde_json::from_str(text.trim_start_matches(crate::syntax::BOM)).ok()?;
        Some(Self {
            name: folder.file_name()?.to_string_lossy().to_lowercase(),
            language: Language::named(&file.language).lowercased(),
            file,
            folder: Some(folder),
        })
    }

    /// IRkernel in an R that need not have registered it.
    pub(super) fn irkernel(r: &Path) -> Self {
        Self::unregistered(Language::R, r, &["--no-echo", "-e", IRKERNEL_MAIN, "--args"])
    }

    /// ipykernel in a Python that need not have registered it.
    pub(super) fn ipykernel(python: &Path) -> Self {
        Self::unregistered(Language::Python, python, &[&IPYKERNEL_MODULE[..], &["-f"]].concat())
    }

    fn unregistered(language: Language, program: &Path, arguments: &[&str]) -> Self {
        let program = program.to_string_lossy();
        let argv = [&[&*program], arguments, &["{connection_file}"]].concat();
        let argv = argv.into_iter().map(str::to_owned).collect();
        Self {
            name: usual_name(&language).to_owned(),
            language,
            file: KernelJson { argv, ..KernelJson::default() },
            folder: None,
        }
    }

    pub(super) fn is_inside(&self, environment: &Path) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.starts_with(environment))
    }

    /// Fills in what depends on the Jupyter that starts the kernel: `{prefix}`, and a program's bare
    /// name. Without that Jupyter's Python, the environment that holds the kernelspec stands in.
    pub(super) fn resolved(mut self, python: Option<&Python>) -> Self {
        let kernels = self.folder.as_deref().and_then(Path::parent);
        let own_prefix = kernels.filter(|it| it.ends_with("share/jupyter/kernels"));
        let own_prefix = own_prefix.and_then(|kernels| kernels.ancestors().nth(3));
        if let Some(prefix) = python.map(|python| &*python.prefix).or(own_prefix) {
            for argument in &mut self.file.argv {
                *argument = argument.replace("{prefix}", &prefix.to_string_lossy());
            }
        }
        let is_bare = |name: &&mut String| !name.contains(['/', '\\', '{']);
        let Some(name) = self.file.argv.first_mut().filter(is_bare) else { return self };
        let names_python =
            name.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit()) == "python";
        let in_own_prefix = || {
            let folders = std::env::join_paths([&own_prefix?.join("bin"), own_prefix?]).ok()?;
            which::which_in_global(&*name, Some(folders)).ok()?.next()
        };
        let program = (python.filter(|_| names_python).map(|python| python.program.clone()))
            .or_else(in_own_prefix)
            .or_else(|| process::find(name));
        if let Some(program) = program {
            *name = program.to_string_lossy().into_owned();
        }
        self
    }

    /// The program that it starts.
    pub fn program(&self) -> Option<&str> {
        self.file.argv.first().map(String::as_str)
    }

    /// Whether the system's own interrupt may be sent to it. ipykernel takes that whatever its
    /// kernelspec says, and on Windows takes nothing else.
    pub fn accepts_signals(&self) -> bool {
        let is_ipykernel = self.file.argv.get(1..3).is_some_and(|it| it == IPYKERNEL_MODULE);
        is_ipykernel || self.file.interrupt_mode != "message"
    }
}

/// The name under which a language's kernel is usually installed.
pub(super) fn usual_name(language: &Language) -> &str {
    match language {
        Language::R => "ir",
        Language::Python => "python3",
        Language::Julia => "julia-1",
        Language::Other(name) => name,
    }
}
