//! Files to projects: where a document belongs, what it inherits, and how its code is started.
//!
//! This is the only module that knows these things, so a check, an outline, a run and a render
//! agree. It reads through [`Files`], and never runs code or starts a program.
//!
//! | Question | Answer |
//! |---|---|
//! | Where is the root, and which documents are there? | [`Survey::project_of`] |
//! | What does this include name? | [`DocumentContext::resolve`] |
//! | Which options does a chunk inherit? | [`DocumentContext::settings`] |
//! | Which R or Python starts where? | [`Survey::launch`] |
//! | Which files share its labels? | [`Survey::family`] |

mod bookdown;
mod context;
mod engine;
mod family;
mod files;
mod includes;
mod launch;
mod layout;
mod memo;
mod quarto;
mod settings_file;
mod survey;

pub use context::DocumentContext;
pub use engine::Engine;
pub use family::{Circle, Family, Knitted};
pub use files::{Entry, Files, Member};
pub use includes::{Expansion, Stretch, UnresolvedInclude};
pub use launch::Launch;
pub use layout::{Project, ProjectKind};
#[cfg(feature = "server")]
pub(crate) use memo::Memo;
pub use quarto::{InheritedSettings, Variables, expand_variables};
pub use settings_file::SettingsError;
pub use survey::Survey;
