//! Every path under `/api`. Each part lists its own, with the tag that each needs.

mod access;
mod definitions;
mod node;
mod topology;
mod traffic;

use axum::Router;
use axum::http::StatusCode;

use crate::call::Failure;

pub(crate) fn routes() -> Router {
    Router::new()
        .merge(node::routes())
        .merge(access::routes())
        .merge(topology::routes())
        .merge(traffic::routes())
        .merge(definitions::routes())
        .fallback(async || Failure::not_found())
        .method_not_allowed_fallback(async || {
            let reason = "this path does not take that method";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", reason)
        })
}
