//! Clients that read late, close their end early, or go away.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{call_message, initialize_message};
use crate::support::{Folder, Server, editor};

/// A client that reads only when the test says so.
struct Connection {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Connection {
    fn open() -> Self {
        let mut command = editor();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut connection = Self { process, output };
        connection.send(&initialize_message());
        connection.receive();
        connection
    }

    fn send(&mut self, message: &Value) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive_line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.receive_line()).expect("a reply")
    }
}

fn wait_for_file(path: &str) {
    let deadline = Instant::now() + Duration::from_secs(200);
    while !std::fs::exists(path).unwrap() {
        assert!(Instant::now() < deadline, "{path} never appeared");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A document whose code creates the file `started`, and ends once there is a file `release`.
fn waiting_document(folder: &Folder) -> String {
    let code = "file.create('started')\nwhile (!file.exists('release')) Sys.sleep(0.05)";
    folder.write("slow.Rmd", format!("---\ntitle: Slow\n---\n```{{r}}\n{code}\n```\n"))
}

#[test]
fn thousands_of_calls_may_be_written_before_a_reply_is_read() {
    let (folder, mut connection) = (Folder::new(), Connection::open());
    let text = "x".repeat(4000) + "\n";
    let arguments = json!({ "file_path": folder.write("doc.Rmd", &text), "index": 0 });
    for id in 0..5000 {
        connection.send(&call_message(id, "get_cell", arguments.clone()));
    }
    drop(connection.process.stdin.take());
    for _ in 0..5000 {
        assert_eq!(connection.receive()["result"]["content"][0]["text"], text);
    }
    assert!(connection.process.wait().unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn unread_replies_do_not_pile_up_in_memory() {
    let (folder, mut connection) = (Folder::new(), Connection::open());
    let text = ("x".repeat(999) + "\n").repeat(500);
    let arguments = json!({ "file_path": folder.write("doc.Rmd", &text), "index": 0 });
    for id in 0..400 {
        connection.send(&call_message(id, "get_cell", arguments.clone()));
    }
    // A server that went on taking calls would have made all 200 MB of replies by now.
    std::thread::sleep(Duration::from_secs(5));
    assert!((0..400).all(|_| connection.receive_line().len() > text.len()));
    let status = std::fs::read_to_string(format!("/proc/{}/status", connection.process.id()));
    let peak = status.unwrap().lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<usize>().ok()
    });
    assert!(peak.unwrap() < 100_000, "{peak:?} kB");
}

#[test]
fn requests_that_repeat_an_id_are_all_answered() {
    let (folder, mut connection) = (Folder::new(), Connection::open());
    let path = folder.write("doc.Rmd", "```{r}\nfirst\n```\n```{r}\nsecond\n```\n");
    let calls =
        [0, 1].map(|it| call_message(1, "get_cell", json!({ "file_path": path, "index": it })));
    connection.send(&json!(calls));
    let replies = connection.receive();
    assert_eq!([0, 1].map(|it| &replies[it]["result"]["content"][0]["text"]), ["first", "second"]);
}

#[test]
#[ignore = "needs R"]
fn many_slow_calls_hold_up_neither_pings_nor_other_documents() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let arguments = json!({ "file_path": waiting_document(&folder), "index": -1, "timeout": 900 });
    let slow = [(); 30].map(|()| server.start_call("execute_cell", arguments.clone()));
    assert_eq!(server.request("ping", json!({}))["result"], json!({}));
    let other = folder.write("other.Rmd", "Text\n");
    assert_eq!(server.on(&other, "get_cell", json!({ "index": 0 })).ok(), "Text\n");
    assert_eq!(server.inbox, [Value::Null; 0]);
    folder.write("release", "");
    slow.iter().for_each(|id| drop(server.finish_call(id).ok()));
}

#[test]
#[ignore = "needs R and pandoc"]
fn slow_calls_are_answered_after_the_input_has_closed() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let arguments = json!({ "file_path": waiting_document(&folder) });
    let calls = ["render_document", "execute_all_cells"]
        .map(|tool| server.start_call(tool, arguments.clone()));
    wait_for_file(&folder.path("started"));
    drop(server.process.stdin.take());
    // rmcp by itself gives up after five seconds.
    std::thread::sleep(Duration::from_secs(6));
    folder.write("release", "");
    assert!(server.finish_call(&calls[0]).ok().contains("slow.html"));
    server.finish_call(&calls[1]).ok();
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

#[test]
#[ignore = "needs R and pandoc"]
fn a_client_that_closes_the_output_ends_a_render_and_the_exit_status_says_so() {
    for closes_input in [true, false] {
        let (folder, mut connection) = (Folder::new(), Connection::open());
        let arguments = json!({ "file_path": waiting_document(&folder) });
        connection.send(&call_message(2, "render_document", arguments));
        wait_for_file(&folder.path("started"));
        let Connection { mut process, output } = connection;
        let _input = process.stdin.take().filter(|_| !closes_input);
        drop(output);
        let ended = process.wait_with_output().unwrap();
        assert_eq!(ended.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&ended.stderr).contains("Not every reply could be sent"));
        assert!(!folder.names().contains(&"slow.html".to_owned()));
    }
}
