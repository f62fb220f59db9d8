//! Renders that work.

use serde_json::{Value, json};

use super::{Desk, HEADER, assert_has, assert_lacks, exists};
use crate::support::{Folder, Reply, editor};

#[track_caller]
fn outputs(desk: &Desk, reply: &Reply) -> Vec<String> {
    assert!(!reply.is_error, "{}", reply.text);
    let paths = reply.result["structuredContent"]["outputs"].as_array().unwrap().iter();
    let relative = |path: &str| {
        assert!(exists(path) && reply.text.contains(path), "{path}");
        path.strip_prefix(&desk.folder.path("")).unwrap().to_owned()
    };
    paths.filter_map(Value::as_str).map(relative).collect()
}

fn starts_with(desk: &Desk, name: &str, magic: &[u8]) -> bool {
    std::fs::read(desk.folder.path(name)).unwrap().starts_with(magic)
}

#[test]
#[ignore = "needs R"]
fn rmarkdown_makes_html_and_word_from_an_awkward_file() {
    let mut desk = Desk::new();
    let text = "\u{feff}---\r\ntitle: Été\r\noutput:\r\n  html_document: default\r\n  word_document: default\r\n---\r\n\r\nSum `r 40 + 2`, `r length(ls(globalenv()))` left";
    let reply = desk.render("mes données/bilan  d'été.RMD", text, json!({ "format": "all" }));
    let names = ["mes données/bilan--d-été.html", "mes données/bilan--d-été.docx"];
    assert_eq!(outputs(&desk, &reply), names);
    assert_has(&desk.folder.read(names[0]), &["Sum 42, 0 left", "Été"]);
    assert!(starts_with(&desk, names[1], b"PK"));
}

#[test]
#[ignore = "needs Quarto"]
fn quarto_makes_html_word_and_typst_pdf_and_warns() {
    let mut desk = Desk::new();
    let text = "\u{feff}---\r\ntitle: T\r\nformat:\r\n  html: default\r\n  docx: default\r\n  typst: default\r\n---\r\n\r\nSee @fig-none";
    let reply = desk.render("l'été [1] x.qmd", text, json!({}));
    let names = ["html", "docx", "pdf"].map(|it| format!("l'été [1] x.{it}"));
    assert_eq!(outputs(&desk, &reply), names);
    assert!(starts_with(&desk, &names[1], b"PK") && starts_with(&desk, &names[2], b"%PDF"));
    let warnings = &reply.result["structuredContent"]["warnings"];
    assert_eq!(*warnings, json!(["Unable to resolve crossref @fig-none"]));
}

#[test]
#[ignore = "needs Quarto"]
fn a_projects_document_is_found_in_its_output_folder() {
    let mut desk = Desk::new();
    // Quarto finds no project's files under a hidden folder, which the desk's is.
    let config = json!({ "project": { "output-dir": "out" }, "format": { "gfm": "default", "docx": "default" } });
    let project = desk.project(
        json!({ "config": config }),
        &[("posts/a.qmd", HEADER), ("out/posts/old.docx", "")],
    );
    let [input, markdown, word] =
        ["posts/a.qmd", "out/posts/a.md", "out/posts/a.docx"].map(|it| project.root.join(it));
    let reply = desk.server.call("render_document", json!({ "file_path": input }));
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
    let mut desk = Desk::new();
    let text = "---\ntitle: T\nauthor: [A, B]\nformat: gfm\nexecute:\n  echo: false\ninclude-after-body: end.txt\n---\n\n```{r}\n6 * 7\n```\n";
    desk.folder.write("end.txt", "The end");
    desk.render("clean.qmd", text, json!({})).ok();
    desk.render("marked.qmd", &format!("\u{feff}{text}"), json!({})).ok();
    assert_eq!(desk.folder.read("marked.md"), desk.folder.read("clean.md"));
    assert_lacks(&desk.folder.read("marked.md"), &["6 * 7"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn params_arrive_as_data() {
    let mut desk = Desk::new();
    let text = "---\nparams:\n  id: x\n  note: x\n  size: 1\n  tags: x\n---\n\n```{r}\nstopifnot(identical(params$id, '007'), params$size == 2.5, identical(params$tags, c('a', '1')))\nwriteLines(params$note, 'note.txt')\n```\n";
    let note = "\"); stop('é') #\n`r 1`: !expr \\n";
    let params = json!({ "id": "007", "note": note, "size": 2.5, "tags": ["a", "1"] });
    for (name, format) in [("r/a.Rmd", "md_document"), ("q/a.qmd", "gfm")] {
        desk.render(name, text, json!({ "params": params, "format": format })).ok();
        assert_eq!(desk.folder.read(&format!("{}note.txt", &name[..2])), format!("{note}\n"));
    }
    let error = desk.render("r/a.Rmd", text, json!({ "params": { "other": 1 } })).error();
    assert_has(&error, &["other", "Declare each"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_format_is_never_code() {
    let mut desk = Desk::new();
    for format in ["file.create('made')", "html_document;q()", "a\nb", "quit", "png"] {
        assert_has(&desk.render("a.Rmd", HEADER, json!({ "format": format })).error(), &["format"]);
    }
    assert_has(&desk.render("a.qmd", HEADER, json!({ "format": "--help" })).error(), &["format"]);
    let error = desk.render("a.qmd", HEADER, json!({ "format": "word_document" })).error();
    assert_has(&error, &["word_document", "docx"]);
    assert_eq!(desk.folder.names(), ["a.Rmd", "a.qmd"]);
}

#[test]
#[ignore = "needs R"]
fn rmarkdown_warns_and_reports_progress() {
    let mut desk = Desk::new();
    let text = "---\ntitle: T\noutput: bookdown::html_document2\n---\n\n\\@ref(fig:none) ![](none.png)\n\n```{r one}\n1\n```\n\n```{r two}\n2\n```\n";
    let arguments = json!({ "file_path": desk.folder.write("a.Rmd", text) });
    let call = json!({ "name": "render_document", "arguments": arguments, "_meta": { "progressToken": 1 } });
    let id = desk.server.send("tools/call", call);
    let text = desk.server.finish_call(&id).ok();
    assert_has(
        &text,
        &["Warning: The label(s) fig:none not found", "Warning: Could not fetch resource none.png"],
    );
    let mut steps: Vec<_> =
        desk.server.inbox.iter().map(|it| it["params"]["message"].clone()).collect();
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
    let mut desk = Desk::new();
    for name in ["a\"b.Rmd", "a`id`.Rmd", "a$HOME.Rmd", "a\nid.Rmd"] {
        assert_has(&desk.render(name, HEADER, json!({})).error(), &["rename the file"]);
    }
}
