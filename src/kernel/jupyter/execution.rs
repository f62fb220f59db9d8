//! What a kernel has said so far about one `execute_request`. This does no I/O.

use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use serde_json::Value;

use super::traceback::read_traceback;
use super::transport::Message;
use crate::kernel::events::Output;
use crate::kernel::outcome::CodeError;

/// A request is normally over once both its reply and its idle status have come. Either can get
/// lost, most often to an interrupt, so one of them is enough after this much silence.
const SILENCE: Duration = Duration::from_secs(10);
const SILENCE_AFTER_ERROR: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Ending {
    Completed,
    Failed(CodeError),
    /// The error is how the language reports an interrupt.
    Interrupted(CodeError),
    /// The kernel aborted or forgot the request, without an error from the code.
    Dropped,
}

#[derive(Debug)]
pub(super) struct Execution {
    id: String,
    /// The id of a later request, whose end shows that this one is over too.
    pub follow_up_id: Option<String>,
    pub hides_stderr: bool,
    heard_at: Instant,
    has_started: bool,
    has_reply: bool,
    is_idle: bool,
    is_given_up: bool,
    ending: Option<Ending>,
}

impl Execution {
    pub fn new(id: String) -> Self {
        Self {
            id,
            follow_up_id: None,
            hides_stderr: false,
            heard_at: Instant::now(),
            has_started: false,
            has_reply: false,
            is_idle: false,
            is_given_up: false,
            ending: None,
        }
    }

    pub fn is_cause_of(&self, message: &Message) -> bool {
        message.parent_id() == self.id
    }

    pub fn is_running(&self) -> bool {
        self.has_started && !self.has_reply && !self.is_idle
    }

    pub fn is_over(&self) -> bool {
        self.has_reply && self.is_idle || self.is_given_up
    }

    pub fn into_ending(self) -> Ending {
        self.ending.unwrap_or(Ending::Dropped)
    }

    pub fn note_silence(&mut self) {
        let has_failed = !matches!(self.ending, None | Some(Ending::Completed));
        let limit = if has_failed { SILENCE_AFTER_ERROR } else { SILENCE };
        self.is_given_up |= (self.has_reply || self.is_idle) && self.heard_at.elapsed() > limit;
    }

    /// Returns the output in a message. Messages for the kernel's other clients are ignored.
    pub fn take_in(&mut self, mut message: Message) -> Vec<Output> {
        let is_idle = message.content["execution_state"] == "idle";
        self.is_given_up |= is_idle && self.follow_up_id.as_deref() == Some(message.parent_id());
        if !self.is_cause_of(&message) {
            return Vec::new();
        }
        self.heard_at = Instant::now();
        let Value::Object(_) = message.content else {
            return vec![Output::Lines("[output that is not valid JSON]".to_owned())];
        };
        let mut content = message.content.take();
        match message.kind() {
            "execute_input" => self.has_started = true,
            "status" => self.is_idle |= is_idle,
            "stream" if self.hides_stderr && content["name"] == "stderr" => {}
            "stream" => {
                let Value::String(text) = content["text"].take() else { return Vec::new() };
                return vec![Output::Text(text.into_bytes())];
            }
            "execute_result" | "display_data" => {
                return vec![Output::Display(content["data"].take())];
            }
            // The reply has the last word: code can display an error without failing.
            "error" if self.ending != Some(Ending::Completed) => {
                self.ending = Some(failure(&content));
            }
            "execute_reply" => return self.take_in_reply(&content),
            _ => {}
        }
        Vec::new()
    }

    fn take_in_reply(&mut self, content: &Value) -> Vec<Output> {
        self.has_reply = true;
        let payloads = || content["payload"].as_array().into_iter().flatten();
        self.ending = Some(match content["status"].as_str() {
            _ if payloads().any(|payload| payload["source"] == "ask_exit") => {
                Ending::Failed(CodeError::new("The code asked its kernel to exit."))
            }
            Some("ok") => Ending::Completed,
            _ => self.ending.take().unwrap_or_else(|| failure(content)),
        });
        payloads().filter_map(|payload| payload.get("data").cloned()).map(Output::Display).collect()
    }
}

fn failure(content: &Value) -> Ending {
    let plain = |value: &Value| strip_str(value.as_str().unwrap_or_default()).to_string();
    let (name, value) = (plain(&content["ename"]), plain(&content["evalue"]));
    let message = match (name.as_str(), value.trim_end()) {
        ("", _) => return Ending::Dropped,
        (name, "") => name.to_owned(),
        ("ERROR", value) => value.to_owned(),
        (name, value) => format!("{name}: {value}"),
    };
    let frames: Vec<_> = content["traceback"].as_array().into_iter().flatten().map(plain).collect();
    let (calls, line) = read_traceback(&frames);
    let error = CodeError { message, calls, line, ..CodeError::default() };
    match name.as_str() {
        "KeyboardInterrupt" | "InterruptException" => Ending::Interrupted(error),
        _ => Ending::Failed(error),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn message(parent: &str, kind: &str, content: Value) -> Message {
        let (header, parent_header) = (json!({ "msg_type": kind }), json!({ "msg_id": parent }));
        Message { header, parent_header, content }
    }

    fn idle(parent: &str) -> Message {
        message(parent, "status", json!({ "execution_state": "idle" }))
    }

    fn ending_of(messages: &[(&str, Value)]) -> Ending {
        let mut execution = Execution::new("ours".to_owned());
        for (kind, content) in messages {
            execution.take_in(message("ours", kind, content.clone()));
        }
        assert!(!execution.is_over());
        execution.take_in(idle("ours"));
        assert!(execution.is_over());
        execution.into_ending()
    }

    #[test]
    fn the_reply_decides_whatever_the_order_of_the_messages() {
        let error = ("error", json!({ "ename": "E", "evalue": "\x1b[1mbad\n" }));
        let reply = |status| ("execute_reply", json!({ "status": status }));
        for (status, expected) in
            [("ok", Ending::Completed), ("error", Ending::Failed(CodeError::new("E: bad")))]
        {
            assert_eq!(ending_of(&[error.clone(), reply(status)]), expected);
            assert_eq!(ending_of(&[reply(status), error.clone()]), expected);
        }
        assert_eq!(ending_of(&[reply("abort")]), Ending::Dropped);
    }

    #[test]
    fn interrupts_and_exits_are_no_success() {
        let interrupt = json!({ "status": "error", "ename": "KeyboardInterrupt" });
        assert!(matches!(ending_of(&[("execute_reply", interrupt)]), Ending::Interrupted(_)));
        let exit = json!({ "status": "ok", "payload": [{ "source": "ask_exit" }] });
        assert!(matches!(ending_of(&[("execute_reply", exit)]), Ending::Failed(_)));
    }

    #[test]
    fn other_requests_are_ignored_except_the_follow_up() {
        let mut execution = Execution::new("ours".to_owned());
        execution.follow_up_id = Some("later".to_owned());
        let text = |parent| message(parent, "stream", json!({ "text": "a" }));
        assert_eq!(execution.take_in(text("theirs")), []);
        assert_eq!(execution.take_in(text("ours")), [Output::Text(b"a".to_vec())]);
        execution.take_in(idle("theirs"));
        assert!(!execution.is_over());
        execution.take_in(idle("later"));
        assert!(execution.is_over());
        assert_eq!(execution.into_ending(), Ending::Dropped);
    }
}
