//! Arguments that come in another type than the schema names.

use expect_test::expect;
use serde_json::{Value, json};

use super::listing;
use crate::support::{Folder, Server};

#[test]
fn arguments_are_read_leniently_but_never_ignored() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "T\n");
    server.on(&path, "add_cell", json!({ "index": "-1", "source": 1, "label": null, "options": { "echo": false, "dpi": 96 } })).ok();
    server
        .on(
            &path,
            "set_frontmatter_key",
            json!({ "parents": "params", "key": "year", "value": 2020 }),
        )
        .ok();
    assert_eq!(server.on(&path, "get_cell", json!({ "index": 1.0 })).ok(), "1");
    assert_eq!(
        folder.read("doc.Rmd"),
        "---\nparams:\n  year: 2020\n---\nT\n\n```{r echo=FALSE, dpi=96}\n1\n```\n"
    );
    let mistakes = [
        json!({ "index": 0, "lang": "sql" }),
        json!({ "index": 0.5 }),
        json!({}),
        json!({ "index": 0, "cell_type": "raw" }),
    ];
    expect![[r#"
        add_cell has no parameter `lang`. It takes: file_path, index, source, cell_type, language, label, options.
        The parameter `index` of add_cell must be of type integer.
        Bad arguments for add_cell: missing field `index`.
        Bad arguments for add_cell: unknown variant `raw`, expected `code` or `markdown`.
    "#]].assert_eq(
        &mistakes.map(|arguments| server.on(&path, "add_cell", arguments).error() + "\n").concat(),
    );
}

#[test]
#[ignore = "needs Quarto"]
fn objects_may_come_as_json_text() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "");
    let options = r#"{"echo": false, "fig.cap": "'Yield'"}"#;
    server.on(&path, "add_cell", json!({ "index": -1, "source": "1", "options": options })).ok();
    assert_eq!(folder.read("doc.Rmd"), "```{r echo=FALSE, fig.cap='Yield'}\n1\n```\n");

    let arguments = json!({
        "config": r#"{"lang": "fr"}"#,
        "metadata": r#"{"toc": true}"#,
        "files": r#"[{"path": "a.qmd", "content": "Text"}]"#,
    });
    let reply = server.call("quarto_create_project", arguments).ok();
    let project: Value = serde_json::from_str(&reply).unwrap();
    let project = std::path::Path::new(project["path"].as_str().unwrap());
    let read = |name| std::fs::read_to_string(project.join(name)).unwrap();
    assert!(["lang: fr", "toc: true"].iter().all(|line| read("_quarto.yml").contains(line)));
    assert_eq!(read("a.qmd"), "Text");
}

#[test]
fn text_that_is_no_json_object_is_refused_wherever_one_is_wanted() {
    let (mut server, mut checked) = (Server::start(), Vec::new());
    for tool in listing(&[]) {
        let (name, parameters) =
            (tool["name"].as_str().unwrap(), &tool["inputSchema"]["properties"]);
        for (key, _) in parameters.as_object().unwrap().iter().filter(|it| it.1["type"] == "object")
        {
            assert_eq!(
                server.call(name, json!({ key: "{year: 2020}" })).error(),
                format!(
                    "The parameter `{key}` of {name} is text that is not valid JSON: key must be a \
                     string at line 1 column 2. Give an object, or its JSON as text."
                )
            );
            let refusal = server.call(name, json!({ key: "[2020]" })).error();
            assert!(refusal.contains(&format!("`{key}` of {name} must be of type object")));
            checked.push(key.clone());
        }
    }
    for key in ["params", "options", "config", "metadata"] {
        assert!(checked.iter().any(|it| it == key), "{key}");
    }
}
