//! The two ways in which requests reach R and events come back.
//!
//! A kernel gets a request as code to execute, and sends each event as display data. A console has
//! no sockets, so it uses two files in its mailbox: `request.json`, which runs only if R renames it
//! before we remove it, and `events.jsonl`, to which R appends an event a line.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::messages::Event;
use super::program::serving_code;
use crate::kernel::engine::growing_file::GrowingFile;
use crate::kernel::error::KernelError;
use crate::kernel::events::Output;
use crate::kernel::host::TICK;
use crate::kernel::jupyter::{Client, Shown};
use crate::kernel::tasks::off_thread_if_large;

/// The MIME type of an event. A kernel that cannot display data, such as ark, prints this at the
/// start of a line instead, followed by the event.
const EVENT_TYPE: &str = "application/vnd.rmd-editor.event+json";
const REQUEST_FILE: &str = "request.json";

#[derive(Debug)]
pub(super) enum Channel {
    Kernel { client: Client, printed: LineBuffer },
    Console { mailbox: PathBuf, events: GrowingFile, lines: LineBuffer },
}

#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    Event(Event),
    /// Output that came past our R code, as from `IRdisplay::display()`.
    Output(Output),
}

impl Channel {
    pub fn to_kernel(client: Client) -> Self {
        Self::Kernel { client, printed: LineBuffer::default() }
    }

    pub fn to_console(mailbox: &Path) -> Self {
        let events = GrowingFile::new(mailbox.join("events.jsonl"));
        Self::Console { mailbox: mailbox.to_owned(), events, lines: LineBuffer::default() }
    }

    pub fn client(&mut self) -> Option<&mut Client> {
        if let Self::Kernel { client, .. } = self { Some(client) } else { None }
    }

    pub async fn post(&mut self, request: String) -> Result<(), KernelError> {
        match self {
            Self::Kernel { client, .. } => {
                client.execute(&serving_code(&request), Shown::All).await
            }
            Self::Console { mailbox, events, .. } => {
                events.clear().await?;
                let (draft, file) = (mailbox.join("request.draft"), mailbox.join(REQUEST_FILE));
                let posting = off_thread_if_large(request.len(), move || {
                    fs::write(&draft, request).and(fs::rename(draft, file))
                });
                Ok(posting.await?)
            }
        }
    }

    /// Takes the request back, so that it cannot run late. Returns false if R may have it already.
    pub fn withdraw(&self) -> bool {
        matches!(self, Self::Console { mailbox, .. } if fs::remove_file(mailbox.join(REQUEST_FILE)).is_ok())
    }

    /// What comes within one tick.
    pub async fn receive(&mut self) -> Result<Vec<Incoming>, KernelError> {
        let incoming = match self {
            Self::Kernel { client, printed } => {
                let mut outputs = client.receive(TICK).await?;
                // The kernel's last line may lack its end.
                let has_rest = client.is_done() && !printed.0.is_empty();
                outputs.extend(has_rest.then(|| Output::Text(b"\n".to_vec())));
                outputs.into_iter().flat_map(|output| sort_output(output, printed)).collect()
            }
            Self::Console { events, lines, .. } => {
                let block = events.read_block().await?;
                if block.is_empty() {
                    tokio::time::sleep(TICK).await;
                }
                lines.push(&block).iter().map(|line| parse_event(line)).collect::<Result<_, _>>()
            }
        };
        incoming.map_err(|error| KernelError::Transport(io::Error::other(error)))
    }
}

/// Tells the events in a kernel's output from the rest.
fn sort_output(output: Output, printed: &mut LineBuffer) -> Vec<serde_json::Result<Incoming>> {
    let sort_line = |line: Vec<u8>| match line.strip_prefix(EVENT_TYPE.as_bytes()) {
        Some(event) => parse_event(event),
        None => Ok(Incoming::Output(Output::Text(line))),
    };
    match output {
        Output::Display(mut bundle) if bundle.get(EVENT_TYPE).is_some() => {
            vec![serde_json::from_value(bundle[EVENT_TYPE].take()).map(Incoming::Event)]
        }
        Output::Text(text) => printed.push(&text).into_iter().map(sort_line).collect(),
        other => vec![Ok(Incoming::Output(other))],
    }
}

fn parse_event(line: &[u8]) -> serde_json::Result<Incoming> {
    serde_json::from_str(&String::from_utf8_lossy(line)).map(Incoming::Event)
}

/// Holds the start of a line until its end has come.
#[derive(Debug, Default)]
pub(super) struct LineBuffer(Vec<u8>);

impl LineBuffer {
    /// Returns the lines that these bytes complete, each with its line break.
    fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.0.extend_from_slice(piece);
            lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(&mut self.0)));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn events_are_found_in_display_data_and_in_lines_that_come_in_pieces() {
        let mut printed = LineBuffer::default();
        let mut sort = |output| -> Vec<_> {
            sort_output(output, &mut printed).into_iter().map(Result::unwrap).collect()
        };
        let text = |text: &str| Output::Text(text.into());
        let displayed = Output::Display(json!({ EVENT_TYPE: { "event": "started" } }));
        assert_eq!(sort(displayed), [Incoming::Event(Event::Started)]);
        assert_eq!(sort(text(&format!("a\n{EVENT_TYPE}{{\"ev"))), [Incoming::Output(text("a\n"))]);
        assert_eq!(sort(text("ent\":\"started\"}\n")), [Incoming::Event(Event::Started)]);
        let other = || Output::Display(json!({ "text/plain": "b" }));
        assert_eq!(sort(other()), [Incoming::Output(other())]);
    }
}
