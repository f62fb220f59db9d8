//! Paths that a client gives for a project. None can lead outside it, or be taken for a flag.

use std::path::{Component, Path, PathBuf};

use crate::render::error::RenderError;
use crate::render::settings;

/// A path from the project's root, without `.` or `..`; empty for the root itself.
pub(super) fn inside(written: &str) -> Result<PathBuf, RenderError> {
    let refuse = |reason| Err(refusal(written, reason));
    if written.is_empty() || written.contains('\0') {
        return refuse("is empty or holds a NUL; name a file in the project");
    }
    let mut path = PathBuf::new();
    for component in Path::new(written).components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            Component::ParentDir => return refuse("leads outside the project; leave out the `..`"),
            Component::RootDir | Component::Prefix(_) => {
                return refuse("is absolute; give it relative to the project");
            }
        }
    }
    if written.starts_with('-') || path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        return refuse("starts with a dash, as a flag does; rename the file");
    }
    Ok(path)
}

/// Like [`inside`], and no link on its way leads outside either.
pub(super) fn resolved(root: &Path, written: &str) -> Result<PathBuf, RenderError> {
    let path = inside(written)?;
    if escapes(root, &root.join(&path)) {
        return Err(refusal(written, "leads outside the project through a link; copy the file in"));
    }
    Ok(Some(path).filter(|it| it != Path::new("")).unwrap_or_else(|| ".".into()))
}

/// A file that creation may write.
pub(super) fn new_file(written: &str) -> Result<PathBuf, RenderError> {
    let path = inside(written)?;
    match path.to_string_lossy().to_lowercase().as_str() {
        "" => Err(refusal(written, "names no file")),
        "_quarto.yml" | "_quarto.yaml" => Err(refusal(written, "is reserved; pass it as `config`")),
        "_metadata.yml" | "_metadata.yaml" => {
            Err(refusal(written, "is reserved; pass it as `metadata`"))
        }
        _ => Ok(path),
    }
}

/// Quarto writes to the folders that a project's settings name, wherever they are.
pub(super) fn check_output_folders<'a>(
    root: &Path,
    files: impl Iterator<Item = &'a Path>,
) -> Result<(), RenderError> {
    // Any of these may be among the `metadata-files`. Quarto will report a broken one.
    let texts = settings::files_among(root, files).filter(|(_, text)| text.contains("-dir"));
    for own in texts.filter_map(|(_, text)| settings::parse(&text).ok()) {
        let folder = |key| own.get("project")?.get(key)?.as_str().filter(|it| !it.is_empty());
        let mut folders = ["output-dir", "lib-dir"].into_iter().filter_map(folder);
        if let Some(folder) = folders.find(|it| resolved(root, it).is_err()) {
            let reason = "under `project:` leads outside the project; name a folder inside it";
            return Err(refusal(folder, reason));
        }
    }
    Ok(())
}

/// Whether reading or writing a path, which need not exist, could reach outside a canonical root.
/// A dangling link counts, since writing would create its target.
pub(super) fn escapes(root: &Path, path: &Path) -> bool {
    let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
    !existing.and_then(|it| dunce::canonicalize(it).ok()).is_some_and(|it| it.starts_with(root))
}

fn refusal(path: &str, reason: &'static str) -> RenderError {
    RenderError::Path { path: path.to_owned(), reason }
}
