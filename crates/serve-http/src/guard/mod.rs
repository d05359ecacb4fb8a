//! What every request to the API passes before its body is read.

mod browser;
mod caller;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use leveret_net::Peer;
use tower_service::Service;

use self::browser::Site;
pub(crate) use self::browser::names_this_machine;
pub(crate) use self::caller::Caller;
use crate::Server;
use crate::call::{Failure, Result};

pub(crate) async fn answer(server: Arc<Server>, peer: Peer, request: Request) -> Response {
    let site = match Site::of(&request, &server.options.cors_origins) {
        Ok(site) => site,
        Err(failure) => return failure.into_response(),
    };
    let mut response = match *request.method() {
        Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => admit(server, &peer, &site, request).await.into_response(),
    };
    site.grant(response.headers_mut());
    response
}

async fn admit(
    server: Arc<Server>,
    peer: &Peer,
    site: &Site,
    mut request: Request,
) -> Result<Response> {
    *request.uri_mut() =
        route(request.uri(), &server.options.path_prefix).ok_or_else(Failure::not_found)?;
    let is_local = peer.is_loopback
        && !matches!(site, Site::Stranger)
        && browser::names_this_machine(request.headers(), &server.node.settings().node_name);
    let caller = Caller::identify(&server, request.headers(), peer, is_local).await?;
    let mut routes = server.routes.clone();
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(server);
    Ok(routes.call(request).await.into_response())
}

/// What follows `/api`, without a slash at its end.
fn route(uri: &Uri, prefix: &str) -> Option<Uri> {
    let path = uri.path().strip_prefix(prefix)?.strip_prefix("/api/")?;
    let path = path.strip_suffix('/').unwrap_or(path);
    format!("/{path}?{}", uri.query().unwrap_or_default()).parse().ok()
}
