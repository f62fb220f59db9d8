//! A render replaces its own outputs and nothing else, however it ends.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::json;

use super::{Fixture, HEADER, assert_has, eventually, exists};
use crate::support::{Folder, editor};

/// Names that the renderers use for `doc`, in some format or other.
const NAMESAKES: [&str; 14] = [
    "doc.aux",
    "doc.html.md",
    "doc.ipynb",
    "doc.knit.md",
    "doc.log",
    "doc.md",
    "doc.quarto_ipynb",
    "doc.rmarkdown",
    "doc.tex",
    "doc.typ",
    "doc.typst.md",
    "doc_files/data.csv",
    "doc_files/figure-html/drawn-1.png",
    "doc_files/raw/.notes",
];

const READS_AND_DRAWS: &str =
    "```{r drawn}\nstopifnot(readLines('doc_files/data.csv') == 'mine')\nplot(1)\n```\n";

/// Hides LaTeX from the renderer, whose PDF then fails after pandoc has written the `.tex`.
const NO_LATEX: &str = "```{r}\nSys.setenv(PATH = '/none', HOME = '/none')\n```\n";

fn write_all(folder: &Folder, names: &[&str]) {
    names.iter().for_each(|name| drop(folder.write(name, "mine\n")));
}

fn is_intact(path: impl AsRef<Path>) -> bool {
    std::fs::read(path).is_ok_and(|bytes| bytes == b"mine\n")
}

fn displaced<'a>(folder: &Folder, names: &[&'a str]) -> Vec<&'a str> {
    names.iter().copied().filter(|name| !is_intact(folder.path(name))).collect()
}

#[track_caller]
fn assert_intact(folder: &Folder, names: &[&str]) {
    assert_eq!(displaced(folder, names), [""; 0]);
}

/// Renders beside all the namesakes, and expects them as they were and just `output` to be new.
#[track_caller]
fn check(name: &str, text: &str, format: &str, output: Option<&str>) {
    let mut fixture = Fixture::new();
    write_all(&fixture.folder, &NAMESAKES);
    let mut expected = fixture.folder.names();
    expected.extend([name].into_iter().chain(output).map(str::to_owned));
    expected.sort();
    let reply = fixture.render(name, text, json!({ "format": format }));
    assert_eq!(reply.is_error, output.is_none(), "{}", reply.text);
    assert_intact(&fixture.folder, &NAMESAKES);
    // Quarto keeps Typst's packages there.
    let mut names = fixture.folder.names();
    names.retain(|name| name != ".quarto");
    assert_eq!(names, expected);
}

#[test]
#[ignore = "needs R"]
fn rmarkdown_spares_them() {
    check("doc.Rmd", HEADER, "html_document", Some("doc.html"));
    check("doc.Rmd", &format!("{HEADER}{READS_AND_DRAWS}"), "all", Some("doc.html"));
    check("doc.Rmd", &format!("{HEADER}{READS_AND_DRAWS}"), "docx", Some("doc.docx"));
    check("doc.Rmd", &format!("{HEADER}{NO_LATEX}"), "pdf_document", None);
    let fails = format!("{HEADER}{READS_AND_DRAWS}\n`r nothing`\n");
    check("doc.Rmd", &fails, "html_document", None);
}

#[test]
#[ignore = "needs R, Quarto and Jupyter"]
fn quarto_spares_them() {
    let embedded = "---\ntitle: T\nembed-resources: true\n---\n\n";
    check("doc.qmd", &format!("{embedded}{READS_AND_DRAWS}"), "html", Some("doc.html"));
    check("doc.qmd", &format!("{HEADER}```{{python}}\n1\n```\n"), "typst", Some("doc.pdf"));
    let broken = format!("{HEADER}```{{=typst}}\n#nothing()\n```\n");
    check("doc.qmd", &broken, "typst", None);
}

#[test]
#[ignore = "needs R and Quarto"]
fn what_the_header_asks_for_is_an_output() {
    let mut fixture = Fixture::new();
    write_all(&fixture.folder, &NAMESAKES);
    let header =
        "---\ntitle: T\noutput:\n  html_document: {keep_md: true, self_contained: false}\n---\n\n";
    fixture.render("doc.Rmd", &format!("{header}{READS_AND_DRAWS}"), json!({})).ok();
    fixture.render("doc.qmd", "---\nformat:\n  typst: {keep-typ: true}\n---\n", json!({})).ok();
    let outputs = ["doc.md", "doc.typ", "doc_files/figure-html/drawn-1.png"];
    assert_eq!(displaced(&fixture.folder, &NAMESAKES), outputs);
    assert!(outputs.iter().all(|name| exists(fixture.folder.path(name))));
}

#[test]
#[ignore = "needs R"]
fn a_markdown_preview_does_not_replace_the_page() {
    let mut fixture = Fixture::new();
    write_all(&fixture.folder, &["doc.html"]);
    fixture.render("doc.Rmd", HEADER, json!({ "format": "github_document" })).ok();
    assert_intact(&fixture.folder, &["doc.html"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn what_the_code_changes_stays_changed() {
    let code = "```{r}\nwriteLines('new', 'doc.log')\nwriteLines('new', 'doc.tex')\n\
        writeLines('new', 'doc_files/data.csv')\nwriteLines('new', 'doc_files/result.csv')\n\
        writeLines('new', 'next')\nfile.rename('next', 'doc_files/raw/.notes')\n\
        file.remove('doc_files/old.csv')\n```\n";
    let changed = [
        "doc.log",
        "doc.tex",
        "doc_files/data.csv",
        "doc_files/result.csv",
        "doc_files/raw/.notes",
    ];
    for (name, end) in [("doc.Rmd", ""), ("doc.Rmd", "`r nothing`\n"), ("doc.qmd", "")] {
        let mut fixture = Fixture::new();
        write_all(&fixture.folder, &NAMESAKES);
        write_all(&fixture.folder, &["doc_files/old.csv"]);
        let text = format!("---\ntitle: T\nembed-resources: true\n---\n\n{code}\n{end}");
        assert_eq!(fixture.render(name, &text, json!({})).is_error, !end.is_empty());
        assert_eq!(changed.map(|it| fixture.folder.read(it)), ["new\n"; 5], "{name} {end}");
        if (name, end) == ("doc.Rmd", "") {
            assert!(!exists(fixture.folder.path("doc_files/old.csv")));
        }
    }
}

#[test]
#[ignore = "needs Quarto"]
fn a_project_keeps_its_other_outputs_and_the_files_beside_its_sources() {
    let mut fixture = Fixture::new();
    let book = json!({ "title": "My Book", "chapters": ["index.qmd", "doc.qmd"] });
    let config = json!({ "project": { "type": "book" }, "book": book });
    let own = [
        "_book/book.pdf",
        "_book/doc_files/a.txt",
        "My-Book.docx",
        "doc.html",
        "doc_files/data.csv",
    ];
    let mut files = vec![("index.qmd", "# Home\n"), ("doc.qmd", "# Doc\n")];
    files.extend(own.map(|name| (name, "mine\n")));
    // Quarto finds no project's files under a hidden folder, which the fixture's is.
    let project = fixture.project(json!({ "config": config }), &files);
    let path = project.root.join("doc.qmd");
    for format in ["html", "docx"] {
        fixture.server.call("render_document", json!({ "file_path": path, "format": format })).ok();
        assert_eq!(own.map(|name| project.read(name)), ["mine\n"; 5], "{format}");
    }
    assert_has(&project.read("_book/doc.html"), &["Doc"]);
    for execute in [true, false] {
        fixture.files_of(&project, json!({ "to": "html", "execute": execute }));
        assert_eq!(own.map(|name| project.read(name)), ["mine\n"; 5], "{execute}");
        assert!(exists(project.root.join("_book/My-Book.docx")));
    }
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_failure_leaves_the_files_of_somebody_elses_render() {
    let mut fixture = Fixture::new();
    let config =
        json!({ "project": { "type": "book" }, "book": { "chapters": ["index.qmd", "b.qmd"] } });
    let waits = "# A\n\n```{r}\nfile.create('started')\nwhile (!file.exists('go')) Sys.sleep(0.05)\nstop('no')\n```\n";
    let project =
        fixture.project(json!({ "config": config }), &[("index.qmd", waits), ("b.qmd", "# B\n")]);
    let arguments = json!({ "file_path": project.root.join("index.qmd"), "format": "html" });
    let id = fixture.server.start_call("render_document", arguments);
    eventually("our render starts", || exists(project.root.join("started")));
    // What `quarto render b.qmd` has on disk while its code runs.
    let theirs = [".quarto/quarto-session-temp1/a", "b.rmarkdown", "b_files/figure-html/p-1.png"];
    for path in theirs.iter().chain(&["go"]).map(|name| project.root.join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "theirs").unwrap();
    }
    assert_has(&fixture.server.finish_call(&id).error(), &["index.qmd, cell 1"]);
    assert_eq!(theirs.map(|name| project.read(name)), ["theirs"; 3]);
    assert!(!exists(project.root.join("index.rmarkdown")));
}

#[cfg(unix)]
#[test]
#[ignore = "needs Quarto"]
fn a_links_target_is_spared_too() {
    let mut fixture = Fixture::new();
    write_all(&fixture.folder, &["real.typ"]);
    std::os::unix::fs::symlink("real.typ", fixture.folder.path("doc.typ")).unwrap();
    fixture.render("doc.qmd", HEADER, json!({ "format": "typst" })).ok();
    assert_intact(&fixture.folder, &["real.typ", "doc.typ"]);
    assert!(Path::new(&fixture.folder.path("doc.typ")).is_symlink());
}

/// Starts a render that waits at its very end, when Quarto has deleted what it was going to.
/// Returns its process, the document, and the paths of the user's files.
fn render_until_displaced(fixture: &mut Fixture) -> (Child, PathBuf, Vec<PathBuf>) {
    let formats = json!({ "html": { "embed-resources": true }, "typst": "default" });
    let config = json!({ "project": { "post-render": "_wait.R" }, "format": formats });
    let document = format!("{HEADER}```{{r drawn}}\nplot(1)\n```\n");
    let script = "if (!file.exists('ended') && file.create('ended')) Sys.sleep(600)\n";
    let mut files = vec![("doc.qmd", &*document), ("_wait.R", script)];
    // In a project, Quarto fails on a file that lies directly in `doc_files`.
    let own = NAMESAKES.into_iter().filter(|name| *name != "doc_files/data.csv");
    files.extend(own.clone().map(|name| (name, "mine\n")));
    let root = fixture.project(json!({ "config": config }), &files).root;
    let path = root.join("doc.qmd");
    let mut process = editor().arg("render").arg(&path).stdout(Stdio::null()).spawn().unwrap();
    eventually("the render gets there", || {
        assert!(process.try_wait().unwrap().is_none(), "the render has ended");
        exists(root.join("ended"))
    });
    assert!(!exists(root.join("doc_files/raw/.notes")) && !exists(root.join("doc.typ")));
    (process, path, own.map(|name| root.join(name)).collect())
}

#[test]
#[ignore = "needs R and Quarto"]
fn they_come_back_after_the_program_is_killed() {
    let mut fixture = Fixture::new();
    let (mut process, _, own) = render_until_displaced(&mut fixture);
    process.kill().unwrap();
    process.wait().unwrap();
    eventually("all is back", || own.iter().all(is_intact));
}

#[cfg(unix)]
#[test]
#[ignore = "needs R and Quarto"]
fn the_next_render_brings_them_back_if_the_watcher_is_killed_too() {
    use crate::support::program;
    let mut fixture = Fixture::new();
    let (mut process, path, own) = render_until_displaced(&mut fixture);
    let listing = program("ps").args(["-A", "-ww", "-o", "ppid=,pid=,args="]).output().unwrap();
    let listing = String::from_utf8_lossy(&listing.stdout);
    let watcher = listing.lines().find_map(|line| {
        let ids = line.trim_start().strip_prefix(&format!("{} ", process.id()))?;
        ids.split_whitespace().next().filter(|_| line.contains("watch-render"))
    });
    program("sh").args(["-c", &format!("kill -KILL {}", watcher.unwrap())]).status().unwrap();
    process.kill().unwrap();
    process.wait().unwrap();
    assert!(!own.iter().all(is_intact));
    fixture.server.call("render_document", json!({ "file_path": path })).ok();
    assert!(own.iter().all(is_intact));
}

#[cfg(unix)]
#[test]
#[ignore = "needs R"]
fn backups_outlast_a_folder_that_is_away() {
    let mut fixture = Fixture::new();
    fixture.folder.write("here/a_files/data.csv", "mine");
    let code = "unlink('a_files', recursive = TRUE)\nfile.rename(getwd(), '../away')\nstop('boom')";
    let text = format!("---\ntitle: T\n---\n\n```{{r}}\n{code}\n```\n");
    let error = fixture.render("here/a.Rmd", &text, json!({})).error();
    assert_has(&error, &["could not be put back", "here is gone"]);
    std::fs::rename(fixture.folder.path("away"), fixture.folder.path("here")).unwrap();
    fixture.render("here/a.Rmd", "---\ntitle: T\n---\n", json!({})).ok();
    assert_eq!(fixture.folder.read("here/a_files/data.csv"), "mine");
}
