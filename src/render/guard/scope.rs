//! Which documents a render may work on, and under which names and in which folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names::{Renderer, entries, name_of};
use crate::knitr::Document;
use crate::render::{Settings, pattern, read_lossy, rmarkdown, settings};

/// A document that the renderer may work on.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Source {
    pub path: PathBuf,
    /// The names that its files start with.
    pub stems: BTreeSet<String>,
    /// False for one that counts only once Quarto announces it. Until then its working files may
    /// be those of the user's own render.
    pub is_certain: bool,
}

impl Source {
    fn new(path: &Path, is_certain: bool) -> Self {
        let mut source = Self { path: path.to_owned(), stems: BTreeSet::new(), is_certain };
        source.add_stem(&path.file_stem().unwrap_or_default().to_string_lossy());
        source
    }

    fn add_stem(&mut self, stem: &str) {
        self.stems.extend([rmarkdown::working_name(stem), stem.to_owned()]);
    }

    /// Adds the names that `output-file` gives, at any depth of these settings.
    fn add_output_names(&mut self, settings: &Settings) {
        for (key, value) in settings {
            match value {
                Value::String(name) if key == "output-file" => {
                    self.add_stem(&name_of(Path::new(name)));
                    self.add_stem(&name_of(&Path::new(name).with_extension("")));
                }
                Value::Object(inner) => self.add_output_names(inner),
                _ => {}
            }
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::render) struct Scope {
    pub(super) renderer: Renderer,
    /// The project's folder, or else the document's.
    pub(super) root: PathBuf,
    /// The document that was asked for comes first.
    pub(super) sources: Vec<Source>,
    /// Where a project's outputs may be moved to.
    pub(super) output_folders: BTreeSet<PathBuf>,
    /// Folders in which a project collects libraries, and which Quarto then removes.
    pub(super) library_folders: BTreeSet<PathBuf>,
}

impl Scope {
    pub fn of_rmarkdown(document: &Path) -> Self {
        Self::alone(Renderer::RMarkdown, document)
    }

    /// `family` are the other chapters of its book. Reads the project's settings.
    pub fn of_quarto<'a>(
        path: &Path,
        document: &Document,
        project: Option<&Path>,
        family: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let mut scope = Self::alone(Renderer::Quarto, path);
        if let Ok(header) = settings::parse(&document.text()[document.yaml_range()]) {
            scope.sources[0].add_output_names(&header);
        }
        let embeds = pattern!(r#"\{\{<\s*embed\s+["']?([^#"'>]+?)["']?\s*[#>]"#);
        for embed in embeds.captures_iter(document.text()) {
            let embedded = scope.sources[0].folder().join(&embed[1]);
            scope.sources.extend(dunce::canonicalize(embedded).map(|it| Source::new(&it, true)));
        }
        if let Some(root) = project {
            let others = family.map(Path::to_owned).chain(listing_pages(root));
            scope.sources.extend(others.map(|other| Source::new(&other, false)));
            scope.add_project(root);
        }
        let mut seen = BTreeSet::new();
        scope.sources.retain(|source| seen.insert(source.path.clone()));
        scope
    }

    /// A temporary project, in which nobody else renders. `files` are relative to `root`.
    pub fn of_whole_project<'a>(root: &Path, files: impl Iterator<Item = &'a Path>) -> Self {
        let is_document =
            |path: &&Path| pattern!(r"(?i)\.([qr]md|ipynb)$").is_match(&name_of(path));
        // Outputs that are named after the project lie at its root, as those of `index.qmd` do.
        let mut scope = Self::alone(Renderer::Quarto, &root.join("index.qmd"));
        let others = files.filter(is_document).filter(|path| *path != Path::new("index.qmd"));
        scope.sources.extend(others.map(|path| Source::new(&root.join(path), true)));
        scope.add_project(root);
        scope
    }

    fn alone(renderer: Renderer, document: &Path) -> Self {
        let source = Source::new(document, true);
        Self {
            renderer,
            root: source.folder().to_owned(),
            sources: vec![source],
            output_folders: BTreeSet::new(),
            library_folders: BTreeSet::new(),
        }
    }

    /// Counts the settings of every profile, since protecting too much does no harm.
    fn add_project(&mut self, root: &Path) {
        self.root = root.to_owned();
        self.output_folders.extend(["_site", "_book", "_manuscript"].map(|it| root.join(it)));
        self.library_folders.insert(root.join("site_libs"));
        // A book that is one file is made as `index`, and then named after its title or folder.
        let mut book = Source::new(&root.join("index.qmd"), true);
        let mut is_book = false;
        for own in project_settings(root) {
            let text = |keys: [&str; 2]| own.get(keys[0])?.get(keys[1])?.as_str();
            let folder = |key| text(["project", key]).map(|name| root.join(name));
            self.output_folders.extend(folder("output-dir"));
            self.library_folders.extend(folder("lib-dir"));
            self.sources[0].add_output_names(&own);
            book.add_output_names(&own);
            text(["book", "title"]).into_iter().for_each(|title| book.add_stem(title));
            is_book |= own.contains_key("book");
        }
        self.output_folders.retain(|folder| folder != root && folder.is_dir());
        self.library_folders.retain(|folder| folder != root);
        if is_book {
            book.add_stem(&name_of(root));
            match self.sources.iter_mut().find(|source| source.path == book.path) {
                Some(index) => index.stems.append(&mut book.stems),
                None => self.sources.push(book),
            }
        }
    }
}

/// Each `_quarto*.yml`, and the `metadata-files` that it names. Quarto will report a broken one.
fn project_settings(root: &Path) -> Vec<Settings> {
    let read = |path: PathBuf| settings::parse(&read_lossy(&path).ok()?).ok();
    let is_config = |path: &PathBuf| pattern!(r"^_quarto.*\.ya?ml").is_match(&name_of(path));
    let own: Vec<_> = entries(root).filter(is_config).filter_map(read).collect();
    let names = own.iter().flat_map(settings::metadata_files);
    let included: Vec<_> = names.filter_map(|name| read(root.join(name))).collect();
    [own, included].concat()
}

/// The pages with listings, which Quarto renders again after a document that they list.
fn listing_pages(root: &Path) -> Vec<PathBuf> {
    let read = || {
        let text = read_lossy(&root.join(".quarto/listing/listing-cache.json")).ok()?;
        let cache: Value = serde_json::from_str(&text).ok()?;
        Some(cache.get("listingMap")?.as_object()?.keys().map(|page| root.join(page)).collect())
    };
    read().unwrap_or_default()
}
