//! A person's change is never discarded before a reply has shown it, and undoing spares it.

use std::collections::HashSet;

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{Folder, HttpServer, Reply, Server, editor};

const DOCUMENT: &str = "---\ntitle: Tides\nauthor:\n  - A\n  - B\n---\n\nIntro\n\n\
    ```{r load, fig.width=5}\nn <- 10\nx <- rnorm(n)\n```\n\nMiddle\n\n```{r fit}\nmean(x)\n```\n\nEnd\n";

const REFUSAL: &str = "would discard a change that was made outside";

struct Scene {
    folder: Folder,
    server: Server,
}

impl Scene {
    /// A client that has read all of the document.
    fn new() -> Self {
        let mut scene = Self { folder: Folder::new(), server: Server::start() };
        scene.folder.write("doc.Rmd", DOCUMENT);
        scene.call("get_cell", json!({ "index": 0, "to_index": -1 })).ok();
        scene
    }

    /// The same after a person has added a line to the chunk `load`.
    fn with_their_line() -> Self {
        let scene = Self::new();
        scene.person_replaces("rnorm(n)\n", "rnorm(n)\ntheirs <- 1\n");
        scene
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        self.server.on(&self.folder.path("doc.Rmd"), tool, arguments)
    }

    fn text(&self) -> String {
        self.folder.read("doc.Rmd")
    }

    fn person_replaces(&self, old: &str, new: &str) {
        assert!(self.text().contains(old));
        self.folder.write("doc.Rmd", self.text().replacen(old, new, 1));
    }

    /// The call is refused with a line of the diff, and works when it is made again.
    #[track_caller]
    fn refuses_once(&mut self, tool: &str, arguments: Value, diff_line: &str) {
        let before = self.text();
        let refusal = self.call(tool, arguments.clone()).error();
        assert!(refusal.lines().any(|line| line == diff_line), "{tool}: {refusal}");
        assert_eq!(self.text(), before);
        self.call(tool, arguments).ok();
    }
}

fn replace_load() -> Value {
    json!({ "chunk": "load", "new_source": "mine" })
}

#[test]
fn the_refusal_is_a_short_diff() {
    let mut scene = Scene::new();
    scene.person_replaces("n <- 10\n", "n <- 100\nset.seed(1)\n");
    expect![[r#"
        This edit would discard a change that was made outside this session, so nothing was done. Keep what should stay, and call again.
        Changed in cell 1:
        - n <- 10
        + n <- 100
        + set.seed(1)"#]]
    .assert_eq(&scene.call("replace_cell_source", replace_load()).error());
}

#[test]
fn no_reply_short_of_the_change_itself_clears_the_way() {
    let glimpses = [
        ("get_frontmatter", json!({})),
        ("list_cells", json!({})),
        ("find_in_rmd", json!({ "pattern": "theirs" })),
        ("get_chunk_options", json!({ "chunk": "load" })),
        ("set_chunk_option", json!({ "chunk": "load", "key": "echo", "value": "FALSE" })),
        ("append_to_cell", json!({ "chunk": "load", "source": "more" })),
        ("edit_text", json!({ "old_text": "n <- 10", "new_text": "n <- 20" })),
        ("rename_chunk", json!({ "chunk": "load", "new_label": "load" })),
        ("get_cell", json!({ "chunk": "fit" })),
    ];
    let discarding = [
        ("replace_cell_source", replace_load()),
        ("replace_cell_source", json!({ "index": 1, "new_source": "mine" })),
        ("delete_cell", json!({ "chunk": "load" })),
        ("delete_cell", json!({ "index": 1 })),
        ("create_rmd", json!({ "overwrite": true })),
    ];
    for (glimpse, arguments) in glimpses {
        for (tool, edit) in discarding.clone() {
            let mut scene = Scene::with_their_line();
            scene.call(glimpse, arguments.clone()).ok();
            scene.refuses_once(tool, edit, "+ theirs <- 1");
        }
    }
}

#[test]
fn a_list_of_options_shows_only_the_lines_that_it_holds() {
    for (old, new, diff_line) in [
        ("rnorm(n)\n", "rnorm(n)\n#| their note\n", "+ #| their note"),
        ("n <- 10\n", "#| echo: false\n#| # their note\nn <- 10\n", "+ #| # their note"),
    ] {
        let mut scene = Scene::new();
        scene.person_replaces(old, new);
        scene.call("get_chunk_options", json!({ "chunk": "load" })).ok();
        scene.refuses_once("delete_cell", json!({ "chunk": "load" }), diff_line);
    }
    let mut scene = Scene::new();
    scene.person_replaces("n <- 10\n", "#| echo: false\nn <- 10\n");
    scene.call("get_chunk_options", json!({ "chunk": "load" })).ok();
    scene.call("delete_cell", json!({ "chunk": "load" })).ok();
}

#[test]
fn a_label_that_went_to_another_chunk_is_shown_before_that_is_replaced() {
    let mut scene = Scene::new();
    scene.person_replaces("{r load,", "{r old,");
    scene.person_replaces("{r fit}", "{r load}");
    scene.refuses_once("replace_cell_source", replace_load(), "- ```{r fit}");

    let mut scene = Scene::new();
    scene.person_replaces("{r fit}", "{r new}");
    scene.call("replace_cell_source", json!({ "chunk": "new", "new_source": "mine" })).ok();
}

#[test]
fn reading_the_change_clears_the_way() {
    let mut scene = Scene::with_their_line();
    scene.call("get_cell", json!({ "chunk": "load" })).ok();
    scene.call("replace_cell_source", replace_load()).ok();

    scene.person_replaces("End\n", "End\n\n```{r new}\nnew\n```\n");
    scene.call("get_cell", json!({ "chunk": "new" })).ok();
    scene.call("delete_cell", json!({ "chunk": "new" })).ok();
}

#[test]
fn a_reply_does_not_clear_the_way_for_a_call_already_sent() {
    let mut scene = Scene::with_their_line();
    let path = scene.folder.path("doc.Rmd");
    let request = |id, tool| {
        let params = json!({ "name": tool, "arguments": { "file_path": path, "chunk": "load" } });
        json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
    };
    let both = format!("{}\n{}", request(101, "get_cell"), request(102, "delete_cell"));
    scene.server.write_line(both.as_bytes());
    assert!(scene.server.finish_call(&json!(102)).error().contains("+ theirs <- 1"));
}

#[test]
fn deleted_lines_and_cells_are_changes_too() {
    let mut scene = Scene::new();
    scene.person_replaces("n <- 10\n", "");
    scene.refuses_once("replace_cell_source", replace_load(), "- n <- 10");

    scene.person_replaces("\nEnd\n", "");
    scene.call("list_cells", json!({})).ok();
    scene.refuses_once("create_rmd", json!({ "overwrite": true }), "- End");
}

#[test]
fn options_and_header_keys_are_guarded_where_an_edit_would_drop_them() {
    let mut scene = Scene::new();
    scene.person_replaces("fig.width=5", "fig.width=7");
    scene.call("replace_cell_source", replace_load()).ok();
    scene.call("get_cell", json!({ "chunk": "load" })).ok();
    let set = json!({ "chunk": "load", "key": "fig.width", "value": "6" });
    scene.refuses_once("set_chunk_option", set, "+ ```{r load, fig.width=7}");

    scene.person_replaces("Tides", "Their title");
    scene.call("set_frontmatter_key", json!({ "key": "date", "value": "today" })).ok();
    scene.refuses_once("remove_frontmatter_key", json!({ "key": "title" }), "+ title: Their title");
    scene.person_replaces("  - B\n", "");
    let authors = json!({ "key": "author", "value": "[A, B, C]" });
    scene.refuses_once("set_frontmatter_key", authors, "-   - B");
}

#[test]
fn edit_text_may_replace_what_it_spells_out_but_not_half_a_word() {
    let mut scene = Scene::with_their_line();
    scene.call("edit_text", json!({ "old_text": "theirs <- 1", "new_text": "ours <- 1" })).ok();
    scene.person_replaces("n <- 10", "n <- 100");
    let halve = json!({ "old_text": "n <- 10", "new_text": "n <- 5" });
    scene.refuses_once("edit_text", halve, "+ n <- 100");
}

#[test]
fn an_unseen_line_is_followed_through_splits_joins_and_moves() {
    let mut scene = Scene::with_their_line();
    scene.call("split_cell", json!({ "chunk": "load", "line_offset": 1 })).ok();
    scene.call("replace_cell_source", replace_load()).ok();
    scene.call("move_cell", json!({ "from_index": 2, "to_index": 0 })).ok();
    scene.refuses_once("delete_cell", json!({ "index": 0 }), "+ theirs <- 1");

    scene.person_replaces("End\n", "End\nTheir words\n");
    scene.call("delete_cell", json!({ "chunk": "fit" })).ok();
    scene.refuses_once("delete_cell", json!({ "index": -1 }), "+ Their words");
}

#[test]
fn a_long_change_counts_as_shown_only_as_far_as_it_was() {
    let mut scene = Scene::new();
    let lines: String = (0..2000).map(|number| format!("their_line({number})\n")).collect();
    scene.person_replaces("n <- 10\n", &lines);
    for _ in 0..2 {
        let refusal = scene.call("replace_cell_source", replace_load()).error();
        assert!(refusal.len() < 5000 && refusal.contains("more changed lines"), "{refusal}");
    }
    scene.call("get_cell", json!({ "chunk": "load" })).ok();
    scene.call("replace_cell_source", replace_load()).ok();
}

#[test]
fn a_view_that_gave_up_its_text_still_guards() {
    let mut scene = Scene::new();
    for name in ["a", "b", "c"] {
        let large = scene.folder.write(&format!("far/away/{name}.Rmd"), "text\n".repeat(600_000));
        scene.server.on(&large, "get_frontmatter", json!({})).ok();
    }
    scene.person_replaces("rnorm(n)\n", "rnorm(n)\ntheirs <- 1\n");
    scene.call("delete_cell", json!({ "chunk": "fit" })).ok();
    assert!(scene.call("replace_cell_source", replace_load()).error().contains("+ n <- 10\n"));
}

#[test]
fn other_line_endings_and_a_byte_order_mark_are_no_change() {
    let mut scene = Scene::new();
    scene.call("append_to_cell", json!({ "chunk": "fit", "source": "sd(x)" })).ok();
    let resaved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    scene.folder.write("doc.Rmd", resaved(&scene.text()));
    scene.call("undo_edit", json!({})).ok();
    assert_eq!(scene.text(), resaved(DOCUMENT));
    scene.call("create_rmd", json!({ "overwrite": true })).ok();
}

#[test]
fn undoing_works_around_changes_in_other_cells() {
    let edits = [
        ("replace_cell_source", json!({ "chunk": "fit", "new_source": "median(x)" })),
        ("add_cell", json!({ "index": -1, "source": "plot(x)" })),
        ("add_cell", json!({ "index": 1, "source": "library(stats)" })),
        ("delete_cell", json!({ "chunk": "fit" })),
        ("move_cell", json!({ "chunk": "fit", "to_index": 0 })),
        ("set_frontmatter_key", json!({ "key": "title", "value": "Waves" })),
    ];
    for (tool, arguments) in edits {
        let mut scene = Scene::new();
        scene.call(tool, arguments).ok();
        scene.person_replaces("rnorm(n)\n", "rnorm(n)\ntheirs <- 1\n");
        scene.call("undo_edit", json!({})).ok();
        assert_eq!(scene.text(), DOCUMENT.replace("(n)\n", "(n)\ntheirs <- 1\n"), "{tool}");
        assert!(scene.call("delete_cell", json!({ "chunk": "load" })).error().contains(REFUSAL));
    }
}

#[test]
fn undoing_refuses_to_drop_a_change_or_to_repeat_a_label() {
    let mut scene = Scene::new();
    scene.call("append_to_cell", json!({ "chunk": "fit", "source": "sd(x)" })).ok();
    scene.person_replaces("mean(x)", "mean(x, trim = 0.1)");
    assert!(scene.call("undo_edit", json!({})).error().contains("has changed since the edit"));

    let mut scene = Scene::new();
    scene.call("delete_cell", json!({ "chunk": "fit" })).ok();
    scene.person_replaces("{r load", "{r fit");
    assert!(scene.call("undo_edit", json!({})).error().contains("has changed since the edit"));
}

#[test]
fn undoing_restores_an_overwritten_file_in_any_encoding() {
    let (folder, mut server) = (Folder::new(), Server::start());
    for bytes in [&b"caf\xe9\r\n"[..], b"\xff\xfea\0b\0", b"a\0b\0", b"\xef\xbb\xbfmark\rno end"] {
        let path = folder.write(&format!("{}.Rmd", bytes[0]), bytes);
        server.on(&path, "create_rmd", json!({ "overwrite": true, "body": "New" })).ok();
        server.on(&path, "undo_edit", json!({})).ok();
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_client_undoes_only_its_own_edits() {
    let (folder, token) = (Folder::new(), ("Authorization", "Bearer secret"));
    let path = folder.write("doc.Rmd", DOCUMENT);
    let server = HttpServer::start(editor().arg("serve").env("RMD_EDITOR_TOKEN", "secret"));
    let message = |id: Option<u8>, method: &str, params: Value| match id {
        Some(id) => json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
        None => json!({ "jsonrpc": "2.0", "method": method }),
    };
    let [first, second] = [(); 2].map(|()| {
        let client = json!({ "name": "tests", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let session = server.post(&[token], &message(Some(1), "initialize", hello)).session;
        let ready = message(None, "notifications/initialized", Value::Null);
        server.post(&[token, ("Mcp-Session-Id", &session)], &ready);
        session
    });
    let call = |session: &str, tool: &str, mut arguments: Value| {
        arguments["file_path"] = json!(path);
        let request =
            message(Some(2), "tools/call", json!({ "name": tool, "arguments": arguments }));
        let reply = server.post(&[token, ("Mcp-Session-Id", session)], &request).message;
        reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    };
    call(&first, "append_to_cell", json!({ "chunk": "load", "source": "first" }));
    call(&second, "append_to_cell", json!({ "chunk": "fit", "source": "second" }));
    assert!(call(&first, "undo_edit", json!({})).starts_with("Saved"));
    assert!(call(&first, "undo_edit", json!({})).contains("no edit to undo"));
    assert_eq!(folder.read("doc.Rmd"), DOCUMENT.replace("mean(x)\n", "mean(x)\nsecond\n"));
    assert!(call(&first, "delete_cell", json!({ "chunk": "fit" })).contains("+ second"));
}

/// Makes one random change, as a person would in an editor. Each line that it writes has the mark.
fn edit_as_a_person(text: &str, mark: &str, random: &mut fastrand::Rng) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let body = lines.iter().rposition(|line| line == "---").map_or(0, |at| at + 1);
    let at = random.usize(body..=lines.len());
    let is_in_chunk = lines[..at].iter().filter(|line| line.starts_with("```")).count() % 2 == 1;
    let plain = lines.get(at).is_some_and(|line| !line.starts_with("```"));
    match random.u8(0..8) {
        0 if plain => drop(lines.remove(at)),
        1 if plain => lines[at] += &format!(" {mark}"),
        2 if !is_in_chunk => lines.insert(at, format!("```{{r}}\n{mark}\n```")),
        3 if body > 0 => lines.insert(1, format!("key{}: {mark}", random.u8(0..3))),
        4 if lines.get(at).is_some_and(|line| line.starts_with("```{")) => {
            lines[at] = lines[at].replace('}', &format!(", note{}='{mark}'}}", random.u8(0..3)));
        }
        _ => lines.insert(at, mark.to_owned()),
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn any_call(random: &mut fastrand::Rng, step: usize) -> (&'static str, Value) {
    let (index, other) = (random.i64(-1..6), random.i64(0..6));
    let label = ["load", "fit"][random.usize(0..2)];
    let mut cell =
        if random.bool() { json!({ "index": index }) } else { json!({ "chunk": label }) };
    let (text, key) = (format!("agent {step}"), random.u8(0..3));
    let mut with = |fields: Value| {
        cell.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        cell.clone()
    };
    match random.u8(0..24) {
        0..=3 => ("list_cells", json!({})),
        4 => ("get_cell", with(json!({}))),
        5 => ("get_chunk_options", with(json!({}))),
        6..=8 => ("replace_cell_source", with(json!({ "new_source": text }))),
        9 | 10 => ("delete_cell", with(json!({}))),
        11 => ("append_to_cell", with(json!({ "source": text }))),
        12 => ("set_chunk_option", with(json!({ "key": format!("note{key}"), "value": "1" }))),
        13 => ("split_cell", with(json!({ "line_offset": 1 }))),
        14 => {
            ("merge_cells", json!({ "start_index": other, "end_index": other + random.i64(1..3) }))
        }
        15 => ("move_cell", json!({ "from_index": index, "to_index": other })),
        16 => ("add_cell", json!({ "index": index, "source": text, "label": label })),
        17 => ("add_cell", json!({ "index": index, "source": text, "cell_type": "markdown" })),
        18 => ("set_frontmatter_key", json!({ "key": format!("key{key}"), "value": "1" })),
        19 => ("edit_text", json!({ "old_text": "x", "new_text": "xx", "replace_all": true })),
        20 => ("create_rmd", json!({ "overwrite": true, "body": DOCUMENT })),
        21 => ("find_in_rmd", json!({ "pattern": "person" })),
        _ => ("undo_edit", json!({})),
    }
}

#[test]
fn no_line_of_a_person_goes_without_having_been_shown() {
    let rounds = std::env::var("RMD_EDITOR_SEEDS").map_or(60, |it| it.parse().unwrap());
    let (mut refused, mut discarded) = (0, 0);
    for seed in 0..rounds {
        let (mut scene, random) = (Scene::new(), &mut fastrand::Rng::with_seed(seed));
        let (mut marks, mut shown, mut log) = (Vec::new(), HashSet::new(), String::new());
        for step in 0..40 {
            if random.u8(0..3) == 0 {
                marks.push(format!("person_{step}_"));
                let theirs = edit_as_a_person(&scene.text(), marks.last().unwrap(), random);
                scene.folder.write("doc.Rmd", theirs);
            }
            let (before, (tool, arguments)) = (scene.text(), any_call(random, step));
            let reply = scene.call(tool, arguments.clone()).text;
            log += &format!("{before:?}\n> {tool} {arguments}\n{reply}\n");
            let after = scene.text();
            for mark in marks.iter().filter(|it| before.contains(*it) && !after.contains(*it)) {
                assert!(shown.contains(mark), "seed {seed}: {mark} went unseen\n{log}");
                discarded += 1;
            }
            // An outline line and a search hit do not count as showing.
            let is_reading = matches!(tool, "get_cell" | "get_chunk_options");
            for line in reply.lines().filter(|line| is_reading || line.starts_with("+ ")) {
                shown.extend(marks.iter().filter(|mark| line.contains(*mark)).cloned());
            }
            refused += usize::from(reply.contains(REFUSAL));
        }
    }
    assert!(refused > 30 && discarded > 30, "{refused} refusals, {discarded} lines discarded");
}
