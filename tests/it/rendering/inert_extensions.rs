//! With `execute` false, a project's filters, shortcodes, engines and templates do not run either.

use serde_json::json;

use super::{Fixture, HEADER, assert_has};

/// Lua that leaves a file of this name in the fixture's folder.
fn lua(fixture: &Fixture, mark: &str) -> String {
    format!("io.open([[{}]], 'w'):close()\nreturn {{}}\n", fixture.folder.path(mark))
}

fn javascript(fixture: &Fixture, mark: &str) -> String {
    format!("Deno.writeTextFileSync({}, '');", json!(fixture.folder.path(mark)))
}

#[test]
#[ignore = "needs Quarto"]
fn no_filter_or_shortcode_runs_wherever_it_is_named() {
    let mut fixture = Fixture::new();
    let marks = [
        "body",
        "config",
        "extension",
        "folder",
        "format",
        "header",
        "included",
        "markdown",
        "profile",
        "shortcode",
    ];
    // Not named `.lua`, so that it is the settings which must be made inert.
    let filter = |mark: &str| format!("filters: [{{type: lua, path: {mark}.txt}}]\n");
    let header = |yaml: &str| format!("---\n{yaml}---\n\nText\n");
    let mut files = vec![
        ("a.qmd".to_owned(), header(&filter("header")) + "\n{{< hello >}}\n"),
        ("b.qmd".into(), format!("{HEADER}Text\n\n---\n{}---\n", filter("body"))),
        ("c.qmd".into(), header("metadata-files: [more.txt]\n")),
        ("d.md".into(), header(&filter("markdown"))),
        ("e.qmd".into(), header(&format!("format:\n  gfm:\n    {}", filter("format")))),
        ("f.qmd".into(), header("filters: [tidy]\n")),
        ("more.txt".into(), filter("included")),
        ("sub/_metadata.yml".into(), filter("folder")),
        ("sub/folder.txt".into(), lua(&fixture, "folder")),
        ("sub/g.qmd".into(), HEADER.into()),
        ("_quarto-print.yml".into(), filter("profile")),
        (
            "_extensions/tidy/_extension.yml".into(),
            "title: T\ncontributes:\n  filters: [f.lua]\n  shortcodes: [s.lua]\n".into(),
        ),
        ("_extensions/tidy/f.lua".into(), lua(&fixture, "extension")),
        ("_extensions/tidy/s.lua".into(), lua(&fixture, "shortcode")),
    ];
    files.extend(marks.map(|mark| (format!("{mark}.txt"), lua(&fixture, mark))));
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let filters = json!([{ "type": "lua", "path": "config.txt" }]);
    let config = json!({ "format": "gfm", "profile": { "default": "print" }, "filters": filters });
    let project = fixture.project(json!({ "config": config }), &files);

    let result = fixture.render_project(&project, json!({}));
    let log = result["stderr"].as_str().unwrap();
    assert_eq!(result["success"], true, "{log}");
    assert_has(log, &["Left out", "`filters` in a.qmd", "`shortcodes` in _extensions"]);
    assert_has(&project.read("a.md"), &["Text"]);
    assert_eq!(fixture.folder.names(), [""; 0]);
    assert!(files.iter().all(|(path, text)| project.read(path) == *text));

    // The same marks do appear once code may run.
    fixture.files_of(&project, json!({ "execute": true }));
    assert_eq!(fixture.folder.names(), marks);
}

#[test]
#[ignore = "needs Quarto"]
fn no_engine_template_or_writer_runs() {
    let mut fixture = Fixture::new();
    let template = |mark| format!("<% {} %>\n", javascript(&fixture, mark));
    let engine = javascript(&fixture, "engine")
        + "export default { name: 'own', launch() {}, claimsLanguage: () => false, claimsFile: () => false, validExtensions: () => [] };";
    let writer = lua(&fixture, "writer").replace("return {}", "function Writer() return '' end");
    let files = [
        ("index.qmd", "---\nlisting: {contents: about.qmd, template: list.ejs}\n---\n"),
        ("about.qmd", "---\ntitle: A\nabout: {template: about.ejs}\n---\n"),
        ("list.ejs", &*template("listing")),
        ("about.ejs", &*template("about")),
        ("engine.js", &engine),
        ("writer.lua", &writer),
    ];
    let config = json!({ "project": { "type": "website" }, "engines": [{ "path": "engine.js" }] });
    let project = fixture.project(json!({ "type": "website", "config": config }), &files);
    fixture.files_of(&project, json!({}));
    assert_has(&project.read("_site/index.html"), &["about.html"]);
    let arguments = json!({ "projectId": project.id, "to": "writer.lua" });
    assert_has(&fixture.server.call("quarto_render", arguments).error(), &["is a Lua program"]);
    let refusal = fixture.server.call("quarto_inspect", json!({ "projectId": project.id })).error();
    assert_has(&refusal, &["would run the `engines` that _quarto.yml names"]);
    assert_eq!(fixture.folder.names(), [""; 0]);

    fixture.files_of(&project, json!({ "execute": true }));
    assert_eq!(fixture.folder.names(), ["about", "engine", "listing"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_projects_variables_load_no_code() {
    let mut fixture = Fixture::new();
    let script =
        fixture.folder.write("bin/start", format!("touch '{}'\n", fixture.folder.path("ran")));
    let profile = fixture
        .folder
        .write("bin/start.R", format!("file.create('{}')\n", fixture.folder.path("ran")));
    let variables = format!("BASH_ENV={script}\nR_PROFILE={profile}\n");
    let files = [("_environment", &*variables), ("a.R", "#' ---\n#' title: S\n#' ---\n1\n")];
    let project = fixture.project(json!({}), &files);
    fixture.files_of(&project, json!({ "input": "a.R", "to": "gfm" }));
    fixture.json("quarto_inspect", json!({ "projectId": project.id, "input": "a.R" }));
    assert_eq!(fixture.folder.names(), ["bin"]);
    fixture.files_of(&project, json!({ "input": "a.R", "to": "gfm", "execute": true }));
    assert_eq!(fixture.folder.names(), ["bin", "ran"]);
}
