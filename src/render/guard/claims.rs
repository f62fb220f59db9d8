//! Names that become known only during a render, such as the `output_file` of a `knit` function.
//!
//! Before it uses such names, R writes their paths as a JSON list to a `.json` file, and waits until
//! that file is gone. A `.error` file of the same stem then says why they have no backup.

use std::fs;
use std::path::{Path, PathBuf};

use super::names::entries;
use crate::render::error::RenderError;

/// Calls `protect` with each path that is claimed in `folder`, and lets R go on.
pub(super) fn answer(folder: &Path, mut protect: impl FnMut(&Path) -> Result<(), RenderError>) {
    for claim in entries(folder).filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let mut grant = || -> Result<(), RenderError> {
            let paths: Vec<PathBuf> = serde_json::from_slice(&fs::read(&claim)?)?;
            paths.iter().try_for_each(|path| protect(&in_canonical_folder(path)))
        };
        let answered = grant()
            .or_else(|error| fs::write(claim.with_extension("error"), format!("{error}\n")))
            .and_then(|()| fs::remove_file(&claim));
        if let Err(error) = answered {
            tracing::warn!("could not answer {}: {error}", claim.display());
        }
    }
}

/// A folder that does not exist yet has no other name.
fn in_canonical_folder(path: &Path) -> PathBuf {
    let folder = path.parent().and_then(|folder| dunce::canonicalize(folder).ok());
    folder.zip(path.file_name()).map_or(path.to_owned(), |(folder, name)| folder.join(name))
}
