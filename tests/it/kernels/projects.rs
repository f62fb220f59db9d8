//! A run gets the interpreter, the libraries and the engine that a render of its project gets.

use std::process::Command;

use serde_json::json;

use super::{Bench, PYTHON, R, eventually, has, is_running, isolated};
use crate::support::{Folder, editor, program, quarto};

#[track_caller]
fn succeeds(command: &mut Command, folder: &Folder) {
    let output = isolated(command, folder).current_dir(folder.path("")).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}

/// What a command's code writes to `trace.txt` in the project's root.
#[track_caller]
fn trace_of(command: &mut Command, folder: &Folder) -> String {
    succeeds(command.env("TRACE", folder.path("trace.txt")), folder);
    let trace = folder.read("trace.txt");
    std::fs::remove_file(folder.path("trace.txt")).unwrap();
    trace
}

fn make_venv(folder: &Folder, name: &str, options: &[&str]) {
    succeeds(program("python").args(["-m", "venv", "--without-pip", name]).args(options), folder);
}

#[test]
#[cfg(unix)]
#[ignore = "needs R, renv and Quarto"]
fn a_renv_project_runs_with_its_own_library_and_no_other() {
    let folder = Folder::new();
    folder.write("_quarto.yml", "project:\n  type: default\n");
    folder.write(".Renviron", "TIDE=high\nRENV_CONFIG_SYNCHRONIZED_CHECK=FALSE\n");
    folder.write("tides/DESCRIPTION", "Package: tides\nVersion: 1.0\n");
    folder.write("tides/NAMESPACE", "export(mean)\n");
    folder.write("tides/R/mean.R", "mean <- function(x) 11\n");
    // The project's library gets what a render needs, which IRkernel is no part of.
    let set_up = "needed <- tools::package_dependencies('rmarkdown', installed.packages(), recursive = TRUE)
        needed <- setdiff(c('rmarkdown', needed[[1]]), rownames(installed.packages(priority = 'base')))
        needed <- find.package(needed)
        renv::scaffold(repos = character())
        library <- renv::paths$library(project = getwd())
        file.symlink(needed, library)
        install.packages('tides', library, repos = NULL, type = 'source')";
    succeeds(program("Rscript").arg(folder.write("../set-up.R", set_up)), &folder);
    let chunk = "```{r}\nlibrary(tides)\nseen <- c(mean(1:2), Sys.getenv('TIDE'), getwd(), .libPaths(), \
        requireNamespace('RSQLite', quietly = TRUE))\nwriteLines(seen, Sys.getenv('TRACE'))\n```\n";
    let mut rscript = program("Rscript");
    rscript.args(["-e", "rmarkdown::render('notes/a.Rmd', run_pandoc = FALSE)"]);
    let mut quarto = quarto();
    quarto.args(["render", "notes/a.qmd"]);
    for (name, mut render) in [("notes/a.Rmd", rscript), ("notes/a.qmd", quarto)] {
        folder.write(name, chunk);
        let rendered = trace_of(&mut render, &folder);
        has(&rendered, &["11\nhigh\n", "/notes\n", "renv/library", "\nFALSE\n"]);
        assert_eq!(trace_of(editor().args(["run", name]), &folder), rendered);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs ipykernel and Quarto"]
fn python_is_the_one_that_quarto_takes() {
    let folder = Folder::new();
    make_venv(&folder, "tides", &["--system-site-packages"]);
    let (python, prefix) = (folder.path("tides/bin/python"), folder.path("tides"));
    let chunk = "```{python}\nimport os, sys\nwith open(os.environ['TRACE'], 'w') as file:\n    \
        print(sys.prefix, os.getenv('MARK'), file=file)\n```\n";
    let agree = |header: &str, variables: &[(&str, &str)], mark: &str| {
        folder.write("a.qmd", format!("---\ntitle: T\n{header}---\n{chunk}"));
        let (mut ours, mut theirs) = (editor(), quarto());
        ours.args(["run", "a.qmd"]);
        theirs.args(["render", "a.qmd", "--no-execute-daemon"]);
        for command in [&mut ours, &mut theirs] {
            command.envs(variables.iter().copied());
            assert_eq!(trace_of(command, &folder), format!("{prefix} {mark}\n"));
        }
    };
    agree("", &[("QUARTO_PYTHON", &python)], "None");

    folder.write("_quarto.yml", "project:\n  type: default\n");
    folder.write("_environment", format!("QUARTO_PYTHON={python}\n"));
    for (name, program) in [("bare", "python"), ("prefixed", "{prefix}/bin/python")] {
        let argv = [program, "-m", "ipykernel_launcher", "-f", "{connection_file}"];
        let spec = json!({ "argv": argv, "language": "python", "display_name": name, "env": { "MARK": name } });
        folder.write(
            &format!("../.local/share/jupyter/kernels/{name}/kernel.json"),
            spec.to_string(),
        );
        // Without a name, Quarto takes the first kernel for Python, whatever it is called.
        agree(if name == "bare" { "" } else { "jupyter: {kernel: prefixed}\n" }, &[], name);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs ipykernel"]
fn a_new_venv_or_variable_replaces_the_kernel_and_the_reply_says_why() {
    let mut bench = Bench::with("a.qmd", PYTHON, |_, _| ());
    bench.folder.write("_quarto.yml", "project:\n  type: default\n");
    let pid = bench.code("x = 7; import os; os.getpid()").ok();

    make_venv(&bench.folder, ".venv", &[]);
    let python = bench.folder.path(".venv/bin/python");
    has(&bench.code("x").error(), &[&format!("Python is {python}, which has no ipykernel")]);
    assert!(is_running(&pid));

    make_venv(&bench.folder, ".venv", &["--system-site-packages"]);
    let reply =
        bench.server.on(&bench.path, "execute_code", json!({ "code": "import sys; sys.prefix" }));
    let started = format!("[Started kernel python3: {python}]\n");
    has(&reply.ok(), &[&started, "shut down, as its interpreter has changed", "/.venv'"]);
    eventually(|| !is_running(&pid));
    let again = bench.server.on(&bench.path, "execute_code", json!({ "code": "x = 7; x" }));
    assert_eq!(again.ok(), "7");

    bench.folder.write("_quarto.yml", "project:\n  type: default\nfig-width: 3\n");
    assert_eq!(bench.code("import os; x, os.environ['QUARTO_FIG_WIDTH']").ok(), "(7, '3')");
    bench.folder.write("_environment", "TIDE=low\n");
    has(&bench.code("import os; os.environ['TIDE']").ok(), &["variable TIDE has changed", "'low'"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs R"]
fn quarto_r_names_the_r() {
    let prefix = std::env::var("RMD_EDITOR_TEST_OLDEST_PREFIX").unwrap();
    let mut bench = Bench::with("a.qmd", R, |command, _| {
        command.env("QUARTO_R", format!("{prefix}/bin"));
    });
    assert_eq!(bench.code("cat(format(packageVersion('knitr')))").ok(), "1.42");
}

#[test]
#[ignore = "needs R and ipykernel"]
fn under_jupyter_other_languages_are_only_shown_and_warnings_can_be_hidden() {
    let warns = "import sys; print('out'); print('err', file=sys.stderr)\n```\n";
    let text = format!(
        "---\nengine: jupyter\nwarning: false\n---\n```{{python quiet}}\n{warns}\
         ```{{python loud}}\n#| warning: true\n{warns}```{{r other}}\ncat(R.version$language)\n```\n"
    );
    let mut bench = Bench::with("a.qmd", &text, |_, _| ());
    assert_eq!(bench.chunk("quiet").ok(), "out");
    has(&bench.chunk("loud").ok(), &["out", "err"]);
    has(&bench.chunk("other").ok(), &["Skipped", "for python, and only shows r chunks"]);
    assert_eq!(bench.kernels(), "alive\npython3: idle");
    assert_eq!(bench.call("execute_cell", json!({ "chunk": "other", "force": true })).ok(), "R");
}

#[test]
fn engines_without_a_kernel_say_so() {
    let mut bench = Bench::with("a.qmd", &format!("---\nengine: markdown\n---\n{R}"), |_, _| ());
    has(&bench.ask("execute_all_cells").ok(), &["Quarto runs no code", "0 chunks ran, 1 skipped"]);
    bench.folder.write("a.qmd", "```{julia}\n1\n```\n");
    has(&bench.ask("execute_all_cells").error(), &["render_document does not need IJulia"]);
    assert_eq!(bench.state(), "not started");
}

#[test]
fn broken_settings_and_missing_includes_run_nothing() {
    let mut bench = Bench::with("a.qmd", "```{python a}\n{{< include b.py >}}\n```\n", |_, _| ());
    has(&bench.chunk("a").error(), &["Nothing was run: b.py, included at cell 0, line 2"]);
    let settings = bench.folder.write("_quarto.yml", "a: 1\nb: 2\n c: 3\n");
    for reply in [bench.ask("execute_all_cells"), bench.code("1")] {
        has(&reply.error(), &["Nothing was run", &format!("{settings}, line 3")]);
    }
    assert_eq!(bench.state(), "not started");
}
