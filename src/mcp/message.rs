//! JSON-RPC messages and batches, from bytes. Whatever cannot be read still gets an answer, since
//! its sender would otherwise wait for ever.

use std::sync::LazyLock;

use rmcp::model::{
    CallToolResult, ClientJsonRpcMessage, ClientRequest, ContentBlock, ErrorCode, ErrorData,
    JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::limits::MESSAGE_BYTES;

/// The answer to something that is not a valid message. A notification gets none.
pub(super) type Rejection = Option<Value>;

pub(super) fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Rejection> {
    serde_json::from_slice(bytes).map_err(|error| unreadable(bytes, &error))
}

/// The members of a batch, which revision 2025-03-26 allows. None if this is not one.
pub(super) fn split_batch(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    if !bytes.trim_ascii_start().starts_with(b"[") {
        return None;
    }
    let members: Vec<&RawValue> = serde_json::from_slice(bytes).ok()?;
    (!members.is_empty()).then(|| members.into_iter().map(|it| it.get().as_bytes()).collect())
}

pub(super) fn parse_batch_member(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Rejection> {
    match parse(bytes)? {
        JsonRpcMessage::Request(request)
            if matches!(request.request, ClientRequest::InitializeRequest(_)) =>
        {
            Err(Some(invalid_request(Some(request.id), "initialize cannot be part of a batch.")))
        }
        message => Ok(message),
    }
}

/// The replies to a batch, which are sent as one array once all are there.
#[derive(Default)]
pub(super) struct BatchReply {
    /// The array without its closing bracket.
    json: String,
}

impl BatchReply {
    /// Adds a reply, or an error in its place if the array would grow too long.
    pub fn push(&mut self, reply: &str) {
        self.json.push(if self.json.is_empty() { '[' } else { ',' });
        if self.json.len() + reply.len() <= MESSAGE_BYTES {
            return self.json.push_str(reply);
        }
        let message = format!(
            "The request was carried out, but its reply would take the batch's past {} MiB. Send smaller batches.",
            MESSAGE_BYTES >> 20
        );
        let id = Envelope::of(reply).ok().and_then(|envelope| envelope.id);
        self.json.push_str(&error_reply(id, ErrorCode::INTERNAL_ERROR, &message).to_string());
    }

    /// Takes the array. A batch of notifications has none.
    pub fn finish(&mut self) -> Option<String> {
        (!self.json.is_empty()).then(|| std::mem::take(&mut self.json) + "]")
    }
}

/// What tells a request, a notification and a reply apart. serde_json skips the other fields
/// without checking their escapes or their depth, so this can be read from a broken message too.
#[derive(Deserialize)]
pub(super) struct Envelope {
    pub id: Option<RequestId>,
    pub method: Option<String>,
}

impl Envelope {
    pub fn of(message: &str) -> serde_json::Result<Self> {
        serde_json::from_str(message)
    }
}

pub(super) fn invalid_request(id: Option<RequestId>, message: &str) -> Value {
    error_reply(id, ErrorCode::INVALID_REQUEST, message)
}

fn error_reply(id: Option<RequestId>, code: ErrorCode, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": ErrorData::new(code, message.to_owned(), None) })
}

/// The answer to a message past the limit, of which only the start and the end were kept.
pub(super) fn too_long(start_and_end: &[u8]) -> Value {
    static ID: LazyLock<Option<regex::bytes::Regex>> =
        LazyLock::new(|| regex::bytes::Regex::new(r#""id"\s*:\s*(-?\d+|"[^"]*")"#).ok());
    let id =
        ID.as_ref().and_then(|it| serde_json::from_slice(&it.captures(start_and_end)?[1]).ok());
    let message = format!("The message is longer than the limit of {} MiB.", MESSAGE_BYTES >> 20);
    invalid_request(id, &message)
}

fn unreadable(bytes: &[u8], error: &serde_json::Error) -> Rejection {
    let cause = match str::from_utf8(bytes) {
        Err(_) => "it is not valid UTF-8".to_owned(),
        Ok(_) if ["surrogate", "hex escape"].iter().any(|it| error.to_string().contains(it)) => {
            "it holds a lone surrogate (an escape from \\ud800 to \\udfff), which is not a character".to_owned()
        }
        Ok(_) => error.to_string(),
    };
    let message = format!("The request was refused, and no file was changed: {cause}.");
    match Envelope::of(&String::from_utf8_lossy(bytes)) {
        // A model sees a tool's failure, and can correct its arguments.
        Ok(Envelope { id: Some(id), method: Some(method) }) if method == "tools/call" => {
            let failure = CallToolResult::error(vec![ContentBlock::text(message)]);
            let reply = ServerJsonRpcMessage::response(ServerResult::CallToolResult(failure), id);
            serde_json::to_value(reply).ok()
        }
        Ok(Envelope { id: None, method: Some(_) }) => None,
        Ok(Envelope { id, .. }) => Some(invalid_request(id, &message)),
        Err(error) if error.is_data() => Some(invalid_request(None, &message)),
        Err(_) => Some(error_reply(None, ErrorCode::PARSE_ERROR, &message)),
    }
}
