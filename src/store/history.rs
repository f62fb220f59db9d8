//! Each client's saves, and what it takes to undo them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Location;
use crate::edit::Reversal;
use crate::knitr::Fingerprint;
use crate::limits::{UNDO_BYTES, UNDO_DEPTH};

/// Whose save it was. A client can undo only its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(u64);

impl ClientId {
    /// An id that no other client has.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The way back for one file of a save.
#[derive(Debug)]
pub(super) enum WayBack {
    Edit(Reversal),
    /// The file was no readable document, so it can only come back whole.
    Bytes {
        old: Vec<u8>,
        saved: Arc<[Fingerprint]>,
    },
}

/// A save of one file or several. It stands in the history of each.
#[derive(Debug)]
pub(super) struct Save {
    number: u64,
    client: ClientId,
    pub files: Vec<(Location, WayBack)>,
}

impl Save {
    fn bytes(&self) -> usize {
        let of_file = |(location, way_back): &(Location, WayBack)| {
            // The path is also a key, and the maps that hold a save have entries of their own.
            let overhead = 2 * location.path.as_os_str().len() + 512;
            overhead
                + match way_back {
                    WayBack::Edit(reversal) => reversal.bytes(),
                    WayBack::Bytes { old, saved } => old.len() + size_of_val(&**saved),
                }
        };
        self.files.iter().map(of_file).sum()
    }

    fn keys(&self) -> impl Iterator<Item = (ClientId, PathBuf)> {
        self.files.iter().map(|(location, _)| (self.client, location.path.clone()))
    }
}

#[derive(Debug, Default)]
pub(super) struct History {
    /// By their numbers, which rise.
    saves: BTreeMap<u64, Arc<Save>>,
    /// The numbers of a client's saves of a file, the latest last.
    by_file: HashMap<(ClientId, PathBuf), VecDeque<u64>>,
    next_number: u64,
    bytes: usize,
}

impl History {
    pub fn push(&mut self, client: ClientId, files: Vec<(Location, WayBack)>) {
        let save = Save { number: self.next_number, client, files };
        self.next_number += 1;
        let mut too_deep = Vec::new();
        for key in save.keys() {
            let numbers = self.by_file.entry(key).or_default();
            numbers.push_back(save.number);
            too_deep.extend((numbers.len() > UNDO_DEPTH).then(|| numbers.pop_front()).flatten());
        }
        self.bytes += save.bytes();
        self.saves.insert(save.number, Arc::new(save));
        for old in too_deep.iter().filter_map(|it| self.saves.get(it).cloned()).collect::<Vec<_>>()
        {
            // A save of several files stays while it is among the latest of any of them.
            let is_listed = |key| self.by_file.get(&key).is_some_and(|it| it.contains(&old.number));
            if !old.keys().any(is_listed) {
                self.forget(&old);
            }
        }
        while self.bytes > UNDO_BYTES
            && self.saves.len() > 1
            && let Some(oldest) = self.saves.values().next().cloned()
        {
            self.forget(&oldest);
        }
    }

    pub fn last(&self, client: ClientId, path: &Path) -> Option<Arc<Save>> {
        self.saves.get(self.by_file.get(&(client, path.to_owned()))?.back()?).cloned()
    }

    pub fn forget(&mut self, save: &Save) {
        if self.saves.remove(&save.number).is_none() {
            return;
        }
        self.bytes -= save.bytes();
        for key in save.keys() {
            let Some(numbers) = self.by_file.get_mut(&key) else { continue };
            numbers.retain(|&number| number != save.number);
            if numbers.is_empty() {
                self.by_file.remove(&key);
            }
        }
    }

    pub fn forget_client(&mut self, client: ClientId) {
        let own: Vec<_> = self.saves.values().filter(|it| it.client == client).cloned().collect();
        own.iter().for_each(|save| self.forget(save));
    }
}
