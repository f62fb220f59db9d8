//! A run leaves the trace that a real render does, and fails when it does.
//!
//! To add a case, add a document to `documents/` whose name starts with `passes-` or `fails-`.

use std::path::Path;

use super::{Installation, isolated};
use crate::support::{Folder, editor, program};

const DOCUMENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/kernels/documents");

fn copy(respell: impl Fn(String) -> String) -> Folder {
    let folder = Folder::new();
    for entry in walkdir::WalkDir::new(DOCUMENTS).into_iter().map(Result::unwrap) {
        if let Ok(text) = std::fs::read_to_string(entry.path()) {
            let name = entry.path().strip_prefix(DOCUMENTS).unwrap().to_str().unwrap();
            folder.write(name, if name.ends_with("md") { respell(text) } else { text });
        }
    }
    folder
}

/// Whether it passed, its trace, and what it printed.
fn outcome(
    command: &mut std::process::Command,
    folder: &Folder,
    r: Installation,
) -> (bool, String, String) {
    r.select(isolated(command, folder));
    let output = command.output().unwrap();
    let trace = std::fs::read_to_string(folder.path("trace.txt")).unwrap_or_default();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), trace, printed)
}

fn run(name: &str, folder: &Folder, r: Installation) -> (bool, String, String) {
    let before = folder.names();
    let temporary = Folder::new();
    let mut command = editor();
    command.args(["run", &folder.path(name)]).env("TMPDIR", temporary.path(""));
    let (passes, trace, printed) = outcome(&mut command, folder, r);
    let after: Vec<_> = folder.names().into_iter().filter(|name| name != "trace.txt").collect();
    assert_eq!(before, after, "{name} left files behind");
    // Each run keeps its plots in a folder of its own.
    let kept = temporary.names().first().map(|name| temporary.path(name));
    (passes, trace, kept.map_or(printed.clone(), |kept| printed.replace(&kept, "")))
}

fn render(name: &str, r: Installation) -> (bool, String, String) {
    let folder = copy(|text| text);
    let (tool, arguments) = match name.ends_with(".qmd") {
        true => ("quarto", ["render", "--quiet"]),
        false => ("Rscript", ["-e", "rmarkdown::render(commandArgs(TRUE), run_pandoc = FALSE)"]),
    };
    // Quarto's launcher counts on the variables of an activated environment.
    let activate =
        r#"for it in "$CONDA_PREFIX"/etc/conda/activate.d/{quarto,deno}*.sh; do . "$it"; done"#;
    let script = format!(r#"CONDA_PREFIX=$RMD_EDITOR_TEST_PREFIX; {activate}; exec "$@""#);
    let mut command = program("bash");
    command.args(["-c", &script, "render", tool, arguments[0]]);
    match tool {
        "quarto" => command.args([&folder.path(name), arguments[1]]),
        _ => command.args([arguments[1], &folder.path(name)]),
    };
    outcome(&mut command, &folder, r)
}

fn check(prefix: &str, extension: &str, r: Installation) {
    let names = Path::new(DOCUMENTS).read_dir().unwrap().map(|it| it.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let names: Vec<_> =
        names.filter(|it| it.starts_with(prefix) && it.ends_with(extension)).collect();
    assert!(!names.is_empty());
    for name in names {
        // knitr 1.42 only warns of a mismatched fence. We read documents as the newest does.
        if matches!(r, Installation::Oldest) && name == "fails-fence.Rmd" {
            continue;
        }
        let (passes, trace, log) = render(&name, r);
        assert_eq!(passes, prefix == "passes-", "the render of {name}:\n{log}");
        assert!(!trace.contains("never") && (!passes || !trace.is_empty()), "{name}:\n{trace}");
        let (ours, our_trace, printed) = run(&name, &copy(|text| text), r);
        assert_eq!((ours, our_trace), (passes, trace), "{name}:\n{printed}");
    }
}

#[test]
#[ignore = "needs R"]
fn passes_where_rmarkdown_passes() {
    check("passes-", ".Rmd", Installation::Newest);
}

#[test]
#[ignore = "needs R"]
fn fails_where_rmarkdown_fails() {
    check("fails-", ".Rmd", Installation::Newest);
}

#[test]
#[ignore = "needs the oldest R"]
fn passes_where_the_oldest_knitr_passes() {
    check("passes-", ".Rmd", Installation::Oldest);
}

#[test]
#[ignore = "needs the oldest R"]
fn fails_where_the_oldest_knitr_fails() {
    check("fails-", ".Rmd", Installation::Oldest);
}

#[test]
#[ignore = "needs R, ipykernel and Quarto"]
fn passes_where_quarto_passes() {
    check("passes-", ".qmd", Installation::Newest);
}

#[test]
#[ignore = "needs R, ipykernel and Quarto"]
fn a_project_gives_the_variables_that_quarto_does() {
    for name in ["project/part/jupyter.qmd", "project/part/knitr.qmd"] {
        let (passes, trace, log) = render(name, Installation::Newest);
        assert!(passes && trace.contains("local"), "{name}:\n{trace}\n{log}");
        let (ours, our_trace, printed) = run(name, &copy(|text| text), Installation::Newest);
        assert_eq!((ours, our_trace), (passes, trace), "{name}:\n{printed}");
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for name in ["passes-options.Rmd", "passes-format.Rmd", "passes-jupyter.qmd"] {
        let windows = copy(|text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
        let clean = run(name, &copy(|text| text), Installation::Newest);
        assert!(clean.0, "{}", clean.2);
        assert_eq!(run(name, &windows, Installation::Newest), clean);
    }
}
