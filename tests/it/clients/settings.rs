//! The settings that `config` prints, read as each client reads them.

use serde_json::Value;

use crate::protocol::initialize_message;
use crate::support::{HttpServer, editor};

const TOKEN: (&str, &str) = ("RMD_EDITOR_TOKEN", "s3cret");

const CLIENTS: [&str; 9] = [
    "claude-code",
    "claude-desktop",
    "codex",
    "cursor",
    "vscode",
    "gemini",
    "antigravity",
    "gptr",
    "mcptools",
];

/// The server's entry in the settings, and the advice beside them.
fn settings(arguments: &[&str]) -> (Value, String) {
    let output =
        editor().args(["config", "--json"]).args(arguments).envs([TOKEN]).output().unwrap();
    let settings: Value = serde_json::from_slice(&output.stdout).unwrap();
    let entry = settings.as_object().unwrap().values().next().unwrap()["rmd-editor"].clone();
    (entry, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn clients_start_this_binary() {
    for client in CLIENTS.into_iter().filter(|client| *client != "mcptools") {
        assert_eq!(settings(&[client]).0["command"], env!("CARGO_BIN_EXE_rmd-editor"));
    }
}

#[test]
fn the_token_is_named_and_never_shown() {
    for client in CLIENTS {
        let (entry, advice) = settings(&[client, "--http", "8123"]);
        let entry = entry.to_string();
        assert!(entry.contains("http://127.0.0.1:8123/mcp") && entry.contains(TOKEN.0), "{entry}");
        assert!(!(entry + &advice).contains(TOKEN.1));
    }
}

#[test]
fn clients_that_expand_no_variables_get_in_once_the_token_is_pasted() {
    let server = HttpServer::start(editor().arg("serve").envs([TOKEN]));
    let status = |header| server.post(&[header], &initialize_message()).status;
    let port = server.address.rsplit(':').next().unwrap();
    let filled_in = |client| -> Value {
        const PLACEHOLDER: &str = "PASTE_RMD_EDITOR_TOKEN_HERE";
        let (entry, advice) = settings(&[client, "--http", port]);
        assert!(advice.contains(&format!("replace {PLACEHOLDER}")), "{advice}");
        serde_json::from_str(&entry.to_string().replace(PLACEHOLDER, TOKEN.1)).unwrap()
    };

    let antigravity = filled_in("antigravity");
    assert_eq!(antigravity["serverUrl"], server.url());
    let value = antigravity["headers"]["Authorization"].as_str().unwrap();
    assert_eq!(status(("Authorization", value)), 200);

    // The bridge fills in the variables of `env`, which are all that Claude Desktop gives it.
    let desktop = filled_in("claude-desktop");
    let mut header = desktop["args"][4].as_str().unwrap().to_owned();
    assert!(desktop["args"][2] == server.url() && !header.contains(' '));
    for (name, value) in desktop["env"].as_object().unwrap() {
        header = header.replace(&format!("${{{name}}}"), value.as_str().unwrap());
    }
    assert_eq!(status(header.split_once(':').unwrap()), 200);
}

#[test]
fn mcptools_connects_over_http_where_it_waits_for_slow_replies() {
    let (entry, advice) = settings(&["mcptools"]);
    assert_eq!(entry["url"], "http://127.0.0.1:8321/mcp");
    assert_eq!(entry["command"], Value::Null);
    assert!(advice.contains("`rmd-editor serve --http 8321 --structured`"), "{advice}");
}
