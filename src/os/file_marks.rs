//! What shows that a file has changed, even if its size and modification time are as before.

use std::fs::Metadata;
use std::time::SystemTime;

/// A number that differs once another file takes this one's place, and the time of its last change.
#[cfg(unix)]
pub(crate) fn file_marks(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    use std::os::unix::fs::MetadataExt;
    let seconds = u64::try_from(metadata.ctime()).ok();
    let since_epoch = seconds.zip(u32::try_from(metadata.ctime_nsec()).ok());
    let since_epoch = since_epoch.map(|(seconds, nanos)| std::time::Duration::new(seconds, nanos));
    (metadata.ino(), since_epoch.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(it)))
}

/// A number that differs once another file takes this one's place, and the time of its last change.
#[cfg(windows)]
pub(crate) fn file_marks(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (std::os::windows::fs::MetadataExt::creation_time(metadata), metadata.modified().ok())
}
