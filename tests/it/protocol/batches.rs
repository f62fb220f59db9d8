//! JSON-RPC batches over stdio.

use serde_json::{Value, json};

use super::{batch_of_appends, check_replies_to_appends};
use crate::support::{Folder, Server};

#[test]
fn a_batch_is_applied_in_order_and_answered_in_one_array() {
    let (folder, mut server) = (Folder::new(), Server::start());
    server.write_line(batch_of_appends(&folder).to_string().as_bytes());
    check_replies_to_appends(&folder, &server.wait_for(Value::is_array));
}

#[test]
fn a_batch_of_notifications_gets_no_reply() {
    let mut server = Server::start();
    server.write_line(br#"[{"jsonrpc":"2.0","method":"notifications/initialized"}]"#);
    server.request("ping", json!({}));
    assert_eq!(server.inbox, [Value::Null; 0]);
}

#[test]
fn a_cancelled_member_is_left_out_and_the_others_are_answered() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let arguments = json!({ "file_path": folder.write("doc.Rmd", "Text\n"), "index": 0 });
    let batch = json!([
        super::call_message("gone", "delete_cell", arguments),
        { "jsonrpc": "2.0", "id": "kept", "method": "ping" },
        { "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "gone" } },
    ]);
    server.write_line(batch.to_string().as_bytes());
    let replies = server.wait_for(Value::is_array);
    assert_eq!(replies, json!([{ "jsonrpc": "2.0", "id": "kept", "result": {} }]));
    assert_eq!(folder.read("doc.Rmd"), "Text\n");
}
