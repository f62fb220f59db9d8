//! Edits keep what pandoc needs around a chunk: blank lines, and both fences of a div.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{Folder, Server, program};

const PLAIN: &str = "```{r}\n1\n```\n";
const FIGURE: &str = "```{r fig.cap='A'}\nplot(1)\n```\n";

/// `P` and `F` stand for a plain chunk and one with a caption.
#[track_caller]
fn check(before: &str, tool: &str, arguments: Value, after: &str) {
    let expand = |text: &str| text.replace('F', FIGURE).replace('P', PLAIN);
    let folder = Folder::new();
    Server::start().on(&folder.write("doc.Rmd", expand(before)), tool, arguments).ok();
    assert_eq!(folder.read("doc.Rmd"), expand(after));
}

#[test]
fn a_chunk_that_newly_touches_prose_gets_a_blank_line() {
    check("a\n", "add_cell", json!({ "index": -1, "source": "1" }), "a\n\nP");
    check("a\n", "add_cell", json!({ "index": 0, "source": "1" }), "P\na\n");
    check(
        "a\nP",
        "add_cell",
        json!({ "index": 2, "source": "b", "cell_type": "markdown" }),
        "a\nP\nb\n",
    );
    check(
        "a\n\nP\nb\n",
        "replace_cell_source",
        json!({ "index": 0, "new_source": "c" }),
        "c\n\nP\nb\n",
    );
    check("a\n\nPb\n", "append_to_cell", json!({ "index": 0, "source": "c" }), "a\n\nc\n\nPb\n");
    check("a\nF\nb\nP", "move_cell", json!({ "from_index": 3, "to_index": 1 }), "a\n\nP\nF\nb\n");
    let quoted = "> a\n>\n> ```{r}\n> 1\n> ```\n";
    let replace = json!({ "index": 0, "new_source": "> b" });
    check(quoted, "replace_cell_source", replace, &quoted.replace('a', "b"));
}

#[test]
fn what_touched_before_is_left_as_it_is() {
    check("a\nPb\n", "replace_cell_source", json!({ "index": 2, "new_source": "c" }), "a\nPc\n");
    check(
        "a\nPPb\n",
        "merge_cells",
        json!({ "start_index": 1, "end_index": 2 }),
        "a\n```{r}\n1\n1\n```\nb\n",
    );
    check(
        "a\n```{r}\n1\n1\n```\nb\n",
        "split_cell",
        json!({ "index": 1, "line_offset": 1 }),
        "a\nPPb\n",
    );
    check("a\nFF", "edit_text", json!({ "old_text": "a", "new_text": "b" }), "b\nFF");
    check("a\nPb\nPc\n", "delete_cell", json!({ "index": 1 }), "a\nb\nPc\n");
}

#[test]
fn chunks_are_parted_only_for_a_caption() {
    check("\nP", "add_cell", json!({ "index": -1, "source": "1" }), "\nPP");
    check("\nF", "add_cell", json!({ "index": -1, "source": "1" }), "\nF\nP");
    check("\nFa\nP", "delete_cell", json!({ "index": 2 }), "\nF\nP");
    let caption = json!({ "index": 2, "key": "fig.cap", "value": "'A'" });
    check("\nP```{r}\nplot(1)\n```\nb\n", "set_chunk_option", caption, "\nP\nF\nb\n");
}

#[test]
#[ignore = "needs rmarkdown"]
fn word_figures_keep_their_captions() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.path("doc.Rmd");
    server.on(&path, "create_rmd", json!({ "output_format": "word_document" })).ok();
    let prose = json!({ "index": -1, "cell_type": "markdown", "source": "Some text." });
    server.on(&path, "add_cell", prose.clone()).ok();
    for caption in ["'First'", "'Second'"] {
        let options = json!({ "fig.cap": caption, "echo": "FALSE" });
        server
            .on(&path, "add_cell", json!({ "index": -1, "source": "plot(1)", "options": options }))
            .ok();
    }
    server.on(&path, "add_cell", prose).ok();
    server.on(&path, "render_document", json!({})).ok();
    let read = program("pandoc").args(["--to", "html", &folder.path("doc.docx")]).output().unwrap();
    assert_eq!(String::from_utf8(read.stdout).unwrap().matches("<figcaption").count(), 2);
}

const DIVS: &str = "Intro\n\n::: {.callout-note}\nMind this.\n\n```{r}\n1\n```\n\n:::\n\n## Results\n\n\
    ::: {.panel-tabset}\n## Plot\n\n```{r}\n2\n```\n\n:::\n\n::: {.aside}\nWhole\n:::\n";

#[test]
fn no_cell_edit_parts_the_fences_of_a_div() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.qmd", DIVS);
    expect!["Cell 2 holds one fence of the div `::: {.callout-note}`, which opens in cell 0 (line 3) and closes in cell 2 (line 10). Without that fence in its place, other text would fall into or out of the div. Keep the fence, or change the text and each fence with edit_text."]
        .assert_eq(&server.on(&path, "delete_cell", json!({ "index": 2 })).error());
    let replace = |index, text| json!({ "index": index, "new_source": text });
    for (tool, arguments) in [
        ("replace_cell_source", replace(0, "Intro")),
        ("replace_cell_source", replace(2, ":::\n\n## Results")),
        ("replace_cell_source", replace(2, "")),
        ("replace_cell_source", replace(4, "::: {.aside}\nWhole\n:::")),
        ("replace_cell_source", replace(4, "```\n:::\n```")),
        ("move_cell", json!({ "from_index": 4, "to_index": 0 })),
    ] {
        assert!(server.on(&path, tool, arguments).error().contains("holds one fence of the div"));
    }
    assert_eq!(folder.read("doc.qmd"), DIVS);
    for (tool, arguments) in [
        ("replace_cell_source", replace(4, "\n:::\n")),
        ("replace_cell_source", replace(0, "::: {.callout-tip}\n")),
        ("move_cell", json!({ "from_index": 3, "to_index": 1 })),
    ] {
        assert!(!server.on(&path, tool, arguments).ok().contains("div"));
    }
}

#[test]
fn fences_that_the_caller_writes_or_names_are_reported() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.qmd", DIVS);
    let mut edit = |tool, arguments| server.on(&path, tool, arguments).ok();
    let unclose = json!({ "old_text": ":::\n\n## Results", "new_text": "## Results" });
    assert!(edit("edit_text", unclose).contains("the div `::: {.callout-note}` is left open"));
    let unopen = json!({ "old_text": "::: {.callout-note}\n", "new_text": "" });
    assert!(!edit("edit_text", unopen).contains("warning"));
    let stray = json!({ "index": -1, "source": ":::" });
    assert!(edit("append_to_cell", stray).contains("[stray-div-fence]"));
}
