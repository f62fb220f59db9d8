//! Backups of files and folders, and putting them back.
//!
//! A file that the renderer may write into is copied. One that it would only delete gets a hard
//! link, which costs nothing however large the data, and follows changes that are made in place.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use super::names::{is_figure, is_in_renderers_folder};

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether two files differ in size or time, or one of them is missing.
pub(super) fn differ(one: &Path, other: &Path) -> bool {
    let stamp = |path: &Path| path.symlink_metadata().ok().map(|it| (it.len(), it.modified().ok()));
    stamp(one) != stamp(other)
}

/// Copies a file with its time and permissions.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    // Writing into an existing `to` would change every file that is a hard link to it.
    let _ = fs::remove_file(to);
    let (metadata, mut target) = (source.metadata()?, File::create_new(to)?);
    io::copy(&mut source, &mut target)?;
    target.set_modified(metadata.modified()?)?;
    // Some network drives have no permissions to set.
    let _ = target.set_permissions(metadata.permissions());
    Ok(())
}

/// Some file systems have no hard links.
pub(super) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| if from.is_file() { copy(from, to) } else { Ok(()) })
}

/// Moves a backup to its place, which may be on another disk.
pub(super) fn put_back(backup: &Path, place: &Path) -> io::Result<()> {
    fs::rename(backup, place).or_else(|_| replace_with_copy(backup, place))
}

/// [`put_back`], with the file that stands at `place` moved to a free name, which is returned.
pub(super) fn replace_keeping_both(backup: &Path, place: &Path) -> io::Result<PathBuf> {
    let extension = place.extension().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|it| place.with_extension(format!("changed-{it}.{extension}")));
    let kept = names.find(|name| !exists(name)).ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(place, &kept)?;
    put_back(backup, place).map(|()| kept)
}

/// A copy that is cut short, as on a full disk, must never stand at `place`: the next attempt
/// would take it for a file that the user has changed, and discard the backup.
fn replace_with_copy(from: &Path, place: &Path) -> io::Result<()> {
    let draft = place.with_file_name(format!(".rmd-editor-{}.part", std::process::id()));
    let result = copy(from, &draft).and_then(|()| fs::rename(&draft, place));
    result.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Tells a folder from one that was made anew under the same name.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct FolderIdentity {
    file_number: u64,
    /// A file number may be used again.
    created: SystemTime,
}

impl FolderIdentity {
    fn of(folder: &Path) -> Option<Self> {
        let mut hasher = Xxh3::new();
        same_file::Handle::from_path(folder).ok()?.hash(&mut hasher);
        Some(Self {
            file_number: hasher.finish(),
            created: folder.metadata().ok()?.created().ok()?,
        })
    }
}

/// A folder that the renderer may delete or move, and a mirror of it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FolderBackup {
    pub path: PathBuf,
    mirror: PathBuf,
    /// Whether this is a `NAME_files` beside its document, where the code may work too.
    is_beside_source: bool,
    /// By relative path.
    identities: HashMap<String, FolderIdentity>,
}

impl FolderBackup {
    pub fn make(path: PathBuf, mirror: PathBuf, is_beside_source: bool) -> io::Result<Self> {
        let mut identities = HashMap::new();
        for (entry, relative) in walk(&path) {
            let backup = join(&mirror, &relative);
            let made = if entry.file_type().is_dir() {
                let identity = FolderIdentity::of(entry.path());
                identities.extend(identity.map(|it| (relative.to_string_lossy().into_owned(), it)));
                create_folder_like(entry.path(), &backup)
            } else if is_beside_source && is_figure(&relative) && entry.file_type().is_file() {
                copy(entry.path(), &backup)
            } else {
                link_or_copy(entry.path(), &backup)
            };
            made.or_else(|error| if exists(entry.path()) { Err(error) } else { Ok(()) })?;
        }
        Ok(Self { path, mirror, is_beside_source, identities })
    }

    /// Backs up the files that the user or the document's code has added or replaced since.
    pub fn refresh(&self, spare_name: &Path) {
        if !self.is_beside_source {
            return;
        }
        for (entry, relative) in walk(&self.path) {
            let backup = join(&self.mirror, &relative);
            if is_figure(&relative) || (is_in_renderers_folder(&relative) && !exists(&backup)) {
                continue;
            }
            // A file that cannot be backed up now keeps its older backup, and is tried again.
            if entry.file_type().is_dir() {
                let _ = exists(&backup) || create_folder_like(entry.path(), &backup).is_ok();
            } else if differ(entry.path(), &backup) {
                let _ = fs::remove_file(spare_name);
                let _ = link_or_copy(entry.path(), spare_name)
                    .and_then(|()| fs::rename(spare_name, &backup));
            }
        }
    }

    /// Puts back what is missing, and the redrawn figures for which `takes_back` holds.
    pub fn restore(&self, succeeded: bool, takes_back: impl Fn(&Path) -> bool) -> io::Result<()> {
        let mut made_here = HashSet::new();
        for (entry, relative) in walk(&self.mirror) {
            let (backup, place) = (entry.path(), join(&self.path, &relative));
            let folder = relative.parent().unwrap_or(&relative);
            if exists(&place) {
                let is_redrawn =
                    self.is_beside_source && is_figure(&relative) && differ(backup, &place);
                if is_redrawn && takes_back(&place) {
                    put_back(backup, &place)?;
                }
            } else if entry.file_type().is_dir() {
                create_folder_like(backup, &place)?;
                made_here.insert(relative);
            } else if !succeeded || made_here.contains(folder) || !self.is_rightly_gone(&relative) {
                put_back(backup, &place)?;
            }
        }
        Ok(())
    }

    /// If the renderer moved the folder to `published`, the files that were put back are hard links
    /// to those there. They are made separate, since copying one onto the other would empty both,
    /// and that is what the next build of the site would do.
    pub fn separate_from(&self, published: &Path) -> io::Result<()> {
        for (entry, relative) in walk(published).filter(|(it, _)| it.file_type().is_file()) {
            let own = join(&self.path, &relative);
            if !own.is_symlink() && same_file::is_same_file(&own, entry.path()).unwrap_or(false) {
                replace_with_copy(&own, entry.path())?;
            }
        }
        Ok(())
    }

    /// Whether a file should stay gone, if it is missing after a success and its folder is there.
    fn is_rightly_gone(&self, relative: &Path) -> bool {
        let folder = relative.parent().unwrap_or(relative);
        let before = self.identities.get(&*folder.to_string_lossy());
        let is_same_folder =
            before.is_some() && before == FolderIdentity::of(&join(&self.path, folder)).as_ref();
        match (is_figure(relative), self.is_beside_source) {
            // The output's new figures have taken the place of its old ones.
            (true, false) => !is_same_folder,
            // The renderers delete whole folders, so the user or the code deleted this file.
            (false, true) => is_same_folder,
            _ => false,
        }
    }
}

/// Any one file under a path.
pub(super) fn first_file(top: &Path) -> Option<PathBuf> {
    walk(top).find(|(entry, _)| !entry.file_type().is_dir()).map(|(entry, _)| entry.into_path())
}

/// All under a path, itself first, with relative paths. Links are not followed.
pub(super) fn walk(top: &Path) -> impl Iterator<Item = (walkdir::DirEntry, PathBuf)> {
    WalkDir::new(top).follow_root_links(false).into_iter().flatten().filter_map(move |entry| {
        let relative = entry.path().strip_prefix(top).ok()?.to_owned();
        Some((entry, relative))
    })
}

/// [`Path::join`] would add a slash for an empty path, and so follow a link.
fn join(top: &Path, relative: &Path) -> PathBuf {
    top.iter().chain(relative).collect()
}

/// A private folder stays private.
fn create_folder_like(model: &Path, path: &Path) -> io::Result<()> {
    let permissions = model.metadata()?.permissions();
    fs::create_dir_all(path)?;
    if !permissions.readonly() {
        let _ = fs::set_permissions(path, permissions);
    }
    Ok(())
}
