//! The settings that `config` prints, read as each client reads them.

use serde_json::Value;

use crate::protocol::initialize_message;
use crate::support::{HttpServer, editor};

const TOKEN: (&str, &str) = ("RMD_EDITOR_TOKEN", "s3cret");

/// Those whose settings can name an environment variable.
const EXPANDING_CLIENTS: [&str; 7] =
    ["claude-code", "codex", "cursor", "vscode", "gemini", "gptr", "mcptools"];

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
    let starting = EXPANDING_CLIENTS.into_iter().filter(|client| *client != "mcptools");
    for client in starting.chain(["claude-desktop", "antigravity"]) {
        assert_eq!(settings(&[client]).0["command"], env!("CARGO_BIN_EXE_rmd-editor"));
    }
}

#[test]
fn the_token_is_named_and_not_shown_wherever_that_works() {
    for client in EXPANDING_CLIENTS {
        let (entry, advice) = settings(&[client, "--http", "8123"]);
        let entry = entry.to_string();
        assert!(entry.contains("http://127.0.0.1:8123/mcp") && entry.contains(TOKEN.0), "{entry}");
        assert!(!(entry + &advice).contains(TOKEN.1));
    }
}

#[test]
fn clients_that_expand_no_variables_get_in() {
    let server = HttpServer::start(editor().arg("serve").envs([TOKEN]));
    let status = |header| server.post(&[header], &initialize_message()).status;
    let port = server.address.rsplit(':').next().unwrap();

    let (antigravity, _) = settings(&["antigravity", "--http", port]);
    assert_eq!(antigravity["serverUrl"], server.url());
    let value = antigravity["headers"]["Authorization"].as_str().unwrap();
    assert_eq!(status(("Authorization", value)), 200);

    // The bridge fills in the variables of `env`, which are all that Claude Desktop gives it.
    let (desktop, _) = settings(&["claude-desktop", "--http", port]);
    let mut header = desktop["args"][4].as_str().unwrap().to_owned();
    assert!(desktop["args"][2] == server.url() && !header.contains(' '));
    for (name, value) in desktop["env"].as_object().unwrap() {
        header = header.replace(&format!("${{{name}}}"), value.as_str().unwrap());
    }
    assert_eq!(status(header.split_once(':').unwrap()), 200);
}

#[test]
fn settings_that_would_lack_the_token_are_not_printed() {
    let mut command = editor();
    command.args(["config", "antigravity", "--http", "8123"]).env_remove(TOKEN.0);
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Set RMD_EDITOR_TOKEN"));
}

#[test]
fn mcptools_connects_over_http_where_it_waits_for_slow_replies() {
    let (entry, advice) = settings(&["mcptools"]);
    assert_eq!(entry["url"], "http://127.0.0.1:8321/mcp");
    assert_eq!(entry["command"], Value::Null);
    assert!(advice.contains("`rmd-editor serve --http 8321 --structured`"), "{advice}");
}
