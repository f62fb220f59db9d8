//! Renders that are stopped, and renders that wait for each other.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{Fixture, HEADER, assert_has, eventually, exists};
use crate::support::{Folder, Server, editor, program};

/// Draws a figure, saves a result, starts a process of its own, writes both ids down and waits.
const SLOW: &str = "```{r figure}\nplot(1)\n```\n\n```{r slow}\nwriteLines('mine', 'result.csv')\n\
    system('sleep 600 & echo $! > ids.part')\n\
    cat(Sys.getpid(), tempdir(), file = 'ids.part', sep = '\\n', append = TRUE)\n\
    file.rename('ids.part', 'ids')\nSys.sleep(600)\n```\n";

#[track_caller]
fn assert_all_gone(folder: &Folder) {
    let ids = folder.read("ids");
    let (processes, temporary) = ids.trim_end().rsplit_once('\n').unwrap();
    for id in processes.lines() {
        eventually("the process ends", || {
            let state = program("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        });
    }
    eventually("R's temporary folder goes", || !exists(temporary));
}

#[test]
#[ignore = "needs R"]
fn a_timeout_leaves_no_process_and_no_stray_file() {
    let mut fixture = Fixture::new();
    // On a loaded machine the first limits may pass before the slow chunk starts.
    let error = [4, 16, 64].into_iter().find_map(|timeout| {
        let reply =
            fixture.render("a b.Rmd", &format!("{HEADER}{SLOW}"), json!({ "timeout": timeout }));
        exists(fixture.folder.path("ids")).then(|| reply.error())
    });
    assert_has(&error.unwrap(), &["timed out", "cell 3, label slow, line 9"]);
    assert_all_gone(&fixture.folder);
    assert_eq!(fixture.folder.names(), ["a b.Rmd", "ids", "result.csv"]);
}

#[test]
#[ignore = "needs R and Quarto"]
fn cancelling_spares_the_users_files_and_editing_goes_on() {
    let mut fixture = Fixture::new();
    let path = fixture.folder.write("a.qmd", format!("{HEADER}{SLOW}"));
    let own = ["a.html", "a.utf8.md", "a_files/data.csv", "a_files/libs/mine.js"];
    own.iter().for_each(|name| drop(fixture.folder.write(name, "mine")));
    let id = fixture.server.start_call("render_document", json!({ "file_path": path }));
    eventually("the slow chunk starts", || exists(fixture.folder.path("ids")));
    fixture.server.on(&path, "append_to_cell", json!({ "chunk": "figure", "source": "2" })).ok();
    fixture.folder.write("notes.txt", "written meanwhile");
    fixture.server.notify("notifications/cancelled", json!({ "requestId": id }));

    assert_all_gone(&fixture.folder);
    eventually("the render is cleared away", || {
        !exists(fixture.folder.path("a_files/figure-html"))
    });
    eventually("the working files go", || !exists(fixture.folder.path("a.rmarkdown")));
    let names = ["a.html", "a.qmd", "a.utf8.md", "a_files", "ids", "notes.txt", "result.csv"];
    assert_eq!(fixture.folder.names(), names);
    assert!(own.iter().all(|name| fixture.folder.read(name) == "mine"));
}

#[test]
#[ignore = "needs R"]
fn a_render_says_that_it_was_overtaken_by_an_edit() {
    let mut fixture = Fixture::new();
    let wait = "```{r}\nwhile (!file.exists('go')) Sys.sleep(0.05)\n```\n";
    let path = fixture.folder.write("a.Rmd", format!("{HEADER}{wait}"));
    let id = fixture.server.start_call("render_document", json!({ "file_path": path }));
    fixture.server.on(&path, "append_to_cell", json!({ "index": 0, "source": "New" })).ok();
    fixture.folder.write("go", "");
    assert_has(&fixture.server.finish_call(&id).ok(), &["a.html", "changed during the render"]);
}

#[test]
#[ignore = "needs Quarto and Jupyter"]
fn cancelling_ends_a_jupyter_kernel() {
    let mut fixture = Fixture::new();
    let code = "import os, pathlib, tempfile, time\npathlib.Path('part').write_text(f'{os.getpid()}\\n{tempfile.gettempdir()}')\nos.rename('part', 'ids')\ntime.sleep(600)";
    let path = fixture.folder.write("a.qmd", format!("{HEADER}```{{python}}\n{code}\n```\n"));
    let id = fixture.server.start_call("render_document", json!({ "file_path": path }));
    eventually("the chunk starts", || exists(fixture.folder.path("ids")));
    fixture.server.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_all_gone(&fixture.folder);
    eventually("the working files go", || fixture.folder.names() == ["a.qmd", "ids"]);
}

#[test]
#[ignore = "needs R"]
fn ctrl_c_cleans_up_too() {
    let folder = Folder::new();
    let path = folder.write("a b.Rmd", format!("{HEADER}{SLOW}"));
    let mut process = editor().args(["render", &path]).stdout(Stdio::null()).spawn().unwrap();
    eventually("the slow chunk starts", || exists(folder.path("ids")));
    program("sh").args(["-c", &format!("kill -INT {}", process.id())]).status().unwrap();
    assert_eq!(process.wait().unwrap().code(), Some(130));
    assert_all_gone(&folder);
    assert_eq!(folder.names(), ["a b.Rmd", "ids", "result.csv"]);
}

#[test]
#[ignore = "needs R"]
fn renders_of_a_document_take_turns_in_order() {
    let mut fixture = Fixture::new();
    let text = "---\noutput: md_document\nparams:\n  id: 0\n---\n\n```{r}\nnote <- function() cat(params$id, file = 'log', append = TRUE)\nnote()\nSys.sleep(0.3)\nnote()\n```\n";
    let path = fixture.folder.write("a.Rmd", text);
    let ids = [1, 2, 3].map(|id| {
        fixture
            .server
            .start_call("render_document", json!({ "file_path": path, "params": { "id": id } }))
    });
    ids.iter().for_each(|id| drop(fixture.server.finish_call(id).ok()));
    assert_eq!(fixture.folder.read("log"), "112233");
}

/// Notes its start in `log`, waits for the file `go`, and notes its end.
const GATED: &str = "---\noutput: md_document\n---\n\n```{r gated}\ncat('(', file = 'log', append = TRUE)\nplot(1)\nwhile (!file.exists('go')) Sys.sleep(0.05)\ncat(')', file = 'log', append = TRUE)\n```\n";

/// Starts a render that reports progress.
fn start_with_progress(server: &mut Server, path: &str) -> Value {
    let meta = json!({ "progressToken": 1 });
    let arguments = json!({ "file_path": path });
    server.send(
        "tools/call",
        json!({ "name": "render_document", "arguments": arguments, "_meta": meta }),
    )
}

#[track_caller]
fn assert_progress_repeats(server: &mut Server, message: &str) {
    let values = [(); 3].map(|()| {
        server.wait_for(|it| it["params"]["message"] == message)["params"]["progress"].as_f64()
    });
    assert!(values[0] < values[1] && values[1] < values[2], "{values:?}");
}

#[test]
#[ignore = "needs R"]
fn two_processes_take_turns_and_both_report_progress_meanwhile() {
    let mut fixture = Fixture::new();
    let path = fixture.folder.write("a.Rmd", GATED);
    let first = start_with_progress(&mut fixture.server, &path);
    eventually("the first render starts", || exists(fixture.folder.path("log")));
    let mut other = Fixture::server_in(&fixture.folder, &[]);
    let second = start_with_progress(&mut other, &path);
    assert_progress_repeats(&mut other, "Waiting for the renderer");
    assert_progress_repeats(&mut fixture.server, "gated");
    other.on(&path, "list_cells", json!({})).ok();
    fixture.folder.write("go", "");
    fixture.server.finish_call(&first).ok();
    other.finish_call(&second).ok();
    assert_eq!(fixture.folder.read("log"), "()()");
    assert_eq!(fixture.folder.names(), ["a.Rmd", "a.md", "a_files", "go", "log"]);
}

#[test]
#[ignore = "needs R"]
fn a_killed_server_leaves_no_copy_that_blocks_the_next_render() {
    let mut fixture = Fixture::new();
    let path = fixture.folder.write("my report.Rmd", GATED);
    fixture.server.start_call("render_document", json!({ "file_path": path }));
    eventually("the render starts", || exists(fixture.folder.path("log")));
    fixture.server.process.kill().unwrap();
    eventually("the copy goes", || fixture.folder.names() == ["log", "my report.Rmd"]);
    fixture.folder.write("go", "");
    Fixture::server_in(&fixture.folder, &[]).on(&path, "render_document", json!({})).ok();
}
