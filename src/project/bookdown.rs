//! The chapters of a bookdown book, and the pages of an R Markdown site.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::{Files, files_under, is_partial};
use crate::knitr::{Dialect, Value};

/// The chapters: one list, or one for each output format if `rmd_files` has several.
pub(super) fn editions(root: &Path, settings: &Value, files: &dyn Files) -> Vec<Vec<PathBuf>> {
    let lists = match settings.get("rmd_files").unwrap_or(&Value::Null) {
        Value::Map(formats) => formats.iter().map(|it| it.value.strings()).collect(),
        list => vec![list.strings()],
    };
    lists.iter().map(|listed| chapters(root, listed, settings, files)).collect()
}

/// bookdown's `source_files`.
fn chapters(root: &Path, listed: &[String], settings: &Value, files: &dyn Files) -> Vec<PathBuf> {
    let subfolders = settings.get("rmd_subdir").unwrap_or(&Value::Null);
    let mut found = Vec::new();
    if listed.is_empty() {
        found.extend(files_under(files, root, |_| false));
    }
    if subfolders.as_bool() == Some(true) {
        found.extend(
            files_under(files, root, |_| true).into_iter().filter(|it| it.parent() != Some(root)),
        );
    }
    for name in subfolders.strings() {
        found.extend(files_under(files, &root.join(name), |_| true));
    }
    // An interrupted build leaves the merged file behind.
    let merged = settings.get("book_filename").and_then(Value::as_text);
    let merged = merged.map(|name| name.trim_end_matches(".Rmd").trim_end_matches(".md"));
    let takes_markdown = settings.get("include_md").and_then(Value::as_bool) == Some(true);
    found.retain(|path| {
        let is_markdown = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
        (is_rmarkdown(path) || (takes_markdown && is_markdown))
            && path.file_stem().and_then(|it| it.to_str()) != merged
    });
    let listed = listed.iter().map(|name| root.join(name));
    let all = [root.join("index.Rmd")].into_iter().chain(listed).chain(found);
    let mut seen = HashSet::new();
    let existing = all.filter(|path| !is_partial(path)).filter_map(|path| files.identify(&path));
    let mut chapters: Vec<_> = existing.filter(|path| seen.insert(path.clone())).collect();
    chapters.sort_by_key(|path| path.with_extension("") != root.join("index"));
    chapters
}

/// The pages that `rmarkdown::render_site` knits, with the home page first.
pub(super) fn site_pages(root: &Path, files: &dyn Files) -> Vec<PathBuf> {
    let mut pages = files_under(files, root, |_| false);
    pages.retain(|path| is_rmarkdown(path) && !is_partial(path) && !path.ends_with("README.Rmd"));
    pages.sort_by_key(|path| path.with_extension("") != root.join("index"));
    pages
}

/// The function that a folder's `index.Rmd` names under `site`, such as `bookdown::bookdown_site`.
pub(super) fn site_generator(folder: &Path, files: &dyn Files) -> Option<String> {
    let index = files.document(&files.identify(&folder.join("index.Rmd"))?, Dialect::RMarkdown)?;
    Some(index.setting(&["site"])?.as_text()?.to_owned())
}

fn is_rmarkdown(path: &Path) -> bool {
    Dialect::of_path(path) == Some(Dialect::RMarkdown)
}
