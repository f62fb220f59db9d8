//! Calls on one document take turns, in the order in which they arrived.
//!
//! Calls on different documents keep that order too as long as they are quick, so that a run sees
//! the edit of a child document that was sent just before it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::store::lock;

/// For how long after its arrival a call goes before those on other documents.
const PRECEDENCE: Duration = Duration::from_millis(100);

/// tokio's mutex is fair, so it serves as a queue.
type Queue = tokio::sync::Mutex<()>;

#[derive(Debug, Default)]
pub(super) struct Turns {
    /// One for each document that has calls, and under `None` one for the calls that name none.
    queues: Mutex<HashMap<Option<PathBuf>, Weak<Queue>>>,
    /// When the latest call arrived, and the token that tells the end of its turn.
    latest: Mutex<Option<(Instant, CancellationToken)>>,
}

/// The turn lasts until this is dropped.
pub(super) struct Turn {
    _document: OwnedMutexGuard<()>,
    _end: DropGuard,
}

impl Turns {
    /// Takes its place in the order when first polled.
    pub async fn wait(&self, document: Option<PathBuf>) -> Turn {
        let end = CancellationToken::new();
        let previous = lock(&self.latest).replace((Instant::now(), end.clone()));
        let end = end.drop_guard();
        let turn = Turn { _document: self.queue(document).lock_owned().await, _end: end };
        if let Some((arrival, end)) = previous {
            let _ = timeout_at(arrival + PRECEDENCE, end.cancelled()).await;
        }
        turn
    }

    fn queue(&self, document: Option<PathBuf>) -> Arc<Queue> {
        let mut queues = lock(&self.queues);
        queues.get(&document).and_then(Weak::upgrade).unwrap_or_else(|| {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = Arc::default();
            queues.insert(document, Arc::downgrade(&queue));
            queue
        })
    }
}
