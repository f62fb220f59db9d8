//! Writing files so that each is wholly old or wholly new, and several change all or none.
//!
//! A file is never open while it is replaced, which Windows would refuse.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempPath;
use xxhash_rust::xxh3::xxh3_64;

use super::disk::{self, FileLock};
use super::{Problem, StoreError};
use crate::os;

/// On Windows, a virus scanner or any other reader blocks a rename for as long as it reads.
const RENAME_PATIENCE: Duration = Duration::from_secs(2);

/// One file's part of a save.
pub(super) struct Replacement<'a> {
    pub path: &'a Path,
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// Without a lock that has been held since `old` was read, one is taken for the rename.
    pub lock: Option<FileLock>,
}

impl Replacement<'_> {
    /// Writes and syncs the file's next version beside it.
    fn stage(&self) -> Result<TempPath, Problem> {
        // A rename asks only for the folder's permission, so ask for the file's too.
        let old =
            File::options().read(true).append(true).open(self.path).map_err(|error| match error
                .kind()
            {
                io::ErrorKind::PermissionDenied => Problem::ReadOnly,
                io::ErrorKind::NotFound => Problem::ChangedMeanwhile,
                _ => Problem::Write(error),
            })?;
        let metadata = old.metadata().map_err(Problem::Read)?;
        if metadata.permissions().readonly() {
            return Err(Problem::ReadOnly);
        }
        let file_name = self.path.file_name().unwrap_or_default();
        let name = format!(".rmd-editor-{:016x}", xxh3_64(file_name.as_encoded_bytes()));
        let mut builder = tempfile::Builder::new();
        builder.prefix(&name);
        if self.lock.is_some() {
            // With a fixed name, the next save clears away what a killed process left.
            builder.rand_bytes(0);
        }
        let write = || {
            write_beside(self.path, &builder, self.new, |new| os::copy_access(&old, &metadata, new))
        };
        let staged = write().or_else(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                fs::remove_file(self.path.with_file_name(&name)).and_then(|()| write())
            }
            _ => Err(error),
        });
        staged.map_err(Problem::Write)
    }

    /// Refuses to go on if an editor, which takes no lock, has saved the file since it was read.
    fn confirm(&self) -> Result<(), Problem> {
        let stamp = |it: io::Result<Metadata>| it.ok().map(|it| (it.len(), it.modified().ok()));
        let mut file = File::open(self.path).map_err(|_| Problem::ChangedMeanwhile)?;
        let before = stamp(file.metadata());
        // The second stamp catches a save that comes while a large file is being compared.
        match disk::holds(&mut file, self.old)? && stamp(fs::metadata(self.path)) == before {
            true => Ok(()),
            false => Err(Problem::ChangedMeanwhile),
        }
    }

    fn put_in_place(&mut self, mut staged: TempPath) -> Result<(), Problem> {
        let _lock = self.lock.take().map_or_else(|| FileLock::acquire(self.path), Ok)?;
        let start = Instant::now();
        loop {
            self.confirm()?;
            // `TempPath::persist` would reset the file's attributes on Windows.
            match fs::rename(&staged, self.path) {
                Ok(()) => break staged.disable_cleanup(true),
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied
                        && start.elapsed() < RENAME_PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(error) => return Err(Problem::Write(error)),
            }
        }
        sync_folder_of(self.path);
        Ok(())
    }

    fn reverse(&self) -> Result<(), Problem> {
        let mut reverse = Replacement { path: self.path, old: self.new, new: self.old, lock: None };
        reverse.put_in_place(reverse.stage()?)
    }
}

/// Replaces files. All that is likely to fail happens before the first rename; if a later one
/// fails after all, the earlier ones are reversed.
pub(super) fn replace_all(mut files: Vec<Replacement>) -> Result<(), StoreError> {
    let stage = |file: &Replacement| file.stage().map_err(|problem| problem.at(file.path));
    let mut staged = files.iter().map(stage).collect::<Result<Vec<_>, _>>()?.into_iter();
    for file in files.iter().skip(1) {
        file.confirm().map_err(|problem| problem.at(file.path))?;
    }
    let failure = files.iter_mut().zip(&mut staged).enumerate().find_map(|(at, (file, staged))| {
        Some((at, file.put_in_place(staged).err()?.at(file.path)))
    });
    // A temporary file with a fixed name must be gone before its lock is.
    drop(staged);
    let Some((replaced, mut error)) = failure else { return Ok(()) };
    files.truncate(replaced);
    for file in &files {
        if let Err(problem) = file.reverse() {
            error = Problem::Rollback(Box::new(problem)).at(file.path);
        }
    }
    Err(error)
}

/// A synced and closed temporary file, which is deleted unless it is put in place.
fn write_beside(
    path: &Path,
    builder: &tempfile::Builder,
    bytes: &[u8],
    prepare: impl Fn(&File) -> io::Result<()>,
) -> io::Result<TempPath> {
    let (mut file, temporary) = builder.tempfile_in(path.parent().unwrap_or(path))?.into_parts();
    file.write_all(bytes)?;
    prepare(&file)?;
    file.sync_all()?;
    Ok(temporary)
}

/// Creates a file, unless there is one.
pub(super) fn create(path: &Path, text: &str) -> Result<(), Problem> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".rmd-editor-");
    if let Some(permissions) = os::new_file_permissions() {
        builder.permissions(permissions);
    }
    let staged =
        write_beside(path, &builder, text.as_bytes(), |_| Ok(())).map_err(Problem::Write)?;
    staged.persist_noclobber(path).map_err(|it| match it.error.kind() {
        io::ErrorKind::AlreadyExists => Problem::Exists,
        _ => Problem::Write(it.error),
    })?;
    sync_folder_of(path);
    Ok(())
}

/// Creates or replaces a file that is no document.
pub(crate) fn save(path: &Path, text: &str) -> Result<(), StoreError> {
    let replace = |path: &Path| {
        let read = FileLock::acquire(path)
            .and_then(|lock| Ok((Some(lock), disk::read_bytes(&mut disk::open(path)?)?)));
        let (lock, old) = read.map_err(|problem| problem.at(path))?;
        replace_all(vec![Replacement { path, old: &old, new: text.as_bytes(), lock }])
    };
    match dunce::canonicalize(path) {
        Ok(existing) => replace(&existing),
        Err(_) => match create(path, text) {
            Err(Problem::Exists) => replace(path),
            created => created.map_err(|problem| problem.at(path)),
        },
    }
}

/// The new file is in place by now, so a failure here must not be reported as a failed save.
fn sync_folder_of(path: &Path) {
    if let Err(error) = os::sync_folder(path.parent().unwrap_or(path)) {
        tracing::debug!(%error, path = %path.display(), "the folder could not be synced");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changes_after_the_first_rename_reverses_the_save() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b"].map(|name| folder.path().join(name));
        paths.iter().for_each(|path| fs::write(path, "old").unwrap());
        let holder = FileLock::acquire(&paths[1]).unwrap();
        let error = std::thread::scope(|scope| {
            let replacement = |path| Replacement { path, old: b"old", new: b"new", lock: None };
            let files = vec![replacement(&paths[0]), replacement(&paths[1])];
            let saving = scope.spawn(|| replace_all(files));
            while fs::read(&paths[0]).unwrap_or_default() != b"new" {
                std::thread::yield_now();
            }
            fs::write(&paths[1], "theirs").unwrap();
            drop(holder);
            saving.join().unwrap().unwrap_err()
        });
        assert!(matches!(error.problem, Problem::ChangedMeanwhile) && error.path == paths[1]);
        assert_eq!(paths.map(|path| fs::read_to_string(path).unwrap()), ["old", "theirs"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
