//! Keeping slow work on files off the server's thread.

use super::error::RenderError;

/// Does work on many files without holding up the server's one thread.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RenderError> + Send + 'static,
) -> Result<T, RenderError> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?
}
