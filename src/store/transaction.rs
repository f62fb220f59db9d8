//! Reading documents in order to change them, saving the changes, and undoing a save.

use std::path::Path;
use std::sync::Arc;

use super::disk::{self, FileLock};
use super::history::WayBack;
use super::replace::{self, Replacement, replace_all};
use super::{ClientId, Location, Problem, Store, StoreError, lock};
use crate::edit::Reversal;
use crate::knitr::Document;

/// How many files of a transaction stay locked throughout. Each lock is an open file, of which
/// macOS allows 256. The other files are locked for their rename, which fails if they have changed.
const HELD_LOCKS: usize = 32;

/// Documents that no other `rmd-editor` process changes between their reading and their save.
pub struct Transaction<'a> {
    store: &'a Store,
    /// Sorted by their paths.
    files: Vec<ReadFile>,
}

struct ReadFile {
    location: Location,
    lock: Option<FileLock>,
    document: Arc<Document>,
    /// The real content of a file that is not UTF-8, for which `document` is only a likeness.
    raw_bytes: Option<Vec<u8>>,
}

impl ReadFile {
    fn replacement<'a>(&'a mut self, new: &'a [u8]) -> Replacement<'a> {
        let old = self.raw_bytes.as_deref().unwrap_or(self.document.text().as_bytes());
        Replacement { path: &self.location.path, old, new, lock: self.lock.take() }
    }
}

/// One file of a save that was taken back.
#[derive(Debug)]
pub struct Undone {
    /// The file.
    pub location: Location,
    /// What it held until now.
    pub discarded: Arc<Document>,
    /// What it holds again. Bytes that are not UTF-8 stand as replacement characters here.
    pub restored: Arc<Document>,
}

impl Store {
    /// Locks and reads documents.
    pub fn begin(
        &self,
        locations: impl IntoIterator<Item = Location>,
    ) -> Result<Transaction<'_>, StoreError> {
        // One order for every process rules out a deadlock.
        let mut locations: Vec<_> = locations.into_iter().collect();
        locations.sort_by(|a, b| a.path.cmp(&b.path));
        let read = |(number, location): (usize, Location)| {
            let lock = (number < HELD_LOCKS).then(|| FileLock::acquire(&location.path));
            let lock = lock.transpose().map_err(|problem| problem.at(&location.path))?;
            Ok(ReadFile { document: self.open(&location)?, location, lock, raw_bytes: None })
        };
        let files = locations.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok(Transaction { store: self, files })
    }

    /// Locks and reads one document.
    pub fn begin_one(
        &self,
        location: &Location,
    ) -> Result<(Transaction<'_>, Arc<Document>), StoreError> {
        let transaction = self.begin([location.clone()])?;
        let document = Arc::clone(&transaction.files[0].document);
        Ok((transaction, document))
    }

    /// Locks and reads a file that is to be replaced as a whole, and so need not be UTF-8.
    pub fn begin_overwriting(
        &self,
        location: &Location,
    ) -> Result<(Transaction<'_>, Arc<Document>), StoreError> {
        let read_raw = || {
            let lock = Some(FileLock::acquire(&location.path)?);
            let bytes = disk::read_bytes(&mut disk::open(&location.path)?)?;
            let document = Arc::new(likeness(&bytes, location)?);
            Ok(ReadFile { location: location.clone(), lock, document, raw_bytes: Some(bytes) })
        };
        match self.begin_one(location) {
            Err(StoreError { problem: Problem::NotUtf8(_), .. }) => {
                let file = read_raw().map_err(|problem: Problem| problem.at(&location.path))?;
                let document = Arc::clone(&file.document);
                Ok((Transaction { store: self, files: vec![file] }, document))
            }
            begun => begun,
        }
    }

    /// Saves a document where there is no file yet.
    pub fn create(&self, location: &Location, document: &Arc<Document>) -> Result<(), StoreError> {
        replace::create(&location.path, document.text())
            .map_err(|problem| problem.at(&location.path))?;
        self.remember(&location.path, document);
        Ok(())
    }

    /// Takes back a client's last save of a document, in every file that it changed.
    pub fn undo(&self, client: ClientId, location: &Location) -> Result<Vec<Undone>, StoreError> {
        let save = lock(&self.history)
            .last(client, &location.path)
            .ok_or_else(|| Problem::NothingToUndo.at(&location.path))?;
        // A save lists its files in a transaction's order.
        let mut transaction = self.begin(save.files.iter().map(|(it, _)| it.clone()))?;
        let restore = |(file, (location, way_back)): (&ReadFile, &(Location, WayBack))| {
            let restored = match way_back {
                WayBack::Edit(reversal) => reversal.apply(&file.document),
                WayBack::Bytes { old, saved } => {
                    likeness(old, location).ok().filter(|_| saved == file.document.fingerprints())
                }
            };
            Ok(Undone {
                location: location.clone(),
                discarded: Arc::clone(&file.document),
                restored: Arc::new(
                    restored.ok_or_else(|| Problem::ChangedSince.at(&location.path))?,
                ),
            })
        };
        let undone: Vec<_> =
            transaction.files.iter().zip(&save.files).map(restore).collect::<Result<_, _>>()?;
        let contents = save.files.iter().zip(&undone).map(|((_, way_back), it)| match way_back {
            WayBack::Edit(_) => it.restored.text().as_bytes(),
            WayBack::Bytes { old, .. } => old,
        });
        let files = transaction.files.iter_mut().zip(contents);
        replace_all(files.map(|(file, content)| file.replacement(content)).collect())?;
        for (file, (_, way_back)) in undone.iter().zip(&save.files) {
            if let WayBack::Edit(_) = way_back {
                self.remember(&file.location.path, &file.restored);
            }
        }
        lock(&self.history).forget(&save);
        Ok(undone)
    }

    /// Frees what a client that has gone could have undone.
    pub fn forget_client(&self, client: ClientId) {
        lock(&self.history).forget_client(client);
    }
}

fn likeness(bytes: &[u8], location: &Location) -> Result<Document, Problem> {
    Ok(Document::parse(String::from_utf8_lossy(bytes), location.dialect)?)
}

impl Transaction<'_> {
    /// A document of the transaction as it was read.
    pub fn document(&self, path: &Path) -> Option<&Arc<Document>> {
        let at = self.files.binary_search_by(|file| file.location.path.as_path().cmp(path));
        Some(&self.files[at.ok()?].document)
    }

    /// Saves new versions of the transaction's documents as one step of a client's history. A file
    /// whose text is the same is not touched.
    pub fn commit(
        self,
        client: ClientId,
        versions: &[(&Path, &Arc<Document>)],
    ) -> Result<(), StoreError> {
        let with_version = |file: ReadFile| {
            let (_, new) = versions.iter().find(|(path, _)| *path == file.location.path)?;
            (file.raw_bytes.is_some() || new.text() != file.document.text()).then_some((file, *new))
        };
        let mut changed: Vec<_> = self.files.into_iter().filter_map(with_version).collect();
        if changed.is_empty() {
            return Ok(());
        }
        replace_all(
            changed.iter_mut().map(|(file, new)| file.replacement(new.text().as_bytes())).collect(),
        )?;
        let record = |(file, new): (ReadFile, &Arc<Document>)| {
            self.store.remember(&file.location.path, new);
            let way_back = match file.raw_bytes {
                Some(old) => WayBack::Bytes { old, saved: Arc::clone(new.fingerprints()) },
                None => WayBack::Edit(Reversal::between(&file.document, new)),
            };
            (file.location, way_back)
        };
        let files = changed.into_iter().map(record).collect();
        lock(&self.store.history).push(client, files);
        Ok(())
    }
}
