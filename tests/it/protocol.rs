//! MCP over stdio: the listing, bad messages, lenient arguments and the order of calls.

mod arguments;
mod batches;
mod streams;

use std::io::Write;
use std::process::Stdio;

use expect_test::{expect, expect_file};
use serde_json::{Value, json};

use crate::support::{Folder, Server, editor};

/// What the 2026-07-28 protocol sends with each request instead of a handshake.
pub fn newest_meta(client: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": client, "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

pub fn initialize_message() -> Value {
    let client = json!({ "name": "tests", "version": "1" });
    let params =
        json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
}

pub fn call_message(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    let params = json!({ "name": tool, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": params })
}

/// Forty edits of one document, a notification, and three members that must be refused.
pub fn batch_of_appends(folder: &Folder) -> Value {
    let path = folder.write("doc.Rmd", "start\n");
    let append = |number: usize| {
        let arguments = json!({ "file_path": path, "index": 0, "source": number });
        call_message(100 + number, "append_to_cell", arguments)
    };
    let others = [
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!("no message"),
        initialize_message(),
        call_message(2, "no_such_tool", json!({})),
    ];
    (0..40).map(append).chain(others).collect()
}

#[track_caller]
pub fn check_replies_to_appends(folder: &Folder, replies: &Value) {
    let mut outcomes: Vec<_> = (replies.as_array().expect("an array").iter())
        .map(|it| {
            (it["id"].as_u64(), it["error"]["code"].as_i64(), it["result"]["isError"] == false)
        })
        .collect();
    outcomes.sort_unstable();
    let refused = [(None, -32600), (Some(1), -32600), (Some(2), -32602)];
    let refused = refused.into_iter().map(|(id, code)| (id, Some(code), false));
    assert_eq!(
        outcomes,
        Vec::from_iter(refused.chain((100..140).map(|id| (Some(id), None, true))))
    );
    let appended: String = (0..40).map(|number| format!("{number}\n")).collect();
    assert_eq!(folder.read("doc.Rmd"), format!("start\n{appended}"));
}

fn listing(arguments: &[&str]) -> Vec<Value> {
    let mut reply = Server::from_command(editor().arg("serve").args(arguments))
        .request("tools/list", json!({}));
    serde_json::from_value(reply["result"]["tools"].take()).unwrap()
}

#[test]
fn the_listing_is_small_and_snapshotted() {
    let tools = listing(&[]);
    let size = json!({ "tools": tools }).to_string().len();
    assert!(size <= 20_480, "{size} bytes");
    let lines: String = tools.iter().map(|tool| format!("{tool}\n")).collect();
    expect_file!["../tools.jsonl"].assert_eq(&lines);
}

#[test]
fn schemas_are_flat() {
    for tool in listing(&["--structured"]) {
        let text = tool.to_string();
        for banned in ["$ref", "$defs", "anyOf", "oneOf", "allOf", "\"type\":["] {
            assert!(!text.contains(banned), "{text}");
        }
        let name = tool["name"].as_str().unwrap();
        let has_images = name.starts_with("execute_") || name == "wait_for_job";
        assert_eq!(tool["outputSchema"]["type"] == "object", !has_images, "{text}");
    }
}

#[test]
fn the_reference_names_every_tool_and_parameter() {
    let (reference, _) = include_str!("../../docs/tools.md").split_once("## Commands").unwrap();
    let documented: Vec<_> =
        reference.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |")).collect();
    let tools = listing(&[]);
    assert_eq!(documented.len(), tools.len());
    for (tool, (name, row)) in tools.iter().zip(documented) {
        let column = row.split('|').next().unwrap();
        let mut parameters: Vec<_> =
            column.split('`').skip(1).step_by(2).map(|it| it.split('=').next().unwrap()).collect();
        let mut actual: Vec<_> = tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|it| *it != "file_path")
            .collect();
        parameters.sort_unstable();
        actual.sort_unstable();
        assert_eq!(json!([name, parameters]), json!([tool["name"], actual]));
    }
}

#[test]
fn groups_limit_what_is_listed_and_what_can_be_called() {
    let names: Vec<_> = listing(&["--tools", "read"])
        .iter()
        .map(|tool| format!("{} {}", tool["name"], tool["annotations"]["readOnlyHint"]))
        .collect();
    expect![[r#""list_cells" true, "get_cell" true, "find_in_rmd" true, "get_chunk_options" true, "get_frontmatter" true, "check_document" true"#]].assert_eq(&names.join(", "));
    let folder = Folder::new();
    let path = folder.write("doc.Rmd", "Text\n");
    let mut server = Server::from_command(editor().args(["serve", "--tools", "read,run"]));
    for tool in ["delete_cell", "no_such_tool"] {
        let id = server.start_call(tool, json!({ "file_path": path, "index": 0 }));
        let error = server.receive(&id)["error"].take();
        assert_eq!(error["code"], -32602);
        assert!(error["message"].as_str().unwrap().contains(&format!("no tool `{tool}`")));
    }
    assert_eq!(folder.read("doc.Rmd"), "Text\n");
}

#[test]
fn every_bad_line_is_answered_and_the_server_lives_on() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "Text\n");
    let nested = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    let sources: [(&[u8], _); 4] = [
        (br#""a\ud800b""#, "surrogate"),
        (br#""\udc00""#, "surrogate"),
        (b"\"caf\xe9\"", "UTF-8"),
        (nested.as_bytes(), "limit"),
    ];
    for (source, cause) in sources {
        let start = format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"append_to_cell","arguments":{{"file_path":{},"index":0,"source":"#,
            json!(path)
        );
        server.write_line(&[start.as_bytes(), source, br#"}},"id":"bad"}"#].concat());
        assert!(server.finish_call(&json!("bad")).error().contains(cause));
    }
    for (line, code) in [
        ("{\"id\": 7, ", -32700),
        ("nonsense", -32700),
        ("42", -32600),
        ("[]", -32600),
        ("{}", -32600),
    ] {
        server.write_line(line.as_bytes());
        assert_eq!(server.receive(&Value::Null)["error"]["code"], code, "{line}");
    }
    assert_eq!(server.request("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(server.on(&path, "get_cell", json!({ "index": 0 })).ok(), "Text\n");
    assert_eq!(server.inbox, [Value::Null; 0]);
}

#[test]
fn a_message_past_the_limit_is_refused_by_its_id() {
    let mut server = Server::start();
    let padding = "x".repeat(rmd_editor::limits::MESSAGE_BYTES);
    server.write_line(
        format!(r#"{{"method":"ping","params":{{"a":"{padding}"}},"jsonrpc":"2.0","id":"long"}}"#)
            .as_bytes(),
    );
    assert!(
        server.receive(&json!("long"))["error"]["message"].as_str().unwrap().contains("128 MiB")
    );
    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn discovery_is_answered_and_a_handshake_may_follow() {
    let mut process = editor().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let requests = [
        ("server/discover", json!({})),
        ("server/discover", json!({ "_meta": newest_meta("t") })),
        ("initialize", initialize_message()["params"].take()),
        ("tools/list", json!({})),
    ];
    for (id, (method, params)) in requests.into_iter().enumerate() {
        writeln!(
            process.stdin.as_ref().unwrap(),
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
        )
        .unwrap();
    }
    process.stdin.take();
    let output = String::from_utf8(process.wait_with_output().unwrap().stdout).unwrap();
    let mut replies: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(
        replies.iter().map(|reply| reply["result"].is_object()).collect::<Vec<_>>(),
        [false, true, true, true],
        "{output}"
    );
}

#[test]
fn pipelined_calls_apply_in_the_order_they_arrived() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "start\n");
    let append = |number: usize| {
        let meta =
            if number.is_multiple_of(3) { json!({ "progressToken": number }) } else { json!({}) };
        let arguments = json!({ "file_path": path, "index": 0, "source": number });
        server.send(
            "tools/call",
            json!({ "name": "append_to_cell", "arguments": arguments, "_meta": meta }),
        )
    };
    for id in (0..300).map(append).collect::<Vec<_>>() {
        server.finish_call(&id).ok();
    }
    assert_eq!(
        folder.read("doc.Rmd"),
        (0..300).fold("start\n".to_owned(), |text, number| format!("{text}{number}\n"))
    );
}

#[test]
fn replies_say_what_the_next_call_needs() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "# A\n\ntext\n\n## B\n```{r a, eval=FALSE}\n#| fig-width: 5\nx\n```\n\n```{r b, fig.width=7}\n#| fig-width: 5\n<<a>>\n```\nEnd\n");
    let calls = [
        ("list_cells", json!({})),
        ("get_cell", json!({ "index": 2, "to_index": -1 })),
        ("get_chunk_options", json!({ "chunk": "b" })),
        ("find_in_rmd", json!({ "pattern": "^<<|label|eval", "regex": true })),
        ("add_cell", json!({ "index": 1, "source": "y", "options": { "mesage": "FALSE" } })),
        ("move_cell", json!({ "from_index": 1, "to_index": 4 })),
        ("replace_cell_source", json!({ "chunk": "a", "new_source": "z" })),
        ("replace_cell_source", json!({ "chunk": "a", "new_source": "z" })),
        ("delete_cell", json!({ "chunk": "a" })),
        ("undo_edit", json!({})),
        ("edit_text", json!({ "old_text": "fig-width", "new_text": "dpi" })),
        ("edit_text", json!({ "old_text": "fig.width=7}", "new_text": "}" })),
        ("get_cell", json!({ "chunk": "c" })),
    ];
    let transcript = calls.map(|(tool, arguments)| {
        format!("> {tool} {arguments}\n{}\n", server.on(&path, tool, arguments.clone()).text)
    });
    expect![[r#"
        > list_cells {}
        [0] markdown 5L  # A | ## B
        [1] code (r label=a opts=2) 2L  [not evaluated]  x
        [2] markdown 1L
        [3] code (r label=b opts=1) 2L  <<a>>
        [4] markdown 1L  End
        > get_cell {"index":2,"to_index":-1}
        [2]

        [3]
        ```{r b, fig.width=7}
        #| fig-width: 5
        <<a>>
        ```
        [4]
        End

        > get_chunk_options {"chunk":"b"}
        language: r
        label: b
          #| fig-width: 5 (knitr reads it over fig.width=7)
        > find_in_rmd {"pattern":"^<<|label|eval","regex":true}
        cell[1] header: ```{r a, eval=FALSE}
        cell[3] line 2: <<a>>
        > add_cell {"index":1,"source":"y","options":{"mesage":"FALSE"}}
        Saved
        [1] code (r opts=1) 1L  y
        Cells 1-4 are now 2-5 (+1).
        line 7, cell 1: warning [misspelt-option] `mesage` is not an option, and is ignored. Write `message`.
        > move_cell {"from_index":1,"to_index":4}
        Saved
        [4] code (r opts=1) 1L  y
        Cells 2-4 are now 1-3 (-1).
        > replace_cell_source {"chunk":"a","new_source":"z"}
        Saved
        [1] code (r label=a opts=2) 2L  [not evaluated]  z
        The chunk's option lines were kept; start the text with option lines to replace them.
        > replace_cell_source {"chunk":"a","new_source":"z"}
        Saved (no change)
        [1] code (r label=a opts=2) 2L  [not evaluated]  z
        The chunk's option lines were kept; start the text with option lines to replace them.
        > delete_cell {"chunk":"a"}
        Saved
        [0] markdown 7L  # A | ## B
        Cells 3-5 are now 1-3 (-2).
        line 10, cell 1: warning [dangling-reference] nothing has the label `a`. Correct the name, or give that label to the chunk that is meant.
        > undo_edit {}
        Saved
        [1] code (r label=a opts=2) 2L  [not evaluated]  z
        [2] markdown 1L
        Cells 1-3 are now 3-5 (+2).
        The last edit was undone.
        > edit_text {"old_text":"fig-width","new_text":"dpi"}
        old_text occurs 2 times. Add text around it, name the cell, or pass replace_all.
        cell[1] line 1: #| fig-width: 5
        cell[3] line 1: #| fig-width: 5
        > edit_text {"old_text":"fig.width=7}","new_text":"}"}
        old_text is not in any cell's text that was searched. The nearest lines are:
        cell[3] header (use set_chunk_option): ```{r b, fig.width=7}
        > get_cell {"chunk":"c"}
        No chunk is labelled "c". The labels are: a, b.
    "#]].assert_eq(&transcript.concat());
}

#[test]
fn long_listings_come_in_pages() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", "x\n```{r}\nx\n```\n".repeat(300));
    let mut last_line =
        |tool, arguments| server.on(&path, tool, arguments).ok().lines().last().unwrap().to_owned();
    assert_eq!(
        last_line("list_cells", json!({})),
        "100 more cells: call list_cells with start=500."
    );
    assert_eq!(last_line("list_cells", json!({ "start": 500 })), "[599] code (r) 1L  x");
    assert_eq!(
        last_line("find_in_rmd", json!({ "pattern": "x" })),
        "400 more hits; narrow the pattern."
    );
}
