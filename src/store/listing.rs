//! The documents under a folder that a person names.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::knitr::Dialect;

/// A folder that could not be searched.
#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    /// The folder, or one below it.
    #[error(transparent)]
    Walk(#[from] ignore::Error),
    /// It holds the index file and the cause.
    #[error("cannot tell which documents git tracks, since {} is unreadable: {}", .0.display(), .1)]
    GitIndex(PathBuf, String),
}

/// The documents in a folder and below it, in order. Left out are hidden files, those that an
/// `.ignore` file names, and those that a `.gitignore` names unless git tracks them anyway.
pub fn documents_under(folder: &Path) -> Result<Vec<PathBuf>, ListingError> {
    let is_repository = |path: &&Path| path.join(".git").exists();
    let absolute = dunce::canonicalize(folder).map_err(ignore::Error::Io)?;
    let enclosing = absolute.ancestors().find(is_repository);
    // Inside a repository, a `.gitignore` above its root does not count.
    let found = walk(WalkBuilder::new(folder).require_git(enclosing.is_some()))?;

    let mut tracked = Vec::new();
    if let Some(root) = enclosing {
        let below = |path: PathBuf| Some(folder.join(path.strip_prefix(&absolute).ok()?));
        tracked.extend(tracked_documents(root)?.into_iter().filter_map(below));
    }
    for root in found.folders.iter().skip(1).map(PathBuf::as_path).filter(is_repository) {
        tracked.extend(tracked_documents(root)?);
    }
    let mut documents = found.documents;
    tracked.retain(|path| !documents.contains(path));
    if !tracked.is_empty() {
        let wanted: HashSet<_> =
            tracked.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let mut past_git = WalkBuilder::new(folder);
        past_git.git_ignore(false).git_exclude(false).git_global(false);
        documents
            .extend(walk(past_git.filter_entry(move |it| wanted.contains(it.path())))?.documents);
    }
    Ok(documents.into_iter().collect())
}

#[derive(Default)]
struct Walked {
    /// The one that was named comes first.
    folders: Vec<PathBuf>,
    documents: BTreeSet<PathBuf>,
}

fn walk(builder: &WalkBuilder) -> Result<Walked, ignore::Error> {
    let mut found = Walked::default();
    for entry in builder.build() {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            found.folders.push(entry.into_path());
        } else if Dialect::of_path(entry.path()).is_some() && !entry.path().is_dir() {
            found.documents.insert(entry.into_path());
        }
    }
    Ok(found)
}

/// Read from the index, since running git would also run what the repository configures.
fn tracked_documents(root: &Path) -> Result<Vec<PathBuf>, ListingError> {
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    let link = fs::read_to_string(root.join(".git")).unwrap_or_default();
    let git_folder = root.join(link.strip_prefix("gitdir:").map_or(".git", str::trim));
    let path = git_folder.join("index");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let config = fs::read_to_string(git_folder.join("config")).unwrap_or_default();
    let hash = match config.contains("objectformat = sha256") {
        true => gix_index::hash::Kind::Sha256,
        false => gix_index::hash::Kind::Sha1,
    };
    let index = gix_index::File::at(&path, hash, true, gix_index::decode::Options::default())
        .map_err(|error| ListingError::GitIndex(path, error.to_string()))?;
    let paths = index.entries().iter().map(|entry| root.join(entry.path(&index).to_string()));
    Ok(paths.filter(|path| Dialect::of_path(path).is_some()).collect())
}
