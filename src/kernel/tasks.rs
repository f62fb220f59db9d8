//! Keeps slow work off the server's one async thread, on which every other call depends.

use std::pin::Pin;

use tokio::runtime::Handle;

/// What an async method of a trait object returns.
pub(super) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Starts blocking work on another thread at once. It is finished even if nobody awaits it.
pub(super) fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> + Send + 'static {
    let task = tokio::task::spawn_blocking(work);
    async {
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and will drop the caller too.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

/// Work on fewer bytes than this is over before another thread could be woken for it.
const QUICK_BYTES: usize = 32 << 10;

/// Does blocking work on about this many bytes, on another thread unless they are few.
pub(crate) async fn off_thread_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes < QUICK_BYTES { work() } else { off_thread(work).await }
}

/// Holds a value that is slow to drop, such as a temporary folder, and drops it on another thread.
#[derive(Debug)]
pub(super) struct DropOffThread<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> DropOffThread<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send + 'static> Drop for DropOffThread<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
