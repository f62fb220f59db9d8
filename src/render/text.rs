//! Reading the files of a render as text.

use std::path::Path;

use super::error::RenderError;

/// A file's text as Quarto reads it, whatever its encoding.
pub(super) fn read_lossy(path: &Path) -> Result<String, RenderError> {
    let bytes = std::fs::read(path).map_err(RenderError::at(path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
