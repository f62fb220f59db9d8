//! `tools/list` and `tools/call`, for either transport.

use std::sync::Arc;
use std::time::Instant;

use axum::http::request;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::mpsc;

use super::clients::{ClientKey, Clients, OpenRequest};
use crate::tools::{self, Call, Effect, Group, Output, Progress, Session, ToolSpec};

/// What the command line chooses for a server.
#[derive(Clone, Debug)]
pub(crate) struct ServerOptions {
    /// The tools on offer.
    pub groups: Vec<Group>,
    /// Replies also carry `structuredContent`.
    pub is_structured: bool,
}

/// When the transport read a request, which may be well before its turn comes.
#[derive(Clone, Copy)]
pub(super) struct Arrival(pub Instant);

/// Whose calls a handler gets.
#[derive(Clone)]
pub(super) enum Callers {
    /// The client on standard input.
    One(Arc<Session>),
    /// Any client over HTTP.
    Many(Arc<Clients>),
}

#[derive(Clone)]
pub(super) struct Handler {
    options: ServerOptions,
    callers: Callers,
}

impl Handler {
    pub fn new(options: ServerOptions, callers: Callers) -> Self {
        Self { options, callers }
    }

    fn tools(&self) -> impl Iterator<Item = &'static ToolSpec> {
        tools::in_groups(&self.options.groups)
    }

    fn is_structured(&self, tool: &ToolSpec) -> bool {
        self.options.is_structured && !tool.may_have_images
    }

    fn listing(&self, tool: &ToolSpec) -> Tool {
        let annotations = ToolAnnotations::new()
            .read_only(tool.effect == Effect::Reads)
            .destructive(matches!(tool.effect, Effect::Destroys | Effect::RunsCode))
            .open_world(tool.effect == Effect::RunsCode);
        let (description, schema) = tool.describe();
        let mut listing = Tool::new(tool.name, description, schema).with_annotations(annotations);
        listing.output_schema = self.is_structured(tool).then(|| tool.output_schema().into());
        listing
    }

    async fn run(
        &self,
        tool: &ToolSpec,
        arguments: JsonObject,
        session: &Arc<Session>,
        context: &RequestContext<RoleServer>,
    ) -> Output {
        let (mut call, wants_json) = (Call::new(session), self.is_structured(tool));
        call.arrived = context.extensions.get().map_or(call.arrived, |Arrival(at)| *at);
        call.cancel = context.ct.clone();
        let Some(token) = context.meta.get_progress_token() else {
            return tool.call(arguments, &call, wants_json).await;
        };
        let (sender, mut reports) = mpsc::unbounded_channel();
        call.progress = Some(sender);
        // Dropping the call closes the channel, so every report is sent before the reply.
        let running = async move { tool.call(arguments, &call, wants_json).await };
        let reporting = async {
            while let Some(Progress { done, total, message }) = reports.recv().await {
                let mut progress = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_message(message);
                progress.total = total.map(|total| total as f64);
                // This fails only if the client has gone or has cancelled the call.
                let _ = context.peer.notify_progress(progress).await;
            }
        };
        tokio::join!(biased; running, reporting).0
    }

    /// Runs a tool when its client's turn comes. Over stdio, the transport has seen to that.
    async fn run_over_http(
        &self,
        tool: &ToolSpec,
        arguments: JsonObject,
        clients: &Clients,
        mut context: RequestContext<RoleServer>,
    ) -> Option<Output> {
        context.extensions.insert(Arrival(Instant::now()));
        let head = context.extensions.get::<request::Parts>()?;
        let client = clients.get_or_add(ClientKey::of_request(&head.headers, &context.meta));
        let _admission = context.ct.run_until_cancelled(client.pacer.admit()).await?;
        let output = self.run(tool, arguments, &client.session, &context).await;
        let images: usize = output.images.iter().map(|image| image.base64.len()).sum();
        let open = head.extensions.get::<Arc<OpenRequest>>()?;
        open.reply.get_or_init(|| client.pacer.count_unread(output.text.len() + images));
        Some(output)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(include_str!("instructions.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools().map(|tool| self.listing(tool)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools().find(|tool| tool.name == request.name) else {
            let message =
                format!("This server has no tool `{}`; tools/list names its tools.", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let arguments = request.arguments.unwrap_or_default();
        let output = match &self.callers {
            Callers::One(session) => self.run(tool, arguments, session, &context).await,
            Callers::Many(clients) => {
                let output = self.run_over_http(tool, arguments, clients, context).await;
                output.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))?
            }
        };
        Ok(result(output).into())
    }
}

fn result(output: Output) -> CallToolResult {
    let images =
        output.images.into_iter().map(|image| ContentBlock::image(image.base64, image.mime_type));
    let content = [ContentBlock::text(output.text)].into_iter().chain(images).collect();
    let mut result = if output.is_error {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    };
    result.structured_content = output.json;
    result
}
