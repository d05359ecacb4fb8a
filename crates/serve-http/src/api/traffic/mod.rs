//! Clients and their messages.

mod channels;
mod connections;
mod get;
mod properties;
mod publish;

use axum::Router;
use axum::routing::{get, post};
use leveret_core::access::Tag::Management;

pub(super) use self::channels::consumers_of;
use crate::call::by;

pub(super) fn routes() -> Router {
    let read = |handler| get(by(Management, handler));
    Router::new()
        .route("/connections", read(connections::list))
        .route("/vhosts/{vhost}/connections", read(connections::list))
        .route(
            "/connections/{connection}",
            read(connections::show).delete(by(Management, connections::close)),
        )
        .route(
            "/connections/username/{user}",
            read(connections::list).delete(by(Management, connections::close_all_of_user)),
        )
        .route("/channels", read(channels::list))
        .route("/connections/{connection}/channels", read(channels::list))
        .route("/vhosts/{vhost}/channels", read(channels::list))
        .route("/channels/{channel}", read(channels::show))
        .route("/consumers", read(channels::consumers))
        .route("/consumers/{vhost}", read(channels::consumers))
        .route("/exchanges/{vhost}/{exchange}/publish", post(by(Management, publish::publish)))
        .route("/queues/{vhost}/{queue}/get", post(by(Management, get::get)))
}
