//! A slow call holds up only the later calls on its own document.

use serde_json::json;

use crate::support::{Folder, Server};

const LOG: &str = "```{r log}\n```\n";

#[cfg(unix)]
#[test]
fn a_held_lock_stops_only_its_own_document_and_keeps_the_order() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let (locked, free) = (folder.write("locked.Rmd", LOG), folder.write("free.Rmd", LOG));
    let holder = std::fs::File::open(&locked).unwrap();
    holder.lock().unwrap();
    let append = |path: &str, line| json!({ "file_path": path, "chunk": "log", "source": line });
    let waiting =
        ["a", "b", "c"].map(|line| server.start_call("append_to_cell", append(&locked, line)));
    let reading = server.start_call("get_cell", json!({ "file_path": locked, "index": 0 }));
    server.request("ping", json!({}));
    server.call("append_to_cell", append(&free, "x")).ok();
    assert!(server.inbox.is_empty(), "{:?}", server.inbox);
    drop(holder);
    waiting.iter().for_each(|id| drop(server.finish_call(id).ok()));
    assert_eq!(server.finish_call(&reading).ok(), "a\nb\nc");
}

#[test]
fn a_slow_search_holds_up_nothing() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", LOG.to_owned() + &"é word ".repeat(150_000));
    let slow = json!({ "file_path": path, "pattern": r"(?:\b|.?){1000}\b\d", "regex": true });
    let search = server.start_call("find_in_rmd", slow);
    server.request("ping", json!({}));
    server.on(&path, "append_to_cell", json!({ "chunk": "log", "source": "x" })).ok();
    assert!(server.inbox.is_empty(), "{:?}", server.inbox);
    server.notify("notifications/cancelled", json!({ "requestId": search }));
}

#[test]
fn a_document_of_too_many_pieces_is_refused() {
    let (folder, mut server) = (Folder::new(), Server::start());
    for (head, piece, tail) in [
        ("", "```{r}\n```\n", ""),
        ("", "`r 1` ", ""),
        ("```{r}\n", "#| a: 1\n", "```\n"),
        ("---\n", "a: 1\n", "---\n"),
    ] {
        let path = folder.write("doc.Rmd", [head, &piece.repeat(500_001), tail].concat());
        assert!(server.on(&path, "list_cells", json!({})).error().contains("limit of 500000"));
    }
}
