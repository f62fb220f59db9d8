//! Running code in real kernels.

mod agreement;
mod attaching;
mod chunks;
mod discovery;
mod lifecycle;
mod many_documents;
mod output;
mod projects;
mod versions;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Folder, Reply, Server, editor};

const R: &str = "```{r}\nx <- 1\n```\n";
const PYTHON: &str = "```{python}\nx = 1\n```\n";

/// Keeps a program from the kernels and consoles of whoever runs the tests.
pub fn isolated<'a>(command: &'a mut Command, folder: &Folder) -> &'a mut Command {
    if let Some(prefix) = std::env::var_os("RMD_EDITOR_TEST_PREFIX") {
        // reticulate would download a Python of its own.
        command.env("RETICULATE_PYTHON", Path::new(&prefix).join("bin/python"));
    }
    for name in ["JUPYTER_PATH", "JUPYTER_DATA_DIR", "XDG_DATA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV"]
    {
        command.env_remove(name);
    }
    command.env("HOME", folder.path(".."))
}

/// Which of the test environments a program's R comes from.
#[derive(Clone, Copy)]
pub enum Installation {
    Newest,
    /// It has the oldest knitr that we support. Python still comes from the other.
    Oldest,
}

impl Installation {
    /// Adjusts a command that is [`isolated`] already.
    pub fn select(self, command: &mut Command) {
        let Self::Oldest = self else { return };
        let prefix = std::env::var_os("RMD_EDITOR_TEST_OLDEST_PREFIX").expect("use tests/run");
        let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, it)| it);
        let folders = std::env::split_paths(path.unwrap());
        let folders = [Path::new(&prefix).join("bin")].into_iter().chain(folders);
        let path = std::env::join_paths(folders).unwrap();
        command.env("PATH", path).env("CONDA_PREFIX", prefix);
    }
}

/// A server and one document.
pub struct Bench {
    pub server: Server,
    pub path: String,
    pub folder: Folder,
}

impl Bench {
    pub fn new(text: &str) -> Self {
        Self::with("report.Rmd", text, |_, _| ())
    }

    pub fn with(name: &str, text: &str, adjust: impl FnOnce(&mut Command, &Folder)) -> Self {
        let (folder, mut command) = (Folder::new(), editor());
        adjust(isolated(&mut command, &folder), &folder);
        Self { server: Server::from_command(&mut command), path: folder.write(name, text), folder }
    }

    pub fn start(&mut self, tool: &str, mut arguments: Value) -> Value {
        arguments["file_path"] = self.path.clone().into();
        self.server.start_call(tool, arguments)
    }

    /// The reply comes without the lines that name new kernels, which differ between machines.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let mut reply = self.server.on(&self.path, tool, arguments);
        let lines = reply.text.split_inclusive('\n');
        reply.text = lines.skip_while(|line| line.starts_with("[Started kernel ")).collect();
        reply
    }

    pub fn ask(&mut self, tool: &str) -> Reply {
        self.call(tool, json!({}))
    }

    pub fn chunk(&mut self, label: &str) -> Reply {
        self.call("execute_cell", json!({ "chunk": label }))
    }

    pub fn code(&mut self, code: &str) -> Reply {
        self.call("execute_code", json!({ "code": code }))
    }

    pub fn edit(&mut self, old: &str, new: &str) {
        let text = std::fs::read_to_string(&self.path).unwrap();
        assert!(text.contains(old));
        std::fs::write(&self.path, text.replace(old, new)).unwrap();
    }

    pub fn state(&mut self) -> String {
        self.ask("get_kernel_state").ok().lines().next().unwrap().to_owned()
    }

    /// What `get_kernel_state` says, without its lines on chunks.
    pub fn kernels(&mut self) -> String {
        let state = self.ask("get_kernel_state").ok();
        state.lines().filter(|line| !line.starts_with("cell ")).collect::<Vec<_>>().join("\n")
    }

    /// Starts code that sleeps, and returns once it does.
    pub fn start_sleeping(&mut self, language: &str) -> Value {
        let code = match language {
            "r" => "cat('so far\\n'); file.create('asleep'); Sys.sleep(250)",
            _ => "print('so far'); open('asleep', 'w').close(); import time; time.sleep(250)",
        };
        let id = self.start("execute_code", json!({ "code": code, "timeout": 280 }));
        eventually(|| std::fs::remove_file(self.folder.path("asleep")).is_ok());
        id
    }
}

#[track_caller]
pub fn eventually(mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(200);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The width and height of each picture in a reply.
pub fn sizes(reply: &Reply) -> Vec<(u32, u32)> {
    let size = |block: &Value| {
        let png = BASE64_STANDARD.decode(block["data"].as_str()?).unwrap();
        assert!(png.starts_with(b"\x89PNG") && block["mimeType"] == "image/png");
        let number = |at: usize| u32::from_be_bytes(png[at..at + 4].try_into().unwrap());
        Some((number(16), number(20)))
    };
    reply.result["content"].as_array().unwrap().iter().filter_map(size).collect()
}

fn is_running(pid: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let mut probe = Command::new("sh");
    probe.args(["-c", "kill -0 \"$0\" 2>/dev/null", pid]);
    probe.status().unwrap().success() && !status.contains("State:\tZ")
}
