//! Which files a Quarto project renders. Any other file in its folder renders as if it stood alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::config::{QuartoConfig, join_as_text};
use crate::knitr::{Dialect, Value};
use crate::project::files::{Files, files_under};

/// The folders of R's and Python's package managers.
const SKIPPED_FOLDERS: [&str; 5] = ["renv", "packrat", "rsconnect", "venv", "env"];

#[derive(Debug)]
pub(in crate::project) struct Inputs {
    output_folder: Option<PathBuf>,
    selection: Selection,
}

#[derive(Debug)]
enum Selection {
    Everything,
    /// A book's chapters, in order and as a set.
    Chapters(Vec<PathBuf>, HashSet<PathBuf>),
    /// The patterns of `project: render:`.
    Patterns {
        included: GlobSet,
        excluded: GlobSet,
    },
}

impl Inputs {
    pub fn of(root: &Path, config: &QuartoConfig, files: &dyn Files) -> Self {
        let selection = match config.settings.at(&["project", "render"]) {
            _ if config.is_book() => {
                let chapters = chapters(root, &config.settings, files);
                Selection::Chapters(chapters.clone(), chapters.into_iter().collect())
            }
            Some(patterns) => Selection::patterns(&patterns.strings()),
            None => Selection::Everything,
        };
        let output_folder = config.project_key("output-dir").map(|name| root.join(name));
        Self { output_folder: output_folder.filter(|folder| folder != root), selection }
    }

    pub fn contains(&self, root: &Path, path: &Path) -> bool {
        self.rank(root, path).is_some()
    }

    /// A book's chapters in reading order, or else the `.Rmd` and `.qmd` files in render order.
    pub fn list(&self, root: &Path, files: &dyn Files) -> Vec<PathBuf> {
        if let Selection::Chapters(chapters, _) = &self.selection {
            return chapters.clone();
        }
        let all = files_under(files, root, |folder| !is_skipped(&folder.name.to_string_lossy()));
        let documents = all.into_iter().filter(|path| Dialect::of_path(path).is_some());
        let mut ranked: Vec<_> =
            documents.filter_map(|it| Some((self.rank(root, &it)?, it))).collect();
        ranked.sort();
        ranked.into_iter().map(|(_, path)| path).collect()
    }

    /// The number of the first pattern that selects a file, if it is an input.
    fn rank(&self, root: &Path, path: &Path) -> Option<usize> {
        if let Selection::Chapters(_, chapters) = &self.selection {
            return chapters.contains(path).then_some(0);
        }
        let relative = path.strip_prefix(root).ok()?;
        let is_readme =
            ["README.qmd", "README.Rmd", "README.rmd"].iter().any(|it| path.ends_with(it));
        if is_readme
            || relative.iter().any(|name| is_skipped(&name.to_string_lossy()))
            || self.output_folder.as_ref().is_some_and(|folder| path.starts_with(folder))
        {
            return None;
        }
        // Quarto's search of a folder skips every path with a hidden part, even above the root.
        let finds_files = !root.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let Selection::Patterns { included, excluded } = &self.selection else {
            return finds_files.then_some(0);
        };
        // A pattern that matches a folder selects all that is in it.
        let places = || relative.ancestors().filter(|it| *it != Path::new(""));
        let rank = places()
            .filter(|place| finds_files || *place == relative)
            .flat_map(|place| included.matches(place))
            .min();
        rank.filter(|_| !places().any(|place| excluded.is_match(place)))
    }
}

impl Selection {
    /// Quarto's `resolveGlobs`. A wildcard or an exclusion also matches in subfolders, unless it
    /// starts with `/` or `./`.
    fn patterns(patterns: &[String]) -> Self {
        let (mut included, mut excluded) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for written in patterns {
            let (set, pattern) = match written.strip_prefix('!') {
                Some(pattern) => (&mut excluded, pattern),
                None => (&mut included, written.as_str()),
            };
            let is_anywhere = written.contains(['!', '*', '?', '[', '{']);
            let pattern = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
                Some(from_root) => from_root.to_owned(),
                None if is_anywhere => format!("**/{pattern}"),
                None => pattern.to_owned(),
            };
            let pattern = pattern.trim_end_matches('/');
            let pattern = if matches!(pattern, "" | ".") { "*" } else { pattern };
            if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
                set.add(glob);
            }
        }
        let [included, excluded] = [included, excluded].map(|set| set.build().unwrap_or_default());
        Self::Patterns { included, excluded }
    }
}

fn is_skipped(name: &str) -> bool {
    name.starts_with(['_', '.']) || SKIPPED_FOLDERS.contains(&name)
}

/// Quarto's `bookRenderItems`: the files that exist, with the home page first.
fn chapters(root: &Path, settings: &Value, files: &dyn Files) -> Vec<PathBuf> {
    let lists = ["chapters", "references", "appendices"].map(|key| settings.at(&["book", key]));
    let mut names: Vec<_> = lists.into_iter().flatten().flat_map(all_strings).collect();
    names.sort_by_key(|name| !name.starts_with("index."));
    let mut seen = HashSet::new();
    // A part is named by a file or by a title.
    let paths = names.iter().filter(|name| Path::new(name).extension().is_some());
    let existing = paths.filter_map(|name| files.identify(&join_as_text(root, name)));
    existing.filter(|path| seen.insert(path.clone())).collect()
}

/// The strings at any depth: chapters may be grouped into parts.
fn all_strings(value: &Value) -> Vec<String> {
    match value {
        Value::Map(pairs) => pairs.iter().flat_map(|pair| all_strings(&pair.value)).collect(),
        Value::List(items) => items.iter().flat_map(all_strings).collect(),
        other => other.strings(),
    }
}
