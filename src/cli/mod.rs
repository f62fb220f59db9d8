//! The command line: an adapter from arguments to [`crate::tools`] and the MCP server.

mod call;
mod check;
mod compare;
mod config;
mod render;
mod run;
mod serve;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::os;
use crate::store::{Store, documents_under};
use crate::tools::{Failure, Scheduler, Workspace};

const EXAMPLES: &str = r#"Examples:
  rmd-editor config claude-code    Show how to connect an agent
  rmd-editor outline report.Rmd    List a document's cells
  rmd-editor check .               Check every document in this folder
  rmd-editor call get_cell '{"file_path": "report.Rmd", "chunk": "setup"}'"#;

/// Edit, run and render R Markdown and Quarto documents.
///
/// Without a command it is an MCP server on standard input and output, for an AI agent to start.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools over MCP (the default)
    Serve(serve::Serve),
    /// List a document's cells
    Outline {
        /// An .Rmd or .qmd file
        file: PathBuf,
    },
    /// Print a document's syntax tree
    Parse {
        /// An .Rmd or .qmd file
        file: PathBuf,
    },
    /// Find what would stop a render or spoil its output; exits with 1 on an error
    Check(check::Check),
    /// Run a document's code from top to bottom, as a render would
    Run(run::Run),
    /// Render a document with rmarkdown or Quarto
    Render(render::Render),
    /// List where the installed knitr reads documents otherwise than this program does
    Compare(compare::Compare),
    /// Call one tool; exits with 1 on a failure
    Call(call::CallTool),
    /// Print the R code that offers a console: source(pipe("rmd-editor r-bridge"))
    RBridge,
    /// Print the settings that make an MCP client use this program
    Config(config::Config),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    WatchRender { folder: PathBuf },
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    start_logging();
    crate::render::enable_watcher();
    let result = match command.unwrap_or_else(|| Command::Serve(serve::Serve::default())) {
        Command::Serve(serve) => serve.run(),
        Command::Outline { file } => call::outline(&file, json),
        Command::Parse { file } => call::parse(&file, json),
        Command::Check(check) => check.run(json),
        Command::Run(run) => run.run(json),
        Command::Render(render) => render.run(json),
        Command::WatchRender { folder } => render::watch(&folder),
        Command::RBridge => run::print_bridge(),
        Command::Compare(compare) => compare.run(json),
        Command::Config(config) => config.run(json),
        Command::Completions { shell } => completions(shell),
        Command::Call(call) => call.run(json),
    };
    result.unwrap_or_else(|failure| {
        print_failure(&failure, json);
        ExitCode::FAILURE
    })
}

fn print_failure(failure: &Failure, json: bool) {
    let _ = match json {
        true => writeln!(io::stdout(), "{}", serde_json::json!({ "error": failure.to_string() })),
        false => writeln!(io::stderr(), "rmd-editor: {failure}"),
    };
}

/// Only warnings by default: some clients never read standard error, and a full pipe would block.
fn start_logging() {
    let level = ["RMD_EDITOR_LOG", "QUARTO_MCP_LOG_LEVEL"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty())?.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .init();
}

/// Runs a task until it ends or the process is told to, and then closes the workspace.
fn in_workspace<F>(
    store: Store,
    task: impl FnOnce(Arc<Workspace>) -> F,
) -> Result<ExitCode, Failure>
where
    F: Future<Output = Result<ExitCode, Failure>> + Send + 'static,
{
    let result = Scheduler::block_on(|scheduler| {
        let workspace = Workspace::with_scheduler(store, scheduler);
        let task = task(Arc::clone(&workspace));
        async move {
            let result = tokio::select! {
                biased;
                () = os::termination() => Ok(ExitCode::from(130)),
                result = task => result,
            };
            workspace.close().await;
            // All that is left in it is memory, and freeing a large tree takes as long as building it.
            std::mem::forget(workspace);
            result
        }
    });
    os::wait_for_cleanup();
    result?
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}

/// The files named, and the documents under the folders named.
fn documents(paths: Vec<PathBuf>) -> Result<Vec<PathBuf>, Failure> {
    let mut documents = Vec::new();
    for path in &paths {
        documents.extend(if path.is_dir() { documents_under(path)? } else { vec![path.clone()] });
    }
    if documents.is_empty() {
        let folders: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        return Err(Failure::new(format!(
            "There is no .Rmd or .qmd file under {}. Hidden files are skipped, and so are untracked \
             ones that a .gitignore names and all that an .ignore names; name those to include them.",
            folders.join(", ")
        )));
    }
    Ok(documents)
}

/// Prints a text and ends its line. A reader that has gone, as `head` does, is no failure.
fn print(text: &str) -> Result<(), Failure> {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    match write!(io::stdout().lock(), "{text}{end}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
