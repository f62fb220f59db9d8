//! Kernelspecs, looked for where Jupyter looks, and beside the Python and R on `PATH`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::kernel::language::Language;
use crate::{os, process};

/// The arguments with which Python starts ipykernel.
pub(super) const IPYKERNEL_MODULE: [&str; 2] = ["-m", "ipykernel_launcher"];

/// How to start a kernel.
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
    fn read(name: &str, folder: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(folder.join("kernel.json")).ok()?;
        let file: KernelJson =
            serde_json::from_str(text.trim_start_matches(crate::syntax::BOM)).ok()?;
        let language = Language::named(&file.language).lowercased();
        Some(Self { name: name.to_owned(), language, file, folder: Some(folder.to_owned()) })
    }

    fn unregistered(language: Language, program: &Path, arguments: &[&str]) -> Option<Self> {
        let argv = [&[program.to_str()?], arguments, &["{connection_file}"]].concat();
        let argv = argv.into_iter().map(str::to_owned).collect();
        Some(Self {
            name: KernelSpecs::usual_name(&language).to_owned(),
            language,
            file: KernelJson { argv, ..KernelJson::default() },
            folder: None,
        })
    }

    /// Whether the system's own interrupt may be sent to it. ipykernel takes that whatever its
    /// kernelspec says, and on Windows takes nothing else.
    pub fn accepts_signals(&self) -> bool {
        let is_ipykernel = self.file.argv.get(1..3).is_some_and(|it| it == IPYKERNEL_MODULE);
        is_ipykernel || self.file.interrupt_mode != "message"
    }
}

/// The installed kernelspecs, by name. Of two with one name, the first found counts.
#[derive(Debug)]
pub(super) struct KernelSpecs(BTreeMap<String, KernelSpec>);

impl KernelSpecs {
    pub fn find() -> Self {
        let mut specs = BTreeMap::new();
        let kernels = data_folders().into_iter().flat_map(|it| it.join("kernels").read_dir());
        for entry in kernels.flatten().flatten() {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if let Some(spec) = KernelSpec::read(&name, &entry.path()) {
                specs.entry(name).or_insert(spec);
            }
        }
        Self(specs)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub fn named(&self, name: &str) -> Option<&KernelSpec> {
        self.0.get(&name.to_lowercase())
    }

    /// The name under which a language's kernel is usually installed.
    pub fn usual_name(language: &Language) -> &str {
        match language {
            Language::R => "ir",
            Language::Python => "python3",
            Language::Julia => "julia-1",
            Language::Other(name) => name,
        }
    }

    /// The kernel for a language, which is in lower case.
    pub async fn for_language(&self, language: &Language) -> Option<KernelSpec> {
        if let Some(spec) = self.by_usual_name(language) {
            return Some(spec.clone());
        }
        let other = self.0.values().find(|it| it.language == *language);
        let unregistered = match language {
            Language::R => unregistered_irkernel(other.is_some()).await,
            Language::Python => unregistered_ipykernel().await,
            _ => None,
        };
        unregistered.or_else(|| other.cloned())
    }

    fn by_usual_name(&self, language: &Language) -> Option<&KernelSpec> {
        if *language != Language::Julia {
            return self.named(Self::usual_name(language));
        }
        // IJulia names its kernel after Julia's version.
        let version = |name: &str| -> Option<Vec<u32>> {
            name.strip_prefix("julia-")?.split('.').map(|it| it.parse().ok()).collect()
        };
        let versions = self.0.values().filter_map(|spec| Some((version(&spec.name)?, spec)));
        let newest = versions.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, spec)| spec);
        self.named("julia").or(self.named("julia-1")).or(newest)
    }
}

/// Asking R whether it has IRkernel takes as long as starting IRkernel, so we only ask if another
/// R kernel could be used instead.
async fn unregistered_irkernel(has_choice: bool) -> Option<KernelSpec> {
    const CHECK: &str = "quit(status = !nzchar(system.file(package = 'IRkernel')))";
    let r = process::find("R")?;
    if has_choice && !succeeds(&r, &["--no-echo", "--no-restore", "-e", CHECK]).await {
        return None;
    }
    KernelSpec::unregistered(Language::R, &r, &["--no-echo", "-e", "IRkernel::main()", "--args"])
}

async fn unregistered_ipykernel() -> Option<KernelSpec> {
    const CHECK: &str = "import importlib.util as u, sys; sys.exit(not u.find_spec('ipykernel'))";
    for python in ["python3", "python"].into_iter().filter_map(process::find) {
        if succeeds(&python, &["-c", CHECK]).await {
            return KernelSpec::unregistered(
                Language::Python,
                &python,
                &["-m", "ipykernel_launcher", "-f"],
            );
        }
    }
    None
}

async fn succeeds(program: &Path, arguments: &[&str]) -> bool {
    let mut command = process::command(program);
    let output = command.args(arguments).current_dir("/").kill_on_drop(true).output().await;
    output.is_ok_and(|it| it.status.success())
}

/// What `jupyter --paths` lists under `data`, in its order.
fn data_folders() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let share = |prefix: &Path| prefix.join("share").join("jupyter");
    let mut folders: Vec<_> =
        env::split_paths(&variable("JUPYTER_PATH").unwrap_or_default()).collect();
    let active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).map(|it| share(&it));
    let user = variable("JUPYTER_DATA_DIR").or_else(os::jupyter_user_folder);
    let prefers_active = match env::var("JUPYTER_PREFER_ENV_PATH") {
        Ok(choice) => {
            !matches!(&*choice.to_lowercase(), "no" | "n" | "false" | "off" | "0" | "0.0")
        }
        Err(_) => {
            variable("VIRTUAL_ENV").is_some()
                || env::var("CONDA_DEFAULT_ENV").as_deref() != Ok("base")
        }
    };
    match prefers_active {
        true => folders.extend(active.chain(user)),
        false => folders.extend(user.into_iter().chain(active)),
    }
    // A desktop client activates no environment, so look beside the programs on `PATH` too.
    for program in ["jupyter", "python3", "python", "R"].into_iter().filter_map(process::find) {
        folders.extend(program.ancestors().skip(1).take(2).map(share));
    }
    folders.extend(os::jupyter_system_folders());
    // A relative entry would run whatever lies in the working directory.
    folders.retain(|folder| folder.is_absolute());
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julia_is_the_plain_name_or_else_the_newest() {
        let chosen = |names: &[&str]| {
            let spec = |name: &&str| KernelSpec {
                name: name.to_string(),
                language: Language::Julia,
                file: KernelJson::default(),
                folder: None,
            };
            let specs =
                KernelSpecs(names.iter().map(|name| (name.to_string(), spec(name))).collect());
            specs.by_usual_name(&Language::Julia).map(|spec| spec.name.clone()).unwrap_or_default()
        };
        assert_eq!(chosen(&["julia-1.9", "julia-1.11", "julia-4-threads-1.12"]), "julia-1.11");
        assert_eq!(chosen(&["julia-1.11", "julia-1"]), "julia-1");
        assert_eq!(chosen(&["julia-1", "julia"]), "julia");
        assert_eq!(chosen(&["ir"]), "");
    }
}
