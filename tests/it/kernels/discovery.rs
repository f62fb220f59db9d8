//! Finding a kernel, and what is said when there is none or it does not start.

use std::process::Command;

use serde_json::{Value, json};

use super::{Bench, PYTHON, R, has};
use crate::support::{Folder, program};

fn install(folder: &Folder, data: &str, name: &str, spec: &Value) {
    folder.write(&format!("{data}/kernels/{name}/kernel.json"), spec.to_string());
}

/// ipykernel under another name and language, which it can tell by a variable.
fn disguised(language: &str, mark: &str) -> Value {
    let argv = ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"];
    json!({ "argv": argv, "language": language, "env": { "MARK": mark }, "interrupt_mode": "message" })
}

const MARK: &str = "import os; print(os.environ['MARK'])";

fn with_jupyter_path(command: &mut Command, folder: &Folder) {
    command.env(
        "JUPYTER_PATH",
        std::env::join_paths(["first", "second"].map(|it| folder.path(it))).unwrap(),
    );
}

#[test]
fn a_missing_kernel_is_named_and_editing_goes_on() {
    let mut bench = Bench::new("```{cobol}\n1\n```\n");
    has(
        &bench.ask("execute_all_cells").error(),
        &["No such kernel named cobol", "kernelspec list"],
    );
    assert_eq!(bench.state(), "not started");
    bench
        .call("replace_cell_source", json!({ "index": 0, "new_source": "2", "language": "python" }))
        .ok();
    bench.call("set_frontmatter_key", json!({ "key": "jupyter", "value": "absent" })).ok();
    has(&bench.ask("execute_all_cells").error(), &["asks for absent", "no such kernel"]);
}

#[test]
#[cfg(unix)]
fn a_kernel_that_cannot_start_says_why_and_leaves_nothing() {
    let mut bench = Bench::with("a.Rmd", R, |command, folder| {
        with_jupyter_path(command, folder);
        command.env("RMD_EDITOR_LOG", "off");
    });
    let dying = json!(["sh", "-c", "echo no package called IRkernel >&2; exit 1"]);
    for (argv, cause) in [(json!(["/moved/R"]), "/moved/R"), (dying, "no package called IRkernel")]
    {
        install(&bench.folder, "second", "ir", &json!({ "argv": argv, "language": "R" }));
        has(
            &bench.ask("execute_all_cells").error(),
            &["Kernel failed to start", cause, "install.packages"],
        );
        assert_eq!(bench.state(), "not started");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs R"]
fn the_r_of_renders_wins_over_an_older_one_that_registered_the_kernel() {
    let mut bench = Bench::with("a.Rmd", R, with_jupyter_path);
    let older = std::env::var("RMD_EDITOR_TEST_OLDEST_PREFIX").unwrap() + "/bin/R";
    let argv = [&older, "--no-echo", "-e", "IRkernel::main()", "--args", "{connection_file}"];
    install(&bench.folder, "first", "ir", &json!({ "argv": argv, "language": "R" }));
    assert_eq!(bench.code("cat(packageVersion('knitr') > '1.42')").ok(), "TRUE");
}

#[test]
#[cfg(unix)]
#[ignore = "needs R"]
fn a_missing_knitr_and_a_failed_restart_are_explained() {
    let mut bench = Bench::with("a.Rmd", R, |command, _| _ = command.env("RMD_EDITOR_LOG", "off"));
    bench.code("1").ok();
    // A knitr that cannot be loaded hides the real one.
    bench.folder.write("library/knitr/DESCRIPTION", "Package: knitr\nVersion: 1.0\n");
    bench.folder.write(".Rprofile", ".libPaths(c('library', .libPaths()))\n");
    has(
        &bench.ask("restart_kernel").error(),
        &["failed to restart", r#"install.packages("knitr")"#],
    );
    assert_eq!(bench.state(), "not started");
}

#[test]
#[cfg(unix)]
fn an_r_without_irkernel_gives_way_to_another_r_kernel() {
    let mut bench = Bench::with("a.Rmd", R, |command, folder| {
        with_jupyter_path(command, folder);
        folder.write("bin/keep", "");
        std::os::unix::fs::symlink("/usr/bin/false", folder.path("bin/R")).unwrap();
        command.env("PATH", folder.path("bin")).env("RMD_EDITOR_LOG", "off");
    });
    let other = json!({ "argv": ["/moved/ark"], "language": "R" });
    install(&bench.folder, "first", "ark", &other);
    has(&bench.ask("execute_all_cells").error(), &["failed to start (ark)"]);
}

#[test]
#[ignore = "needs ipykernel"]
fn kernelspecs_are_found_in_jupyters_order() {
    let text = format!(
        "```{{julia j}}\n{MARK}\n```\n```{{Lua l}}\n{MARK}\n```\n```{{python p}}\n{MARK}\n```\n"
    );
    let mut bench =
        Bench::with("a.Rmd", &format!("---\njupyter: Mine\n---\n{text}"), |command, folder| {
            with_jupyter_path(command, folder);
            command.env("CONDA_PREFIX", folder.path("conda")).env("WORD", "expanded");
            install(folder, "first", "julia-1.9", &disguised("julia", "old"));
            install(folder, "conda/share/jupyter", "julia-1.11", &disguised("julia", "new"));
            install(folder, "first", "lua", &disguised("lua", "first ${WORD}"));
            install(folder, "second", "lua", &disguised("lua", "second"));
            install(folder, "second", "mine", &disguised("python", "named"));
        });
    assert_eq!(
        ["j", "l", "p"].map(|label| bench.chunk(label).ok()),
        ["new", "first expanded", "named"]
    );
}

#[test]
#[cfg(unix)]
#[ignore = "needs R and ipykernel"]
fn no_kernelspec_is_needed_nor_a_short_temporary_folder() {
    for (name, text) in [("R", R), ("python3", PYTHON)] {
        let found = program("sh").args(["-c", "command -v \"$0\"", name]).output().unwrap().stdout;
        let mut bench = Bench::with("a.Rmd", text, |command, folder| {
            let real = String::from_utf8(found).unwrap();
            let shim = folder.write(
                &format!("bin/{name}"),
                format!("#!/bin/sh\nexec '{}' \"$@\"\n", real.trim()),
            );
            assert!(program("chmod").args(["+x", &shim]).status().unwrap().success());
            let long = "long".repeat(30);
            folder.write(&format!("{long}/file"), "");
            command.env("PATH", folder.path("bin:/usr/bin:/bin")).env("TMPDIR", folder.path(&long));
        });
        has(&bench.code("40 + 2").ok(), &["42"]);
    }
}
