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
mod includes;
mod inspect;
mod kind;
mod markdown;
mod notebook;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;

pub(super) use self::code::is_custom_format;
use self::config::Renames;
pub(super) use self::environment::{mask_variables, variables};
pub(super) use self::inspect::refuse_code;
use self::kind::FileKind;
use super::error::RenderError;
use super::pattern::pattern;
use super::settings::{self, Settings};
use super::text::read_lossy;
use crate::knitr::{Dialect, Document};
use crate::store::Store;

/// `empty` is an empty folder, where Quarto will look for R and Julia. Jupyter obeys the flag.
pub(super) fn forbid_engines(command: &mut Command, empty: &Path) {
    command.arg("--no-execute").env("QUARTO_R", empty).env("QUARTO_JULIA", empty.join("julia"));
    // Quarto asks Python for its kernels, and that must not import a module of the project's.
    command.env("PYTHONSAFEPATH", "1");
    // TeX reads its settings from variables too: it may start no program, nor write outside.
    command.env("shell_escape", "f").env("openout_any", "p");
}

pub(super) struct InertProject {
    /// The new path of each document that was renamed, since Quarto gives R any `.Rmd` or `.R` file.
    pub renames: HashMap<PathBuf, PathBuf>,
    /// The code that was taken out, in words: "`filters` in a.qmd".
    pub left_out: BTreeSet<String>,
    /// The project's variables, for [`mask_variables`].
    pub variables: BTreeSet<String>,
}

/// Rewrites `copy`, which holds the files of `root` at these relative paths.
/// `to` is the format that the render was asked for.
pub(super) fn convert(
    root: &Path,
    copy: &Path,
    paths: &[&Path],
    to: Option<&str>,
) -> Result<InertProject, RenderError> {
    let read = |path: &Path| read_lossy(&root.join(path));
    let of_kind = |kind| paths.iter().copied().filter(move |path| FileKind::of(path) == Some(kind));
    let store = Store::within(root)?;
    let survey = store.survey();
    let context_of = |path: &Path, text: &str| {
        let document = Document::parse(text.to_owned(), Dialect::Quarto)
            .map_err(|error| RenderError::at(path)(std::io::Error::other(error)))?;
        Ok::<_, RenderError>(survey.context(&root.join(path), &Arc::new(document)))
    };
    let splice =
        |path: &Path, text: &str| includes::splice(&context_of(path, text)?, &survey, root);

    let mut state = Conversion::new(copy, paths);
    let (mut documents, mut scripts) = (Vec::new(), Vec::from_iter(of_kind(FileKind::Script)));
    for path in
        [FileKind::Quarto, FileKind::RMarkdown, FileKind::RScript].into_iter().flat_map(of_kind)
    {
        let text = match FileKind::of(path) {
            Some(FileKind::RScript) => markdown::from_script(&read(path)?),
            _ => Some(read(path)?),
        };
        let Some(text) = text else {
            scripts.push(path);
            continue;
        };
        if FileKind::of(path) != Some(FileKind::Quarto) {
            state.renames.add(path, copy)?;
        }
        documents.push((path, text));
    }
    state.pending.extend(of_kind(FileKind::Config).map(Path::to_owned));
    state.convert_pending_settings()?;

    for (path, text) in documents {
        let context = context_of(path, &text)?;
        let old = includes::splice(&context, &survey, root)?;
        let switched_off = markdown::switched_off(&context.settings, to);
        let new = markdown::inert(old.clone(), path, &switched_off, &state.renames)?;
        let new = blocks::inert(new, &state.renames)?;
        state.check_markdown(path, &old, &new)?;
        state.write(state.renames.paths.get(path).map_or(path, PathBuf::as_path), &new)?;
    }
    for path in of_kind(FileKind::Markdown) {
        let old = splice(path, &read(path)?)?;
        let new = blocks::inert(old.clone(), &state.renames)?;
        state.check_markdown(path, &old, &new)?;
        if new != old {
            state.write(path, &new)?;
        }
    }
    for path in of_kind(FileKind::Notebook) {
        let notebook = notebook::inert(&read(path)?, |text| splice(path, text), &state.renames)?;
        state.check_markdown(path, &notebook.old_markdown, &notebook.new_markdown)?;
        notebook.text.map(|text| state.write(path, &text)).transpose()?;
    }
    for path in scripts {
        let script = read(path)?;
        if pattern!(r"#\s*%%").is_match(&script) {
            let markdown = pattern!(r#"(?m)^(\u{feff}?#[ \t]?|""")"#).replace_all(&script, "");
            state.check_markdown(path, "", &splice(path, &markdown)?)?;
        }
    }
    state.convert_pending_settings()?;
    for path in paths.iter().filter(|path| code::is_active_file(path)) {
        fs::remove_file(copy.join(path)).map_err(RenderError::at(path))?;
        state.left_out.insert(path.display().to_string());
    }
    let variables = variables(root, paths)?;
    state.left_out.extend(variables.iter().map(|name| format!("the variable {name}")));
    Ok(InertProject { renames: state.renames.paths, left_out: state.left_out, variables })
}

/// All paths but `copy` are relative to it.
struct Conversion<'a> {
    copy: &'a Path,
    paths: &'a [&'a Path],
    renames: Renames,
    /// The settings files that have been converted.
    converted: BTreeSet<PathBuf>,
    /// The settings files that have yet to be converted.
    pending: Vec<PathBuf>,
    left_out: BTreeSet<String>,
}

impl<'a> Conversion<'a> {
    fn new(copy: &'a Path, paths: &'a [&'a Path]) -> Self {
        let (renames, converted, pending, left_out) = Default::default();
        Self { copy, paths, renames, converted, pending, left_out }
    }

    /// Skips a file that was converted as settings: `metadata-files` can name any file, even `a.md`.
    fn write(&self, path: &Path, text: &str) -> Result<(), RenderError> {
        if self.converted.contains(path) {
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
            if self.converted.contains(&path) || !self.copy.join(&path).exists() {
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
            self.converted.insert(path);
        }
        Ok(())
    }
}

fn is_empty(value: &serde_json::Value) -> bool {
    value.as_object().is_some_and(Settings::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}
