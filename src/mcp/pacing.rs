//! Holding back a client's calls while it does not read their replies, so that memory is bounded.
//!
//! A reply's size is known only when its call ends, so only a few calls may be under way at once.
//! A call that turns out to be slow stops counting, or a few renders would hold up everything else.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

/// No call starts while the unread replies take more than this.
const UNREAD_BYTES: usize = 8 << 20;

/// How many calls may be under way, not counting the slow ones.
const QUICK_CALLS: usize = 8;

/// When no call has ended for this long, those under way are slow, and not just waiting for the CPU.
const QUICK_TIME: Duration = Duration::from_millis(100);

/// Decides when one client's next call may start.
pub(super) struct Pacer {
    /// Held by the call that is next. tokio's mutex is fair, so calls start in arrival order.
    next_in_line: Mutex<()>,
    quick_calls: Arc<Semaphore>,
    calls_ended: Arc<AtomicU64>,
    unread_bytes: watch::Sender<usize>,
}

/// Kept while a call is under way.
pub(super) struct Admission {
    _finished: DropGuard,
}

/// Counts a reply as unread until it is dropped.
pub(super) struct Unread {
    bytes: usize,
    total: watch::Sender<usize>,
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            next_in_line: Mutex::new(()),
            quick_calls: Arc::new(Semaphore::new(QUICK_CALLS)),
            calls_ended: Arc::default(),
            unread_bytes: watch::Sender::new(0),
        }
    }

    /// Waits until a call may start. Giving up the wait loses only the place in the line.
    pub async fn admit(&self) -> Admission {
        let _next = self.next_in_line.lock().await;
        let permit = Arc::clone(&self.quick_calls).acquire_owned().await;
        self.until_unread_at_most(UNREAD_BYTES).await;
        let finished = CancellationToken::new();
        let admission = Admission { _finished: finished.clone().drop_guard() };
        let calls_ended = Arc::clone(&self.calls_ended);
        tokio::spawn(async move {
            until_ended_or_slow(&finished, &calls_ended).await;
            drop(permit);
        });
        admission
    }

    pub async fn until_unread_at_most(&self, bytes: usize) {
        let _ = self.unread_bytes.subscribe().wait_for(|&unread| unread <= bytes).await;
    }

    pub fn count_unread(&self, bytes: usize) -> Unread {
        self.unread_bytes.send_modify(|total| *total += bytes);
        Unread { bytes, total: self.unread_bytes.clone() }
    }

    /// Whether the client has left so much unread that no call may start.
    pub fn is_client_behind(&self) -> bool {
        *self.unread_bytes.borrow() > UNREAD_BYTES
    }
}

async fn until_ended_or_slow(finished: &CancellationToken, calls_ended: &AtomicU64) {
    loop {
        let ended_before = calls_ended.load(Ordering::Relaxed);
        if tokio::time::timeout(QUICK_TIME, finished.cancelled()).await.is_ok() {
            calls_ended.fetch_add(1, Ordering::Relaxed);
            return;
        }
        if calls_ended.load(Ordering::Relaxed) == ended_before {
            return;
        }
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.total.send_modify(|total| *total -= self.bytes);
    }
}
