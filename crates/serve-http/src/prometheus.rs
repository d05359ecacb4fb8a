//! The metrics' own port, which has no login.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use leveret_metrics::{CONTENT_TYPE, Endpoint, render};

use crate::{Options, Server};

pub(crate) async fn answer(server: Arc<Server>, request: Request) -> Response {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response();
    }
    let (uri, turn) = (request.uri().clone(), server.scrapes.clone().acquire_owned().await);
    let scrape = tokio::task::spawn_blocking(move || {
        let (Server { node, options, .. }, _turn) = (&*server, turn);
        endpoint(&uri, options).map(|endpoint| render(node, (options.measure_process)(), endpoint))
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
