//! Runs and renders in the background, and `run --watch`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Folder, Reply, Server, editor};

/// A chunk that prints, and then runs until the test makes a file named `go`.
const GATED: &str = "```{r gated}\ncat('begun\\n')\nwhile (!file.exists('go')) Sys.sleep(0.05)\nplot(1)\n6 * 7\n```\n";

fn wait(server: &mut Server, arguments: Value) -> Reply {
    server.call("wait_for_job", arguments)
}

/// Waits until a job's progress or output has a word, and returns that reply.
fn wait_until_it_shows(server: &mut Server, job: u64, word: &str) -> String {
    loop {
        let reply = wait(server, json!({ "job": job, "wait": 0.1 })).ok();
        assert!(reply.starts_with("running"), "{reply}");
        if reply.contains(word) {
            return reply;
        }
    }
}

#[test]
#[ignore = "needs R"]
fn a_job_shows_its_new_output_and_then_gives_its_own_reply() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", GATED);
    let started = server.on(&path, "execute_cell", json!({ "index": 0, "background": true })).ok();
    assert!(started.starts_with("job 1"), "{started}");
    assert!(wait_until_it_shows(&mut server, 1, "begun").contains("cell 0 (gated)"));
    assert!(!wait(&mut server, json!({ "job": 1, "wait": 0 })).ok().contains("begun"));

    let waiting = server.start_call("wait_for_job", json!({ "job": 1 }));
    server.notify("notifications/cancelled", json!({ "requestId": waiting }));
    server.on(&path, "add_cell", json!({ "index": -1, "source": "1" })).ok();
    folder.write("go", "");
    for _ in 0..2 {
        let reply = wait(&mut server, json!({ "job": 1, "wait": 200 }));
        assert_eq!(reply.result["content"][1]["mimeType"], "image/png");
        assert!(reply.ok().contains("begun\n[1] 42"));
    }
}

#[test]
#[ignore = "needs R"]
fn a_job_can_fail_time_out_and_be_cancelled() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", GATED);
    let mut start = |tool, mut arguments: Value| {
        arguments["background"] = true.into();
        server.on(&path, tool, arguments)
    };
    assert!(start("execute_cell", json!({ "index": 5 })).error().contains("There is no cell 5"));
    start("execute_code", json!({ "code": "stop('boom')" })).ok();
    start("execute_cell", json!({ "index": 0, "timeout": 0.5 })).ok();
    start("execute_all_cells", json!({})).ok();
    assert!(wait(&mut server, json!({ "job": 1, "wait": 200 })).error().contains("boom"));
    let timed_out = wait(&mut server, json!({ "job": 2, "wait": 200 })).error();
    assert!(timed_out.contains("timed out") && timed_out.contains("background"), "{timed_out}");
    wait_until_it_shows(&mut server, 3, "begun");
    assert!(wait(&mut server, json!({ "job": 3, "cancel": true })).error().contains("nterrupted"));
    assert!(wait(&mut server, json!({ "job": 4 })).error().contains("There is no job 4"));
}

#[test]
#[ignore = "needs rmarkdown"]
fn a_render_runs_as_a_job_and_jobs_end_with_the_server() {
    let folder = Folder::new();
    let path = folder.write("doc.Rmd", format!("---\ntitle: T\n---\n\n{GATED}"));
    let options = ["serve", "--tools", "render", "--structured"];
    let mut server = Server::from_command(editor().args(options));
    let started = server.on(&path, "render_document", json!({ "background": true }));
    assert_eq!(started.result["structuredContent"], json!({ "job": 1 }));
    wait_until_it_shows(&mut server, 1, "gated");
    folder.write("go", "");
    assert!(wait(&mut server, json!({ "job": 1, "wait": 200 })).ok().contains("doc.html"));

    std::fs::remove_file(folder.path("go")).unwrap();
    server.on(&path, "render_document", json!({ "background": true })).ok();
    wait_until_it_shows(&mut server, 2, "gated");
    drop(server);
    assert_eq!(folder.names(), ["doc.Rmd", "doc.html"]);
}

#[test]
fn the_command_line_refuses_a_job_that_would_end_with_it() {
    let arguments = json!({ "file_path": "doc.Rmd", "background": true }).to_string();
    let output = editor().args(["call", "render_document", &arguments]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("would end with this command"));
}

#[test]
#[ignore = "needs R"]
fn watching_runs_what_each_save_made_stale() {
    let folder = Folder::new();
    let text = "```{r}\ncat('.', file = 'loads', append = TRUE)\nx <- 2\n```\n\n```{r child='part.Rmd'}\n```\n\n```{r}\nx * y\n```\n";
    let path = folder.write("doc.Rmd", text);
    folder.write("part.Rmd", "```{r}\ny <- 3\n```\n");
    let mut command = editor();
    command.args(["run", "--watch", "--json", &path]).stdout(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut replies = BufReader::new(process.stdout.take().unwrap()).lines();
    let saves = [
        ("doc.Rmd", text.replace("x * y", "stop('boom')")),
        ("doc.Rmd", text.replace("x * y", "x + y")),
        ("part.Rmd", "```{r}\ny <- 30\n```\n".to_owned()),
    ];
    let mut seen = vec![replies.next().unwrap().unwrap()];
    for (name, text) in saves {
        folder.write(name, text);
        seen.push(replies.next().unwrap().unwrap());
    }
    process.kill().unwrap();
    process.wait().unwrap();
    for (reply, expected) in seen.iter().zip(["[1] 6", "boom", "[1] 5", "[1] 32"]) {
        assert!(reply.contains(expected), "{reply}");
    }
    assert_eq!(folder.read("loads"), ".");
}
