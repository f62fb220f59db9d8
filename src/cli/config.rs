//! `rmd-editor config`: what to paste into a client's settings.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::print;
use crate::mcp::TOKEN_VARIABLE;
use crate::tools::Failure;

const NAME: &str = env!("CARGO_PKG_NAME");

/// Over stdio, mcptools waits four seconds for a reply, and takes a later one for the next call's.
/// So it always connects over HTTP, to this port unless another is given.
const MCPTOOLS_PORT: u16 = 8321;

#[derive(Args)]
pub(super) struct Config {
    /// The program that will use the server
    client: Client,
    /// Connect to a running `rmd-editor serve --http PORT` instead of starting a server
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Vscode,
    Gemini,
    Antigravity,
    Gptr,
    Mcptools,
}

impl Config {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let client = self.client;
        let port = self.http.or((client == Client::Mcptools).then_some(MCPTOOLS_PORT));
        let entry = match port {
            Some(port) => client.connecting(&format!("http://127.0.0.1:{port}/mcp")),
            None => client.starting(serde_json::to_value(std::env::current_exe()?)?),
        };
        // Advice goes to standard error, so that the output can be redirected into the file.
        if let Some(port) = port {
            writeln!(io::stderr(), "{}", client.advice_on_connecting(port))?;
        }
        writeln!(io::stderr(), "Add this to {}:", client.file())?;
        print(&match client {
            Client::Codex if !json => {
                // These JSON values are TOML values too.
                let lines = entry
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| format!("{key} = {value}\n"));
                format!("[mcp_servers.{NAME}]\n{}", lines.collect::<String>())
            }
            Client::Codex => format!("{:#}", json!({ "mcp_servers": { NAME: entry } })),
            Client::Vscode => format!("{:#}", json!({ "servers": { NAME: entry } })),
            _ => format!("{:#}", json!({ "mcpServers": { NAME: entry } })),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Client {
    fn file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".mcp.json in your project",
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config)"
            }
            Self::Codex => "~/.codex/config.toml",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Antigravity => "~/.gemini/config/mcp_config.json",
            Self::Gptr => "gptr's mcp.json, or pass the same fields to gptr_mcp_add()",
            Self::Mcptools => "~/.config/mcptools/config.json",
        }
    }

    /// Whether replies go to R code, which wants them structured, and not straight to a model.
    fn is_program(self) -> bool {
        matches!(self, Self::Gptr | Self::Mcptools)
    }

    /// Whether its settings can name an environment variable in the token's place.
    fn expands_variables(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Antigravity)
    }

    fn advice_on_connecting(self, port: u16) -> String {
        let structured = if self.is_program() { " --structured" } else { "" };
        let token = match self.expands_variables() {
            true => "Set the variable to the same secret for the client.".to_owned(),
            false => format!(
                "This client expands no variables, so replace {} with its value, and keep the file private.",
                self.token()
            ),
        };
        format!(
            "Keep `{NAME} serve --http {port}{structured}` running, with {TOKEN_VARIABLE} set. {token}"
        )
    }

    fn starting(self, command: Value) -> Value {
        match self {
            _ if self.is_program() => {
                json!({ "command": command, "args": ["serve", "--structured"] })
            }
            Self::Vscode => json!({ "type": "stdio", "command": command, "args": ["serve"] }),
            // Codex would give up on a call sooner than a render's own timeout does.
            Self::Codex => {
                json!({ "command": command, "args": ["serve"], "tool_timeout_sec": 660 })
            }
            _ => json!({ "command": command, "args": ["serve"] }),
        }
    }

    /// What stands for the token. Its value is never printed, since output ends up in logs and chats.
    fn token(self) -> String {
        match self {
            _ if !self.expands_variables() => format!("PASTE_{TOKEN_VARIABLE}_HERE"),
            Self::Cursor | Self::Vscode => format!("${{env:{TOKEN_VARIABLE}}}"),
            _ => format!("${{{TOKEN_VARIABLE}}}"),
        }
    }

    fn connecting(self, url: &str) -> Value {
        let bearer = format!("Bearer {}", self.token());
        let headers = json!({ "Authorization": bearer });
        match self {
            Self::ClaudeCode | Self::Vscode => {
                json!({ "type": "http", "url": url, "headers": headers })
            }
            // Its file can only start programs, so a bridge makes the connection. The bridge fills
            // in the variable, which keeps the token out of the list of processes, and keeps out of
            // the arguments a space that Claude Desktop does not quote on Windows.
            Self::ClaudeDesktop => json!({
                "command": "npx",
                "args": ["-y", "mcp-remote", url, "--header", "Authorization:${RMD_EDITOR_BEARER}"],
                "env": { "RMD_EDITOR_BEARER": bearer },
            }),
            Self::Codex => {
                json!({ "url": url, "bearer_token_env_var": TOKEN_VARIABLE, "tool_timeout_sec": 660 })
            }
            Self::Gemini => json!({ "httpUrl": url, "headers": headers }),
            Self::Antigravity => json!({ "serverUrl": url, "headers": headers }),
            Self::Cursor | Self::Gptr | Self::Mcptools => json!({ "url": url, "headers": headers }),
        }
    }
}
