//! Temporary projects: their results, their bounds and their end.

use serde_json::json;

use super::{Fixture, HEADER, assert_has, assert_lacks, eventually, exists};
use crate::support::{Server, editor};

#[test]
#[ignore = "needs R and Quarto"]
fn a_project_is_edited_rendered_inspected_and_removed() {
    let mut fixture = Fixture::new();
    let project = fixture.project(json!({}), &[("z.qmd", HEADER)]);
    let path = project.root.join("z.qmd").to_str().unwrap().to_owned();
    fixture
        .server
        .on(&path, "add_cell", json!({ "index": -1, "source": "6 * 7", "label": "sum" }))
        .ok();
    let arguments = json!({ "input": "z.qmd", "to": "gfm", "output": "b.md", "execute": true });
    let result = fixture.render_project(&project, arguments.clone());
    assert_eq!(
        result["files"],
        json!([{ "path": "b.md", "mimeType": "text/markdown" }]),
        "{result}"
    );
    assert_has(&project.read("b.md"), &["42"]);

    let inspected =
        fixture.json("quarto_inspect", json!({ "projectId": project.id, "input": "z.qmd" }));
    assert_eq!(inspected["engines"], json!(["knitr"]));

    fixture
        .server
        .on(&path, "append_to_cell", json!({ "chunk": "sum", "source": "stop('no')" }))
        .ok();
    let place = format!("{path}, cell 1, label sum, line 5 to 9");
    assert_has(&fixture.failure_of(&project, arguments), &[&place]);
    assert_has(&fixture.failure_of(&project, json!({ "execute": true, "to": "gfm" })), &[&place]);
    drop(fixture);
    assert!(!exists(&project.root));
}

#[test]
fn bad_arguments_are_errors() {
    let mut fixture = Fixture::new();
    for path in [
        "",
        "/tmp/a.qmd",
        "../a.qmd",
        "a/../../a",
        "-a.qmd",
        "./-a",
        ".",
        "./_quarto.yml",
        "_Metadata.yml",
    ] {
        let files = json!({ "files": [{ "path": path, "content": "" }] });
        assert_has(&fixture.server.call("quarto_create_project", files).error(), &["The path"]);
    }
    for kind in ["--help", "a b", ""] {
        assert_has(
            &fixture.server.call("quarto_create_project", json!({ "type": kind })).error(),
            &["type"],
        );
    }
    for tool in ["quarto_render", "quarto_inspect"] {
        assert_has(
            &fixture.server.call(tool, json!({ "projectId": ".." })).error(),
            &["no project"],
        );
    }
}

#[test]
#[ignore = "needs Quarto"]
fn an_unknown_type_is_an_error() {
    let error =
        Fixture::new().server.call("quarto_create_project", json!({ "type": "novel" })).error();
    assert_has(&error, &["novel", "website"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Quarto"]
fn nothing_leads_outside() {
    let mut fixture = Fixture::new();
    let outside = fixture.folder.write("outside/private.qmd", format!("{HEADER}private"));
    let project = fixture.project(json!({ "config": { "project": { "output-dir": "out" } } }), &[]);
    std::os::unix::fs::symlink(outside, project.root.join("link.qmd")).unwrap();
    std::os::unix::fs::symlink(fixture.folder.path("outside"), project.root.join("folder"))
        .unwrap();
    for mut arguments in [
        json!({ "input": "link.qmd" }),
        json!({ "input": "folder/private.qmd" }),
        json!({ "input": "../a.qmd" }),
        json!({ "input": "default.qmd", "output": "folder/a.html" }),
        json!({ "execute": true }),
    ] {
        arguments["projectId"] = project.id.clone();
        assert_has(
            &fixture.server.call("quarto_render", arguments).error(),
            &["outside the project"],
        );
    }
    fixture.server.call("quarto_inspect", json!({ "projectId": project.id })).error();
    assert_eq!(fixture.files_of(&project, json!({ "to": "gfm" })), ["out/default.md"]);

    std::fs::remove_dir_all(project.root.join("out")).unwrap();
    std::os::unix::fs::symlink(fixture.folder.path("outside"), project.root.join("out")).unwrap();
    fixture.server.call("quarto_render", json!({ "projectId": project.id, "to": "gfm" })).error();
    assert_eq!(std::fs::read_dir(fixture.folder.path("outside")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs Quarto"]
fn settings_cannot_send_the_output_outside() {
    let mut fixture = Fixture::new();
    let project = fixture.project(json!({ "config": { "metadata-files": ["more.yml"] } }), &[]);
    for (file, key, folder, execute) in [
        ("more.yml", "lib-dir", "../libs", true),
        ("_quarto.yml", "output-dir", &fixture.folder.path(""), false),
    ] {
        let settings = json!({ "project": { key: folder } }).to_string();
        std::fs::write(project.root.join(file), settings).unwrap();
        let arguments = json!({ "projectId": project.id, "execute": execute });
        let error = fixture.server.call("quarto_render", arguments).error();
        assert_has(&error, &[folder, "outside the project"]);
    }
    assert_eq!(fixture.folder.names(), [""; 0]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_project_keeps_to_its_budget() {
    let mut fixture = Fixture::with(&[("QUARTO_MCP_MAX_PROJECT_BYTES", "50000")]);
    let files = json!({ "files": [{ "path": "a.txt", "content": "a".repeat(50_001) }] });
    assert_has(&fixture.server.call("quarto_create_project", files).error(), &["50000 bytes"]);

    let text = format!("{HEADER}```{{r}}\nwriteBin(raw(60000), 'big.bin')\nSys.sleep(600)\n```\n");
    let project = fixture.project(json!({}), &[("a.qmd", &text)]);
    // HTML brings its libraries along.
    for execute in [true, false] {
        let error = fixture.failure_of(&project, json!({ "input": "a.qmd", "execute": execute }));
        assert_has(&error, &["QUARTO_MCP_MAX_PROJECT_BYTES"]);
        assert!(!exists(project.root.join("big.bin")) && !exists(project.root.join("a.html")));
    }
    assert_eq!(fixture.files_of(&project, json!({ "input": "a.qmd", "to": "gfm" })), ["a.md"]);
}

#[test]
#[ignore = "needs Quarto"]
fn time_and_output_are_limited_and_a_killed_server_leaves_nothing() {
    let mut fixture = Fixture::with(&[("QUARTO_MCP_RENDER_TIMEOUT_MS", "1")]);
    let project = fixture.project(json!({}), &[]);
    assert_has(&fixture.failure_of(&project, json!({})), &["timed out"]);
    fixture.server.process.kill().unwrap();
    eventually("the project goes", || !exists(&project.root));

    let mut fixture = Fixture::with(&[("QUARTO_MCP_MAX_OUTPUT_BYTES", "80")]);
    let project = fixture.project(json!({}), &[]);
    let result = fixture.render_project(&project, json!({ "input": "default.qmd", "to": "gfm" }));
    assert_has(result["stderr"].as_str().unwrap(), &["bytes left out", "Output created"]);
    assert_lacks(result["stderr"].as_str().unwrap(), &["metadata"]);
    assert!(
        fixture.json("quarto_inspect", json!({ "projectId": project.id }))["config"].is_object()
    );
}

#[test]
#[ignore = "needs Quarto"]
fn a_project_can_be_edited_whatever_the_root() {
    let mut fixture = Fixture::new();
    fixture.server =
        Server::from_command(editor().args(["serve", "--root", &fixture.folder.path("")]));
    let project = fixture.project(json!({ "useDefaults": false }), &[("a.qmd", "Old\n")]);
    let edit = json!({ "old_text": "Old", "new_text": "New" });
    fixture.server.on(project.root.join("a.qmd").to_str().unwrap(), "edit_text", edit).ok();
    assert_eq!(project.read("a.qmd"), "New\n");
}
