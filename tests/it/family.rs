//! Labels and references across children, includes and books.

use serde_json::json;

use crate::support::{Folder, Reply, Server, program};

fn folder_of(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    folder
}

fn rename(server: &mut Server, path: &str, old: &str, new: &str) -> Reply {
    server.on(path, "rename_chunk", json!({ "chunk": old, "new_label": new }))
}

/// Renames the first file's chunk. `@@` stands where the label is to change, and then back.
#[track_caller]
fn check_rename(old: &str, new: &str, files: &[(&str, &str)]) {
    let (folder, mut server) = (Folder::new(), Server::start());
    files.iter().for_each(|(name, text)| drop(folder.write(name, text.replace("@@", old))));
    let holds = |label| {
        files.iter().for_each(|(name, text)| {
            assert_eq!(folder.read(name), text.replace("@@", label), "{name}")
        })
    };
    rename(&mut server, &folder.path(files[0].0), old, new).ok();
    holds(new);
    server.on(&folder.path(files[0].0), "undo_edit", json!({})).ok();
    holds(old);
}

#[test]
fn every_kind_of_reference_is_rewritten_and_nothing_else() {
    let text = "---\nabstract: See \\@ref(fig:@@).\n---\n\
        Text \\@ref(fig:@@), \\@ref(tab:@@), \\@ref(fig:@@-2), \\@ref(fig:p-1), \\@ref(p), \\@ref(fig:pp), p.\r\n\
        `\\@ref(fig:p)` <!-- \\@ref(fig:p) -->\n\n```\n\\@ref(fig:p)\n```\n\
        ```{r @@}\np\n```\n```{r p-1}\n1\n```\n```{r @@, echo=FALSE}\n```\n\
        ```{r a, ref.label=c('pp', \"@@\"), fig.cap='As \\\\@ref(fig:@@)', comment='p'}\n```\n\
        > ```{r b, dependson='a, @@'}\n> #| opts.label: @@\n>   <<@@>>\n> x <<p>>\n> ```\n\
        ```{r c}\n#| dependson:\n#|   - a\n#|   - @@\n#| ref-label: !expr I(\"@@\")\n```\n";
    check_rename("p", "new-name", &[("doc.Rmd", text)]);
}

#[test]
fn a_child_and_its_parent_are_one_circle() {
    let child = ("parts/child.Rmd", "```{r @@}\n1\n```\n");
    let parent = (
        "main.Rmd",
        "T\n```{r, child=c('parts/child.Rmd', 'parts/b.Rmd')}\n```\n```{r}\n<<@@>>\n```\n",
    );
    check_rename(
        "a",
        "z",
        &[
            child,
            parent,
            ("parts/b.Rmd", "```{r ref.label='@@'}\n```\n"),
            ("other.Rmd", "```{r}\n<<a>>\n```\n"),
        ],
    );
}

#[test]
fn quarto_chapters_share_cross_references_but_not_code() {
    let project = (
        "_quarto.yml",
        "project:\n  type: book\nbook:\n  chapters:\n    - a.qmd\n    - part: One\n      chapters: [b.qmd]\n",
    );
    let a = ("a.qmd", "```{r}\n#| label: fig-@@\n1\n```\n\n{{< include _more.qmd >}}\n");
    let b = (
        "b.qmd",
        "@fig-@@, @Fig-@@. [-@fig-@@-1] @fig-xy me@fig-x\n```{r}\n<<fig-x>>\nm@fig-x\n```\n",
    );
    let files =
        [a, b, project, ("_more.qmd", "```{r}\n<<fig-@@>>\n```\n"), ("draft.qmd", "@fig-x\n")];
    let (folder, mut server) = (Folder::new(), Server::start());
    files.iter().for_each(|(name, text)| drop(folder.write(name, text.replace("@@", "x"))));
    assert!(rename(&mut server, &folder.path("a.qmd"), "fig-x", "plot").error().contains("prefix"));
    rename(&mut server, &folder.path("a.qmd"), "fig-x", "fig-z").ok();
    files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), text.replace("@@", "z")));

    let setup = ("b.qmd", "```{r setup}\n1\n```\n```{r}\n<<setup>>\n```\n");
    check_rename(
        "setup",
        "init",
        &[("a.qmd", "```{r @@}\n1\n```\n```{r}\n<<@@>>\n```\n"), setup, project],
    );
}

const BOOK: [(&str, &str); 4] = [
    ("01-a.Rmd", "# One\n\n```{r cars, fig.cap='Cars'}\nplot(cars)\n```\n"),
    ("02-b.Rmd", "# Two\n\nAgain \\@ref(fig:cars).\n\n```{r again, eval=FALSE}\n<<cars>>\n```\n"),
    (
        "index.Rmd",
        "---\ntitle: B\nsite: bookdown::bookdown_site\n---\n\n# Start\n\nSee \\@ref(fig:cars).\n",
    ),
    ("_unused.Rmd", "\\@ref(fig:cars)\n"),
];

#[test]
fn a_label_must_be_unique_in_a_merged_book_only() {
    let (folder, mut server) = (folder_of(&BOOK), Server::start());
    let path = folder.path("02-b.Rmd");
    assert!(rename(&mut server, &path, "again", "cars").error().contains("01-a.Rmd"));
    let add = json!({ "index": -1, "source": "1", "label": "cars" });
    assert!(server.on(&path, "add_cell", add.clone()).error().contains("01-a.Rmd"));
    folder.write("_bookdown.yml", "new_session: yes\n");
    server.on(&path, "add_cell", add).ok();
    folder.write("_bookdown.yml", "rmd_files: [01-a.Rmd, 02-b.Rmd]\n");
    assert!(server.on(&path, "check_document", json!({})).ok().contains("error [duplicate-label]"));
}

#[test]
fn a_merged_book_finds_children_from_its_own_folder() {
    let chapter = ("c/01.Rmd", "```{r @@}\n1\n```\n```{r child='k.Rmd'}\n```\n");
    let settings = ("_bookdown.yml", "rmd_files: [c/01.Rmd]\n");
    check_rename("a", "b", &[chapter, settings, ("k.Rmd", "\\@ref(fig:@@)\n")]);
}

#[test]
fn chapters_that_are_knitted_apart_cannot_share_a_label_that_is_referred_to() {
    let folder = folder_of(&BOOK);
    folder.write("_bookdown.yml", "new_session: yes\n");
    let refusal = rename(&mut Server::start(), &folder.path("01-a.Rmd"), "cars", "again").error();
    assert!(refusal.contains("02-b.Rmd"), "{refusal}");
}

#[test]
fn an_edit_reports_the_references_that_it_breaks_in_other_files() {
    let folder = folder_of(&BOOK);
    folder.write("03-c.Rmd", "\\@ref(fig:never)\n");
    let path = folder.path("01-a.Rmd");
    let reply = Server::start().on(&path, "delete_cell", json!({ "chunk": "cars" })).ok();
    assert_eq!(reply.matches("nothing has the label `cars`").count(), 3, "{reply}");
    assert!(reply.contains("in index.Rmd") && !reply.contains("never"), "{reply}");
}

#[test]
fn the_option_that_allows_a_repeated_label_cannot_be_deleted() {
    let parent = "```{r a}\noptions(knitr.duplicate.label = 'allow')\n```\n\
        ```{r x}\n1\n```\n```{r child='c.Rmd'}\n```\n";
    let folder = folder_of(&[("m.Rmd", parent), ("c.Rmd", "```{r x}\n2\n```\n")]);
    let reply = Server::start().on(&folder.path("m.Rmd"), "delete_cell", json!({ "chunk": "a" }));
    assert!(reply.error().contains("duplicate chunk label `x`"));
}

#[test]
fn a_child_that_repeats_a_label_cannot_be_added() {
    let chunk = "```{r x}\n1\n```\n";
    let folder =
        folder_of(&[("m.Rmd", "```{r child='a.Rmd'}\n```\n"), ("a.Rmd", chunk), ("b.Rmd", chunk)]);
    let add = json!({ "index": -1, "options": { "child": "'b.Rmd'" } });
    let refusal = Server::start().on(&folder.path("m.Rmd"), "add_cell", add).error();
    assert!(refusal.contains("a.Rmd and b.Rmd"), "{refusal}");
}

#[test]
fn a_rename_is_refused_where_references_would_be_left_broken() {
    let (folder, mut server) = (folder_of(&BOOK), Server::start());
    let path = folder.path("01-a.Rmd");
    for label in ["my_cars", "my.cars", "my cars", "my/cars", "é"] {
        assert!(rename(&mut server, &path, "cars", label).error().contains("digits and dashes"));
    }
    folder.write("03-c.Rmd", b"caf\xe9 \\@ref(fig:cars)\n");
    assert!(rename(&mut server, &path, "cars", "speed").error().contains("03-c.Rmd"));
    assert!(BOOK.iter().all(|(name, text)| folder.read(name) == *text));
}

#[test]
fn a_rename_and_its_undoing_change_all_files_or_none() {
    let (folder, mut server) = (folder_of(&BOOK), Server::start());
    let (path, writable) = (
        folder.path("01-a.Rmd"),
        std::fs::metadata(folder.path("index.Rmd")).unwrap().permissions(),
    );
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    std::fs::set_permissions(folder.path("index.Rmd"), read_only).unwrap();
    assert!(rename(&mut server, &path, "cars", "speed").error().contains("index.Rmd"));
    assert!(
        BOOK.iter().all(|(name, text)| folder.read(name) == *text)
            && folder.names().len() == BOOK.len()
    );

    std::fs::set_permissions(folder.path("index.Rmd"), writable).unwrap();
    rename(&mut server, &path, "cars", "speed").ok();
    folder.write("02-b.Rmd", folder.read("02-b.Rmd").replace("Again", "Once more"));
    assert!(server.on(&path, "undo_edit", json!({})).error().contains("02-b.Rmd"));
    assert!(BOOK[..3].iter().all(|(name, _)| folder.read(name).contains("speed")));
}

#[test]
#[ignore = "needs bookdown"]
fn a_book_still_renders_with_its_references_after_a_rename() {
    let folder = folder_of(&BOOK);
    rename(&mut Server::start(), &folder.path("01-a.Rmd"), "cars", "speed").ok();
    let render = "bookdown::render_book('index.Rmd', 'bookdown::html_document2', quiet = TRUE)";
    let output =
        program("Rscript").args(["-e", render]).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let html = folder.read("_main.html");
    assert_eq!(
        (html.matches("<a href=\"#fig:speed\">2.1</a>").count(), html.contains("<strong>??")),
        (2, false)
    );
    assert!(!html.contains("&lt;&lt;"));
}
