//! The MCP server: an adapter from rmcp to [`crate::tools`], which knows nothing of documents.

mod clients;
mod handler;
mod http;
mod message;
mod pacing;
mod stdio;

pub(crate) use handler::ServerOptions;
pub(crate) use http::{TOKEN_VARIABLE, serve as serve_http};
pub(crate) use stdio::serve as serve_stdio;
