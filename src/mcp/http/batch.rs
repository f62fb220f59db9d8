//! Batches over HTTP. rmcp takes one message a request, so it is given the members one by one.

use std::convert::Infallible;
use std::future::ready;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, request};
use axum::middleware::Next;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream, StreamExt};
use rmcp::model::RequestId;
use sse_stream::SseStream;

use crate::limits::MESSAGE_BYTES;
use crate::mcp::message::{self, BatchReply, Envelope};
use crate::store::lock;

struct Member {
    /// None for a notification.
    id: Option<RequestId>,
    json: Bytes,
}

/// Answers a batch with a stream of its progress notifications, and then one array of its replies.
pub(super) async fn split(request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, MESSAGE_BYTES).await else {
        return (StatusCode::PAYLOAD_TOO_LARGE, message::too_long(b"").to_string()).into_response();
    };
    let Some(texts) = message::split_batch(&body) else {
        return next.run(Request::from_parts(head, body.into())).await;
    };
    let (mut members, mut replies) = (Vec::new(), BatchReply::default());
    let mut needs_reply = false;
    for text in texts {
        match message::parse_batch_member(text) {
            Ok(message) => {
                let id = message.into_request().map(|(_, id)| id);
                needs_reply |= id.is_some();
                members.push(Member { id, json: body.slice_ref(text) });
            }
            Err(Some(rejection)) => {
                needs_reply = true;
                replies.push(&rejection.to_string());
            }
            Err(None) => {}
        }
    }

    // What is wrong with the headers, such as an expired session, shows in the first response.
    let (mut members, mut first) = (members.into_iter(), None);
    if let Some(member) = members.next() {
        let (id, response) = forward(head.clone(), member, next.clone()).await;
        if !response.status().is_success() {
            return response;
        }
        first = Some((id, response));
    }
    // Each member is handed over before the next, which keeps their order. Replies are read meanwhile.
    let others = stream::iter(members).then(move |it| forward(head.clone(), it, next.clone()));
    let messages = stream::iter(first).chain(others).flat_map_unordered(None, messages_in);
    if !needs_reply {
        messages.count().await;
        return StatusCode::ACCEPTED.into_response();
    }

    let replies = Arc::new(Mutex::new(replies));
    let collected = Arc::clone(&replies);
    let notifications = messages.filter(move |message| {
        let is_notification = Envelope::of(message).is_ok_and(|it| it.method.is_some());
        if !is_notification {
            lock(&collected).push(message);
        }
        ready(is_notification)
    });
    let array = stream::once(async move { lock(&replies).finish() }).filter_map(ready);
    let events =
        notifications.chain(array).map(|it| Ok::<_, Infallible>(Event::default().data(it)));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

async fn forward(
    head: request::Parts,
    member: Member,
    next: Next,
) -> (Option<RequestId>, Response) {
    (member.id, next.run(Request::from_parts(head, Body::from(member.json))).await)
}

/// The messages in the response to one member.
fn messages_in((id, response): (Option<RequestId>, Response)) -> BoxStream<'static, String> {
    let status = response.status();
    if !status.is_success() {
        let cause = format!("The request was refused: {status}.");
        let error = id.map(|id| message::invalid_request(Some(id), &cause).to_string());
        return stream::iter(error).boxed();
    }
    SseStream::new(response.into_body())
        .filter_map(|event| ready(event.ok().and_then(|it| it.data).filter(|it| !it.is_empty())))
        .boxed()
}
