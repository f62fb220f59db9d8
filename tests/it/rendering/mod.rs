//! Rendering, with the real rmarkdown and Quarto.

mod defaults;
mod documents;
mod failures;
mod inert;
mod inert_extensions;
mod interpreters;
mod knit_button;
mod params;
mod projects;
mod stopping;
mod users_files;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Folder, Reply, Server, editor};

const HEADER: &str = "---\ntitle: T\n---\n\n";

/// A server with structured replies, and a folder for its documents and its defaults file.
struct Fixture {
    server: Server,
    folder: Folder,
}

impl Fixture {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(variables: &[(&str, &str)]) -> Self {
        let folder = Folder::new();
        Self { server: Self::server_in(&folder, variables), folder }
    }

    fn server_in(folder: &Folder, variables: &[(&str, &str)]) -> Server {
        let mut command = editor();
        command.args(["serve", "--structured"]);
        command.env("QUARTO_MCP_DEFAULTS_FILE", folder.path("config/defaults.yml"));
        Server::from_command(command.envs(variables.iter().copied()))
    }

    fn render(&mut self, name: &str, text: &str, arguments: Value) -> Reply {
        let path = self.folder.write(name, text);
        self.server.on(&path, "render_document", arguments)
    }

    /// The JSON that a `quarto_*` tool gives as its text.
    #[track_caller]
    fn json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.server.call(tool, arguments).ok()).unwrap()
    }

    #[track_caller]
    fn project(&mut self, mut arguments: Value, files: &[(&str, &str)]) -> Project {
        arguments["files"] =
            files.iter().map(|(path, text)| json!({ "path": path, "content": text })).collect();
        let created = self.json("quarto_create_project", arguments);
        Project { id: created["projectId"].clone(), root: created["path"].as_str().unwrap().into() }
    }

    #[track_caller]
    fn render_project(&mut self, project: &Project, mut arguments: Value) -> Value {
        arguments["projectId"] = project.id.clone();
        self.json("quarto_render", arguments)
    }

    /// The files that a successful render lists.
    #[track_caller]
    fn files_of(&mut self, project: &Project, arguments: Value) -> Vec<String> {
        let result = self.render_project(project, arguments);
        assert_eq!(result["success"], true, "{}", result["stderr"].as_str().unwrap());
        let files = result["files"].as_array().unwrap().iter();
        files.map(|file| file["path"].as_str().unwrap().to_owned()).collect()
    }

    /// The standard error of a failed render.
    #[track_caller]
    fn failure_of(&mut self, project: &Project, arguments: Value) -> String {
        let result = self.render_project(project, arguments);
        assert_eq!(result["success"], false, "{result}");
        result["stderr"].as_str().unwrap().to_owned()
    }
}

struct Project {
    id: Value,
    root: PathBuf,
}

impl Project {
    #[track_caller]
    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }
}

/// The outputs of a successful render, relative to the fixture's folder.
#[track_caller]
fn outputs(fixture: &Fixture, reply: &Reply) -> Vec<String> {
    assert!(!reply.is_error, "{}", reply.text);
    let paths = reply.result["structuredContent"]["outputs"].as_array().unwrap().iter();
    let relative = |path: &str| {
        assert!(exists(path) && reply.text.contains(path), "{path}");
        path.strip_prefix(&fixture.folder.path("")).unwrap().to_owned()
    };
    paths.filter_map(Value::as_str).map(relative).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} in:\n{text}");
    }
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().exists()
}
