//! The metrics' own port, which has no login.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use leveret_metrics::{CONTENT_TYPE, Endpoint, render};
use tokio::sync::OwnedSemaphorePermit;

use crate::guard::names_this_machine;
use crate::{Options, Server};

const SMALL_PAGE_BYTES: usize = 256 << 10;

/// A large one keeps its turn until it is sent, or slow readers could fill the memory with them.
struct Page {
    text: String,
    _turn: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Page {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

/// `is_local` says that the request came to a loopback address, as a rebound web page's would.
pub(crate) async fn answer(server: Arc<Server>, is_local: bool, request: Request) -> Response {
    if is_local && !names_this_machine(request.headers(), &server.node.settings().node_name) {
        let cure = "on loopback, Host must be localhost or an IP address\n";
        return (StatusCode::FORBIDDEN, cure).into_response();
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response();
    }
    let (uri, turn) = (request.uri().clone(), server.scrapes.clone().acquire_owned().await);
    let scrape = tokio::task::spawn_blocking(move || {
        let Server { node, options, .. } = &*server;
        let text = render(node, (options.measure_process)(), endpoint(&uri, options)?);
        let _turn = turn.ok().filter(|_| text.len() > SMALL_PAGE_BYTES);
        Some(Bytes::from_owner(Page { text, _turn }))
    });
    match scrape.await {
        Ok(Some(page)) => ([(header::CONTENT_TYPE, CONTENT_TYPE)], page).into_response(),
        Ok(None) => StatusCode::NOT_FOUND.into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

fn endpoint<'a>(uri: &'a Uri, options: &Options) -> Option<Endpoint<'a>> {
    match uri.path().strip_prefix(&options.metrics_path)?.trim_end_matches('/') {
        "" if !options.metrics_per_object => Some(Endpoint::Aggregated),
        "" | "/per-object" => Some(Endpoint::PerObject),
        "/detailed" => Some(Endpoint::Detailed(uri.query().unwrap_or_default())),
        _ => None,
    }
}
