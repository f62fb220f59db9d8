//! The settings that hold for one document: its header over its folders' over its project's.

use std::path::{Path, PathBuf};

use super::config::{METADATA_KEYS, QuartoConfig, join_as_text, metadata_file_names};
use super::merge::{execute_options, mapping, merged, merged_file, with_format_mappings, with_key};
use crate::knitr::yaml::Schema;
use crate::knitr::{Document, Pair, Value, names};
use crate::project::files::{Files, Member};
use crate::project::settings_file::{SettingsError, SettingsReader};

/// Quarto drops any other format from a book.
const BOOK_FORMATS: [&str; 15] = [
    "asciidoc",
    "asciidoctor",
    "context",
    "dashboard",
    "docx",
    "epub",
    "epub2",
    "epub3",
    "html",
    "html4",
    "html5",
    "latex",
    "pdf",
    "typst",
    "email",
];

/// The settings that hold for a document when it is rendered to its first format.
#[derive(Clone, Debug)]
pub struct InheritedSettings {
    /// Empty for an `.Rmd`, whose formats are R functions.
    formats: Vec<String>,
    /// The project's settings, the folders' and the header, each with its metadata files.
    levels: Vec<Value>,
    metadata: Value,
    execute: Value,
}

/// What a `.qmd` at a path gets, given the settings that are written in it.
#[derive(Debug)]
pub(in crate::project) struct Inheritance {
    pub path: PathBuf,
    pub written: Vec<Pair>,
    pub settings: InheritedSettings,
    /// What is wrong in the `_metadata.yml` and other files that it reads on its own.
    pub errors: Vec<SettingsError>,
}

impl Inheritance {
    pub fn read(
        member: &Member,
        written: Vec<Pair>,
        project: Option<(&Path, &QuartoConfig)>,
        files: &dyn Files,
    ) -> Self {
        let mut reader = SettingsReader::new(files);
        let settings =
            InheritedSettings::of_quarto(member.folder(), &written, project, &mut reader);
        Self { path: member.path.clone(), written, settings, errors: reader.errors }
    }
}

impl InheritedSettings {
    /// An `.Rmd` has only its header, as R reads it.
    pub(in crate::project) fn of_header(document: &Document) -> Self {
        let metadata = document.setting(&[]).cloned().unwrap_or(Value::Null);
        Self { formats: Vec::new(), levels: Vec::new(), metadata, execute: Value::Null }
    }

    /// Quarto's `resolveFormats`. `written` is what the document itself sets.
    fn of_quarto(
        folder: &Path,
        written: &[Pair],
        project: Option<(&Path, &QuartoConfig)>,
        reader: &mut SettingsReader,
    ) -> Self {
        // Quarto reads all headers as one text, in which a repeated key replaces the earlier one.
        let header = mapping(written.iter().cloned(), |_, later| later.clone());
        let of_project =
            project.map_or(Value::Null, |(root, it)| rebased(&it.settings, root, folder, reader));
        let of_folders = of_folders(project.map_or(folder, |(root, _)| root), folder, reader);

        let mut formats = format_names(&header);
        let of_folders_only =
            format_names(&of_folders).into_iter().filter(|it| !formats.contains(it));
        formats.extend(of_folders_only.collect::<Vec<_>>());
        let is_book = project.is_some_and(|(_, config)| config.is_book());
        if formats.is_empty() || is_book {
            formats = format_names(&of_project);
        }
        formats.retain(|format| !is_book || BOOK_FORMATS.contains(&base_format(format)));
        formats.extend(formats.is_empty().then(|| "html".to_owned()));

        let root = project.map_or(folder, |(root, _)| root);
        let of_extension = of_extension(&formats[0], root, folder, reader);
        let levels = [of_project, of_folders, header].map(|level| {
            let names = metadata_file_names(&level);
            let read =
                names.filter_map(|it| reader.read(&join_as_text(folder, &it), Schema::Quarto));
            read.fold(with_format_mappings(&level), |all, file| {
                merged_file(&all, &with_format_mappings(&file))
            })
        });
        let levels = [of_extension].into_iter().chain(levels).collect();
        Self { formats, levels, metadata: Value::Null, execute: Value::Null }.for_format(0)
    }

    /// The same settings as they hold in another of the [formats](Self::formats), by its number.
    pub fn for_format(&self, number: usize) -> Self {
        self.formats.get(number).map_or_else(|| self.clone(), |format| self.in_format(format))
    }

    /// The same settings as they hold in a format, which need not be one of the document's own.
    pub fn in_format(&self, format: &str) -> Self {
        let (mut metadata, mut execute) = (Value::Null, format_defaults(base_format(format)));
        for level in &self.levels {
            for layer in [Some(level), level.at(&["format", format])].into_iter().flatten() {
                metadata = merged_file(&metadata, layer);
                execute = merged(&execute, &execute_options(layer));
            }
        }
        let others = self.formats.iter().filter(|it| *it != format).cloned();
        let formats = [format.to_owned()].into_iter().chain(others).collect();
        Self { formats, levels: self.levels.clone(), metadata, execute }
    }

    /// The formats of a `.qmd`. These settings are those of the first.
    pub fn formats(&self) -> &[String] {
        &self.formats
    }

    /// The first format without an extension's name or pandoc's options: `html` of `acm-html+smart`.
    pub fn base_format(&self) -> &str {
        self.formats.first().map_or("", |format| base_format(format))
    }

    /// The value at a path of keys, such as `["knitr", "opts_knit"]`.
    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        self.metadata.at(path)
    }

    /// One of Quarto's `execute` options, such as `warning` or `fig-width`, with its default.
    pub fn execute_option(&self, key: &str) -> Option<&Value> {
        self.execute.get(key)
    }

    /// Whether `execute: false` or `enabled: false` switches the engine off.
    pub fn is_disabled(&self) -> bool {
        self.execute_option("enabled") == Some(&Value::Bool(false))
    }

    /// The `eval` among [`Self::knitr_chunk_defaults`], without the cost of gathering the others.
    pub(in crate::project) fn knitr_eval(&self) -> Option<bool> {
        match self.get(&["knitr", "opts_chunk", "eval"]) {
            Some(own) => own.as_bool(),
            None if self.is_disabled() => Some(false),
            None => self.execute_option("eval")?.as_bool(),
        }
    }

    /// What Quarto gives `knitr::opts_chunk$set()`, by knitr's names. Empty for an `.Rmd`.
    pub fn knitr_chunk_defaults(&self) -> Value {
        const OPTIONS: [(&str, &str); 10] = [
            ("eval", "eval"),
            ("echo", "echo"),
            ("include", "include"),
            ("error", "error"),
            ("warning", "warning"),
            ("warning", "message"),
            ("fig-width", "fig.width"),
            ("fig-height", "fig.height"),
            ("fig-asp", "fig.asp"),
            ("fig-dpi", "dpi"),
        ];
        let given = OPTIONS
            .into_iter()
            .filter_map(|(key, name)| Some(Pair::new(name, self.execute_option(key)?.clone())));
        let disabled = self.is_disabled().then(|| Pair::new("eval", Value::Bool(false)));
        let own = self.get(&["knitr", "opts_chunk"]).filter(|_| !self.formats.is_empty());
        let own = own.into_iter().flat_map(Value::pairs);
        let own = own.map(|pair| Pair::new(names::canonical(&pair.key), pair.value.clone()));
        mapping(given.chain(disabled).chain(own), |_, later| later.clone())
    }
}

fn base_format(format: &str) -> &str {
    let name = format.split('+').next().unwrap_or(format);
    name.rsplit('-').next().unwrap_or(name)
}

/// The `execute` options that a format starts from.
fn format_defaults(base_format: &str) -> Value {
    let (width, height, dpi) = match base_format {
        "pdf" | "latex" => (5.5, 3.5, 300.0),
        "beamer" => (10.0, 7.0, 300.0),
        "typst" => (5.5, 3.5, 96.0),
        "docx" | "odt" | "rtf" | "epub" => (5.0, 4.0, 96.0),
        "revealjs" => (10.0, 5.0, 96.0),
        "pptx" => (11.0, 5.5, 96.0),
        "dashboard" => (8.0, 5.0, 96.0),
        _ => (7.0, 5.0, 96.0),
    };
    let shows_code = !matches!(base_format, "beamer" | "revealjs" | "pptx" | "dashboard");
    let sizes = [("fig-width", width), ("fig-height", height), ("fig-dpi", dpi)]
        .map(|(key, size): (_, f64)| Pair::new(key, Value::Number(size, size.to_string())));
    let switches = [
        ("eval", true),
        ("error", false),
        ("include", true),
        ("echo", shows_code),
        ("warning", shows_code),
    ];
    let switches = switches.map(|(key, is_on)| Pair::new(key, Value::Bool(is_on)));
    Value::Map(sizes.into_iter().chain(switches).collect())
}

/// Quarto's `formatKeys`.
fn format_names(settings: &Value) -> Vec<String> {
    match settings.get("format") {
        Some(Value::Text(name)) => vec![name.clone()],
        Some(Value::Map(formats)) => {
            let is_on = |it: &&Pair| !matches!(it.value, Value::Null | Value::Bool(false));
            formats.iter().filter(is_on).map(|it| it.key.clone()).collect()
        }
        _ => Vec::new(),
    }
}

/// The `_metadata.yml` files from the root down. The root's own reaches no subfolder in Quarto.
fn of_folders(root: &Path, folder: &Path, reader: &mut SettingsReader) -> Value {
    let below_root = folder.ancestors().take_while(|it| *it != root && it.starts_with(root));
    let mut folders: Vec<_> = below_root.collect();
    folders.extend(folders.is_empty().then_some(folder));
    folders.into_iter().rev().fold(Value::Null, |all, level| {
        match reader.first_of(level, &["_metadata.yml", "_metadata.yaml"]) {
            Some(own) => {
                merged_file(&all, &rebased(&with_format_mappings(&own), level, folder, reader))
            }
            None => all,
        }
    })
}

/// Makes the names of metadata files count from the document's folder, as Quarto does for those
/// that exist beside the file that names them.
fn rebased(settings: &Value, from: &Path, folder: &Path, reader: &SettingsReader) -> Value {
    let up: PathBuf = folder.strip_prefix(from).into_iter().flatten().map(|_| "..").collect();
    let rebase = |name: String| match reader.files.identify(&join_as_text(from, &name)) {
        Some(_) => Value::Text(join_as_text(&up, &name).to_string_lossy().into_owned()),
        None => Value::Text(name),
    };
    METADATA_KEYS.into_iter().fold(settings.clone(), |settings, key| {
        let value = match settings.get(key) {
            Some(Value::Text(name)) => rebase(name.clone()),
            Some(names) => Value::List(names.strings().into_iter().map(rebase).collect()),
            None => return settings,
        };
        with_key(&settings, key, Some(value))
    })
}

/// What the extension `acm` contributes to the format `acm-html`, as settings of that format.
fn of_extension(format: &str, root: &Path, folder: &Path, reader: &mut SettingsReader) -> Value {
    let base = base_format(format);
    let Some((name, _)) = format.split_once(&format!("-{base}")) else { return Value::Null };
    let places = folder.ancestors().take_while(|it| it.starts_with(root)).flat_map(|folder| {
        let extensions = folder.join("_extensions");
        let owners = reader.files.entries(&extensions);
        let under_owners: Vec<_> = owners.iter().map(|it| extensions.join(&it.name)).collect();
        [extensions].into_iter().chain(under_owners).map(|it| it.join(name))
    });
    let places: Vec<_> = places.collect();
    let manifest =
        places.iter().find_map(|it| reader.first_of(it, &["_extension.yml", "_extension.yaml"]));
    let of = |key| manifest.as_ref()?.at(&["contributes", "formats", key]);
    let parts =
        ["common", base].into_iter().filter_map(of).filter(|it| matches!(it, Value::Map(_)));
    let options = parts.fold(Value::Null, |all, part| merged(&all, part));
    Value::Map([Pair::new("format", Value::Map([Pair::new(format, options)].into()))].into())
}
