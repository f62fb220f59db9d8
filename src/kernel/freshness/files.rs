//! Files as inputs and outputs of steps.
//!
//! Unlike a kernel, the disk cannot be rewound. A file that no step above has made is an *outside*
//! file, and counts as it is now. One that a step above has made counts as those steps would leave
//! it. Its *lineage* says which runs have made it what it is, and if the disk has another lineage,
//! those steps must run again before any step reads it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::outline::{Version, version_of};
use crate::kernel::tracking::{Observation, RecordId};

/// Some file systems round a file's times down by this much.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

/// Changes whenever what is at a path does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Stamp {
    Missing,
    File { digest: u64, changed_at: Option<SystemTime> },
    Folder { digest_of_names: u64 },
}

pub(in crate::kernel) trait Disk {
    fn stamp(&self, path: &Path) -> Stamp;
    fn now(&self) -> SystemTime;
}

#[derive(Clone, Debug)]
pub(super) struct FileRead {
    pub path: PathBuf,
    /// After the step. None if something else changed the file while the step ran.
    pub stamp: Option<Stamp>,
    /// Before the step. None unless steps had made the file what it was.
    pub lineage: Option<Version>,
}

#[derive(Clone, Debug)]
pub(super) struct FileWrite {
    pub path: PathBuf,
    /// What the step left does not depend on what was there.
    pub is_whole: bool,
}

impl FileWrite {
    /// The file's lineage after a record has made this write.
    pub fn lineage(&self, before: Option<Version>, record: RecordId) -> Option<Version> {
        match self.is_whole {
            true => Some(version_of(record)),
            false => before.map(|before| version_of((before, record))),
        }
    }
}

/// The files on disk that are still as steps left them, with their stamps and lineages.
#[derive(Debug, Default)]
pub(super) struct Ledger(HashMap<PathBuf, (Stamp, Version)>);

impl Ledger {
    pub fn lineage(&self, path: &Path, disk: &dyn Disk) -> Option<Version> {
        let (stamp, lineage) = self.0.get(path)?;
        (disk.stamp(path) == *stamp).then_some(*lineage)
    }

    /// Called before each step, so that any later change is known to be that step's.
    pub fn drop_outside_changes(&mut self, disk: &dyn Disk) {
        self.0.retain(|path, (stamp, _)| disk.stamp(path) == *stamp);
    }

    pub fn keep_only(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| is_wanted(path));
    }

    /// Works out what a step that has just ended did with files.
    pub fn enter(
        &mut self,
        record: RecordId,
        seen: &Observation,
        started: SystemTime,
        disk: &dyn Disk,
    ) -> (Vec<FileRead>, Vec<FileWrite>) {
        let [read, written, appended] =
            [&seen.files_read, &seen.files_written, &seen.files_appended]
                .map(|paths| paths.iter().cloned().collect::<BTreeSet<_>>());
        // A child process or compiled code can change a file without the kernel's noticing.
        let changed = self.0.iter().filter(|(path, (stamp, _))| disk.stamp(path) != *stamp);
        let mut paths: BTreeSet<_> = changed.map(|(path, _)| path.clone()).collect();
        paths.extend(read.iter().chain(&written).chain(&appended).cloned());

        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for path in paths {
            let (stamp, before) = (disk.stamp(&path), self.0.get(&path).copied());
            let changed_at = match stamp {
                Stamp::File { changed_at, .. } => changed_at,
                Stamp::Missing | Stamp::Folder { .. } => None,
            };
            let may_be_written = written.contains(&path) || appended.contains(&path);
            let is_written = match (before, stamp) {
                (_, Stamp::Folder { .. }) => false,
                (_, Stamp::Missing) if may_be_written => true,
                (Some((before, _)), _) => {
                    before != stamp || may_be_written && !read.contains(&path)
                }
                (None, _) => {
                    may_be_written && changed_at.is_none_or(|at| at + COARSEST_CLOCK >= started)
                }
            };
            let lineage = before.map(|(_, lineage)| lineage);
            if read.contains(&path) {
                let was_moving = changed_at.is_some_and(|at| started < at && at <= disk.now());
                let stamp = (is_written || !was_moving).then_some(stamp);
                reads.push(FileRead { path: path.clone(), stamp, lineage });
            }
            if is_written {
                let is_whole = written.contains(&path) && !read.contains(&path);
                let write = FileWrite { path: path.clone(), is_whole };
                match write.lineage(lineage, record) {
                    Some(lineage) => self.0.insert(path, (stamp, lineage)),
                    None => self.0.remove(&path),
                };
                writes.push(write);
            }
        }
        (reads, writes)
    }
}
