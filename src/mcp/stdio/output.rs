//! Standard output as a queue of lines, so that a client which does not read stalls nothing else.

use std::io;
use std::sync::{Arc, Mutex};

use rmcp::transport::io::StdioWriter;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::mcp::message::BatchReply;
use crate::mcp::pacing::{Pacer, Unread};
use crate::os;
use crate::store::lock;

/// What keeping a message in a queue costs beside its text, roughly.
pub(super) const OVERHEAD_BYTES: usize = 512;

enum Job {
    Write(String, Unread),
    CheckForReader,
}

#[derive(Clone)]
pub(super) struct Output {
    jobs: UnboundedSender<Job>,
    pub pacer: Arc<Pacer>,
}

impl Output {
    /// Also returns the task that writes. It ends when every copy of the `Output` is dropped and all
    /// is written, or else fails as soon as the client is found to have gone.
    pub fn new(writer: StdioWriter) -> (Self, impl Future<Output = io::Result<()>>) {
        let (jobs, queue) = mpsc::unbounded_channel();
        (Self { jobs, pacer: Arc::new(Pacer::new()) }, write_lines(writer, queue))
    }

    pub fn write(&self, message: String) {
        let unread = self.pacer.count_unread(message.len() + OVERHEAD_BYTES);
        let _ = self.jobs.send(Job::Write(message, unread));
    }

    /// Makes the writing task fail if the client has gone, though there is nothing to write yet.
    pub fn check_for_reader(&self) {
        if !self.pacer.is_client_behind() {
            let _ = self.jobs.send(Job::CheckForReader);
        }
    }
}

async fn write_lines(mut writer: StdioWriter, mut queue: UnboundedReceiver<Job>) -> io::Result<()> {
    while let Some(job) = queue.recv().await {
        match job {
            Job::Write(mut line, _unread) => {
                line.push('\n');
                writer.write_all(line.as_bytes()).await?;
                writer.flush().await?;
            }
            Job::CheckForReader if os::is_output_closed() => {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            Job::CheckForReader => {}
        }
    }
    Ok(())
}

/// Where a request's reply goes.
#[derive(Clone)]
pub(super) enum ReplyTo {
    OwnLine,
    Batch(Arc<OpenBatch>),
}

impl ReplyTo {
    pub fn new_batch(output: &Output) -> Self {
        Self::Batch(Arc::new(OpenBatch { replies: Mutex::default(), output: output.clone() }))
    }

    pub fn send(self, reply: String, output: &Output) {
        match self {
            Self::OwnLine => output.write(reply),
            Self::Batch(batch) => lock(&batch.replies).push(&reply),
        }
    }
}

/// Each request of a batch holds this, so it is written when the last is answered or cancelled.
pub(super) struct OpenBatch {
    replies: Mutex<BatchReply>,
    output: Output,
}

impl Drop for OpenBatch {
    fn drop(&mut self) {
        if let Some(array) = lock(&self.replies).finish() {
            self.output.write(array);
        }
    }
}
