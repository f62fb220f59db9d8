//! MCP over streamable HTTP, on the loopback interface.
//!
//! Whoever reaches the tools can run code as this user, and other local users and web pages can
//! reach a loopback port. So every request needs the token, and a local `Host` and `Origin`.

mod batch;

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::TryStreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::clients::{ClientKey, Clients, OpenRequest};
use super::handler::{Callers, Handler, ServerOptions};
use crate::limits::MESSAGE_BYTES;
use crate::tools::{Failure, Workspace};

pub(crate) const TOKEN_VARIABLE: &str = "RMD_EDITOR_TOKEN";

/// A session holds what its client has seen, which is still worth knowing after a long pause.
const IDLE_SESSION: Duration = Duration::from_secs(24 * 60 * 60);

/// Serves any number of clients until the process ends. Port 0 takes a free one.
pub(crate) async fn serve(
    workspace: &Arc<Workspace>,
    options: ServerOptions,
    port: u16,
) -> Result<(), Failure> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.map_err(|error| {
        Failure::new(format!("Cannot listen on port {port}: {error}. Choose another."))
    })?;
    let (token, source) = match token_from_environment() {
        Some(token) => (token, TOKEN_VARIABLE.to_owned()),
        None => new_token(workspace)?,
    };
    writeln!(
        io::stderr(),
        "Serving MCP at http://{}/mcp\nThe bearer token is in {source}",
        listener.local_addr()?
    )?;

    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(["http://127.0.0.1:*", "http://localhost:*"])
        .with_max_request_body_bytes(MESSAGE_BYTES);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    // rmcp would keep each reply for a minute after sending it, however many and large they are.
    sessions.session_config.completed_cache_ttl = Duration::ZERO;
    let sessions = Arc::new(sessions);
    let clients = Arc::new(Clients::new(workspace, Arc::clone(&sessions)));
    let handler = Handler::new(options, Callers::Many(Arc::clone(&clients)));
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
    // A request passes through the last layer first.
    let router = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn_with_state(clients, track_client))
        .layer(middleware::from_fn(batch::split))
        .layer(middleware::from_fn_with_state(Arc::from(token), authorise));
    // Nagle's algorithm would hold back the second of a reply's small writes.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router).await?)
}

/// The token that the user has chosen, if any.
fn token_from_environment() -> Option<String> {
    let token = std::env::var(TOKEN_VARIABLE).ok()?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// A random token, and the path of the owner-only file that holds it until the server ends.
fn new_token(workspace: &Workspace) -> Result<(String, String), Failure> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::new(format!("Cannot make a token: {error}.")))?;
    let (token, folder) = (hex::encode(bytes), workspace.scratch.folder("http-")?.keep());
    let (mut file, path) =
        tempfile::Builder::new().prefix("token").rand_bytes(0).tempfile_in(folder)?.keep()?;
    file.write_all(token.as_bytes())?;
    Ok((token, path.display().to_string()))
}

async fn authorise(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|it| it.to_str().ok()?.split_once(' '));
    let is_right = |(scheme, given): (&str, &str)| {
        scheme.eq_ignore_ascii_case("bearer")
            && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    };
    if credentials.is_some_and(is_right) {
        return next.run(request).await;
    }
    let advice = "Send the header `Authorization: Bearer TOKEN`. The server said where the token is when it started.\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}

/// Notes which sessions begin, end and are in use, and when a response has been written.
async fn track_client(
    State(clients): State<Arc<Clients>>,
    mut request: Request,
    next: Next,
) -> Response {
    let session = ClientKey::of_session(request.headers());
    let open = Arc::new(OpenRequest::new(session.as_ref().and_then(|key| clients.get(key))));
    let is_goodbye = request.method() == Method::DELETE;
    request.extensions_mut().insert(Arc::clone(&open));
    let response = next.run(request).await;
    if let Some(begun) = ClientKey::of_session(response.headers()) {
        clients.get_or_add(begun);
    }
    if let Some(ended) = session.filter(|_| is_goodbye && response.status().is_success()) {
        clients.remove(&ended);
    }
    let keep_open = move |bytes| Bytes::from_owner(Unwritten { bytes, _open: Arc::clone(&open) });
    response.map(|body| Body::from_stream(body.into_data_stream().map_ok(keep_open)))
}

/// A piece of a response, which hyper drops once it is written. The body itself is dropped earlier.
struct Unwritten {
    bytes: Bytes,
    _open: Arc<OpenRequest>,
}

impl AsRef<[u8]> for Unwritten {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
