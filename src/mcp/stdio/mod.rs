//! MCP over standard input and output. Every request that is not cancelled gets a reply.
//!
//! rmcp's own transport drops a line that it cannot parse, knows no batches, keeps any number of
//! unread replies, and gives up on slow calls when the input ends. Hence this one.

mod input;
mod output;

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
    JsonRpcRequest, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::stdio_pipes;
use rmcp::{RoleServer, ServiceExt};
use tokio::time::{Interval, MissedTickBehavior};

use self::input::{Input, Line};
use self::output::{OVERHEAD_BYTES, Output, ReplyTo};
use super::handler::{Arrival, Callers, Handler, ServerOptions};
use super::message::{self, Rejection};
use super::pacing::Admission;
use crate::limits::MESSAGE_BYTES;
use crate::tools::{Failure, Session, Workspace};

/// Input is read ahead, so that a client may write many calls before it reads a reply, and so that
/// pings and cancellations get through. Reading pauses once the waiting requests take this much.
const WAITING_BYTES: usize = 64 << 20;

/// Pings and bad lines are answered without waiting, so reading also pauses at this much unread.
const UNREAD_BYTES_THAT_PAUSE_INPUT: usize = 2 * MESSAGE_BYTES;

/// How often to look whether the client is still there, while a call is running.
const READER_CHECK_PERIOD: Duration = Duration::from_millis(250);

/// Serves one client until its input ends and all is answered. Fails if a reply cannot reach it.
pub(crate) async fn serve(
    workspace: &Arc<Workspace>,
    options: ServerOptions,
) -> Result<(), Failure> {
    let (reader, writer) = stdio_pipes();
    let (output, writing) = Output::new(writer);
    let transport = StdioTransport::new(Input::new(reader), output);
    let serving = async {
        match Handler::new(options, Callers::One(Session::new(workspace))).serve(transport).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Failure::from(error)),
        }
    };
    let writing = async {
        tokio::spawn(writing).await?.map_err(|error| {
            Failure::new(format!("Not every reply could be sent on standard output: {error}."))
        })
    };
    // If serving fails, the message that says why is still written.
    tokio::try_join!(async { Ok(serving.await) }, writing)?.0
}

/// A request that rmcp has not been given yet.
struct Waiting {
    request: JsonRpcRequest<ClientRequest>,
    reply_to: ReplyTo,
    bytes: usize,
}

/// A request that rmcp has not answered yet.
struct Running {
    reply_to: ReplyTo,
    /// A ping needs none.
    _admission: Option<Admission>,
}

/// rmcp drops and restarts `receive` whenever it has something to send, so all state lives here.
struct StdioTransport {
    input: Input,
    has_input_ended: bool,
    output: Output,
    /// Pings and notifications, which go to rmcp ahead of the waiting requests.
    urgent: VecDeque<ClientJsonRpcMessage>,
    waiting: VecDeque<Waiting>,
    waiting_bytes: usize,
    running: HashMap<RequestId, Running>,
    reader_checks: Interval,
}

impl StdioTransport {
    fn new(input: Input, output: Output) -> Self {
        let mut reader_checks = tokio::time::interval(READER_CHECK_PERIOD);
        reader_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            input,
            has_input_ended: false,
            output,
            urgent: VecDeque::new(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            running: HashMap::new(),
            reader_checks,
        }
    }

    fn take_line(&mut self, line: &Line) {
        let text = line.text();
        if line.is_too_long {
            self.output.write(message::too_long(text).to_string());
        } else if let Some(members) = message::split_batch(text) {
            let batch = ReplyTo::new_batch(&self.output);
            for member in members {
                self.take_message(message::parse_batch_member(member), member.len(), batch.clone());
            }
        } else if !text.is_empty() {
            self.take_message(message::parse(text), text.len(), ReplyTo::OwnLine);
        }
    }

    fn take_message(
        &mut self,
        message: Result<ClientJsonRpcMessage, Rejection>,
        length: usize,
        reply_to: ReplyTo,
    ) {
        match message {
            Ok(JsonRpcMessage::Request(request))
                if matches!(request.request, ClientRequest::PingRequest(_))
                    && !self.running.contains_key(&request.id) =>
            {
                self.running.insert(request.id.clone(), Running { reply_to, _admission: None });
                self.urgent.push_back(JsonRpcMessage::Request(request));
            }
            Ok(JsonRpcMessage::Request(mut request)) => {
                request.request.extensions_mut().insert(Arrival(self.input.read_at));
                let bytes = length + OVERHEAD_BYTES;
                self.waiting_bytes += bytes;
                self.waiting.push_back(Waiting { request, reply_to, bytes });
            }
            Ok(message) => {
                if let Some(id) = cancelled_id(&message) {
                    self.forget(id);
                }
                self.urgent.push_back(message);
            }
            Err(Some(rejection)) => reply_to.send(rejection.to_string(), &self.output),
            Err(None) => {}
        }
    }

    /// A cancelled request gets no reply, and one that is still waiting never starts.
    fn forget(&mut self, id: &RequestId) {
        if self.running.remove(id).is_none()
            && let Some(index) = self.waiting.iter().position(|it| it.request.id == *id)
        {
            self.remove_waiting(index);
        }
    }

    fn remove_waiting(&mut self, index: usize) -> Option<Waiting> {
        self.waiting.remove(index).inspect(|waiting| self.waiting_bytes -= waiting.bytes)
    }

    fn start_next(&mut self, admission: Admission) -> Option<ClientJsonRpcMessage> {
        let Waiting { request, reply_to, .. } = self.remove_waiting(0)?;
        self.running.insert(request.id.clone(), Running { reply_to, _admission: Some(admission) });
        Some(JsonRpcMessage::Request(request))
    }

    fn write(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let id = match message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            // Progress would be out of date by the time that it is read.
            JsonRpcMessage::Notification(_) if self.output.pacer.is_client_behind() => {
                return Ok(());
            }
            _ => None,
        };
        let running = id.and_then(|id| self.running.remove(id));
        let reply_to = running.map_or(ReplyTo::OwnLine, |running| running.reply_to);
        reply_to.send(serde_json::to_string(message)?, &self.output);
        Ok(())
    }
}

fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let JsonRpcMessage::Notification(message) = message else { return None };
    let ClientNotification::CancelledNotification(it) = &message.notification else { return None };
    it.params.request_id.as_ref()
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(message) = self.urgent.pop_front() {
                return Some(message);
            }
            let may_read = !self.has_input_ended && self.waiting_bytes <= WAITING_BYTES;
            // rmcp would answer only one of two running requests with the same id.
            let may_start =
                self.waiting.front().is_some_and(|it| !self.running.contains_key(&it.request.id));
            let next_line = async {
                self.output.pacer.until_unread_at_most(UNREAD_BYTES_THAT_PAUSE_INPUT).await;
                self.input.next_line().await
            };
            tokio::select! {
                biased;
                admission = self.output.pacer.admit(), if may_start => {
                    return self.start_next(admission);
                }
                line = next_line, if may_read => match line {
                    Some(line) => self.take_line(&line),
                    None => self.has_input_ended = true,
                },
                _ = self.reader_checks.tick(), if !self.running.is_empty() => {
                    self.output.check_for_reader();
                }
                // The input has ended, and nothing is waiting or running.
                else => return None,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
