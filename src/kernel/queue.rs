//! A first-come, first-served queue in which a place is taken without awaiting.
//!
//! An async mutex would only give a run its place once its task is first polled, which is too late
//! to keep the order in which calls arrived.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Debug)]
struct Entry {
    id: u64,
    stop: Option<CancellationToken>,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    entries: watch::Sender<VecDeque<Entry>>,
    next_id: AtomicU64,
}

/// A place in a queue. Dropping it gives up the place, or ends the turn.
#[derive(Debug)]
pub(super) struct Ticket {
    entries: watch::Sender<VecDeque<Entry>>,
    id: u64,
}

impl Queue {
    /// `stop` is what [`Self::stop_first`] cancels during this ticket's turn.
    pub fn join(&self, stop: Option<CancellationToken>) -> Ticket {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.entries.send_modify(|entries| entries.push_back(Entry { id, stop }));
        Ticket { entries: self.entries.clone(), id }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.borrow().is_empty()
    }

    /// Stops whatever has the turn. Returns whether there was anything to stop.
    pub fn stop_first(&self) -> bool {
        let stop = self.entries.borrow().front().and_then(|entry| entry.stop.clone());
        stop.inspect(CancellationToken::cancel).is_some()
    }
}

impl Ticket {
    pub fn has_turn(&self) -> bool {
        self.leads(&self.entries.borrow())
    }

    pub async fn turn(&self) {
        // This cannot fail, because the ticket itself keeps the channel open.
        let _ = self.entries.subscribe().wait_for(|entries| self.leads(entries)).await;
    }

    fn leads(&self, entries: &VecDeque<Entry>) -> bool {
        entries.front().is_some_and(|entry| entry.id == self.id)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.entries.send_modify(|entries| entries.retain(|entry| entry.id != self.id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_follow_arrival_and_only_the_first_is_stopped() {
        let queue = Queue::default();
        let tokens = [(); 3].map(|()| CancellationToken::new());
        let [first, second, third] = tokens.clone().map(|token| queue.join(Some(token)));
        drop(second);
        assert!(first.has_turn() && !third.has_turn());
        assert!(queue.stop_first());
        assert_eq!(tokens.map(|token| token.is_cancelled()), [true, false, false]);
        drop(first);
        assert!(third.has_turn());
        drop(third);
        assert!(queue.is_empty() && !queue.stop_first());
    }
}
