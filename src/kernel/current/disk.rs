//! The real files, as `freshness` sees them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64;

use crate::kernel::freshness::{Disk, Stamp};
use crate::os;

pub(super) struct RealDisk;

impl Disk for RealDisk {
    fn stamp(&self, path: &Path) -> Stamp {
        let Ok(metadata) = path.metadata() else { return Stamp::Missing };
        if metadata.is_dir() {
            // A folder's own time would change at each save of a document in it.
            let entries = path.read_dir().into_iter().flatten().flatten();
            let digests = entries.map(|entry| xxh3_64(entry.file_name().as_encoded_bytes()));
            return Stamp::Folder { digest_of_names: digests.fold(0, u64::wrapping_add) };
        }
        if !metadata.is_file() {
            // The times of a device such as /dev/null say nothing about what it will give.
            return Stamp::Folder { digest_of_names: 0 };
        }
        let (identity, changed_at) = os::file_marks(&metadata);
        let mut hasher = DefaultHasher::new();
        (metadata.len(), metadata.modified().ok(), identity).hash(&mut hasher);
        Stamp::File { digest: hasher.finish(), changed_at }
    }

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }
}
