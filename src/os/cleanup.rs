//! Cleaning up from a destructor without stalling the thread that serves every client.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Long enough that killing processes or removing a folder has usually finished.
const PATIENCE: Duration = Duration::from_millis(100);

static UNFINISHED: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// Runs `work` on a thread of its own, and waits for it only briefly.
pub(super) fn clean_up(work: impl FnOnce() + Send + 'static) {
    let (finished, has_finished) = mpsc::channel();
    let spawned = thread::Builder::new().spawn(move || {
        work();
        let _ = finished.send(());
    });
    if let Ok(thread) = spawned
        && has_finished.recv_timeout(PATIENCE).is_err()
    {
        let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        unfinished.retain(|thread| !thread.is_finished());
        unfinished.push(thread);
    }
}

/// Waits for all cleanup that is still going on, so that none is left when the process exits.
pub(crate) fn wait_for_cleanup() {
    let threads = std::mem::take(&mut *UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner));
    for thread in threads {
        let _ = thread.join();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_cleanup_outlasts_its_caller_but_not_the_process() {
        let ((release, released), (finish, finished)) = (mpsc::channel(), mpsc::channel());
        clean_up(move || finish.send(released.recv().unwrap()).unwrap());
        release.send("removed").unwrap();
        wait_for_cleanup();
        assert_eq!(finished.try_recv(), Ok("removed"));
    }
}
