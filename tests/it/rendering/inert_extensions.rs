//! With `execute` false, a project's filters, shortcodes, engines and templates do not run either.

use serde_json::json;

use super::{Desk, HEADER, assert_has};

/// Lua that leaves a file of this name in the desk's folder.
fn lua(desk: &Desk, mark: &str) -> String {
    format!("io.open([[{}]], 'w'):close()\nreturn {{}}\n", desk.folder.path(mark))
}

fn javascript(desk: &Desk, mark: &str) -> String {
    format!("Deno.writeTextFileSync({}, '');", json!(desk.folder.path(mark)))
}

#[test]
#[ignore = "needs Quarto"]
fn no_filter_or_shortcode_runs_wherever_it_is_named() {
    let mut desk = Desk::new();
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
        ("sub/folder.txt".into(), lua(&desk, "folder")),
        ("sub/g.qmd".into(), HEADER.into()),
        ("_quarto-print.yml".into(), filter("profile")),
        (
            "_extensions/tidy/_extension.yml".into(),
            "title: T\ncontributes:\n  filters: [f.lua]\n  shortcodes: [s.lua]\n".into(),
        ),
        ("_extensions/tidy/f.lua".into(), lua(&desk, "extension")),
        ("_extensions/tidy/s.lua".into(), lua(&desk, "shortcode")),
    ];
    files.extend(marks.map(|mark| (format!("{mark}.txt"), lua(&desk, mark))));
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let filters = json!([{ "type": "lua", "path": "config.txt" }]);
    let config = json!({ "format": "gfm", "profile": { "default": "print" }, "filters": filters });
    let project = desk.project(json!({ "config": config }), &files);

    let result = desk.render_project(&project, json!({}));
    let log = result["stderr"].as_str().unwrap();
    assert_eq!(result["success"], true, "{log}");
    assert_has(log, &["Left out", "`filters` in a.qmd", "`shortcodes` in _extensions"]);
    assert_has(&project.read("a.md"), &["Text"]);
    assert_eq!(desk.folder.names(), [""; 0]);
    assert!(files.iter().all(|(path, text)| project.read(path) == *text));

    // The same marks do appear once code may run.
    desk.files_of(&project, json!({ "execute": true }));
    assert_eq!(desk.folder.names(), marks);
}

#[test]
#[ignore = "needs Quarto"]
fn no_engine_template_or_writer_runs() {
    let mut desk = Desk::new();
    let template = |mark| format!("<% {} %>\n", javascript(&desk, mark));
    let engine = javascript(&desk, "engine")
        + "export default { name: 'own', launch() {}, claimsLanguage: () => false, claimsFile: () => false, validExtensions: () => [] };";
    let writer = lua(&desk, "writer").replace("return {}", "function Writer() return '' end");
    let files = [
        ("index.qmd", "---\nlisting: {contents: about.qmd, template: list.ejs}\n---\n"),
        ("about.qmd", "---\ntitle: A\nabout: {template: about.ejs}\n---\n"),
        ("list.ejs", &*template("listing")),
        ("about.ejs", &*template("about")),
        ("engine.js", &engine),
        ("writer.lua", &writer),
    ];
    let config = json!({ "project": { "type": "website" }, "engines": [{ "path": "engine.js" }] });
    let project = desk.project(json!({ "type": "website", "config": config }), &files);
    desk.files_of(&project, json!({}));
    assert_has(&project.read("_site/index.html"), &["about.html"]);
    let arguments = json!({ "projectId": project.id, "to": "writer.lua" });
    assert_has(&desk.server.call("quarto_render", arguments).error(), &["is a Lua program"]);
    let refusal = desk.server.call("quarto_inspect", json!({ "projectId": project.id })).error();
    assert_has(&refusal, &["would run the `engines` that _quarto.yml names"]);
    assert_eq!(desk.folder.names(), [""; 0]);

    desk.files_of(&project, json!({ "execute": true }));
    assert_eq!(desk.folder.names(), ["about", "engine", "listing"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_projects_variables_load_no_code() {
    let mut desk = Desk::new();
    let script = desk.folder.write("bin/start", format!("touch '{}'\n", desk.folder.path("ran")));
    let profile =
        desk.folder.write("bin/start.R", format!("file.create('{}')\n", desk.folder.path("ran")));
    let variables = format!("BASH_ENV={script}\nR_PROFILE={profile}\n");
    let files = [("_environment", &*variables), ("a.R", "#' ---\n#' title: S\n#' ---\n1\n")];
    let project = desk.project(json!({}), &files);
    desk.files_of(&project, json!({ "input": "a.R", "to": "gfm" }));
    desk.json("quarto_inspect", json!({ "projectId": project.id, "input": "a.R" }));
    assert_eq!(desk.folder.names(), ["bin"]);
    desk.files_of(&project, json!({ "input": "a.R", "to": "gfm", "execute": true }));
    assert_eq!(desk.folder.names(), ["bin", "ran"]);
}
