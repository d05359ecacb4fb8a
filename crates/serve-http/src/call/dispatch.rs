//! Reads a request, runs its handler on a thread that may block, and waits for the disk.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use leveret_core::access::Tag;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::stream::Responder;
use super::{Call, Failure, Result};
use crate::Server;
use crate::guard::Caller;

/// A body that is known to be no larger needs no turn.
const SMALL_BODY_BYTES: u64 = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
const SYNC_TIMEOUT: Duration = Duration::from_secs(50);

pub(crate) type Handler = fn(&Call) -> Result;
type Params = std::result::Result<RawPathParams, RawPathParamsRejection>;
type Guarded = (Extension<Arc<Server>>, Extension<Caller>, Params);

/// A handler for callers with the tag.
pub(crate) fn by(
    tag: Tag,
    handler: Handler,
) -> impl Fn(Guarded, Request) -> BoxFuture<'static, Result> + Clone {
    move |guarded, request| Box::pin(dispatch(tag, handler, guarded, request))
}

async fn dispatch(tag: Tag, handler: Handler, guarded: Guarded, request: Request) -> Result {
    let (Extension(server), Extension(caller), params) = guarded;
    caller.require(tag)?;
    let params = params.map_err(Failure::bad_request)?;
    let (head, body) = request.into_parts();
    let upload = match body.size_hint().upper() {
        Some(..=SMALL_BODY_BYTES) => None,
        _ => Some(server.uploads.clone().acquire_owned().await.map_err(Failure::internal)?),
    };
    let body = read(body, server.options.max_body_size).await?;
    let is_change = !head.method.is_safe();

    let turn = server.turns.clone().acquire_owned().await.map_err(Failure::internal)?;
    let (sender, receiver) = oneshot::channel();
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let call = Call {
        query: query.into_owned().collect(),
        responder: Cell::new(Some(Responder { sender, _turn: turn })),
        server: server.clone(),
        caller,
        params,
        head,
        body,
    };
    tokio::task::spawn_blocking(move || {
        call.respond(handler(&call));
        drop((call, upload));
    });
    let response = receiver.await.map_err(|_| Failure::internal("the request was cut short"))??;
    if is_change {
        timeout(SYNC_TIMEOUT, server.node.until_synced()).await.map_err(|_| {
            Failure::unavailable("the change is made, but is not on disk yet; see the broker's log")
        })?;
    }
    Ok(response)
}

async fn read(body: Body, most: usize) -> Result<Bytes> {
    let too_large = || {
        let reason = format!("the body is over {most} bytes; see management.http.max_body_size");
        Failure::bad_request(reason)
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    match timeout(BODY_TIMEOUT, Limited::new(body, most).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(cause)) => Err(Failure::bad_request(format!("cannot read the body: {cause}"))),
        Err(_) => Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body is too slow")),
    }
}
