//! Each way in which a render fails, and the place that it is traced to.

use serde_json::json;

use super::{Fixture, HEADER, assert_has, assert_lacks};
use crate::support::Folder;

/// Renders the first file. The place reads `FILE, cell N, label L, line N`.
#[track_caller]
fn check(files: &[(&str, &str)], place: &str, message: &str) {
    let mut fixture = Fixture::new();
    let paths: Vec<_> = files.iter().map(|(name, text)| fixture.folder.write(name, text)).collect();
    let before = fixture.folder.names();
    let reply = fixture.server.on(&paths[0], "render_document", json!({}));
    let fault = reply.result["structuredContent"]["error"].clone();
    let text = reply.error();
    let first_line = format!("Render failed in {}:", fixture.folder.path(place));
    assert_eq!(text.lines().next(), Some(&*first_line), "{text}");
    assert_has(
        &text,
        &[message, fault["file"].as_str().unwrap(), &format!("line {}", fault["line"])],
    );
    assert_lacks(&text, &["\x1b", "quarto.js", "Execution halted"]);
    // Other renders of the project may be using Quarto's folder.
    let mut after = fixture.folder.names();
    after.retain(|name| name != ".quarto");
    assert_eq!(after, before);
}

/// Renders a body as both kinds of document. It starts on line 5.
#[track_caller]
fn check_both(body: &str, place: &str, message: &str) {
    for name in ["a b.Rmd", "a b.qmd"] {
        check(&[(name, &format!("{HEADER}{body}"))], &format!("{name}, {place}"), message);
    }
}

#[test]
#[ignore = "needs R and Quarto"]
fn chunk() {
    let body = "```{r a}\nplot(1)\n```\n\n```{r b}\nx <- 1\nparse(text = '1 2')\n```\n";
    check_both(body, "cell 3, label b, line 9 to 12", "unexpected numeric constant");
}

#[test]
#[ignore = "needs R and Quarto"]
fn inline_code() {
    check_both(
        "```{r}\n1\n```\n\na\n\nb `r nothing`\n\nc\n",
        "cell 2, line 11",
        "'nothing' not found",
    );
    let text = "\u{feff}---\r\ntitle: T\r\ndate: \"`r nothing`\"\r\n---\r\n";
    check(&[("a.Rmd", text)], "a.Rmd, frontmatter, line 3", "'nothing' not found");
}

#[test]
#[ignore = "needs R and Quarto"]
fn r_syntax() {
    let body = "```{r s}\n#| echo: false\n\nx <- 1\ny <- 2 3\n```\n";
    check_both(body, "cell 1, label s, line 9", "unexpected numeric constant");
}

#[test]
#[ignore = "needs R and Quarto"]
fn child_of_a_child() {
    // Under Quarto, a child's own children count from the outermost document.
    for (name, inner) in [("a.Rmd", "c.Rmd"), ("a.qmd", "sub/c.Rmd")] {
        let files = [
            (name, &*format!("{HEADER}```{{r, child='sub/b.Rmd'}}\n```\n")),
            ("sub/b.Rmd", &format!("b\n\n```{{r, child='{inner}'}}\n```\n")),
            ("sub/c.Rmd", "---\ntitle: C\n---\nc\n\n```{r inner}\nstop('deep')\n```\n"),
        ];
        check(&files, "sub/c.Rmd, cell 1, label inner, line 6 to 8", "deep");
    }
}

#[test]
#[ignore = "needs R and Quarto"]
fn in_and_after_includes() {
    let main = format!("{HEADER}{{{{< include _b.qmd >}}}}\n\n```{{r}}\n1\n```\n\n`r last`\n");
    let outer = ("_b.qmd", "b\r\n{{< include _c.qmd >}}\r\n\r\nb");
    let inner = |code| format!("c\n\n```{{r}}\n{code}\n```\n");
    check(&[("a.qmd", &main), outer, ("_c.qmd", &inner("1"))], "a.qmd, cell 2, line 11", "'last'");
    let files = [("a.qmd", &*main), outer, ("_c.qmd", &inner("stop('within')"))];
    check(&files, "_c.qmd, cell 1, line 3 to 5", "within");
    check(&[("a.qmd", &main)], "a.qmd, cell 0, line 5", "could not find file");
}

#[test]
#[ignore = "needs R and Quarto"]
fn duplicate_label() {
    let chunk = "```{r a}\n1\n```\n\n";
    check_both(&chunk.repeat(2), "cell 3, label a, line 9", "Duplicate chunk label 'a'");
    let main = format!("{HEADER}{chunk}```{{r, child='b.Rmd'}}\n```\n");
    let files = [("a.Rmd", &*main), ("b.Rmd", &format!("b\n\n{chunk}"))];
    check(&files, "b.Rmd, cell 1, label a, line 3", "Duplicate");
}

#[test]
#[ignore = "needs R and Quarto"]
fn header() {
    let text = "\n---\ntitle: T\nauthor: a: b\n---\n";
    check(&[("a.Rmd", text)], "a.Rmd, frontmatter, line 4", "mapping values are not allowed");
    check(&[("a.qmd", text)], "a.qmd, frontmatter, line 4", "bad indentation");
    let text = "---\ntitle: T\ntoc: maybe\n---\n";
    check(&[("a.qmd", text)], "a.qmd, frontmatter, line 3", "Field \"toc\"");
    let text = "---\ntitle: T\nauthor: !expr stop('unknown')\n---\n";
    check(&[("a.Rmd", text)], "a.Rmd, frontmatter, line 3", "unknown");
    check(
        &[("a.qmd", HEADER), ("_quarto.yml", "lang: en\ntoc: maybe\n")],
        "_quarto.yml, line 2",
        "toc",
    );
}

#[test]
#[ignore = "needs R and Quarto"]
fn chunk_options() {
    let body = "```{r a}\n#| echo: true\n#| fig-cap: a: b\n1\n```\n";
    check_both(body, "cell 1, label a, line 7", "fig-cap: a: b");
    let text = format!("{HEADER}```{{r a, echo=TRUE fig.cap='x'}}\n1\n```\n");
    check(&[("a.Rmd", &text)], "a.Rmd, cell 1, label a, line 5", "fig.cap");
    let parent = format!("{HEADER}```{{r, child='b.Rmd'}}\n```\n");
    let files = [("a.Rmd", &*parent), ("b.Rmd", &format!("b\n\n{body}"))];
    check(&files, "b.Rmd, cell 1, label a, line 5", "fig-cap: a: b");
}

#[test]
#[ignore = "needs Quarto and Jupyter"]
fn jupyter() {
    let first = format!("{HEADER}```{{python}}\nx = 1\n```\n\n");
    let text = format!("{first}```{{python}}\n#| label: two\n\ny = 0\nx / y\n```\n");
    check(&[("a.qmd", &text)], "a.qmd, cell 3, label two, line 13", "ZeroDivisionError");
    let text = format!("{first}`{{python}} x`\n\n`{{python}} nothing`\n");
    check(&[("a.qmd", &text)], "a.qmd, cell 2, line 11", "NameError");
}

#[test]
#[ignore = "needs R"]
fn code_that_quits_is_no_success() {
    let text = format!("{HEADER}```{{r bye}}\nquit(status = 0)\n```\n");
    check(&[("a b.Rmd", &text)], "a b.Rmd, cell 1, label bye, line 5 to 7", "ended early");
}

#[test]
#[ignore = "needs R and Quarto"]
fn no_latex() {
    let mut fixture = Fixture::new();
    let hide = "```{r}\nSys.setenv(PATH = '/none', HOME = '/none')\n```\n";
    let error =
        fixture.render("a.Rmd", &format!("{HEADER}{hide}"), json!({ "format": "pdf_document" }));
    assert_has(&error.error(), &["Install LaTeX"]);
    if which::which("lualatex").is_err() {
        let error =
            fixture.render("b.qmd", &format!("{HEADER}b\n"), json!({ "format": "pdf" })).error();
        assert_has(&error, &["No TeX installation", "Install LaTeX"]);
        assert_lacks(&error, &["documentclass"]);
    }
}

#[test]
#[ignore = "needs R"]
fn a_finished_format_keeps_its_figures_when_the_next_fails() {
    let mut fixture = Fixture::new();
    let text = "---\noutput:\n  md_document: default\n  word_document: default\n---\n\n```{r p}\nplot(1)\nstopifnot(!knitr::pandoc_to('docx'))\n```\n";
    fixture.render("a.Rmd", text, json!({ "format": "all" })).error();
    assert_eq!(fixture.folder.names(), ["a.Rmd", "a.md", "a_files"]);
    assert!(super::exists(fixture.folder.path("a_files/figure-markdown_strict/p-1.png")));
}

#[test]
#[ignore = "needs R and Quarto"]
fn a_page_keeps_its_figures_under_any_name() {
    let mut fixture = Fixture::new();
    let text = "---\nformat:\n  html: {output-file: page.html}\n  docx: {reference-doc: none.docx}\n---\n\n```{r p}\nplot(1)\n```\n";
    fixture.render("a.qmd", text, json!({})).error();
    let figure = "a_files/figure-html/p-1.png";
    assert_has(&fixture.folder.read("page.html"), &[figure]);
    assert!(super::exists(fixture.folder.path(figure)));
}

#[test]
#[ignore = "needs R"]
fn a_crash_in_a_later_format_names_its_chunk() {
    let mut fixture = Fixture::new();
    let text = "---\noutput:\n  md_document: default\n  word_document: default\n---\n\n```{r}\n1\n```\n\n```{r}\nif (knitr::pandoc_to('docx')) quit()\n```\n\n```{r}\n3\n```\n";
    let error = fixture.render("a.Rmd", text, json!({ "format": "all" })).error();
    assert_has(&error, &["a.Rmd, cell 3, line 11 to 13"]);
}

#[test]
#[ignore = "needs R"]
fn no_pandoc() {
    let mut fixture = Fixture::new();
    fixture
        .folder
        .write(".Rprofile", "Sys.setenv(PATH = '/none', RSTUDIO_PANDOC = '', HOME = '/none')\n");
    assert_has(&fixture.render("a.Rmd", HEADER, json!({})).error(), &["Install pandoc"]);
}

#[test]
fn no_renderer() {
    let empty = Folder::new();
    let path = empty.path("");
    let mut fixture = Fixture::with(&[("PATH", &path), ("CONDA_PREFIX", &path), ("R_HOME", &path)]);
    // The server also looks in the usual folders, from which nothing can be hidden.
    let usual = "/usr/local/bin:/usr/bin:/opt/homebrew/bin:/opt/quarto/bin";
    for (program, name, advice) in
        [("Rscript", "a.Rmd", "Install R"), ("quarto", "a.qmd", "quarto.org")]
    {
        if cfg!(target_os = "linux") && which::which_in(program, Some(usual), "/").is_err() {
            assert_has(&fixture.render(name, HEADER, json!({})).error(), &[advice]);
        }
    }
    assert_has(&fixture.render("a.qmd", HEADER, json!({ "timeout": 0 })).error(), &["positive"]);
}
