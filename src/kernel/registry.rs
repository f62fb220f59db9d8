//! All of a workspace's kernels, by document.
//!
//! Its size is bounded however many documents are run: a document without a kernel is forgotten,
//! and only so many idle kernels are kept.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;
use xxhash_rust::xxh3::xxh3_64;

use super::current;
use super::document::DocumentKernels;
use super::error::KernelError;
use super::events::{EventSender, RunEvent};
use super::outcome::ExitReason;
use super::run::{Run, RunRequest};
use crate::store::lock;

const IDLE_LIMIT_VARIABLE: &str = "RMD_EDITOR_IDLE_KERNELS";
const DEFAULT_IDLE_LIMIT: usize = 8;
const BUDGET_VARIABLE: &str = "RMD_EDITOR_HISTORY_MB";
const DEFAULT_BUDGET_MB: usize = 2048;
/// How many evicted kernels we remember until their documents have been told.
const EVICTIONS_KEPT: usize = 4096;

/// Clones share the same kernels.
#[derive(Clone, Debug)]
pub(crate) struct Kernels {
    state: Arc<Mutex<State>>,
    idle_limit: usize,
    /// For the values that one kernel keeps only so that it can be rewound.
    budget_bytes: u64,
}

#[derive(Debug, Default)]
struct State {
    /// By canonical path.
    documents: HashMap<PathBuf, Entry>,
    /// The document and the name of each kernel that was ended for being idle, oldest first.
    /// Holding the document's kernels keeps its entry, which knows the chunks that have been run.
    evictions: VecDeque<(PathBuf, String, Arc<DocumentKernels>)>,
    is_for_one_call: bool,
}

#[derive(Debug, Default)]
struct Entry {
    kernels: Arc<DocumentKernels>,
    /// The path by which the latest run named the document, which may be a link to it.
    given_path: PathBuf,
    /// The hash of the text that ran last, by which the document is recognised after a rename.
    text_hash: Option<u64>,
}

impl Default for Kernels {
    fn default() -> Self {
        let budget_mb = count_setting(BUDGET_VARIABLE).unwrap_or(DEFAULT_BUDGET_MB);
        Self {
            state: Arc::default(),
            idle_limit: count_setting(IDLE_LIMIT_VARIABLE).unwrap_or(DEFAULT_IDLE_LIMIT),
            budget_bytes: (budget_mb as u64).saturating_mul(1 << 20),
        }
    }
}

fn count_setting(variable: &str) -> Option<usize> {
    let text = std::env::var(variable).ok().filter(|text| !text.is_empty())?;
    let warn = |_: &_| tracing::warn!("{variable} is ignored: {text} is no count");
    text.trim().parse().inspect_err(warn).ok()
}

impl Kernels {
    /// Spares the kernels the watching of steps, in a process that ends after one call.
    pub fn expect_only_one_call(&self) {
        lock(&self.state).is_for_one_call = true;
    }

    /// The kernels of the document with this canonical path, if a live one has run any of it.
    pub fn of_document_with_results(&self, path: &Path) -> Option<Arc<DocumentKernels>> {
        let kernels = Arc::clone(&lock(&self.state).documents.get(path)?.kernels);
        let has_results = lock(&kernels.history).has_results();
        (has_results && kernels.is_in_use()).then_some(kernels)
    }

    /// The kernels of the document with this canonical path.
    pub fn of_document(&self, path: &Path) -> Arc<DocumentKernels> {
        Arc::clone(&lock(&self.state).entry(path).kernels)
    }

    /// The kernels of a document that was run at this path, and has been renamed or deleted since.
    pub fn of_missing_document(&self, path: &Path) -> Option<Arc<DocumentKernels>> {
        // What is left of the path may lead through links.
        let resolved = path.ancestors().find_map(|folder| {
            Some(dunce::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?))
        });
        let state = lock(&self.state);
        let by_given_path = || state.documents.values().find(|entry| entry.given_path == path);
        let entry = resolved.and_then(|it| state.documents.get(&it)).or_else(by_given_path)?;
        entry.kernels.is_in_use().then(|| Arc::clone(&entry.kernels))
    }

    /// The kernels of the document at this canonical path. If it has none, but has the text of just
    /// one document that has vanished, it is taken to be that document under a new name.
    pub fn of_possibly_renamed_document(
        &self,
        path: &Path,
        read_text: impl FnOnce() -> Option<String>,
    ) -> Arc<DocumentKernels> {
        let own = self.of_document(path);
        let mut vanished: Vec<_> = (lock(&self.state).documents.iter())
            .filter(|(_, entry)| entry.kernels.is_in_use())
            .map(|(path, entry)| (path.clone(), entry.text_hash, Arc::clone(&entry.kernels)))
            .collect();
        // A disk can be slow, so it is asked outside the lock.
        vanished.retain(|(path, ..)| !path.exists());
        if own.is_in_use() || vanished.is_empty() {
            return own;
        }
        let text_hash = read_text().map(|text| xxh3_64(text.as_bytes()));
        let mut matching =
            vanished.into_iter().filter(|(_, hash, _)| hash.is_some() && *hash == text_hash);
        match (matching.next(), matching.next()) {
            (Some((.., kernels)), None) => kernels,
            _ => own,
        }
    }

    /// Queues a run at once, and carries it out in a task of its own. `given_path` is what the
    /// caller called the document.
    pub fn start_run(
        &self,
        given_path: &Path,
        request: RunRequest,
    ) -> Result<mpsc::Receiver<RunEvent>, KernelError> {
        let (events, receiver) = EventSender::channel();
        let (path, text_hash) =
            (request.plan.path().to_owned(), xxh3_64(request.plan.text().as_bytes()));
        let has_steps = !request.steps.is_empty();
        // Whoever restarts expects to lose the objects.
        let restarts = request.options.batch.as_ref().is_some_and(|batch| batch.restarts);

        // Under this lock no kernel can be evicted between reading the notices and joining the queue.
        let mut state = lock(&self.state);
        let budget_bytes = Some(self.budget_bytes).filter(|_| !state.is_for_one_call);
        let entry = state.entry(&path);
        let run = Run::enqueue(Arc::clone(&entry.kernels), request, events.clone(), budget_bytes)?;
        (entry.given_path, entry.text_hash) = (given_path.to_owned(), Some(text_hash));
        let notices = if restarts { Vec::new() } else { self.notices_in(&state, &path) };
        state.evictions.retain(|(evicted, ..)| !has_steps || *evicted != path);
        drop(state);

        let kernels = self.clone();
        tokio::spawn(async move {
            let result = current::execute(run, notices).await;
            kernels.evict_idle_kernels(&path).await;
            events.send(RunEvent::Finished(result)).await;
        });
        Ok(receiver)
    }

    /// A sentence for each of a document's kernels that was ended for being idle since its last run.
    pub fn eviction_notices(&self, path: &Path) -> Vec<String> {
        self.notices_in(&lock(&self.state), path)
    }

    fn notices_in(&self, state: &State, path: &Path) -> Vec<String> {
        let notice = |(_, name, _): &(_, String, _)| {
            format!(
                "This document's kernel ({name}) was shut down to free memory, since only {} idle kernels are kept ({IDLE_LIMIT_VARIABLE}). Its objects are gone; in R and Python, running a chunk runs those above it again.",
                self.idle_limit
            )
        };
        state.evictions.iter().filter(|(evicted, ..)| evicted == path).map(notice).collect()
    }

    /// Ends the least recently used idle kernels, down to the limit. Those of the document that has
    /// just run are spared, since its caller is about to look at the results.
    async fn evict_idle_kernels(&self, just_run: &Path) {
        let mut endings = Vec::new();
        {
            let State { documents, evictions, .. } = &mut *lock(&self.state);
            let mut idle = Vec::new();
            for (path, Entry { kernels: document, .. }) in documents.iter() {
                idle.extend(document.idle_kernels().into_iter().map(|it| (path, document, it)));
            }
            let excess = idle.len().saturating_sub(self.idle_limit);
            idle.retain(|(path, ..)| *path != just_run);
            idle.sort_by_cached_key(|(.., kernel)| kernel.last_used());
            for (path, document, kernel) in idle.into_iter().take(excess) {
                document.forget(&kernel);
                endings.push(kernel.release(ExitReason::TooManyIdle));
                evictions.push_back((path.clone(), kernel.name().to_owned(), Arc::clone(document)));
            }
            evictions.drain(..evictions.len().saturating_sub(EVICTIONS_KEPT));
        }
        for ending in endings {
            ending.await;
        }
    }

    /// Ends every kernel of ours, and detaches from the user's.
    pub async fn close(&self) {
        let documents = std::mem::take(&mut lock(&self.state).documents);
        let shutdowns: Vec<_> = documents.values().map(|entry| entry.kernels.shut_down()).collect();
        for shutdown in shutdowns {
            shutdown.await;
        }
    }
}

impl State {
    /// Also forgets the documents that have no kernel and that no call is holding.
    fn entry(&mut self, path: &Path) -> &mut Entry {
        self.documents.retain(|_, it| Arc::strong_count(&it.kernels) > 1 || it.kernels.is_in_use());
        self.documents.entry(path.to_owned()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_without_kernels_are_forgotten_unless_a_call_holds_them() {
        let kernels = Kernels::default();
        let held = kernels.of_document(Path::new("held"));
        for number in 0..1000 {
            kernels.of_document(Path::new(&number.to_string()));
        }
        assert_eq!(lock(&kernels.state).documents.len(), 2);
        assert!(Arc::ptr_eq(&held, &kernels.of_document(Path::new("held"))));
    }
}
