//! `rmd-editor serve`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::in_workspace;
use crate::mcp::{self, ServerOptions};
use crate::store::Store;
use crate::tools::{Failure, Group};

#[derive(Args, Default)]
pub(super) struct Serve {
    /// Serve streamable HTTP at 127.0.0.1:PORT/mcp instead of standard input and output. Clients
    /// need a bearer token: RMD_EDITOR_TOKEN, or else a new one, whose file is printed
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// Offer only these groups of tools [default: all]
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    tools: Vec<Group>,
    /// Refuse documents outside this folder; it is no sandbox for the code in them
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Add structured results and their schemas, for clients that are programs
    #[arg(long)]
    structured: bool,
}

impl Serve {
    pub fn run(self) -> Result<ExitCode, Failure> {
        crate::os::share_one_heap();
        let store = self.root.as_deref().map(Store::within).transpose()?.unwrap_or_default();
        let groups =
            if self.tools.is_empty() { Group::value_variants().to_vec() } else { self.tools };
        let options = ServerOptions { groups, is_structured: self.structured };
        in_workspace(store, |workspace| async move {
            match self.http {
                Some(port) => mcp::serve_http(&workspace, options, port).await?,
                None => mcp::serve_stdio(&workspace, options).await?,
            }
            Ok(ExitCode::SUCCESS)
        })
    }
}
