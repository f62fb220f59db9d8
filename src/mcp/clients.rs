//! The clients of an HTTP server: telling them apart, and forgetting those that have gone.

use std::sync::{Arc, Mutex, OnceLock};

use axum::http::{HeaderMap, header};
use indexmap::IndexMap;
use rmcp::model::RequestMetaObject;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use xxhash_rust::xxh3::xxh3_128;

use super::pacing::{Pacer, Unread};
use crate::store::lock;
use crate::tools::{Session, Workspace};

/// Few clients say goodbye, so past this many the longest idle are forgotten.
const MOST_CLIENTS: usize = 100;

pub(super) struct Client {
    pub session: Arc<Session>,
    pub pacer: Pacer,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum ClientKey {
    SessionId(Arc<str>),
    /// Revision 2026-07-28 has no sessions. This is the hash of all that a client says of itself.
    Description(u128),
}

impl ClientKey {
    pub fn of_session(headers: &HeaderMap) -> Option<Self> {
        Some(Self::SessionId(headers.get("mcp-session-id")?.to_str().ok()?.into()))
    }

    /// Headers that can change with each request, such as those for tracing, are left out: they
    /// would make every call a stranger's.
    pub fn of_request(headers: &HeaderMap, meta: &RequestMetaObject) -> Self {
        Self::of_session(headers).unwrap_or_else(|| {
            let lasting_headers = [header::USER_AGENT, header::ORIGIN, header::HOST]
                .map(|name| headers.get(name).map(|value| value.as_bytes()));
            let description = serde_json::json!([
                meta.client_info(),
                meta.client_capabilities(),
                meta.protocol_version(),
                lasting_headers,
            ]);
            Self::Description(xxh3_128(description.to_string().as_bytes()))
        })
    }
}

/// What lasts from a request's arrival until its response is written or its connection closes.
pub(super) struct OpenRequest {
    /// Holding the client keeps it from being forgotten.
    _client: Option<Arc<Client>>,
    pub reply: OnceLock<Unread>,
}

impl OpenRequest {
    pub fn new(client: Option<Arc<Client>>) -> Self {
        Self { _client: client, reply: OnceLock::new() }
    }
}

pub(super) struct Clients {
    workspace: Arc<Workspace>,
    rmcp_sessions: Arc<LocalSessionManager>,
    /// The least recently used comes first.
    known: Mutex<IndexMap<ClientKey, Arc<Client>>>,
}

impl Clients {
    pub fn new(workspace: &Arc<Workspace>, rmcp_sessions: Arc<LocalSessionManager>) -> Self {
        Self { workspace: Arc::clone(workspace), rmcp_sessions, known: Mutex::default() }
    }

    /// A known client, which now counts as the most recently used.
    pub fn get(&self, key: &ClientKey) -> Option<Arc<Client>> {
        let mut known = lock(&self.known);
        let (key, client) = known.shift_remove_entry(key)?;
        known.insert(key, Arc::clone(&client));
        Some(client)
    }

    pub fn get_or_add(&self, key: ClientKey) -> Arc<Client> {
        self.get(&key).unwrap_or_else(|| self.add(key))
    }

    pub fn remove(&self, key: &ClientKey) {
        lock(&self.known).shift_remove(key);
    }

    fn add(&self, key: ClientKey) -> Arc<Client> {
        let mut known = lock(&self.known);
        // A client with a call under way or a stream open is held elsewhere too, and stays.
        while known.len() >= MOST_CLIENTS
            && let Some(idle) = known.values().position(|client| Arc::strong_count(client) == 1)
        {
            if let Some((ClientKey::SessionId(id), _)) = known.shift_remove_index(idle) {
                let sessions = Arc::clone(&self.rmcp_sessions);
                tokio::spawn(async move { sessions.close_session(&id).await });
            }
        }
        let client = Client { session: Session::new(&self.workspace), pacer: Pacer::new() };
        Arc::clone(known.entry(key).or_insert(Arc::new(client)))
    }
}
