//! Renders that work.

use serde_json::{Value, json};

use super::{Fixture, HEADER, assert_has, assert_lacks, outputs};
use crate::support::{Folder, editor};

fn starts_with(fixture: &Fixture, name: &str, magic: &[u8]) -> bool {
    std::fs::read(fixture.folder.path(name)).unwrap().starts_with(magic)
}

#[test]
#[ignore = "needs R"]
fn rmarkdown_makes_html_and_word_from_an_awkward_file() {
    let mut fixture = Fixture::new();
    let text = "\u{feff}---\r\ntitle: Été\r\noutput:\r\n  html_document: default\r\n  word_document: default\r\n---\r\n\r\nSum `r 40 + 2`, `r length(ls(globalenv()))` left";
    let reply = fixture.render("mes données/bilan  d'été.RMD", text, json!({ "format": "all" }));
    let names = ["mes données/bilan--d-été.html", "mes données/bilan--d-été.docx"];
    assert_eq!(outputs(&fixture, &reply), names);
    assert_has(&fixture.folder.read(names[0]), &["Sum 42, 0 left", "Été"]);
    assert!(starts_with(&fixture, names[1], b"PK"));
}

#[test]
#[ignore = "needs Quarto"]
fn quarto_makes_html_word_and_typst_pdf_and_warns() {
    let mut fixture = Fixture::new();
    let text = "\u{feff}---\r\ntitle: T\r\nformat:\r\n  html: default\r\n  docx: default\r\n  typst: default\r\n---\r\n\r\nSee @fig-none";
    let reply = fixture.render("l'été [1] x.qmd", text, json!({}));
    let names = ["html", "docx", "pdf"].map(|it| format!("l'été [1] x.{it}"));
    assert_eq!(outputs(&fixture, &reply), names);
    assert!(starts_with(&fixture, &names[1], b"PK") && starts_with(&fixture, &names[2], b"%PDF"));
    let warnings = &reply.result["structuredContent"]["warnings"];
    assert_eq!(*warnings, json!(["Unable to resolve crossref @fig-none"]));
}

#[test]
#[ignore = "needs Quarto"]
fn a_projects_document_is_found_in_its_output_folder() {
    let mut fixture = Fixture::new();
    // Quarto finds no project's files under a hidden folder, which the fixture's is.
    let config = json!({ "project": { "output-dir": "out" }, "format": { "gfm": "default", "docx": "default" } });
    let project = fixture.project(
        json!({ "config": config }),
        &[("posts/a.qmd", HEADER), ("out/posts/old.docx", "")],
    );
    let [input, markdown, word] =
        ["posts/a.qmd", "out/posts/a.md", "out/posts/a.docx"].map(|it| project.root.join(it));
    let reply = fixture.server.call("render_document", json!({ "file_path": input }));
    assert_eq!(
        reply.result["structuredContent"]["outputs"],
        json!([markdown, word]),
        "{}",
        reply.text
    );
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_byte_order_mark_does_not_hide_the_header_from_quarto() {
    let mut fixture = Fixture::new();
    let text = "---\ntitle: T\nauthor: [A, B]\nformat: gfm\nexecute:\n  echo: false\ninclude-after-body: end.txt\n---\n\n```{r}\n6 * 7\n```\n";
    fixture.folder.write("end.txt", "The end");
    fixture.render("clean.qmd", text, json!({})).ok();
    fixture.render("marked.qmd", &format!("\u{feff}{text}"), json!({})).ok();
    assert_eq!(fixture.folder.read("marked.md"), fixture.folder.read("clean.md"));
    assert_lacks(&fixture.folder.read("marked.md"), &["6 * 7"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn params_arrive_as_data() {
    let mut fixture = Fixture::new();
    let text = "---\nparams:\n  id: x\n  note: x\n  size: 1\n  tags: x\n---\n\n```{r}\nstopifnot(identical(params$id, '007'), params$size == 2.5, identical(params$tags, c('a', '1')))\nwriteLines(params$note, 'note.txt')\n```\n";
    let note = "\"); stop('é') #\n`r 1`: !expr \\n";
    let params = json!({ "id": "007", "note": note, "size": 2.5, "tags": ["a", "1"] });
    for (name, format) in [("r/a.Rmd", "md_document"), ("q/a.qmd", "gfm")] {
        fixture.render(name, text, json!({ "params": params, "format": format })).ok();
        assert_eq!(fixture.folder.read(&format!("{}note.txt", &name[..2])), format!("{note}\n"));
    }
    let error = fixture.render("r/a.Rmd", text, json!({ "params": { "other": 1 } })).error();
    assert_has(&error, &["other", "Declare each"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_format_is_never_code() {
    let mut fixture = Fixture::new();
    for format in ["file.create('made')", "html_document;q()", "a\nb", "quit", "png"] {
        assert_has(
            &fixture.render("a.Rmd", HEADER, json!({ "format": format })).error(),
            &["format"],
        );
    }
    assert_has(
        &fixture.render("a.qmd", HEADER, json!({ "format": "--help" })).error(),
        &["format"],
    );
    let error = fixture.render("a.qmd", HEADER, json!({ "format": "word_document" })).error();
    assert_has(&error, &["word_document", "docx"]);
    assert_eq!(fixture.folder.names(), ["a.Rmd", "a.qmd"]);
}

#[test]
#[ignore = "needs R"]
fn rmarkdown_warns_and_reports_progress() {
    let mut fixture = Fixture::new();
    let text = "---\ntitle: T\noutput: bookdown::html_document2\n---\n\n\\@ref(fig:none) ![](none.png)\n\n```{r one}\n1\n```\n\n```{r two}\n2\n```\n";
    let arguments = json!({ "file_path": fixture.folder.write("a.Rmd", text) });
    let call = json!({ "name": "render_document", "arguments": arguments, "_meta": { "progressToken": 1 } });
    let id = fixture.server.send("tools/call", call);
    let text = fixture.server.finish_call(&id).ok();
    assert_has(
        &text,
        &["Warning: The label(s) fig:none not found", "Warning: Could not fetch resource none.png"],
    );
    let mut steps: Vec<_> =
        fixture.server.inbox.iter().map(|it| it["params"]["message"].clone()).collect();
    steps.retain(|message| message != "Waiting for the renderer");
    steps.dedup();
    assert_eq!(steps, ["one", "two"]);
}

#[test]
#[ignore = "needs R"]
fn the_command_line_renders_and_fails() {
    let folder = Folder::new();
    folder.write("a.Rmd", "---\nparams:\n  id: x\n---\n\nId `r params$id`\n");
    folder.write("b.Rmd", format!("{HEADER}`r nothing`\n"));
    let render = |arguments: &[&str]| {
        editor().current_dir(folder.path("")).arg("render").args(arguments).output().unwrap()
    };
    let done = render(&["a.Rmd", "--format", "md_document", "--params", r#"{"id":"007"}"#]);
    assert_eq!(
        String::from_utf8_lossy(&done.stdout),
        format!("Rendered {}\n", folder.path("a.md"))
    );
    assert!(done.status.success() && done.stderr.is_empty());
    assert_eq!(folder.read("a.md").trim(), "Id 007");

    let failed = render(&["b.Rmd", "--json"]);
    let reply: Value = serde_json::from_slice(&failed.stdout).unwrap();
    assert_eq!((failed.status.code(), &reply["error"]["line"]), (Some(1), &json!(5)));
    assert_lacks(reply["error"]["message"].as_str().unwrap(), &["Calls:", "Execution halted"]);
}

#[cfg(unix)]
#[test]
fn a_file_name_is_never_code() {
    let mut fixture = Fixture::new();
    for name in ["a\"b.Rmd", "a`id`.Rmd", "a$HOME.Rmd", "a\nid.Rmd"] {
        assert_has(&fixture.render(name, HEADER, json!({})).error(), &["rename the file"]);
    }
}
