//! Turning a copy of a project into one whose documents have no code to run.
//!
//! Quarto's `--no-execute` still starts R, which evaluates inline code, chunk options, `!expr` and
//! `.Rprofile`. So every R Markdown or Quarto document becomes plain Markdown that needs no engine,
//! and R and Julia are put out of Quarto's reach: what the conversion misses fails, and does not run.
//! Filters, shortcodes, engines and the like are taken out of every file that holds settings.

mod blocks;
mod code;
mod config;
mod environment;
mod inspect;
mod markdown;
mod notebook;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(super) use self::code::is_custom_format;
use self::config::Renames;
pub(super) use self::environment::{mask_variables, variables};
pub(super) use self::inspect::refuse_code;
pub(super) use self::markdown::is_drawing;
use super::spliced::Spliced;
use super::{RenderError, Settings, pattern, read_lossy, settings};
use crate::store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Quarto,
    RMarkdown,
    RScript,
    Markdown,
    /// Python or Julia, which is a document if it has `# %%` cells.
    Script,
    Notebook,
    Config,
}

impl Kind {
    fn of(path: &Path) -> Option<Self> {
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

/// `empty` is an empty folder, where Quarto will look for R and Julia. Jupyter obeys the flag.
pub(super) fn forbid_engines(command: &mut Command, empty: &Path) {
    command.arg("--no-execute").env("QUARTO_R", empty).env("QUARTO_JULIA", empty.join("julia"));
    // Quarto asks Python for its kernels, and that must not import a module of the project's.
    command.env("PYTHONSAFEPATH", "1");
    // TeX reads its settings from variables too: it may start no program, nor write outside.
    command.env("shell_escape", "f").env("openout_any", "p");
}

pub(super) struct Converted {
    /// The new path of each document that was renamed, since Quarto gives R any `.Rmd` or `.R` file.
    pub renames: HashMap<PathBuf, PathBuf>,
    /// The code that was taken out, in words: "`filters` in a.qmd".
    pub left_out: BTreeSet<String>,
    /// The project's variables, for [`mask_variables`].
    pub variables: BTreeSet<String>,
}

/// Rewrites `copy`, which holds the files of `root` at these relative paths.
pub(super) fn convert(root: &Path, copy: &Path, paths: &[&Path]) -> Result<Converted, RenderError> {
    let read = |path: &Path| read_lossy(&root.join(path));
    let of_kind = |kind| paths.iter().copied().filter(move |path| Kind::of(path) == Some(kind));
    let store = Store::within(root)?;
    let files = store.neighbours();
    // An include may have any extension, and shows its code as its host does.
    let splice = |path: &Path, text: &str| Spliced::of(&root.join(path), text, root, &files).text;

    let mut state = Conversion::new(copy, paths);
    let (mut documents, mut scripts) = (Vec::new(), Vec::from_iter(of_kind(Kind::Script)));
    for path in [Kind::Quarto, Kind::RMarkdown, Kind::RScript].into_iter().flat_map(of_kind) {
        let text = match Kind::of(path) {
            Some(Kind::RScript) => markdown::from_script(&read(path)?),
            _ => Some(read(path)?),
        };
        let Some(text) = text else {
            scripts.push(path);
            continue;
        };
        if Kind::of(path) != Some(Kind::Quarto) {
            state.renames.add(path, copy)?;
        }
        documents.push((path, text));
    }
    state.pending.extend(of_kind(Kind::Config).map(Path::to_owned));
    state.convert_pending_settings()?;

    for (path, text) in documents {
        let inherited = path.ancestors().skip(1).flat_map(|folder| {
            ["_metadata.yml", "_metadata.yaml", "_quarto.yml", "_quarto.yaml"]
                .map(|it| folder.join(it))
        });
        let inherited: Vec<_> = inherited.filter_map(|path| state.settings.get(&path)).collect();
        let old = splice(path, &text);
        let new = markdown::inert(old.clone(), path, &inherited, &state.renames)?;
        let new = blocks::inert(new, &state.renames)?;
        state.check_markdown(path, &old, &new)?;
        state.write(state.renames.paths.get(path).map_or(path, PathBuf::as_path), &new)?;
    }
    for path in of_kind(Kind::Markdown) {
        let old = splice(path, &read(path)?);
        let new = blocks::inert(old.clone(), &state.renames)?;
        state.check_markdown(path, &old, &new)?;
        if new != old {
            state.write(path, &new)?;
        }
    }
    for path in of_kind(Kind::Notebook) {
        let notebook = notebook::inert(&read(path)?, |text| splice(path, text), &state.renames)?;
        state.check_markdown(path, &notebook.old_markdown, &notebook.new_markdown)?;
        notebook.text.map(|text| state.write(path, &text)).transpose()?;
    }
    for path in scripts {
        let script = read(path)?;
        if pattern!(r"#\s*%%").is_match(&script) {
            let markdown = pattern!(r#"(?m)^(\u{feff}?#[ \t]?|""")"#).replace_all(&script, "");
            state.check_markdown(path, "", &splice(path, &markdown))?;
        }
    }
    state.convert_pending_settings()?;
    for path in paths.iter().filter(|path| code::is_active_file(path)) {
        fs::remove_file(copy.join(path)).map_err(RenderError::at(path))?;
        state.left_out.insert(path.display().to_string());
    }
    let variables = variables(root, paths)?;
    state.left_out.extend(variables.iter().map(|name| format!("the variable {name}")));
    Ok(Converted { renames: state.renames.paths, left_out: state.left_out, variables })
}

/// All paths but `copy` are relative to it.
struct Conversion<'a> {
    copy: &'a Path,
    paths: &'a [&'a Path],
    renames: Renames,
    /// The settings files that have been converted, as they were.
    settings: HashMap<PathBuf, Settings>,
    /// Those that are still to be.
    pending: Vec<PathBuf>,
    left_out: BTreeSet<String>,
}

impl<'a> Conversion<'a> {
    fn new(copy: &'a Path, paths: &'a [&'a Path]) -> Self {
        let (renames, settings, pending, left_out) = Default::default();
        Self { copy, paths, renames, settings, pending, left_out }
    }

    /// Leaves a file alone that has been converted as settings, whatever else its name makes it.
    fn write(&self, path: &Path, text: &str) -> Result<(), RenderError> {
        if self.settings.contains_key(path) {
            return Ok(());
        }
        fs::write(self.copy.join(path), text).map_err(RenderError::at(path))
    }

    /// Notes what the conversion of a document took out, and makes sure that no code is left.
    fn check_markdown(&mut self, path: &Path, old: &str, new: &str) -> Result<(), RenderError> {
        for own in blocks::find(old).iter().filter_map(|yaml| settings::parse(yaml).ok()) {
            self.note_code(path, own);
        }
        blocks::checked_settings(new, path)?.iter().try_for_each(|own| self.add_included(path, own))
    }

    fn note_code(&mut self, path: &Path, mut own: Settings) {
        let keys = code::remove(&mut own).into_iter();
        self.left_out.extend(keys.map(|key| format!("`{key}` in {}", path.display())));
    }

    fn add_included(&mut self, path: &Path, own: &Settings) -> Result<(), RenderError> {
        self.pending.extend(config::included_files(own, path, self.copy)?);
        // A name that a document inherits may count from that document's folder.
        for name in settings::metadata_files(own).map(|name| Path::new(name).file_name()) {
            let namesakes = self.paths.iter().filter(|it| it.file_name() == name);
            self.pending.extend(namesakes.map(PathBuf::from));
        }
        Ok(())
    }

    fn convert_pending_settings(&mut self) -> Result<(), RenderError> {
        while let Some(path) = self.pending.pop() {
            if self.settings.contains_key(&path) || !self.copy.join(&path).exists() {
                continue;
            }
            let own = settings::parse(&read_lossy(&self.copy.join(&path))?).map_err(|problem| {
                RenderError::Settings {
                    path: path.clone(),
                    problem,
                    fix: "Mend it and render again.",
                }
            })?;
            self.add_included(&path, &own)?;
            self.note_code(&path, own.clone());
            if let Some(inert) = config::inert(&own, &self.renames) {
                self.write(&path, &settings::to_yaml(&inert)?)?;
                // Quarto rejects an extension that contributes nothing.
                let contributes = inert.get("contributes").and_then(|it| it.as_object());
                if contributes.is_some_and(|all| all.values().all(is_empty)) {
                    fs::remove_file(self.copy.join(&path)).map_err(RenderError::at(&path))?;
                }
            }
            self.settings.insert(path, own);
        }
        Ok(())
    }
}

fn is_empty(value: &serde_json::Value) -> bool {
    value.as_object().is_some_and(Settings::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}
