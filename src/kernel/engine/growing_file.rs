//! Reads a file while another process appends to it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::kernel::events::{EventSender, Output};
use crate::kernel::tasks::off_thread_if_large;

const BLOCK_BYTES: u64 = 1 << 20;

/// A file that is missing counts as empty: a console's goes when the user withdraws the console.
#[derive(Debug)]
pub(super) struct GrowingFile {
    pub path: PathBuf,
    position: usize,
}

impl GrowingFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, position: 0 }
    }

    fn length(&self) -> usize {
        self.path.metadata().map_or(0, |metadata| metadata.len() as usize)
    }

    pub async fn clear(&mut self) -> io::Result<()> {
        self.position = 0;
        let length = self.length();
        if length == 0 {
            return Ok(());
        }
        let path = self.path.clone();
        off_thread_if_large(length, move || fs::write(path, "")).await
    }

    /// The next of the unread bytes. It is empty if there are none.
    pub async fn read_block(&mut self) -> io::Result<Vec<u8>> {
        // A program that opens `/dev/stdout` for writing empties the file.
        let length = self.length();
        if length < self.position {
            self.position = 0;
        }
        if length == self.position {
            return Ok(Vec::new());
        }
        let (path, position) = (self.path.clone(), self.position);
        let reading = off_thread_if_large(length - position, move || {
            let (mut file, mut block) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::Start(position as u64))?;
            file.take(BLOCK_BYTES).read_to_end(&mut block).map(|_| block)
        });
        let block = reading.await?;
        self.position += block.len();
        Ok(block)
    }

    /// Sends the next of the unread bytes as text. Returns whether there were any.
    pub async fn forward_block(&mut self, events: &EventSender) -> io::Result<bool> {
        let block = self.read_block().await?;
        let has_text = !block.is_empty();
        if has_text {
            events.output(Output::Text(block)).await;
        }
        Ok(has_text)
    }

    /// Sends all that the file holds now. What is added meanwhile may be left for later.
    pub async fn forward_all(&mut self, events: &EventSender) -> io::Result<()> {
        let length = self.length();
        while self.forward_block(events).await? && self.position < length {}
        Ok(())
    }
}
