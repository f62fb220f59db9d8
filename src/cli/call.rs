//! The commands that make one call on one document.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use rowan::WalkEvent;
use serde_json::{Map, Value, json};

use super::{in_workspace, print};
use crate::store::Store;
use crate::tools::{self, Call, Failure, Output, Progress, Session, ToolSpec};

#[derive(Args)]
pub(super) struct CallTool {
    /// The tool's name, such as get_cell
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

impl CallTool {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let text =
            if self.arguments == "-" { io::read_to_string(io::stdin())? } else { self.arguments };
        let arguments: Map<_, _> = serde_json::from_str(&text).map_err(|error| {
            Failure::new(format!("The arguments are not a JSON object: {error}."))
        })?;
        call_tool(&self.tool, arguments.into(), json)
    }
}

/// Calls a tool and prints its output, with a progress bar if standard error is a terminal.
/// A relative `file_path` counts from the working directory.
pub(super) fn call_tool(name: &str, mut arguments: Value, json: bool) -> Result<ExitCode, Failure> {
    let Some(tool) = tools::find(name) else {
        let names: Vec<_> = tools::all().map(|tool| tool.name).collect();
        return Err(Failure::new(format!(
            "There is no tool `{name}`. The tools are: {}.",
            names.join(", ")
        )));
    };
    if let Some(Value::String(path)) = arguments.get_mut("file_path") {
        *path = serde_json::from_value(serde_json::to_value(std::path::absolute(&path)?)?)?;
    }
    if arguments["background"] == true {
        return Err(Failure::new("A job would end with this command. Leave `background` out."));
    }
    let arguments = serde_json::from_value(arguments)?;
    in_workspace(Store::default(), |workspace| async move {
        workspace.scratch.keep_reply_files();
        workspace.kernels.expect_only_one_call();
        report(call_showing_progress(tool, arguments, &Session::new(&workspace), json).await)
    })
}

pub(super) async fn call_showing_progress(
    tool: &ToolSpec,
    arguments: Map<String, Value>,
    session: &Arc<Session>,
    json: bool,
) -> Output {
    let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel();
    let mut call = Call::new(session);
    call.progress = Some(sender);
    let running = async move { tool.call(arguments, &call, json).await };
    let showing = async {
        let mut bar = None;
        while let Some(Progress { done, total, message }) = reports.recv().await {
            let bar = bar.get_or_insert_with(progress_bar);
            bar.set_length(total.unwrap_or(done + 1) as u64);
            bar.set_position(done as u64);
            bar.set_message(message);
        }
    };
    tokio::join!(biased; running, showing).0
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
    let bar =
        ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    bar
}

pub(super) fn report(output: Output) -> Result<ExitCode, Failure> {
    match output.json {
        Some(value) => print(&value.to_string())?,
        None if output.is_error => return Err(Failure::new(output.text)),
        None => print(&output.text)?,
    }
    Ok(ExitCode::from(u8::from(output.is_error)))
}

pub(super) fn outline(file: &Path, json: bool) -> Result<ExitCode, Failure> {
    let store = Store::default();
    let location = store.locate(&std::path::absolute(file)?)?;
    let context = store.survey().context(&location.path, &store.open(&location)?);
    report(tools::whole_outline(&context, json)?)
}

pub(super) fn parse(file: &Path, json: bool) -> Result<ExitCode, Failure> {
    let store = Store::default();
    let root = store.open(&store.locate(&std::path::absolute(file)?)?)?.syntax().syntax();
    let (mut text, mut rows, mut depth) = (String::new(), Vec::new(), 0);
    for event in root.preorder_with_tokens() {
        let WalkEvent::Enter(element) = event else {
            depth -= 1;
            continue;
        };
        let (kind, range, token) =
            (element.kind(), element.text_range(), element.as_token().map(|token| token.text()));
        if json {
            let [start, end] = [range.start(), range.end()].map(u32::from);
            rows.push(json!({ "depth": depth, "kind": format!("{kind:?}"), "start": start, "end": end, "text": token.unwrap_or_default() }));
        } else {
            let token = token.map(|text| format!(" {text:?}")).unwrap_or_default();
            writeln!(text, "{:indent$}{kind:?}@{range:?}{token}", "", indent = 2 * depth)?;
        }
        depth += 1;
    }
    print(&if json { json!({ "elements": rows }).to_string() } else { text })?;
    Ok(ExitCode::SUCCESS)
}
