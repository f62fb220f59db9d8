//! Quarto's rules for projects and settings. `quarto inspect` is their oracle in the tests.

mod config;
mod environment;
mod inherited;
mod inputs;
mod merge;

pub(super) use config::QuartoConfig;
pub use environment::{Variables, expand_variables};
pub(super) use inherited::Inheritance;
pub use inherited::InheritedSettings;
pub(super) use inputs::Inputs;
pub(super) use merge::execute_options;
