//! rmarkdown and Quarto as child processes.
//!
//! They remain the source of truth for formats and configuration. Paths, formats and parameters
//! reach them as data, never as code, and nothing that they start outlives the call.

mod background;
mod defaults;
mod diagnosis;
mod document;
mod error;
mod guard;
mod inert;
mod job;
mod launch;
mod params;
mod pattern;
mod progress;
mod project;
mod quarto;
mod rmarkdown;
mod settings;
mod site;
mod spliced;
mod text;
mod turns;

pub(crate) use background::in_background;
pub(crate) use defaults::DefaultsFile;
pub(crate) use diagnosis::{Diagnosis, FailureLocation};
pub(crate) use document::{DocumentRequest, render};
pub(crate) use guard::{enable_watcher, watch};
pub(crate) use job::{OUTPUT_BYTES, RenderJob};
pub(crate) use progress::{RenderStep, StepListener};
pub(crate) use project::{NewProject, ProjectLimits, ProjectRender, Projects};
pub(crate) use settings::Settings;
