//! A conversation with one kernel. Only one request is under way at a time, since kernels drop
//! those that are queued behind an error.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::execution::{Ending, Execution};
use super::transport::{Channel, Message, Transport};
use crate::kernel::error::KernelError;
use crate::kernel::events::Output;
use crate::kernel::language::Language;

/// How long to wait on iopub for the status that goes with a reply, before asking again.
const STATUS_DELAY: Duration = Duration::from_millis(50);

/// How much of some code's output is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Shown {
    All,
    /// Standard error is dropped.
    AllButWarnings,
    /// The request is silent, and triggers none of the hooks for a user's cell.
    Nothing,
}

#[derive(Debug)]
pub(in crate::kernel) struct Client {
    transport: Box<dyn Transport>,
    sent: u64,
    /// The latest `execute_request`.
    execution: Option<Execution>,
}

impl Client {
    pub fn new(transport: Box<dyn Transport>) -> Self {
        Self { transport, sent: 0, execution: None }
    }

    /// Waits until the kernel is idle and all that it has published is read. Returns its language.
    ///
    /// A new subscription misses messages for a while, so this asks until iopub answers too.
    pub async fn synchronise(&mut self) -> Result<Language, KernelError> {
        loop {
            let id = self.request(Channel::Shell, "kernel_info_request", json!({})).await?;
            let (mut language, mut has_status) = (None, false);
            loop {
                let message = match timeout(STATUS_DELAY, self.transport.receive()).await {
                    Ok(message) => message,
                    Err(_) if language.is_some() => break,
                    Err(_) => continue,
                };
                if message.parent_id() != id {
                    continue;
                }
                let name = message.content["language_info"]["name"].as_str();
                match message.kind() {
                    "kernel_info_reply" if name.is_none() => break,
                    "kernel_info_reply" => language = name.map(Language::named),
                    _ => has_status = true,
                }
                if let Some(language) = language.take_if(|_| has_status) {
                    self.execution = None;
                    return Ok(language.lowercased());
                }
            }
        }
    }

    pub async fn execute(&mut self, code: &str, shown: Shown) -> Result<(), KernelError> {
        let is_silent = shown == Shown::Nothing;
        let content = json!({
            "code": code, "silent": is_silent, "store_history": false, "user_expressions": {},
            "allow_stdin": false, "stop_on_error": false,
        });
        let id = self.request(Channel::Shell, "execute_request", content).await?;
        self.execution.insert(Execution::new(id)).hides_stderr = shown == Shown::AllButWarnings;
        Ok(())
    }

    /// Reads one message, if one comes in time, and returns any output of our code in it.
    pub async fn receive(&mut self, patience: Duration) -> Result<Vec<Output>, KernelError> {
        let message = timeout(patience, self.transport.receive()).await;
        let Some(execution) = &mut self.execution else { return Ok(Vec::new()) };
        match message {
            // Some kernels prompt although they were told not to, and nobody is there to type.
            Ok(prompt) if prompt.kind() == "input_request" && execution.is_cause_of(&prompt) => {
                let answer = json!({ "status": "ok", "value": "" });
                self.send(Channel::Stdin, "input_reply", prompt.header, answer).await?;
            }
            Ok(message) => return Ok(execution.take_in(message)),
            Err(_) => execution.note_silence(),
        }
        Ok(Vec::new())
    }

    /// Whether the kernel is running our code. An interrupt at any other time would be lost, or
    /// would hit another client's code.
    pub fn is_executing(&self) -> bool {
        self.execution.as_ref().is_some_and(Execution::is_running)
    }

    /// Whether the kernel has finished with all the code that we sent.
    pub fn is_done(&self) -> bool {
        self.execution.as_ref().is_none_or(Execution::is_over)
    }

    /// Waits until it [is done](Self::is_done), and drops the output.
    pub async fn discard_until_done(&mut self) -> Result<(), KernelError> {
        while !self.is_done() {
            self.receive(STATUS_DELAY).await?;
        }
        Ok(())
    }

    /// How the latest code ended, once it [has](Self::is_done).
    pub fn take_ending(&mut self) -> Ending {
        self.execution.take().map_or(Ending::Dropped, Execution::into_ending)
    }

    pub async fn request_interrupt(&mut self) -> Result<(), KernelError> {
        self.request(Channel::Control, "interrupt_request", json!({})).await.map(drop)
    }

    /// An interrupt can make a kernel forget a request without replying. This sends a second
    /// request: once that is answered, the first is known to be over.
    pub async fn check_for_lost_request(&mut self) -> Result<(), KernelError> {
        if self.execution.as_ref().is_some_and(|it| it.follow_up_id.is_none()) {
            let id = self.request(Channel::Shell, "kernel_info_request", json!({})).await?;
            self.execution.iter_mut().for_each(|it| it.follow_up_id = Some(id.clone()));
        }
        Ok(())
    }

    /// Returns the request's id.
    async fn request(
        &mut self,
        channel: Channel,
        kind: &str,
        content: Value,
    ) -> Result<String, KernelError> {
        self.send(channel, kind, json!({}), content).await
    }

    async fn send(
        &mut self,
        channel: Channel,
        kind: &str,
        parent_header: Value,
        content: Value,
    ) -> Result<String, KernelError> {
        self.sent += 1;
        let session = self.transport.session();
        let id = format!("{session}-{}", self.sent);
        // Kernels want a date, and do nothing with it. `helpers.py` knows us by the user name.
        let header = json!({
            "msg_id": id, "msg_type": kind, "session": session, "username": "rmd-editor",
            "date": "1970-01-01T00:00:00Z", "version": "5.3",
        });
        let sending = self.transport.send(channel, Message { header, parent_header, content });
        sending.await.map(|()| id).map_err(KernelError::Transport)
    }
}
