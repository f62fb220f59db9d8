//! Reads R Markdown and Quarto documents as knitr does, and edits them without disturbing a byte
//! that the edit did not mean to change.
//!
//! ```
//! use rmd_editor::edit;
//! use rmd_editor::knitr::{Dialect, Document};
//! use rmd_editor::project::Engine;
//!
//! let document = Document::parse("Text\r\n```{r fit}\r\nlm(y ~ x)\r\n```\r\n", Dialect::RMarkdown)?;
//! let edited = edit::set_option(&document, 1, "fig-width", "5", Engine::Knitr)?;
//! assert_eq!(edited.document.text(), "Text\r\n```{r fit, fig.width=5}\r\nlm(y ~ x)\r\n```\r\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`syntax`], [`knitr`], [`project`], [`edit`] and [`check`] do no I/O and are all that is built with
//! `default-features = false`. The `server` feature adds the rest of the `rmd-editor` program.

pub mod check;
pub mod edit;
pub mod knitr;
pub mod limits;
pub mod project;
pub mod syntax;

#[cfg(feature = "server")]
pub mod cli;
#[cfg(feature = "server")]
mod kernel;
#[cfg(feature = "server")]
mod mcp;
#[cfg(feature = "server")]
pub mod oracle;
#[cfg(feature = "server")]
mod os;
#[cfg(feature = "server")]
mod process;
#[cfg(feature = "server")]
mod render;
#[cfg(feature = "server")]
pub mod store;
#[cfg(feature = "server")]
pub mod tools;
