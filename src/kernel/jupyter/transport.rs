//! What carries Jupyter messages to and from one kernel.

use std::fmt::Debug;
use std::io;

use serde_json::Value;

use crate::kernel::tasks::BoxFuture;

/// The channels on which a client sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Channel {
    Shell,
    Control,
    Stdin,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::kernel) struct Message {
    pub header: Value,
    /// The header of the message that caused this one.
    pub parent_header: Value,
    /// Null if the kernel sent something that is not JSON.
    pub content: Value,
}

impl Message {
    pub fn kind(&self) -> &str {
        self.header["msg_type"].as_str().unwrap_or_default()
    }

    pub fn parent_id(&self) -> &str {
        self.parent_header["msg_id"].as_str().unwrap_or_default()
    }
}

pub(in crate::kernel) trait Transport: Debug + Send {
    /// The id that tells this client's messages from those of the kernel's other clients.
    fn session(&self) -> &str;

    fn send(&mut self, channel: Channel, message: Message) -> BoxFuture<'_, io::Result<()>>;

    /// The next message on any channel. Dropping the future must lose no message. If the kernel
    /// has died it never resolves: noticing that is the host's job.
    fn receive(&mut self) -> BoxFuture<'_, Message>;
}
