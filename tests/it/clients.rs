//! Clients: the official SDKs and the conformance suite, driven by the scripts in `tests/sdk`.

#[cfg(unix)]
mod environment;
mod settings;

use std::path::Path;

use crate::support::{Folder, HttpServer, editor, program};

const TOKEN: (&str, &str) = ("RMD_EDITOR_TOKEN", "token");

/// Each call of `calls.json`, and the fields of its structured reply.
const REPLIES: &str = "\
create_rmd changed cell_count cells shifts problems notes
add_cell changed cell_count cells shifts problems notes
rename_chunk changed cell_count cells shifts problems notes
move_section changed cell_count cells shifts problems notes
set_frontmatter_key changed cell_count cells shifts problems notes
delete_cell failed
list_cells cells cell_count
get_cell cells
get_chunk_options language label label_note options problems
get_frontmatter present yaml problem
find_in_rmd hits more
check_document findings more
";

const RESULT: &str = r#"---
title: "Harvest"
output:
  html_document:
    toc: true
---

# Results

See \@ref(fig:rows).

```{r rows, fig.cap='Yield by row', echo=FALSE}
plot(cars)
```

# Method

We counted.

"#;

fn run(interpreter: &str, script: &str, arguments: &[&str]) -> String {
    let prefix = std::env::var_os("RMD_EDITOR_TEST_PREFIX").expect("tests/run sets this");
    let mut command = program(interpreter);
    command
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sdk").join(script))
        .args(arguments);
    let output = command
        .envs([TOKEN])
        .env("NODE_PATH", Path::new(&prefix).join("node_modules"))
        .output()
        .unwrap();
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// A captioned plot, a rename and a section move are one call each.
fn edits_over_both_transports(interpreter: &str, script: &str) {
    let server = HttpServer::start(editor().args(["serve", "--structured"]).envs([TOKEN]));
    for target in [env!("CARGO_BIN_EXE_rmd-editor"), &server.url()] {
        let folder = Folder::new();
        let report = run(interpreter, script, &[target, &folder.path("doc.Rmd")]);
        assert_eq!(report, format!("tools: {}\n{REPLIES}", rmd_editor::tools::all().count()));
        assert_eq!(folder.read("doc.Rmd"), RESULT);
    }
}

#[test]
#[ignore = "needs the Python SDK"]
fn the_python_sdk_edits_a_file() {
    edits_over_both_transports("python", "client.py");
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn the_typescript_sdk_edits_a_file() {
    edits_over_both_transports("node", "client.cjs");
}

/// The suite's other scenarios need resources, prompts, or tools of its own naming.
#[test]
#[ignore = "needs the conformance suite"]
fn the_conformance_scenarios_for_a_tools_server_pass() {
    let server = HttpServer::start(editor().arg("serve").envs([TOKEN]));
    let scenarios = [
        "server-initialize",
        "ping",
        "tools-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let report =
        run("node", "conformance.cjs", &[&[server.url().as_str()], &scenarios[..]].concat());
    assert_eq!(report, scenarios.map(|name| format!("{name} passed\n")).concat());
}
