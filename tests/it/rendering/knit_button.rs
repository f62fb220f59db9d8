//! An `.Rmd` renders as with RStudio's Knit button: `knit:`, `site:` and `_site.yml` count.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{Fixture, HEADER, assert_has, assert_lacks, eventually, exists, outputs};
use crate::support::{Reply, editor};

const WITH_PARAMS: &str = "params:\n  id: x\n---\n\nId `r params$id`\n";

fn with_knit(function: &str) -> String {
    format!("---\ntitle: T\nknit: |\n  {function}\n{WITH_PARAMS}")
}

fn render(fixture: &mut Fixture, name: &str, arguments: Value) -> Reply {
    fixture.server.on(&fixture.folder.path(name), "render_document", arguments)
}

fn book() -> Fixture {
    let fixture = Fixture::new();
    let header = "title: B\nsite: bookdown::bookdown_site\noutput: bookdown::gitbook";
    fixture.folder.write("index.Rmd", format!("---\n{header}\nparams:\n  id: x\n---\n\n# Start\n"));
    fixture.folder.write("01-one.Rmd", "# One {#one}\n\nSee \\@ref(two), id `r params$id`.\n");
    fixture.folder.write("02-two.Rmd", "# Two {#two}\n");
    fixture
}

#[test]
#[ignore = "needs R"]
fn a_knit_function_decides_where_the_output_goes() {
    let mut fixture = Fixture::new();
    let text = with_knit(
        "(function(input, encoding) rmarkdown::render(input, output_dir = 'out', quiet = TRUE))",
    );
    fixture.folder.write("sub/a_files/data.csv", "mine");
    let reply = fixture.render("sub/a.Rmd", &text, json!({}));
    assert_eq!(outputs(&fixture, &reply), ["sub/out/a.html"]);
    let arguments = json!({ "format": "md_document", "params": { "id": "007" } });
    let reply = fixture.render("sub/a.Rmd", &text, arguments);
    assert_eq!(outputs(&fixture, &reply), ["sub/out/a.md"]);
    assert_has(&fixture.folder.read("sub/out/a.md"), &["Id 007"]);
    assert_eq!(fixture.folder.read("sub/a_files/data.csv"), "mine");

    let text = with_knit(
        "function(input, ...) for (id in 1:2) rmarkdown::render(input, 'md_document', paste0(id, '.md'), params = list(id = id))",
    );
    let reply = fixture.render("b.Rmd", &text, json!({}));
    assert_eq!(outputs(&fixture, &reply), ["1.md", "2.md"]);
    let error = fixture.render("b.Rmd", &text, json!({ "params": { "id": 9 } })).error();
    assert_has(&error, &["`params` cannot be applied", "sets `id` itself"]);
    let error = fixture.render("b.Rmd", &text, json!({ "format": "docx" })).error();
    assert_has(&error, &["`format` cannot be applied", "chooses the format"]);
}

#[test]
#[ignore = "needs R"]
fn the_users_files_stay_under_the_names_that_a_knit_function_chooses() {
    let mut fixture = Fixture::new();
    let own = [
        "v1.2_files/data.csv",
        "out/b_files/data.csv",
        "out/a_files/data.csv",
        "c.tex",
        "out/a.knit.md",
    ];
    own.iter().for_each(|name| drop(fixture.folder.write(name, "mine")));
    let mut render_with = |arguments: &str, code: &str| {
        let knit = with_knit(&format!("function(x, ...) rmarkdown::render(x, {arguments})"));
        fixture.render("a.Rmd", &format!("{knit}\n```{{r}}\nplot(1)\n{code}\n```\n"), json!({}))
    };
    render_with("output_file = 'v1.2.html'", "").ok();
    render_with("output_file = 'b', output_dir = 'out', quiet = TRUE", "").ok();
    render_with("output_dir = 'out'", "").ok();
    render_with("intermediates_dir = 'out'", "").ok();
    let no_latex = "Sys.setenv(PATH = '/none', HOME = '/none')";
    let failed = render_with("'pdf_document', 'c.pdf', quiet = TRUE", no_latex);
    assert_has(&failed.error(), &["LaTeX"]);
    own.iter().for_each(|name| assert_eq!(fixture.folder.read(name), "mine", "{name}"));
}

#[test]
#[ignore = "needs R"]
fn a_change_made_during_a_failed_render_is_kept() {
    let changes =
        "```{r}\nfor (name in c('a.tex', 'a.html')) cat('new', file = name)\nstop('boom')\n```\n";
    let fail = |fixture: &mut Fixture, top: &str| {
        ["a.tex", "a.html"].iter().for_each(|name| drop(fixture.folder.write(name, "old")));
        let error = fixture.render("a.Rmd", &format!("{top}\n{changes}"), json!({})).error();
        assert_has(&error, &["boom"]);
        (["a.tex", "a.html"].map(|name| fixture.folder.read(name)), error)
    };
    let mut fixture = Fixture::new();
    let quiet = with_knit("function(x, ...) rmarkdown::render(x, quiet = TRUE)");
    assert_eq!(fail(&mut fixture, &quiet).0, ["new", "new"]);

    let elsewhere = with_knit("function(x, ...) xfun::Rscript_call(rmarkdown::render, list(x))");
    let (texts, error) = fail(&mut fixture, &elsewhere);
    assert_eq!(texts, ["old", "old"]);
    assert_has(&error, &["a.changed-1.tex", "a.changed-1.html"]);
    assert_eq!(fixture.folder.read("a.changed-1.tex"), "new");

    let mut fixture = book();
    fixture.folder.write("_bookdown.yml", "new_session: true\n");
    fixture.folder.write("01-one.Rmd", "# One\n");
    // Every chapter is knitted for the index, and the last one fails.
    ["a.tex", "a.html", "01-one.md"]
        .iter()
        .for_each(|name| drop(fixture.folder.write(name, "old")));
    fixture.folder.write("a.Rmd", format!("# A\n\n{changes}"));
    assert_has(&render(&mut fixture, "index.Rmd", json!({})).error(), &["boom"]);
    let texts = ["a.tex", "a.html", "01-one.md"].map(|name| fixture.folder.read(name));
    assert_eq!(texts, ["new", "new", "old"]);
}

#[test]
#[ignore = "needs R"]
fn a_knit_function_may_do_without_rmarkdown() {
    let mut fixture = Fixture::new();
    let text = with_knit("function(input, ...) { writeLines('', 'made.txt'); 'made.txt' }");
    let reply = fixture.render("a.Rmd", &text, json!({}));
    assert_eq!(outputs(&fixture, &reply), ["made.txt"]);
    let error = fixture.render("a.Rmd", &text, json!({ "params": { "id": 1 } })).error();
    assert_has(&error, &["`params` cannot be applied", "did not call rmarkdown::render()"]);
    let error = fixture.render("a.Rmd", &with_knit("pi"), json!({})).error();
    assert_has(&error, &["`knit` in the YAML header is not a function"]);
}

#[test]
#[ignore = "needs R"]
fn a_page_lands_in_its_site_and_the_users_files_stay() {
    let mut fixture = Fixture::new();
    let settings = "output_dir: public\nnavbar:\n  title: Tides\n  left:\n  - {text: Home, href: index.html}\n";
    fixture.folder.write("_site.yml", settings);
    fixture.folder.write("index.Rmd", HEADER);
    let own = ["a.html", "a_files/data.csv", "site_libs/mine.js", "public/a_files/old.csv"];
    own.iter().for_each(|name| drop(fixture.folder.write(name, "mine")));
    let text = format!("---\ntitle: T\n{WITH_PARAMS}\n```{{r}}\nplot(1)\n```\n");
    let reply = fixture.render("a.Rmd", &text, json!({ "params": { "id": "007" } }));
    assert_eq!(outputs(&fixture, &reply), ["public/a.html"]);
    assert_has(&fixture.folder.read("public/a.html"), &["Id 007", "Tides"]);
    assert!(exists(fixture.folder.path("public/a_files/figure-html/unnamed-chunk-1-1.png")));
    // This copies `a_files` onto the copy that the first render published.
    let reply = render(&mut fixture, "index.Rmd", json!({}));
    assert_eq!(outputs(&fixture, &reply), ["public/index.html"]);
    assert_has(&fixture.folder.read("public/a.html"), &["Id 007"]);
    let error = fixture.render("b.Rmd", &format!("{HEADER}`r nothing`\n"), json!({})).error();
    assert_has(&error, &["b.Rmd, cell 0, line 5", "nothing"]);
    own.iter().for_each(|name| assert_eq!(fixture.folder.read(name), "mine", "{name}"));

    let formats = "---\ntitle: T\noutput: {html_document: default, slidy_presentation: default}\n---\n\n```{r}\ncat('.', file = 'runs', append = TRUE)\n```\n";
    fixture.render("b.Rmd", formats, json!({ "format": "all" })).ok();
    assert_eq!(fixture.folder.read("runs"), "..");

    let reply = fixture.render("_draft.Rmd", HEADER, json!({}));
    assert_eq!(outputs(&fixture, &reply), ["_draft.html"]);
    fixture.folder.write("_site.yml", "new_session: true\n");
    let reply = render(&mut fixture, "index.Rmd", json!({}));
    assert_eq!(outputs(&fixture, &reply), ["_site/index.html"]);
    let error = render(&mut fixture, "a.Rmd", json!({ "params": { "id": 1 } })).error();
    assert_has(&error, &["`params` would be ignored", "new_session"]);
}

#[test]
#[ignore = "needs R"]
fn a_chapter_is_previewed_in_its_book_and_the_users_files_stay() {
    let mut fixture = book();
    let own = ["one.html", "two.html", "libs/mine.js", "02-two_files/data.csv"];
    own.iter().for_each(|name| drop(fixture.folder.write(name, "mine")));
    let reply = render(&mut fixture, "01-one.Rmd", json!({ "params": { "id": "007" } }));
    assert_eq!(outputs(&fixture, &reply), ["_book/one.html"]);
    assert_has(&fixture.folder.read("_book/one.html"), &["two.html#two\">3</a>, id 007"]);
    let reply = render(&mut fixture, "01-one.Rmd", json!({ "format": "bookdown::word_document2" }));
    assert_eq!(outputs(&fixture, &reply), ["_book/_main.docx"]);
    own.iter().for_each(|name| assert_eq!(fixture.folder.read(name), "mine", "{name}"));
    assert!(!exists(fixture.folder.path("_bookdown_files")));

    let reply = fixture.render("notes/a.Rmd", HEADER, json!({}));
    assert_eq!(outputs(&fixture, &reply), ["notes/a.html"]);
    fixture.folder.write("_bookdown_files/02-two_files/data.csv", "older");
    let error = render(&mut fixture, "01-one.Rmd", json!({})).error();
    assert_has(&error, &["bookdown would overwrite", "data.csv"]);
}

#[test]
#[ignore = "needs R"]
fn a_failure_in_a_book_is_placed_in_its_chapter() {
    let mut fixture = book();
    let broken = "# Two\n\n```{r bad}\nstop('boom')\n```\n";
    let error = fixture.render("02-two.Rmd", broken, json!({})).error();
    assert_has(&error, &["02-two.Rmd, cell 1, label bad, line 3 to 5", "boom"]);
    assert_lacks(&error, &["Please delete"]);
    assert_eq!(fixture.folder.names(), ["01-one.Rmd", "02-two.Rmd", "index.Rmd"]);

    fixture.folder.write("_bookdown.yml", "new_session: true\n");
    fixture.folder.write("01-one.Rmd", "# One\n");
    let error = render(&mut fixture, "index.Rmd", json!({})).error();
    assert_has(&error, &["02-two.Rmd, cell 1, label bad, line 3 to 5", "boom"]);
}

#[test]
#[ignore = "needs R"]
fn the_merged_file_goes_after_a_kill_but_not_one_that_was_there() {
    let mut fixture = book();
    let slow = "# Two\n\n```{r}\nfile.create('started')\nSys.sleep(600)\n```\n";
    let path = fixture.folder.write("02-two.Rmd", slow);
    let mut process = editor().args(["render", &path]).stdout(Stdio::null()).spawn().unwrap();
    eventually("the chunk starts", || exists(fixture.folder.path("started")));
    assert!(exists(fixture.folder.path("_main.Rmd")));
    process.kill().unwrap();
    process.wait().unwrap();
    eventually("the merged file goes", || !exists(fixture.folder.path("_main.Rmd")));

    fixture.folder.write("_main.Rmd", "mine");
    assert_has(&fixture.render("02-two.Rmd", "# Two\n", json!({})).error(), &["_main.Rmd exists"]);
    fixture.folder.write("_bookdown.yml", "delete_merged_file: true\n");
    render(&mut fixture, "02-two.Rmd", json!({})).ok();
    assert_eq!(fixture.folder.read("_main.Rmd"), "mine");
}
