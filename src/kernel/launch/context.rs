//! What a document and its project ask of a new kernel.

use std::path::{Path, PathBuf};

use crate::kernel::language::Language;
use crate::project::{Launch, Variables};

#[derive(Clone, Debug)]
pub(in crate::kernel) struct LaunchContext {
    /// In lower case.
    pub language: Language,
    /// The kernelspec that the `jupyter` setting names.
    pub kernel_name: Option<String>,
    /// Quarto's Jupyter engine would start this kernel too, so Quarto's rules choose it.
    pub is_quartos_kernel: bool,
    pub launch: Launch,
    /// `QUARTO_FIG_WIDTH` and its kin. A change in these is no reason for a new kernel.
    pub figure_variables: Variables,
}

impl LaunchContext {
    /// The folder in which the process starts. R changes to the working folder for each step.
    pub(super) fn start_folder(&self) -> &Path {
        match self.language {
            Language::R => &self.launch.r_start_folder,
            _ => &self.launch.working_folder,
        }
    }

    /// A variable as the kernel will have it.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let added = self.launch.variables.get(name).cloned();
        added.or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
    }

    fn named_interpreter(&self) -> Option<&PathBuf> {
        match self.language {
            Language::R => self.launch.r_programs.as_ref(),
            _ => self.launch.python.as_ref(),
        }
    }

    /// Why a kernel that was started from `old` is not the one that a render would now use.
    pub fn change_since(&self, old: &Self) -> Option<String> {
        let (now, then) = (&self.launch.variables, &old.launch.variables);
        let mut names = now.keys().chain(then.keys());
        if self.named_interpreter() != old.named_interpreter() {
            Some("its interpreter has changed".to_owned())
        } else if self.start_folder() != old.start_folder() {
            Some(format!("it now starts in {}", self.start_folder().display()))
        } else {
            let changed = names.find(|name| now.get(*name) != then.get(*name))?;
            Some(format!("the variable {changed} has changed"))
        }
    }
}
