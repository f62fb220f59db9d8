//! The `quarto` command, and which files a render of one document made.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use tokio::process::Command;

use super::error::RenderError;
use super::pattern::pattern;
use super::settings::{self, Settings};
use crate::knitr::Document;
use crate::process;
use crate::syntax::BOM;

/// The variables that activating a conda environment sets. Its Quarto cannot start without them.
const CONDA_PATHS: [(&str, &str); 7] = [
    ("QUARTO_DENO", "bin/deno"),
    ("QUARTO_DENO_DOM", "lib/deno_dom.so"),
    ("QUARTO_PANDOC", "bin/pandoc"),
    ("QUARTO_ESBUILD", "bin/esbuild"),
    ("QUARTO_TYPST", "bin/typst"),
    ("QUARTO_DART_SASS", "bin/sass"),
    ("QUARTO_SHARE_PATH", "share/quarto"),
];

pub(super) fn command(folder: &Path) -> Result<Command, RenderError> {
    let program = process::find("quarto").ok_or(RenderError::NoQuarto)?;
    let mut command = process::command(&program);
    command.current_dir(folder);
    let is_unset = |name: &str| env::var_os(name).is_none();
    let real = dunce::canonicalize(&program)?;
    if let Some(prefix) = real.ancestors().nth(2).filter(|it| it.join("conda-meta").is_dir()) {
        let paths = CONDA_PATHS.map(|(name, path)| (name, prefix.join(path)));
        command.envs(paths.into_iter().filter(|(name, path)| is_unset(name) && path.exists()));
    }
    if is_unset("QUARTO_R")
        && is_unset("R_HOME")
        && let Some(rscript) = process::find("Rscript")
    {
        command.env("QUARTO_R", rscript);
    }
    Ok(command)
}

/// `quarto render`, with a format that has passed [`format`].
pub(super) fn render(
    folder: &Path,
    input: Option<&Path>,
    format: Option<&str>,
) -> Result<Command, RenderError> {
    let mut command = command(folder)?;
    // A daemon would keep a Jupyter kernel, and its variables, for the next render.
    command.arg("render").args(input.map(|it| as_glob(folder, it))).arg("--no-execute-daemon");
    // Quarto would empty a project's output folder, with the other formats' outputs in it.
    command.arg("--no-clean");
    command.args(format.into_iter().flat_map(|format| ["--to", format]));
    Ok(command)
}

/// Has Quarto write its log to a file too, which it does line by line and before it acts.
pub(super) fn log_to(command: &mut Command, file: &Path) {
    command.arg("--log").arg(file).args(["--log-level", "info", "--log-format", "plain"]);
}

/// [`render`] for one document, with the files that it needs in `temporary`.
pub(super) fn render_document(
    path: &Path,
    document: &Document,
    format: Option<&str>,
    params: &Settings,
    temporary: &Path,
) -> Result<Command, RenderError> {
    // Quarto misses a header behind a byte order mark, and with it `format` and `echo: false`.
    let is_header_missed =
        document.text().strip_prefix(BOM).is_some_and(|it| it.starts_with("---"));
    let own_formats = document.setting(&["format"]).filter(|_| is_header_missed).map(|value| {
        let names = value.pairs().iter().map(|pair| pair.key.clone()).chain(value.strings());
        names.filter(|name| self::format(name).is_ok()).collect::<Vec<_>>().join(",")
    });
    let own_formats =
        own_formats.filter(|it| !it.is_empty() && matches!(format, None | Some("all")));
    let folder = path.parent().unwrap_or(path);
    let mut command = render(folder, Some(path), own_formats.as_deref().or(format))?;
    let mut pass = |flag, name, content: &[u8]| {
        command.arg(flag).arg(temporary.join(name));
        fs::write(temporary.join(name), content)
    };
    if is_header_missed && document.setting(&[]).is_some_and(|it| !it.pairs().is_empty()) {
        pass("--metadata-file", "header.yml", document.text()[document.yaml_range()].as_bytes())?;
    }
    if !params.is_empty() {
        // On the command line, the text "007" would become a number.
        pass("--execute-params", "params.json", &serde_json::to_vec(params)?)?;
    }
    Ok(command)
}

/// Quarto takes its input for a glob, so that `a[1].qmd` would render `a1.qmd`.
fn as_glob(folder: &Path, input: &Path) -> PathBuf {
    let relative = Path::new(".").join(input.strip_prefix(folder).unwrap_or(input));
    match relative.to_str().filter(|it| it.contains(['[', '{', '*', '?', '|'])) {
        Some(text) if folder.join(input).exists() => {
            pattern!(r"[\[{(*?]").replace_all(text, "[$0]").into_owned().into()
        }
        _ => relative,
    }
}

pub(super) fn format(name: &str) -> Result<&str, RenderError> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._+-".contains(it);
    let is_name = !name.is_empty() && !name.starts_with('-') && name.chars().all(is_allowed);
    if is_name { Ok(name) } else { Err(RenderError::QuartoFormat(name.to_owned())) }
}

/// The files that a log says pandoc writes. A `.tex` or `.typ` file comes with its PDF.
pub(super) fn pandoc_outputs(log: &str) -> impl Iterator<Item = PathBuf> {
    // The log's settings are YAML, in which a name may be quoted or folded.
    let named = pattern!(r"(?m)^  output-file: .*(\n    .*)*").find_iter(log).filter_map(|entry| {
        Some(PathBuf::from(settings::parse(entry.as_str()).ok()?.get("output-file")?.as_str()?))
    });
    named.flat_map(|name| {
        let is_typeset = name.extension().is_some_and(|it| it == "tex" || it == "typ");
        is_typeset.then(|| name.with_extension("pdf")).into_iter().chain([name])
    })
}

/// The existing files that a log's `Output created` lines name, counted from the first of `bases`
/// that has them.
pub(super) fn announced_outputs(log: &str, bases: &[&Path]) -> Vec<PathBuf> {
    let resolve = |path| bases.iter().find_map(|base| dunce::canonicalize(base.join(path)).ok());
    log.lines().filter_map(|line| resolve(line.strip_prefix("Output created: ")?)).collect()
}

/// Quarto announces only the first output. The others are found among the files written since the
/// start: those that its log says pandoc wrote, and the page or the book in a project's output
/// folder. `root` is the project's folder, or else the document's.
pub(super) fn outputs(input: &Path, root: &Path, log: &str, started: SystemTime) -> Vec<PathBuf> {
    let folder = input.parent().unwrap_or(input);
    let mut outputs = announced_outputs(log, &[folder, root]);
    let destination = outputs.first().and_then(|it| it.parent()).unwrap_or(folder).to_owned();

    let mut others: Vec<_> = pandoc_outputs(log).map(|name| destination.join(name)).collect();
    if destination != folder {
        let within = input.strip_prefix(root).ok();
        others.extend(within.map(|path| destination.join(path).with_extension("html")));
        let is_book = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "pdf" || it == "epub" || it == "docx")
        };
        let entries = fs::read_dir(&destination).into_iter().flatten().flatten();
        others.extend(entries.map(|entry| entry.path()).filter(is_book));
    }
    for path in others {
        let is_new = path.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= started);
        outputs.extend((is_new && !outputs.contains(&path)).then_some(path));
    }
    outputs
}
