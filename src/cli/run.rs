//! `rmd-editor run` and `rmd-editor r-bridge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Map, Value, json};

use super::call::call_tool;
use super::print;
use super::watch::watch;
use crate::kernel;
use crate::tools::Failure;

#[derive(Args)]
pub(super) struct Run {
    /// An .Rmd or .qmd file
    file: PathBuf,
    /// Interrupt a chunk that runs for longer [default: never]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Go on after a chunk has failed
    #[arg(long)]
    keep_going: bool,
    /// Keep the kernel, and at each save run what has become stale
    #[arg(long)]
    watch: bool,
    /// Values for the header's params, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Map<String, Value>>(text))]
    params: Option<Map<String, Value>>,
}

impl Run {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let (file, mode) =
            (std::path::absolute(self.file)?, if self.watch { "changed" } else { "restart" });
        let arguments = json!({
            "file_path": serde_json::to_value(&file)?,
            mode: true,
            "timeout": self.timeout.unwrap_or(f64::MAX),
            "stop_on_error": !self.keep_going,
            "params": self.params,
        });
        match self.watch {
            true => watch(file, serde_json::from_value(arguments)?, json),
            false => call_tool("execute_all_cells", arguments, json),
        }
    }
}

pub(super) fn print_bridge() -> Result<ExitCode, Failure> {
    print(&kernel::bridge()?)?;
    Ok(ExitCode::SUCCESS)
}
