//! With `execute` false, no code of a project runs, and its documents still render.

use serde_json::json;

use super::{Fixture, HEADER, assert_has, assert_lacks, exists};

/// Writes `MARK(name)` as R code that leaves a file of that name in the fixture's folder.
fn marked(fixture: &Fixture, text: &str) -> String {
    text.replace("MARK(", &format!("file.create(paste0('{}',", fixture.folder.path("")))
}

fn project_of(
    fixture: &mut Fixture,
    arguments: serde_json::Value,
    files: &[(&str, &str)],
) -> super::Project {
    let texts: Vec<_> = files.iter().map(|(_, text)| marked(fixture, text)).collect();
    let files: Vec<_> =
        files.iter().zip(&texts).map(|(file, text)| (file.0, text.as_str())).collect();
    fixture.project(arguments, &files)
}

#[test]
#[ignore = "needs R and Quarto"]
fn no_r_runs() {
    let mut fixture = Fixture::new();
    let all = "---\r\ntitle: \"`r MARK(1))`\"\r\ndate: !expr MARK(2))\r\nknitr: {opts_chunk: {comment: x}}\r\nexecute: {enabled: true}\r\nparams:\r\n  a: !r MARK(3))\r\n---\r\n\r\n\
        `r MARK(4))` and `{r} MARK(5))`\r\n\r\n```{r, eval=TRUE, fig.cap=MARK(6))}\r\n#| fig-alt: !expr MARK(7))\r\nshown <- MARK(8))\r\n```\r\n\r\n\
        ```{r, child='_child.Rmd'}\r\n```\r\n\r\n```{r}\r\n#| echo: false\r\nhidden <- 1\r\n```\r\n\r\n{{< include _part.txt >}}";
    let files = [
        ("a.qmd", all),
        ("b.Rmd", all),
        ("b.qmd", "---\noutput-file: other\n---\n"),
        ("bare.qmd", "`r MARK(9))`\n\n```{r}\nMARK(10))\n```\n"),
        ("script.R", "#' ---\n#' title: S\n#' ---\n#' `r MARK(11))`\nshown <- MARK(12))\n"),
        ("_part.txt", "included `r MARK(13))`\n\n```{r}\nMARK(14))\n```\n"),
        ("_child.Rmd", "`r MARK(15))`\n"),
        (".Rprofile", "MARK(16))\n"),
        ("_hook.R", "MARK(17))\n"),
        ("_more.json", r#"{"project": {"post-render": "_hook.R"}}"#),
    ];
    let config = json!({ "project": { "pre-render": "_hook.R" }, "metadata-files": ["_more.json"], "format": "gfm" });
    let project = project_of(&mut fixture, json!({ "config": config }), &files);
    let outputs = ["a.md", "b.md", "bare.md", "default.md", "other.md", "script.md"];
    assert_eq!(fixture.files_of(&project, json!({})), outputs);
    let scripts = project_of(&mut fixture, json!({}), &[files[4], files[7]]);
    fixture.json("quarto_inspect", json!({ "projectId": scripts.id, "input": "script.R" }));
    assert_eq!(fixture.folder.names(), [""; 0]);

    for output in ["a.md", "b.md"] {
        assert_has(&project.read(output), &["shown <- file.create", "included `r file.create"]);
        assert_lacks(&project.read(output), &["hidden", "#|", "Invalid Date"]);
    }
    assert_has(&project.read("script.md"), &["shown <- file.create"]);
    for (path, text) in files {
        assert_eq!(project.read(path), marked(&fixture, text));
    }

    // The same marks do appear once code may run.
    let config = json!({ "project": { "pre-render": "_hook.R" }, "format": "gfm" });
    let project =
        project_of(&mut fixture, json!({ "config": config }), &[files[3], files[7], files[8]]);
    fixture.files_of(&project, json!({ "input": "bare.qmd", "execute": true }));
    assert_eq!(fixture.folder.names(), ["10", "16", "17", "9"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn what_the_conversion_cannot_reach_fails_instead_of_running() {
    let mut fixture = Fixture::new();
    let outside =
        fixture.folder.write("outside.qmd", marked(&fixture, "`r MARK(1))`\n\n```{r}\n1\n```\n"));
    let text = format!("{HEADER}{{{{< include {}{outside} >}}}}\n", "../".repeat(20));
    let project = fixture.project(json!({}), &[("a.qmd", &text)]);
    assert_has(
        &fixture.failure_of(&project, json!({ "input": "a.qmd" })),
        &["could not be made inert"],
    );
    assert_eq!(fixture.folder.names(), ["outside.qmd"]);
}

#[test]
#[ignore = "needs Quarto and Jupyter"]
fn no_python_runs() {
    let mut fixture = Fixture::new();
    let code = format!("open('{}', 'w')", fixture.folder.path("ran"));
    let header = "---\ntitle: N\njupyter: python3\nexecute: {ipynb: true, enabled: true}\nipynb-filters: [_filter.py]\n---";
    let output = json!({ "output_type": "stream", "name": "stdout", "text": ["stored"] });
    let notebook = json!({
        "nbformat": 4, "nbformat_minor": 4,
        "metadata": { "kernelspec": { "name": "python3", "language": "python", "display_name": "P" } },
        "cells": [
            { "cell_type": "raw", "metadata": {}, "source": [header] },
            { "cell_type": "code", "metadata": {}, "source": [code], "execution_count": 1, "outputs": [output] },
        ],
    });
    let files = [
        (
            "a.qmd",
            &*format!(
                "{header}\n\n`{{python}} {code}`\n\n```{{python}}\n#| eval: true\n{code}\n```\n"
            ),
        ),
        ("book.ipynb", &notebook.to_string()),
        (
            "script.py",
            &format!(
                "# %% [markdown]\n# ---\n# title: S\n# execute: {{enabled: true}}\n# ---\n\n# %%\n{code}\n"
            ),
        ),
        ("_filter.py", &code),
    ];
    let project = fixture.project(json!({}), &files);
    let outputs = ["a.md", "book.md", "default.md", "script.md"];
    assert_eq!(fixture.files_of(&project, json!({ "to": "gfm" })), outputs);
    assert_has(&project.read("book.md"), &["stored"]);
    fixture.json("quarto_inspect", json!({ "projectId": project.id }));
    let inspected = fixture
        .server
        .call("quarto_inspect", json!({ "projectId": project.id, "input": "book.ipynb" }));
    assert_has(&inspected.error(), &["ipynb-filters"]);
    assert_eq!(fixture.folder.names(), [""; 0]);
}

#[test]
#[ignore = "needs Quarto"]
fn a_book_finds_its_renamed_chapters_and_keeps_other_files() {
    let mut fixture = Fixture::new();
    let config = json!({
        "project": { "type": "book" },
        "book": { "title": "B", "chapters": ["index.qmd", "parts/one.Rmd"] },
        "execute": { "echo": false },
    });
    let files = [
        ("index.qmd", "# Home\n\n[Go on](parts/one.Rmd)\n"),
        ("parts/one.Rmd", "# One\n\n```{r}\nhidden_key\n```\n"),
        ("_book/other.html", ""),
    ];
    let project = fixture.project(json!({ "config": config }), &files);
    let files = fixture.files_of(&project, json!({ "to": "html" }));
    assert!(files.iter().all(|path| path.starts_with("_book/")), "{files:?}");
    assert_has(&project.read("_book/index.html"), &["parts/one.html\">Go on"]);
    assert_lacks(&project.read("_book/parts/one.html"), &["hidden_key"]);
    assert!(
        exists(project.root.join("_book/other.html"))
            && !exists(project.root.join("parts/one.qmd"))
    );
}

#[test]
#[ignore = "needs Quarto"]
fn a_failure_is_placed_in_the_original_and_not_in_the_copy() {
    let mut fixture = Fixture::new();
    let text = "---\r\nengine: knitr\r\n# toc: no\r\ntoc: true\r\n\r\nformat:\r\n  html:\r\n    toc: maybe\r\n---\r\n";
    let project = fixture.project(json!({}), &[("sub/a.Rmd", text)]);
    let error = fixture.failure_of(&project, json!({ "input": "sub/a.Rmd" }));
    assert_has(&error, &["sub/a.Rmd, frontmatter, line 8:"]);
    assert_lacks(&error, &["a.qmd"]);
}

#[test]
#[ignore = "needs Quarto"]
fn code_that_any_inherited_setting_hides_stays_hidden() {
    let mut fixture = Fixture::new();
    let text = "---\nformat: gfm\n---\n\n```{r}\nsecret\n```\n";
    let config = json!({ "profile": { "default": "public" } });
    let files = [("a.qmd", text), ("_quarto-public.yml", "execute: {echo: false}\n")];
    let project = fixture.project(json!({ "config": config }), &files);
    fixture.files_of(&project, json!({ "input": "a.qmd" }));
    assert_lacks(&project.read("a.md"), &["secret"]);

    let config = json!({ "format": { "rst": { "echo": false } } });
    let project = fixture.project(json!({ "config": config }), &files[..1]);
    fixture.files_of(&project, json!({ "input": "a.qmd" }));
    fixture.files_of(&project, json!({ "input": "a.qmd", "to": "rst" }));
    assert_has(&project.read("a.md"), &["secret"]);
    assert_lacks(&project.read("a.rst"), &["secret"]);
}

#[test]
#[ignore = "needs Quarto"]
fn quarto_is_left_no_include_of_its_own() {
    let mut fixture = Fixture::new();
    let files = [
        ("a.qmd", "Text\n\n{{< include\t_part.txt >}}\n"),
        ("_part.txt", "---\nfilters: [missing.py]\n---\n"),
    ];
    let project = fixture.project(json!({}), &files);
    let arguments = json!({ "input": "a.qmd", "to": "gfm" });
    assert_eq!(fixture.files_of(&project, arguments.clone()), ["a.md"]);
    std::fs::write(project.root.join("a.qmd"), "{{< include _part.txt >}}\n").unwrap();
    std::fs::write(project.root.join("_part.txt"), b"caf\xe9\n").unwrap();
    assert_has(&fixture.failure_of(&project, arguments), &["_part.txt could not be made inert"]);
}
