//! The defaults file, and what it does to new projects.

use serde_json::json;

use super::{Fixture, HEADER, assert_has, assert_lacks, exists};

#[test]
fn defaults_survive_a_restart() {
    let mut fixture = Fixture::new();
    let path = fixture.folder.path("config/defaults.yml");
    assert_eq!(
        fixture.json("quarto_defaults_get", json!({})),
        json!({ "path": path, "metadata": {} })
    );
    let metadata =
        json!({ "author": [{ "name": "Zoë: \"Z\"", "id": "007" }], "n": "no", "toc": true });
    let stored = json!({ "path": path, "metadata": metadata });
    assert_eq!(fixture.json("quarto_defaults_set", json!({ "metadata": metadata })), stored);
    fixture.server = Fixture::server_in(&fixture.folder, &[]);
    assert_eq!(fixture.json("quarto_defaults_get", json!({})), stored);
    fixture.json("quarto_defaults_set", json!({ "metadata": {} }));
    assert_eq!(fixture.json("quarto_defaults_get", json!({}))["metadata"], json!({}));
    assert_eq!(std::fs::read_dir(fixture.folder.path("config")).unwrap().count(), 1);
}

#[test]
fn the_usual_place_is_under_the_config_folder() {
    let home = crate::support::Folder::new();
    let variables = [("QUARTO_MCP_DEFAULTS_FILE", ""), ("XDG_CONFIG_HOME", &*home.path("xdg"))];
    Fixture::with(&variables).json("quarto_defaults_set", json!({ "metadata": { "lang": "fr" } }));
    assert_eq!(home.read("xdg/quarto-cli-mcp/defaults.yml"), "lang: fr\n");
}

#[test]
fn a_broken_file_is_named_and_can_be_overwritten() {
    let mut fixture = Fixture::new();
    for broken in [&b"- a list"[..], b"a: [", b"text", b"a: \xff"] {
        let path = fixture.folder.write("config/defaults.yml", broken);
        for tool in ["quarto_defaults_get", "quarto_create_project"] {
            assert_has(&fixture.server.call(tool, json!({})).error(), &[&path]);
        }
    }
    fixture.json("quarto_defaults_set", json!({ "metadata": { "a": 1 } }));
    assert_eq!(fixture.json("quarto_defaults_get", json!({}))["metadata"], json!({ "a": 1 }));
}

#[test]
#[ignore = "needs Quarto"]
fn defaults_reach_subfolders_and_join_nobodys_authors() {
    let mut fixture = Fixture::new();
    let metadata = json!({ "author": [{ "name": "Dee Fault" }], "format": "docx", "lang": "fr" });
    fixture.json("quarto_defaults_set", json!({ "metadata": metadata }));
    let files =
        [("sub/a.qmd", HEADER), ("b.qmd", "---\ntitle: T\nauthor:\n  - name: Own Name\n---\n")];
    let project = fixture.project(json!({ "config": { "format": "html" } }), &files);
    fixture.files_of(&project, json!({}));
    assert_has(&project.read("sub/a.html"), &["Dee Fault", "lang=\"fr\""]);
    assert_has(&project.read("b.html"), &["Own Name"]);
    assert_lacks(&project.read("b.html"), &["Dee Fault"]);
    assert!(!exists(project.root.join("b.docx")));

    let project = fixture.project(json!({ "config": { "author": ["Project Own"] } }), &files);
    assert_eq!(fixture.files_of(&project, json!({ "input": "sub/a.qmd" })), ["sub/a.docx"]);
    assert_lacks(&project.read("_quarto.yml"), &["Dee Fault"]);

    let project =
        fixture.project(json!({}), &[files[0], ("sub/_metadata.yml", "author: [Folder Own]")]);
    fixture.files_of(&project, json!({ "input": "sub/a.qmd", "to": "html" }));
    assert_has(&project.read("sub/a.html"), &["Folder Own"]);
    assert_lacks(&project.read("sub/a.html"), &["Dee Fault"]);
}

#[test]
#[ignore = "needs Quarto"]
fn a_documents_authors_replace_the_default_under_either_key() {
    let mut fixture = Fixture::new();
    let own = |key| format!("---\ntitle: T\n{key}:\n  - name: Own Name\n---\n");
    let (one, many) = (own("author"), own("authors"));
    let files = [("one.qmd", &*one), ("many.qmd", &*many), ("none.qmd", HEADER)];
    for (key, execute) in [("author", false), ("authors", true)] {
        let project = fixture.project(json!({ "metadata": { key: ["Dee Fault"] } }), &files);
        fixture.files_of(&project, json!({ "execute": execute }));
        for page in ["one.html", "many.html"] {
            assert_has(&project.read(page), &[r#"<meta name="author" content="Own Name">"#]);
            assert_lacks(&project.read(page), &["Dee Fault"]);
        }
        assert_has(&project.read("none.html"), &[r#"<meta name="author" content="Dee Fault">"#]);
    }
}

#[test]
#[ignore = "needs Quarto"]
fn defaults_can_be_supplanted_or_declined_and_name_a_books_author() {
    let mut fixture = Fixture::new();
    fixture.json(
        "quarto_defaults_set",
        json!({ "metadata": { "author": "Dee Fault", "lang": "fr" } }),
    );
    let declined = fixture.project(json!({ "useDefaults": false }), &[]);
    assert_lacks(&declined.read("_quarto.yml"), &["Dee Fault"]);
    let book = fixture.project(json!({ "type": "book", "metadata": { "author": "Given" } }), &[]);
    let config = &fixture.json("quarto_inspect", json!({ "projectId": book.id }))["config"];
    assert_eq!(config["book"]["author"], "Given");
    assert_lacks(&book.read("_quarto.yml"), &["Dee Fault", "lang: fr"]);
}

#[test]
fn a_file_from_an_earlier_release_reads_the_same() {
    let mut fixture = Fixture::new();
    let written = "author:\n- name: 'Zoë: \"Z\"'\n  id: \"007\"\n\"n\": \"no\"\ntoc: true\nratio: 1.0\n\
        big: 9007199254740993\nnone: null\nlines: \"a\\nb\\n\"\nempty: {}\n";
    let by_hand = "base: &base {a: 1, b: 2}\nover: {<<: *base, b: 3}\nlang: no\ndate: 2024-01-02\n\
        size: 1e3\ncode: !expr f()\n2024: year\nnumbers: [1_000, 0b11, -0x1F]\n";
    fixture.folder.write("config/defaults.yml", format!("{written}{by_hand}"));
    let expected = json!({
        "author": [{ "name": "Zoë: \"Z\"", "id": "007" }], "n": "no", "toc": true, "ratio": 1.0,
        "big": 9_007_199_254_740_993_u64, "none": null, "lines": "a\nb\n", "empty": {},
        "base": { "a": 1, "b": 2 }, "over": { "a": 1, "b": 3 }, "lang": "no", "date": "2024-01-02",
        "size": 1000.0, "code": "f()", "2024": "year", "numbers": [1000, 3, -31],
    });
    assert_eq!(fixture.json("quarto_defaults_get", json!({}))["metadata"], expected);
}
