//! Which R and Python a render starts, and with which of the project's settings.

use serde_json::json;

use super::{Fixture, HEADER, assert_has, exists};
use crate::support::program;

/// Writes down the profile that ran, a variable from `.Renviron`, and the working folder.
const REPORT: &str = "```{r}\nwriteLines(paste(getOption('tide'), Sys.getenv('TIDE'), basename(getwd()), basename(.libPaths()[1])), 'seen')\n```\n";

#[test]
#[ignore = "needs R and Quarto"]
fn r_starts_where_the_nearest_profile_is() {
    let mut fixture = Fixture::new();
    let seen_by = |fixture: &mut Fixture, name: &str, format: &str| {
        let name = format!("a/b/{name}");
        fixture.render(&name, &format!("{HEADER}{REPORT}"), json!({ "format": format })).ok();
        fixture.folder.read("a/b/seen").trim().to_owned()
    };
    let check = |fixture: &mut Fixture, expected: &str| {
        assert_eq!(seen_by(fixture, "doc.Rmd", "md_document"), expected);
        assert_eq!(seen_by(fixture, "doc.qmd", "gfm"), expected);
    };
    fixture.folder.write("renv.lock", "{}");
    fixture.folder.write(".Rprofile", "source(\"renv/activate.R\")\n");
    fixture.folder.write("renv/activate.R", "options(tide = 'project')\n");
    fixture.folder.write(".Renviron", "TIDE=high\nR_LIBS=own\n");
    fixture.folder.write("own/README", "");
    check(&mut fixture, "project high b own");
    fixture.folder.write("_quarto.yml", "project:\n  type: default\n");
    check(&mut fixture, "project high b own");

    fixture.folder.write("a/.Rprofile", "options(tide = 'nearer')\n");
    fixture.folder.write("a/own/README", "");
    fixture.folder.write("_quarto.yml", "project:\n  pre-render: before.R\n");
    fixture.folder.write("before.R", "writeLines(getOption('tide'), 'before')\n");
    check(&mut fixture, "nearer high b own");
    assert_eq!(fixture.folder.read("before").trim(), "project");
}

#[cfg(unix)]
#[test]
#[ignore = "needs R and Quarto"]
fn the_r_that_the_project_names_is_used() {
    use std::os::unix::fs::PermissionsExt;
    let mut fixture = Fixture::new();
    let script =
        format!("#!/bin/sh\ntouch '{}'\nexec Rscript \"$@\"\n", fixture.folder.path("used"));
    let rscript = fixture.folder.write("bin/Rscript", script);
    std::fs::set_permissions(&rscript, std::fs::Permissions::from_mode(0o755)).unwrap();
    fixture.folder.write("_quarto.yml", "format: gfm\n");
    fixture.folder.write("_environment", format!("QUARTO_R={rscript}\n"));
    fixture.render("a.qmd", &format!("{HEADER}```{{r}}\n1\n```\n"), json!({})).ok();
    assert!(exists(fixture.folder.path("used")));
}

#[test]
#[ignore = "needs Quarto and Jupyter"]
fn python_is_that_of_the_projects_venv() {
    let mut fixture = Fixture::new();
    let venv = fixture.folder.path(".venv");
    let arguments = ["-m", "venv", "--system-site-packages", "--without-pip", &venv];
    assert!(program("python").args(arguments).status().unwrap().success());
    let text = format!("{HEADER}```{{python}}\nimport sys\nprint(sys.prefix)\n```\n");
    fixture.render("a.qmd", &text, json!({ "format": "gfm" })).ok();
    assert_has(&fixture.folder.read("a.md"), &[&venv]);
    fixture.folder.write("_quarto.yml", "format: gfm\n");
    fixture.render("sub/a.qmd", &text, json!({})).ok();
    assert_has(&fixture.folder.read("sub/a.md"), &[&venv]);
}

#[test]
fn broken_settings_are_reported_in_their_own_file() {
    let files = [
        ("q/_quarto.yml", "q/sub/a.qmd"),
        ("m/_metadata.yml", "m/a.qmd"),
        ("s/_site.yml", "s/a.Rmd"),
        ("o/_output.yml", "o/a.Rmd"),
        ("b/_bookdown.yml", "b/a.Rmd"),
    ];
    let mut fixture = Fixture::new();
    for (settings, document) in files {
        let path = fixture.folder.write(settings, "a: 1\nb: 2\na: 3\n");
        let reply = fixture.render(document, HEADER, json!({}));
        let error = &reply.result["structuredContent"]["error"];
        assert_eq!((&error["file"], &error["line"]), (&json!(path), &json!(3)));
        assert_has(&reply.error(), &["the key `a` is repeated"]);
    }
}
