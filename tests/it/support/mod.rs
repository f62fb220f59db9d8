//! A folder of documents, the programs under test and around it, and a small MCP client.

mod client;
mod http;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use client::{Reply, Server};
pub use http::HttpServer;

/// A program from the test environment, or else from `PATH`.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    if let Some(prefix) = std::env::var_os("RMD_EDITOR_TEST_PREFIX") {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            [Path::new(&prefix).join("bin")].into_iter().chain(std::env::split_paths(&inherited));
        command.env("PATH", std::env::join_paths(folders).unwrap());
    }
    command
}

/// Quarto, with the variables that activating its conda environment would set.
pub fn quarto() -> Command {
    let mut command = program("quarto");
    if let Some(prefix) = std::env::var_os("RMD_EDITOR_TEST_PREFIX") {
        let paths = [
            ("QUARTO_DENO", "bin/deno"),
            ("QUARTO_PANDOC", "bin/pandoc"),
            ("QUARTO_DART_SASS", "bin/sass"),
            ("QUARTO_SHARE_PATH", "share/quarto"),
        ];
        command.envs(paths.map(|(name, path)| (name, Path::new(&prefix).join(path))));
    }
    command
}

/// The binary under test, with the test environment on its `PATH`.
pub fn editor() -> Command {
    program(env!("CARGO_BIN_EXE_rmd-editor"))
}

/// A temporary folder. Its documents lie deep enough that no stranger's count as their family.
pub struct Folder {
    path: PathBuf,
    _top: tempfile::TempDir,
}

impl Folder {
    pub fn new() -> Self {
        // Quarto finds no documents in a project below a hidden folder, which is tempfile's default.
        let top = tempfile::TempDir::with_prefix("tmp").unwrap();
        let path = dunce::canonicalize(top.path()).unwrap().join("home").join("project");
        std::fs::create_dir_all(&path).unwrap();
        Self { path, _top: top }
    }

    /// The absolute path of a file in the folder, as tools take it.
    pub fn path(&self, name: &str) -> String {
        self.path
            .join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
            .to_str()
            .unwrap()
            .to_owned()
    }

    /// Writes a file, and any folders above it, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names directly in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.path).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
