//! The command line, with paths relative to the working directory.

use expect_test::expect;

use crate::support::{Folder, editor};

/// The exit code, standard output and standard error.
fn run(folder: &Folder, arguments: &[&str]) -> (i32, String, String) {
    let output = editor()
        .args(arguments)
        .current_dir(folder.path(""))
        .env("RMD_EDITOR_TOKEN", "s3cret")
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn call_prints_text_or_json_and_fails_with_one() {
    let folder = Folder::new();
    assert_eq!(
        run(
            &folder,
            &["call", "create_rmd", r#"{"file_path": "a.qmd", "body": "```{r a}\n1\n```"}"#]
        )
        .0,
        0
    );
    assert_eq!(folder.read("a.qmd"), "---\nformat: html\n---\n\n```{r a}\n1\n```\n");
    assert_eq!(
        run(&folder, &["call", "get_cell", r#"{"file_path": "a.qmd", "chunk": "a"}"#]),
        (0, "1\n".into(), String::new())
    );
    expect![[r#"
        {"cells":[{"index":0,"cell_type":"markdown","language":"","label":"","options":0,"lines":1,"skipped":false,"preview":""},{"index":1,"cell_type":"code","language":"r","label":"a","options":0,"lines":1,"skipped":false,"preview":"1"}],"cell_count":2}
    "#]].assert_eq(&run(&folder, &["outline", "a.qmd", "--json"]).1);
    for arguments in
        [["get_cell", r#"{"file_path": "a.qmd", "index": 9}"#], ["get_cell", "{"], ["get", "{}"]]
    {
        let (code, out, err) = run(&folder, &["call", arguments[0], arguments[1]]);
        assert!(code == 1 && out.is_empty() && err.starts_with("rmd-editor: "), "{err}");
    }
}

#[test]
fn check_walks_folders_and_fails_only_on_errors() {
    let folder = Folder::new();
    folder.write("a.Rmd", "```{r mesage=FALSE}\n```\n");
    folder.write("built/b.qmd", "---\na: [\n---\n");
    folder.write(".gitignore", "built/\n");
    let (code, out, _) = run(&folder, &["check"]);
    expect![[r#"
        0
        warning[misspelt-option]: `mesage` is not an option, and is ignored
         --> ./a.Rmd:1:7
          |
        1 | ```{r mesage=FALSE}
          |       ^^^^^^^^^^^^
          |
          = help: Write `message`.

        Checked 1 file: 0 errors, 1 warning.
    "#]]
    .assert_eq(&format!("{code}\n{out}"));
    let (code, out, _) = run(&folder, &["check", "--json", "built/b.qmd", "gone.Rmd"]);
    expect![[r#"
        1
        {"files":2,"errors":2,"warnings":0,"findings":[{"file":"built/b.qmd","line":2,"cell":-1,"severity":"error","code":"invalid-yaml-header","message":"the YAML header is not valid: while parsing a node, did not find expected node content","fix":"Set the key again with set_frontmatter_key."},{"file":"gone.Rmd","line":1,"cell":-1,"severity":"error","code":"unreadable-file","message":"the file does not exist; check the path, or make it with create_rmd","fix":""}]}
    "#]].assert_eq(&format!("{code}\n{out}"));
}

#[test]
fn check_covers_the_documents_that_git_tracks_and_fails_on_none() {
    let folder = Folder::new();
    folder.write("notes/tracked.Rmd", "---\na: [\n---\n");
    folder.write("notes/scratch.Rmd", "---\nb: [\n---\n");
    folder.write(".gitignore", "*\n");
    let (code, _, error) = run(&folder, &["check"]);
    assert!(code == 1 && error.contains("no .Rmd or .qmd file"), "{error}");
    for arguments in [&["init", "--quiet"][..], &["add", "--force", "notes/tracked.Rmd"]] {
        let mut git = crate::support::program("git");
        assert!(git.args(arguments).current_dir(folder.path("")).status().unwrap().success());
    }
    for place in [".", "notes", ".."] {
        let (code, out, _) = run(&folder, &["check", place]);
        assert!(
            code == 1 && out.contains("tracked.Rmd") && out.contains("Checked 1 file"),
            "{out}"
        );
    }
}

#[test]
fn config_prints_toml_for_codex() {
    let folder = Folder::new();
    expect![[r#"
        [mcp_servers.rmd-editor]
        url = "http://127.0.0.1:8123/mcp"
        bearer_token_env_var = "RMD_EDITOR_TOKEN"
        tool_timeout_sec = 660
    "#]]
    .assert_eq(&run(&folder, &["config", "codex", "--http", "8123"]).1);
}

#[test]
fn completions_know_the_commands() {
    assert!(run(&Folder::new(), &["completions", "bash"]).1.contains("--structured"));
}

#[test]
fn with_json_every_failure_is_json() {
    let folder = Folder::new();
    for command in [["outline", "no.Rmd"], ["parse", "no.Rmd"], ["call", "no"], ["run", "no.Rmd"]] {
        let (code, out, _) = run(&folder, &[command[0], command[1], "--json"]);
        let reply: serde_json::Value = serde_json::from_str(&out).unwrap();
        assert!(code == 1 && reply["error"].as_str().unwrap().contains("no"), "{out}");
    }
}
