//! What a document and its project ask of a new kernel.

use std::path::PathBuf;

use crate::kernel::language::Language;

#[derive(Clone, Debug)]
pub(in crate::kernel) struct LaunchContext {
    /// In lower case.
    pub language: Language,
    /// The kernelspec that the header's `jupyter:` names.
    pub kernel_name: Option<String>,
    /// The working directory.
    pub directory: PathBuf,
    /// The Quarto project whose environment files are read at each start.
    pub project: Option<PathBuf>,
}
