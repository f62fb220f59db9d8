//! The kernelspecs that are installed.

use std::env;
use std::path::{Path, PathBuf};

use super::context::LaunchContext;
use super::python::Python;
use super::spec::{KernelSpec, usual_name};
use crate::kernel::language::Language;
use crate::{os, process};

/// In the order of their folders. Of two with one name, only the first counts.
#[derive(Debug)]
pub(super) struct InstalledKernels(Vec<KernelSpec>);

impl InstalledKernels {
    /// Those that `python -m jupyter --paths` leads to, which are all that Quarto sees.
    pub fn of_python(python: &Python, context: &LaunchContext) -> Self {
        let is_active_conda = context.variable("CONDA_DEFAULT_ENV").is_some_and(|it| it != "base")
            && context.variable("CONDA_PREFIX").is_some_and(|it| python.prefix.starts_with(it));
        let system = os::jupyter_system_folders();
        let own = Some(data_folder(&python.prefix)).filter(|folder| !system.contains(folder));
        let prefers_own = python.is_virtual_environment() || is_active_conda;
        let folders = jupyter_folders(own.into_iter().collect(), prefers_own, context);
        Self::read(folders.into_iter().chain(system))
    }

    /// Those of any Jupyter nearby. A desktop client activates no environment, so this also looks
    /// beside the programs on `PATH`.
    pub fn nearby(context: &LaunchContext) -> Self {
        let active =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|it| context.variable(it));
        let prefers_active = context.variable("VIRTUAL_ENV").is_some()
            || context.variable("CONDA_DEFAULT_ENV").is_none_or(|name| name != "base");
        let active = active.map(|prefix| data_folder(prefix.as_ref())).collect();
        let mut folders = jupyter_folders(active, prefers_active, context);
        for program in ["jupyter", "python3", "python", "R"].into_iter().filter_map(process::find) {
            folders.extend(program.ancestors().skip(1).take(2).map(data_folder));
        }
        Self::read(folders.into_iter().chain(os::jupyter_system_folders()))
    }

    fn read(data_folders: impl Iterator<Item = PathBuf>) -> Self {
        let mut installed = Self(Vec::new());
        // A relative entry would run whatever lies in the working directory.
        let folders = data_folders.filter(|folder| folder.is_absolute());
        let entries = folders.flat_map(|folder| folder.join("kernels").read_dir()).flatten();
        for spec in entries.flatten().filter_map(|entry| KernelSpec::read(entry.path())) {
            if installed.named(&spec.name).is_none() {
                installed.0.push(spec);
            }
        }
        installed
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|spec| spec.name.clone()).collect()
    }

    pub fn named(&self, name: &str) -> Option<&KernelSpec> {
        let name = name.to_lowercase();
        self.0.iter().find(|spec| spec.name == name)
    }

    pub fn of_language(&self, language: &Language) -> impl Iterator<Item = &KernelSpec> {
        self.0.iter().filter(move |spec| spec.language == *language)
    }

    pub fn by_usual_name(&self, language: &Language) -> Option<&KernelSpec> {
        if *language != Language::Julia {
            return self.named(usual_name(language));
        }
        // IJulia names its kernel after Julia's version.
        let version = |name: &str| -> Option<Vec<u32>> {
            name.strip_prefix("julia-")?.split('.').map(|it| it.parse().ok()).collect()
        };
        let versions = self.0.iter().filter_map(|spec| Some((version(&spec.name)?, spec)));
        let newest = versions.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, spec)| spec);
        self.named("julia").or(self.named("julia-1")).or(newest)
    }
}

fn data_folder(prefix: &Path) -> PathBuf {
    prefix.join("share").join("jupyter")
}

/// `JUPYTER_PATH`, then the environments' folders and the user's in the order that Jupyter prefers.
fn jupyter_folders(
    of_environments: Vec<PathBuf>,
    prefers_environments: bool,
    context: &LaunchContext,
) -> Vec<PathBuf> {
    let mut folders: Vec<_> =
        env::split_paths(&context.variable("JUPYTER_PATH").unwrap_or_default()).collect();
    let user = context.variable("JUPYTER_DATA_DIR").map(PathBuf::from);
    let user = user.or_else(os::jupyter_user_folder);
    let is_on =
        |it: String| !matches!(&*it.to_lowercase(), "no" | "n" | "false" | "off" | "0" | "0.0");
    match context.variable("JUPYTER_PREFER_ENV_PATH").map_or(prefers_environments, is_on) {
        true => folders.extend(of_environments.into_iter().chain(user)),
        false => folders.extend(user.into_iter().chain(of_environments)),
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julia_is_the_plain_name_or_else_the_newest() {
        let chosen = |names: &[&str]| {
            let any = KernelSpec::irkernel(Path::new(""));
            let spec = |name: &&str| KernelSpec { name: name.to_string(), ..any.clone() };
            let installed = InstalledKernels(names.iter().map(spec).collect());
            installed.by_usual_name(&Language::Julia).map(|it| it.name.clone()).unwrap_or_default()
        };
        assert_eq!(chosen(&["julia-1.9", "julia-1.11", "julia-4-threads-1.12"]), "julia-1.11");
        assert_eq!(chosen(&["julia-1.11", "julia-1"]), "julia-1");
        assert_eq!(chosen(&["julia-1", "julia"]), "julia");
        assert_eq!(chosen(&["ir"]), "");
    }
}
