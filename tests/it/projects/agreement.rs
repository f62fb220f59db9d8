//! In a generated project, a run leaves the trace that a real render does.

use std::process::Command;

use super::generate::Generated;
use super::seeds;
use crate::support::{editor, quarto};

#[test]
#[ignore = "needs R, ipykernel and Quarto"]
fn a_run_in_a_generated_project_does_what_quarto_render_does() {
    let mut traced = 0;
    for seed in seeds(8) {
        let project = Generated::new(seed);
        let name = &project.documents[seed as usize % project.documents.len()];
        let trace_of = |command: &mut Command, file: &str| {
            let trace = project.folder.path(file);
            command.current_dir(project.folder.path("")).env("HOME", project.folder.path(".."));
            let output = command.env("TRACE", &trace).output().unwrap();
            let printed = [output.stdout, output.stderr].concat();
            let printed = String::from_utf8_lossy(&printed);
            assert!(output.status.success(), "{printed}\n{name} of {}", project.listing);
            std::fs::read_to_string(trace).unwrap_or_default()
        };
        let ours = trace_of(editor().args(["run", name]), "../ours.txt");
        let store = rmd_editor::store::Store::default();
        let location = store.locate(project.folder.path(name).as_ref()).unwrap();
        let context = store.survey().context(&location.path, &store.open(&location).unwrap());
        // A render to several formats runs the code once for each, and a run follows the first.
        let first_format = &context.settings.formats()[0];
        // A book in a format of one file is always rendered whole.
        let kind = context.settings.get(&["project", "type"]).and_then(|it| it.as_text());
        if kind == Some("book") && first_format != "html" {
            continue;
        }
        let arguments = ["render", name, "--to", first_format, "--no-execute-daemon"];
        let theirs = trace_of(quarto().args(arguments), "../theirs.txt");
        assert_eq!(ours, theirs, "{name} of {}", project.listing);
        traced += theirs.lines().count();
    }
    assert!(traced > 0);
}
