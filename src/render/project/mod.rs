//! Temporary Quarto projects. Each lies in the server's private folder and goes with it, stays
//! within a storage budget, and serves one call at a time.

mod paths;
mod projects;
mod render;
mod snapshot;

pub(crate) use self::projects::{NewProject, ProjectLimits, Projects};
pub(crate) use self::render::ProjectRender;
