//! Which documents a render may work on, and under which names and in which folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::names::{Renderer, entries, name_of};
use crate::knitr::yaml::{self, Schema};
use crate::knitr::{Pair, Value};
use crate::project::{DocumentContext, Files, Project, Survey};
use crate::render::pattern::pattern;
use crate::render::rmarkdown;
use crate::render::site::Site;
use crate::render::text::read_lossy;

/// A document that the renderer may work on.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ScopedDocument {
    pub path: PathBuf,
    /// The names that its files start with.
    pub stems: BTreeSet<String>,
    /// Whether it is sure to be rendered. If not, it counts as rendered only once Quarto announces
    /// it; until then its working files may belong to a render that the user started.
    pub is_certain: bool,
}

impl ScopedDocument {
    fn new(path: &Path, is_certain: bool) -> Self {
        let mut source = Self { path: path.to_owned(), stems: BTreeSet::new(), is_certain };
        source.add_stem(&path.file_stem().unwrap_or_default().to_string_lossy());
        source
    }

    fn add_stem(&mut self, stem: &str) {
        self.stems.extend([rmarkdown::working_name(stem), stem.to_owned()]);
    }

    /// Adds the names that `output-file` gives, at any depth of these settings.
    fn add_output_names(&mut self, settings: &Value) {
        for name in texts_under("output-file", settings) {
            self.add_stem(&name_of(Path::new(name)));
            self.add_stem(&name_of(&Path::new(name).with_extension("")));
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::render) struct RenderScope {
    pub(super) renderer: Renderer,
    /// The project's folder, or else the document's.
    pub root: PathBuf,
    /// The document that was asked for comes first.
    pub(super) sources: Vec<ScopedDocument>,
    /// Where a project's outputs may be moved to.
    pub(super) output_folders: BTreeSet<PathBuf>,
    /// Folders in which a project collects libraries, and which the renderer then removes.
    pub(super) library_folders: BTreeSet<PathBuf>,
    /// The file into which bookdown merges a book's chapters.
    pub merged_file: Option<PathBuf>,
    /// Whether bookdown overwrites a file of that name. Without `delete_merged_file` it stops.
    pub(super) overwrites_merged_file: bool,
    /// Whether bookdown knits each chapter by itself, to `NAME.md`.
    knits_each_chapter: bool,
    /// Whether the root is removed when the server ends.
    pub(super) is_temporary: bool,
}

impl RenderScope {
    pub fn of_rmarkdown(document: &Path) -> Self {
        Self::alone(Renderer::RMarkdown, document)
    }

    /// A page of a site, or a chapter of a bookdown book.
    pub fn of_site_page(document: &Path, site: &Site, files: &dyn Files) -> Self {
        let (mut scope, root) = (Self::of_rmarkdown(document), &site.project.root);
        scope.root.clone_from(root);
        scope.output_folders.extend(["_site", "_book"].map(|it| root.join(it)));
        scope.output_folders.extend(site.folder_setting("output_dir"));
        scope.library_folders.insert(root.join("site_libs"));
        if let Some(merged) = site.merged_file() {
            scope.add_bookdown_book(merged, site, files);
        }
        scope.tidy()
    }

    fn add_bookdown_book(&mut self, merged: PathBuf, site: &Site, files: &dyn Files) {
        let root = &site.project.root;
        // Each page is written in the root, under its heading's id, before it is moved.
        let mut book = ScopedDocument::new(&merged, true);
        for name in entries(root).map(|path| name_of(&path)) {
            name.strip_suffix(".html").into_iter().for_each(|stem| book.add_stem(stem));
        }
        self.sources.push(book);
        self.knits_each_chapter = site.uses_new_sessions();
        if self.knits_each_chapter {
            self.sources.extend(site.documents.iter().map(|path| ScopedDocument::new(path, true)));
        }
        let shared = files.settings_text(&root.join("_output.yml")).and_then(Result::ok);
        let shared = shared.and_then(|text| yaml::load_as(&text, Schema::R).ok());
        let header = site.index.as_ref().and_then(|index| index.document.setting(&["output"]));
        let named = shared.iter().chain(header).flat_map(|it| texts_under("lib_dir", it));
        self.library_folders.extend(named.chain(["libs"]).map(|name| root.join(name)));
        self.overwrites_merged_file = site.project.settings().get("delete_merged_file").is_some();
        self.merged_file = Some(merged);
    }

    pub fn of_quarto(context: &DocumentContext, survey: &Survey) -> Self {
        let (path, document) = (&context.member.path, &context.member.document);
        let mut scope = Self::alone(Renderer::Quarto, path);
        scope.sources[0].add_output_names(context.settings.get(&[]).unwrap_or(&Value::Null));
        if document.text().contains("embed") {
            let embeds = pattern!(r#"\{\{<\s*embed\s+["']?([^#"'>]+?)["']?\s*[#>]"#);
            for embed in embeds.captures_iter(document.text()) {
                let embedded = dunce::canonicalize(context.member.folder().join(&embed[1]));
                scope.sources.extend(embedded.map(|it| ScopedDocument::new(&it, true)));
            }
        }
        if let Some(project) = survey.quarto_project_of(path) {
            // A book's PDF is made from all its chapters.
            let chapters = project.is_book().then(|| project.documents(survey.files()));
            let others = chapters.into_iter().flatten().chain(listing_pages(&project.root));
            scope.sources.extend(others.map(|other| ScopedDocument::new(&other, false)));
            scope.add_quarto_project(&project);
        }
        scope.tidy()
    }

    /// Nobody else renders in a temporary project. `files` are relative to `root`.
    pub fn of_temporary_project<'a>(
        root: &Path,
        files: impl Iterator<Item = &'a Path>,
        survey: &Survey,
    ) -> Self {
        let is_document =
            |path: &&Path| pattern!(r"(?i)\.([qr]md|ipynb)$").is_match(&name_of(path));
        // Outputs that are named after the project lie at its root, as those of `index.qmd` do.
        let index = root.join("index.qmd");
        let mut scope = Self { is_temporary: true, ..Self::alone(Renderer::Quarto, &index) };
        let documents = files.filter(is_document);
        scope.sources.extend(documents.map(|path| ScopedDocument::new(&root.join(path), true)));
        if let Some(project) = survey.quarto_project_of(&index).filter(|it| it.root == root) {
            scope.add_quarto_project(&project);
        }
        scope.tidy()
    }

    fn alone(renderer: Renderer, document: &Path) -> Self {
        let source = ScopedDocument::new(document, true);
        Self {
            renderer,
            root: source.folder().to_owned(),
            sources: vec![source],
            output_folders: BTreeSet::new(),
            library_folders: BTreeSet::new(),
            merged_file: None,
            overwrites_merged_file: false,
            knits_each_chapter: false,
            is_temporary: false,
        }
    }

    fn add_quarto_project(&mut self, project: &Project) {
        let (root, settings) = (&project.root, project.settings());
        let text = |keys: [&str; 2]| settings.at(&keys).and_then(Value::as_text);
        let folder = |key| text(["project", key]).map(|name| root.join(name));
        self.root.clone_from(root);
        self.output_folders.extend(["_site", "_book", "_manuscript"].map(|it| root.join(it)));
        self.output_folders.extend(folder("output-dir"));
        self.library_folders.extend(folder("lib-dir").into_iter().chain([root.join("site_libs")]));
        self.sources[0].add_output_names(settings);
        if settings.get("book").is_none() {
            return;
        }
        // A book that is one file is made as `index`, and then named after its title or folder.
        let mut book = ScopedDocument::new(&root.join("index.qmd"), true);
        book.add_output_names(settings);
        book.add_stem(&name_of(root));
        text(["book", "title"]).into_iter().for_each(|title| book.add_stem(title));
        match self.sources.iter_mut().find(|source| source.path == book.path) {
            Some(index) => index.stems.append(&mut book.stems),
            None => self.sources.push(book),
        }
    }

    /// Adds a document, or an output that stands for one. Gives its index, unless its name is known.
    pub(super) fn add_source(&mut self, path: &Path) -> Option<usize> {
        let mut added = ScopedDocument::new(path, true);
        for known in self.sources.iter().filter(|it| Some(it.folder()) == path.parent()) {
            added.stems.retain(|stem| !known.stems.contains(stem));
        }
        (!added.stems.is_empty()).then(|| {
            self.sources.push(added);
            self.sources.len() - 1
        })
    }

    /// Whether bookdown writes a chapter's knitted text to this path.
    pub(super) fn is_knitted_chapter(&self, path: &Path) -> bool {
        let is_knitted_to =
            |it: &ScopedDocument| it.path != path && it.path.with_extension("md") == path;
        self.knits_each_chapter && self.sources.iter().any(is_knitted_to)
    }

    /// Drops repeated documents, and the root itself where a setting names it as a folder.
    fn tidy(mut self) -> Self {
        let mut seen = BTreeSet::new();
        self.sources.retain(|source| seen.insert(source.path.clone()));
        self.output_folders.retain(|folder| *folder != self.root);
        self.library_folders.retain(|folder| *folder != self.root);
        self
    }

    /// The places in the output folders to which a project may move a file or a folder.
    pub(super) fn published_places(&self, path: &Path) -> Vec<PathBuf> {
        let Ok(relative) = path.strip_prefix(&self.root) else { return Vec::new() };
        self.output_folders.iter().map(|folder| folder.join(relative)).collect()
    }
}

/// The texts that a key has at any depth of some settings.
fn texts_under<'a>(key: &str, settings: &'a Value) -> Vec<&'a str> {
    let of_pair = |pair: &'a Pair| match pair.value.as_text() {
        Some(text) if pair.key == key => vec![text],
        _ => texts_under(key, &pair.value),
    };
    settings.pairs().iter().flat_map(of_pair).collect()
}

/// The pages with listings, which Quarto renders again after a document that they list.
fn listing_pages(root: &Path) -> Vec<PathBuf> {
    let read = || {
        let text = read_lossy(&root.join(".quarto/listing/listing-cache.json")).ok()?;
        let cache: serde_json::Value = serde_json::from_str(&text).ok()?;
        Some(cache.get("listingMap")?.as_object()?.keys().map(|page| root.join(page)).collect())
    };
    read().unwrap_or_default()
}
