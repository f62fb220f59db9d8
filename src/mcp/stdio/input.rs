//! Standard input as lines of bounded length.

use std::time::Instant;

use rmcp::transport::io::StdioReader;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::limits::MESSAGE_BYTES;

/// How much of the start, and of the end, of a line past the limit is kept to find its id in.
const EDGE_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Line {
    bytes: Vec<u8>,
    /// Only its start and its end were kept.
    pub is_too_long: bool,
}

impl Line {
    pub fn text(&self) -> &[u8] {
        self.bytes.strip_prefix(crate::syntax::BOM.as_bytes()).unwrap_or(&self.bytes).trim_ascii()
    }
}

pub(super) struct Input {
    reader: BufReader<StdioReader>,
    unfinished: Line,
    /// When the end of the last line came in.
    pub read_at: Instant,
}

impl Input {
    pub fn new(reader: StdioReader) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            unfinished: Line::default(),
            read_at: Instant::now(),
        }
    }

    /// The next line, or none at the end of the input. Giving up the wait loses nothing.
    pub async fn next_line(&mut self) -> Option<Line> {
        loop {
            let was_drained = self.reader.buffer().is_empty();
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            let line = &mut self.unfinished;
            if buffer.is_empty() {
                return (!line.bytes.is_empty()).then(|| std::mem::take(line));
            }
            if was_drained {
                self.read_at = Instant::now();
            }
            let end = memchr::memchr(b'\n', buffer);
            let taken = end.map_or(buffer.len(), |end| end + 1);
            line.bytes.extend_from_slice(&buffer[..taken]);
            self.reader.consume(taken);
            line.is_too_long |= line.bytes.len() > MESSAGE_BYTES;
            if line.is_too_long {
                line.bytes.drain(EDGE_BYTES..line.bytes.len() - EDGE_BYTES);
            }
            if end.is_some() {
                return Some(std::mem::take(line));
            }
        }
    }
}
