//! The names that rmarkdown, Quarto, pandoc and LaTeX give to the files of a document.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::render::pattern::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Renderer {
    RMarkdown,
    Quarto,
}

/// What a renderer would use a file beside the document for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum FileRole {
    /// Written while the code runs, whatever the format: `NAME.knit.md`.
    Working,
    /// Written by pandoc or a typesetter in some formats, as the output or on the way to it.
    Page,
    /// LaTeX's bookkeeping: `NAME.log`, `NAME.aux`.
    Auxiliary,
}

impl FileRole {
    /// `suffix` is what follows the document's stem in a file's name, in lower case.
    pub fn of(suffix: &str, renderer: Renderer) -> Option<Self> {
        let of_quarto = || {
            pattern!(
                r"^\.(rmarkdown|(html[45]?|pdf|latex|beamer|context|typst|docx|odt|rtf|pptx|epub[23]?|revealjs|slidy|dashboard|ipynb|jats|gfm|commonmark(_x)?|markdown|md|hugo|asciidoc|rst|org|plain)\.md)$"
            )
        };
        let page = || {
            pattern!(
                r"^(\+[^.]*|-preview|\.embed|\.out)?\.(html|pdf|tex|typ|docx|odt|rtf|pptx|epub|mdx?|xml|rst|adoc|org|txt|ipynb)$"
            )
        };
        let auxiliary = || {
            pattern!(
                r"^(\+[^.]*)?\.(log|aux|idx|ilg|ind|bcf|bbl|blg|brf|fls|out|lof|lot|toc|nav|snm|vrb|xwm|tuc|run\.xml)$"
            )
        };
        // The commonest names come first, so that most renders compile no pattern.
        match suffix {
            ".rmd" | ".qmd" => None,
            ".html" => Some(Self::Page),
            ".knit.md" | ".utf8.md" => Some(Self::Working),
            _ if renderer == Renderer::Quarto && of_quarto().is_match(suffix) => {
                Some(Self::Working)
            }
            _ if page().is_match(suffix) => Some(Self::Page),
            _ => auxiliary().is_match(suffix).then_some(Self::Auxiliary),
        }
    }
}

/// The folders in `NAME_files` that hold one format's figures.
pub(super) fn figure_folder() -> &'static regex::Regex {
    pattern!(
        "^figure-(html[45]?|latex|pdf|beamer|typst|docx|odt|rtf|pptx|epub3?|revealjs|slidy|ipynb|jats|gfm|commonmark|markdown(_strict)?)$"
    )
}

/// The name of a figure that a chunk drew: its label and a number.
pub(super) fn figure_file() -> &'static regex::Regex {
    pattern!(r"-[0-9]+\.(png|jpe?g|svg|pdf|eps|tiff?|gif)$")
}

/// The other folders that Quarto makes in `NAME_files`.
pub(super) fn library_folder() -> &'static regex::Regex {
    pattern!("^(libs|mediabag|execute-results)$")
}

/// Whether a path within `NAME_files` is that of a chunk's figure.
pub(super) fn is_figure(relative: &Path) -> bool {
    let folder = relative.parent().unwrap_or(relative).to_string_lossy();
    figure_folder().is_match(&folder) && figure_file().is_match(&name_of(relative))
}

/// Whether a path within `NAME_files` lies in a folder that the renderers fill.
pub(super) fn is_in_renderers_folder(relative: &Path) -> bool {
    let top = relative.iter().next().unwrap_or_default().to_string_lossy();
    top.starts_with("figure-") || library_folder().is_match(&top)
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Nothing for a folder that cannot be read.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
