//! What Quarto takes a file for, by its name.

use std::path::Path;

use crate::render::pattern::pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    Quarto,
    RMarkdown,
    RScript,
    Markdown,
    /// Python or Julia, which is a document if it has `# %%` cells.
    Script,
    Notebook,
    Config,
}

impl FileKind {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        if pattern!(r"^_(quarto.*|metadata|extension)\.ya?ml(\.local)?$").is_match(&name) {
            return Some(Self::Config);
        }
        match name.rsplit_once('.')?.1 {
            "qmd" => Some(Self::Quarto),
            "rmd" | "rmarkdown" => Some(Self::RMarkdown),
            "r" => Some(Self::RScript),
            "md" | "markdown" => Some(Self::Markdown),
            "py" | "jl" => Some(Self::Script),
            "ipynb" => Some(Self::Notebook),
            _ => None,
        }
    }
}
