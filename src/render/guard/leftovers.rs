//! Removing the working files of a render that did not finish.
//!
//! A file goes only if the renderer worked on its document, it has a name that the renderer gives to
//! that document's intermediates, *and* it was not there before. In doubt it stays, since the
//! document's code may have written it. What a project's renders share, such as `.quarto`, stays too.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::backup::exists;
use super::names::{self, Renderer, entries, name_of};
use super::scope::{RenderScope, ScopedDocument};
use crate::render::pattern::pattern;
use crate::render::rmarkdown;

/// What there was before a render. Paths are held as text, since JSON has no other kind.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Leftovers {
    intermediates_before: HashSet<String>,
    pages_before: HashSet<(String, SystemTime)>,
    working_copy: Option<WorkingCopy>,
    /// bookdown's merged file, unless it was there before. One that stayed would make bookdown
    /// refuse every later render of the book.
    merged_file: Option<PathBuf>,
}

/// The copy `a-b.Rmd` that rmarkdown makes of `a b.Rmd`. One that stayed would make it refuse every
/// later render of the document.
#[derive(Debug, Serialize, Deserialize)]
struct WorkingCopy {
    path: PathBuf,
    document: PathBuf,
    document_hash: u64,
}

impl WorkingCopy {
    /// None if there will be no copy, or a file of the user's has its name.
    fn expected_for(document: &Path) -> Option<Self> {
        let path = document.with_file_name(rmarkdown::working_name(&name_of(document)));
        let bytes = (!exists(&path)).then(|| fs::read(document).ok())??;
        Some(Self { path, document: document.to_owned(), document_hash: xxh3_64(&bytes) })
    }

    /// The copy is known by its content: the document as it was at the start, or as it is now. A
    /// kill may have cut it short.
    fn is_there(&self) -> bool {
        fs::read(&self.path).is_ok_and(|copy| {
            xxh3_64(&copy) == self.document_hash
                || fs::read(&self.document).is_ok_and(|now| now.starts_with(&copy))
        })
    }
}

#[derive(Clone, Copy)]
enum Removal {
    File,
    Tree,
    IfEmpty,
}

impl Leftovers {
    pub fn note(scope: &RenderScope) -> Self {
        let present = intermediates(scope.renderer, scope.sources.iter(), |_| true);
        let folders: HashSet<_> = scope.sources.iter().map(ScopedDocument::folder).collect();
        let copied = scope.sources.first().filter(|_| scope.renderer == Renderer::RMarkdown);
        Self {
            intermediates_before: present.iter().map(|(path, _)| as_text(path)).collect(),
            pages_before: folders.into_iter().flat_map(pages).collect(),
            working_copy: copied.and_then(|source| WorkingCopy::expected_for(&source.path)),
            merged_file: scope.merged_file.clone().filter(|path| !exists(path)),
        }
    }

    /// Adds what there is now of a document that the renderer has not yet begun.
    pub fn note_also(&mut self, renderer: Renderer, source: &ScopedDocument) {
        let present = intermediates(renderer, [source].into_iter(), |_| true);
        self.intermediates_before.extend(present.iter().map(|(path, _)| as_text(path)));
    }

    /// Whether something that stays may need the new contents of a `NAME_files` folder: a cache,
    /// whose chunks do not draw again, or a page that was written, under whatever name.
    pub fn is_needed(&self, supporting: &Path) -> bool {
        let name = name_of(supporting);
        let cache = format!("{}_cache", name.strip_suffix("_files").unwrap_or(&name));
        let mut pages = supporting.parent().into_iter().flat_map(pages);
        supporting.with_file_name(cache).exists()
            || pages.any(|it| !self.pages_before.contains(&it))
    }

    pub fn remove<'a>(
        &self,
        renderer: Renderer,
        rendered: impl Iterator<Item = &'a ScopedDocument>,
        is_from_render: impl Fn(&Path) -> bool,
    ) {
        let mut found = intermediates(renderer, rendered, |folder| !self.is_needed(folder));
        found.retain(|(path, _)| {
            !self.intermediates_before.contains(&as_text(path)) && is_from_render(path)
        });
        let copy = self.working_copy.as_ref().filter(|copy| copy.is_there()).map(|copy| &copy.path);
        let merged = self.merged_file.as_ref().filter(|path| is_merged_book(path));
        let whole_files = copy.into_iter().chain(merged).filter(|path| is_from_render(path));
        found.extend(whole_files.map(|path| (path.clone(), Removal::File)));
        for (path, removal) in found {
            // What cannot be removed is only untidy.
            let _ = match removal {
                Removal::File => fs::remove_file(path),
                Removal::Tree => fs::remove_dir_all(path),
                Removal::IfEmpty => fs::remove_dir(path),
            };
        }
    }
}

/// A book may be named like a document that somebody has just written, so its content decides.
fn is_merged_book(path: &Path) -> bool {
    let has_chapter = |bytes: &[u8]| memchr::memmem::find(bytes, b"<!--chapter:end:").is_some();
    fs::read(path).is_ok_and(|bytes| bytes.is_empty() || has_chapter(&bytes))
}

/// The intermediates that exist now, with each folder after its contents. `enters` says whether to
/// look into a `NAME_files` folder.
fn intermediates<'a>(
    renderer: Renderer,
    sources: impl Iterator<Item = &'a ScopedDocument>,
    enters: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, Removal)> {
    let working_file = match renderer {
        Renderer::RMarkdown => pattern!(r"^(.+)\.(?:knit|utf8)\.md$"),
        Renderer::Quarto => pattern!(r"^(.+)\.(?:knit\.md|rmarkdown|quarto_ipynb(?:_[0-9]+)?)$"),
    };
    let mut stems_by_folder = BTreeMap::<_, HashSet<&str>>::new();
    for source in sources {
        let stems = source.stems.iter().map(String::as_str);
        stems_by_folder.entry(source.folder()).or_default().extend(stems);
    }
    let mut found = Vec::new();
    for (folder, stems) in stems_by_folder {
        for path in entries(folder) {
            let name = name_of(&path);
            if working_file.captures(&name).is_some_and(|it| stems.contains(&it[1])) {
                found.push((path, Removal::File));
            } else if name.strip_suffix("_files").is_some_and(|stem| stems.contains(stem))
                && enters(&path)
            {
                found.extend(supporting_files(renderer, path));
            }
        }
    }
    found
}

/// The renderer's share of a `NAME_files` folder, where people keep files of their own too.
fn supporting_files(renderer: Renderer, folder: PathBuf) -> Vec<(PathBuf, Removal)> {
    let mut found = Vec::new();
    for figures in named(&folder, names::figure_folder()) {
        found.extend(named(&figures, names::figure_file()).map(|it| (it, Removal::File)));
        found.push((figures, Removal::IfEmpty));
    }
    if renderer == Renderer::Quarto {
        found.extend(named(&folder, names::library_folder()).map(|it| (it, Removal::Tree)));
    }
    found.push((folder, Removal::IfEmpty));
    found
}

/// The files in a folder that could refer to figures. Their times are only compared with each
/// other, since a network drive has a clock of its own.
fn pages(folder: &Path) -> impl Iterator<Item = (String, SystemTime)> + use<> {
    named(folder, pattern!(r"(?i)\.(html?|md|markdown|tex|typ|xml|rst|adoc|ipynb)$"))
        .filter(|path| !pattern!(r"\.(knit|utf8)\.md$").is_match(&name_of(path)))
        .filter_map(|path| Some((as_text(&path), path.metadata().ok()?.modified().ok()?)))
        // JSON cannot hold a time before 1970.
        .map(|(path, modified)| (path, modified.max(SystemTime::UNIX_EPOCH)))
}

fn named(folder: &Path, shape: &'static regex::Regex) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| shape.is_match(&name_of(path)))
}

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `during` are the files that a render of `document` writes, and `stay` those of them that
    /// outlast the sweep. Every file holds the document's text.
    #[track_caller]
    fn check(document: &str, before: &[&str], during: &[&str], stay: &[&str]) {
        let top = tempfile::tempdir().unwrap();
        let write = |name: &&str| {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "text").unwrap();
        };
        before.iter().chain([&document]).for_each(write);
        let scope = match document.ends_with(".qmd") {
            true => RenderScope::of_temporary_project(
                top.path(),
                [Path::new(document)].into_iter(),
                &crate::project::Survey::of_nothing(),
            ),
            false => RenderScope::of_rmarkdown(&top.path().join(document)),
        };
        let leftovers = Leftovers::note(&scope);
        during.iter().chain(stay).for_each(write);
        leftovers.remove(scope.renderer, scope.sources.iter(), |_| true);
        for name in before.iter().chain(stay).chain([&document]) {
            assert!(top.path().join(name).exists(), "{name} is gone");
        }
        for name in during {
            assert!(!top.path().join(name).exists(), "{name} is left");
        }
    }

    #[test]
    fn only_the_renderers_own_files_go() {
        let figure = "a-b_files/figure-html/plot-1.png";
        let own = [
            "a-b_files/figure-html/table.csv",
            "a-b_files/figure-html/final.png",
            "a-b_files/figure-paper/plot-1.png",
            "other.knit.md",
        ];
        check("a b.Rmd", &[], &["a-b.Rmd", "a-b.knit.md", figure], &own);
        check("a b.qmd", &[], &["a b.rmarkdown", "a b_files/libs/a.js", figure], &own);
        check("a.Rmd", &[], &[], &["a.rmarkdown", "a_files/libs/a.js", ".quarto/project-cache/a"]);
        check("a b.Rmd", &["a-b.Rmd", "a-b.knit.md", figure], &[], &[]);
    }

    #[test]
    fn what_stays_keeps_its_figures() {
        let figure = "a_files/figure-html/plot-1.png";
        for user in ["other.html", "a.tex", "a.typ", "a-gfm.md", "a_cache/html/plot.rdb"] {
            check("a.qmd", &[], &["a.knit.md"], &[user, figure, "a_files/libs/a.js"]);
        }
        check("a.qmd", &["a.html"], &["a.knit.md", figure], &[]);
    }
}
