//! Streamable HTTP: who gets in, and what each client is taken to have seen.

use serde_json::{Value, json};

use crate::protocol::{
    batch_of_appends, call_message, check_replies_to_appends, initialize_message, newest_meta,
};
use crate::support::{Folder, HttpServer, editor};

const BEARER: (&str, &str) = ("Authorization", "Bearer s3cret-token");
const TOKEN: (&str, &str) = ("RMD_EDITOR_TOKEN", "s3cret-token");

fn start() -> HttpServer {
    HttpServer::start(editor().arg("serve").envs([TOKEN]))
}

fn call(tool: &str, arguments: Value) -> Value {
    call_message(2, tool, arguments)
}

fn open_session(server: &HttpServer) -> String {
    server.post(&[BEARER], &initialize_message()).session
}

/// Calls a tool as revision 2026-07-28 does, without a session.
fn call_without_session(
    server: &HttpServer,
    meta: Value,
    header: (&str, &str),
    (tool, arguments): (&str, Value),
) -> Value {
    let mut request = call(tool, arguments);
    request["params"]["_meta"] = meta;
    let version = ("MCP-Protocol-Version", "2026-07-28");
    let headers = [BEARER, version, ("Mcp-Method", "tools/call"), ("Mcp-Name", tool), header];
    server.post(&headers, &request).message
}

#[test]
fn a_request_needs_the_token_and_a_local_host_and_origin() {
    let mut server =
        HttpServer::start(editor().arg("serve").envs([TOKEN, ("RMD_EDITOR_LOG", "trace")]));
    let status = |headers: &[_]| server.post(headers, &initialize_message()).status;
    assert_eq!(status(&[]), 401);
    for wrong in ["Bearer s3cret", "Bearer s3cret-token2", "Bearer ", "Basic s3cret-token"] {
        assert_eq!(status(&[("Authorization", wrong)]), 401, "{wrong}");
    }
    for foreign in [("Origin", "https://example.com"), ("Origin", "null"), ("Host", "example.com")]
    {
        assert_eq!(status(&[BEARER, foreign]), 403, "{foreign:?}");
    }
    assert_eq!(status(&[BEARER, ("Origin", "http://localhost:6274")]), 200);
    let session = open_session(&server);
    server.post(
        &[BEARER, ("Mcp-Session-Id", &session)],
        &call("list_cells", json!({ "file_path": "a" })),
    );
    let log = server.kill();
    assert!(log.contains("list_cells") && !log.contains("s3cret"), "{log}");
}

#[test]
#[cfg(unix)]
fn without_a_token_one_is_made_in_a_private_file() {
    use std::os::unix::fs::PermissionsExt;
    let server = HttpServer::start(editor().arg("serve").env("RMD_EDITOR_TOKEN", ""));
    let token = std::fs::read_to_string(&server.token_source).unwrap();
    assert_eq!(
        (
            token.len(),
            std::fs::metadata(&server.token_source).unwrap().permissions().mode() & 0o777
        ),
        (64, 0o600)
    );
    assert_eq!(
        server.post(&[("Authorization", &format!("Bearer {token}"))], &initialize_message()).status,
        200
    );
    assert_eq!(server.post(&[("Authorization", "Bearer ")], &initialize_message()).status, 401);
}

/// After another client deletes the first chunk, index 0 no longer names what ours saw.
#[track_caller]
fn assert_own_views(call_as: impl Fn(usize, &str, Value) -> Value) {
    let folder = Folder::new();
    let path = folder.write("doc.Rmd", "```{r a}\n1\n```\n```{r b}\n2\n```\n");
    let delete = |client| {
        call_as(client, "delete_cell", json!({ "file_path": path, "index": 0 }))["result"]["isError"].clone()
    };
    call_as(0, "list_cells", json!({ "file_path": path }));
    assert_eq!([delete(1), delete(0)], [false, true]);
    assert_eq!(folder.read("doc.Rmd"), "```{r b}\n2\n```\n");
    assert_eq!(delete(0), false);
}

#[test]
fn each_session_has_its_own_view() {
    let server = start();
    let sessions = [(); 2].map(|()| open_session(&server));
    assert_own_views(|client, tool, arguments| {
        server
            .post(&[BEARER, ("Mcp-Session-Id", &sessions[client])], &call(tool, arguments))
            .message
    });
}

#[test]
fn clients_without_sessions_are_told_apart_by_whatever_differs() {
    const NAMES: [&str; 2] = ["one", "two"];
    let server = start();
    for field in ["name", "version", "title"] {
        assert_own_views(|client, tool, arguments| {
            let mut meta = newest_meta("same");
            meta["io.modelcontextprotocol/clientInfo"][field] = NAMES[client].into();
            // What changes with every request must not make a client a stranger.
            let trace = ("X-Request-Id", &*fastrand::u64(..).to_string());
            call_without_session(&server, meta, trace, (tool, arguments))
        });
    }
    for header in ["User-Agent", "Mcp-Session-Id"] {
        assert_own_views(|client, tool, arguments| {
            let header = (header, NAMES[client]);
            call_without_session(&server, newest_meta("same"), header, (tool, arguments))
        });
    }
}

#[test]
fn a_batch_is_applied_in_order_and_answered_in_one_array() {
    let (folder, server) = (Folder::new(), start());
    let session = open_session(&server);
    let post = |session, body| server.post(&[BEARER, ("Mcp-Session-Id", session)], &body);
    assert_eq!(post("unknown", batch_of_appends(&folder)).status, 404);
    check_replies_to_appends(&folder, &post(&session, batch_of_appends(&folder)).message);
    let notifications = json!([{ "jsonrpc": "2.0", "method": "notifications/initialized" }]);
    assert_eq!(post(&session, notifications).status, 202);
    assert_eq!(post(&session, json!([])).message["error"]["code"], -32600);
}

#[test]
fn the_least_recently_used_clients_are_forgotten() {
    let server = start();
    let ping = |session: &str| {
        let ping = json!({ "jsonrpc": "2.0", "id": 2, "method": "ping" });
        server.post(&[BEARER, ("Mcp-Session-Id", session)], &ping).status
    };
    let with_session = |_: usize| drop(open_session(&server));
    let without_session = |number: usize| {
        let (meta, call) = (newest_meta(&number.to_string()), ("list_cells", json!({})));
        call_without_session(&server, meta, ("User-Agent", "tests"), call);
    };
    for connect in [&with_session as &dyn Fn(usize), &without_session] {
        let (active, abandoned) = (open_session(&server), open_session(&server));
        for number in 0..120 {
            connect(number);
            assert_eq!(ping(&active), 200);
        }
        assert_eq!(ping(&abandoned), 404);
    }
}
