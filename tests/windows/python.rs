//! Running and interrupting a real Windows Python.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::{Folder, Server, editor};

const DOCUMENT: &str = "```{python}\nkept = 6 * 7\n```\n";

#[test]
#[ignore = "needs ipykernel"]
fn a_timeout_interrupts_python_and_keeps_its_objects() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.qmd", DOCUMENT);
    server.on(&path, "execute_cell", json!({ "index": 0, "timeout": 200 })).ok();
    for (number, endless) in ["while True: pass", "import time; time.sleep(250)"].iter().enumerate()
    {
        let code = format!("try:\n    {endless}\nfinally:\n    stopped = {number}");
        let reply = server.on(&path, "execute_code", json!({ "code": code, "timeout": 3 })).error();
        assert!(reply.contains("interrupted"), "{reply}");
        let code = "print('have', kept, stopped)";
        let reply = server.on(&path, "execute_code", json!({ "code": code, "timeout": 200 })).ok();
        assert!(reply.contains(&format!("have 42 {number}")), "{reply}");
    }
}

#[test]
#[ignore = "needs ipykernel"]
fn a_client_that_goes_away_ends_the_server_and_its_kernel() {
    let folder = Folder::new();
    let (path, held) = (folder.write("doc.qmd", DOCUMENT), folder.path("held"));
    let mut server = editor().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({ "name": "tests", "version": "1" });
    let code = "file = open('held', 'w')\nwhile True: pass";
    let requests = [
        (
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        ),
        (
            "tools/call",
            json!({ "name": "execute_code", "arguments": { "file_path": path, "code": code, "timeout": 900 } }),
        ),
    ];
    for (id, (method, params)) in requests.into_iter().enumerate() {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    let mut output = BufReader::new(server.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    eventually(|| std::fs::exists(&held).unwrap());
    drop(output);
    eventually(|| server.try_wait().unwrap().is_some());
    assert_eq!(server.wait().unwrap().code(), Some(1));
    // Windows cannot remove a file while Python has it open.
    eventually(|| std::fs::remove_file(&held).is_ok());
}

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let mut tries = std::iter::repeat_n(Duration::from_millis(50), 4000).map(std::thread::sleep);
    assert!(tries.any(|()| is_so()), "it never happened");
}
