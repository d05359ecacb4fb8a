//! What is in a virtual host, and the policies and parameters that shape it.

mod bindings;
mod exchanges;
mod parameters;
mod policies;
mod queues;

use axum::Router;
use axum::routing::{delete, get};
use leveret_core::access::Tag::{Administrator, Management, Policymaker};
use leveret_core::policy::PolicyKind::{Operator, User};

use crate::call::by;

/// A path cannot hold the default exchange's empty name.
pub(super) fn exchange_name(segment: &str) -> &str {
    if segment == "amq.default" { "" } else { segment }
}

pub(super) fn routes() -> Router {
    let (user, maker) = (|handler| by(Management, handler), |handler| by(Policymaker, handler));
    Router::new()
        .route("/exchanges", get(user(exchanges::list)))
        .route("/exchanges/{vhost}", get(user(exchanges::list)))
        .route(
            "/exchanges/{vhost}/{exchange}",
            get(user(exchanges::show)).put(user(exchanges::put)).delete(user(exchanges::delete)),
        )
        .route("/queues", get(user(queues::list)))
        .route("/queues/detailed", get(user(queues::list)))
        .route("/queues/{vhost}", get(user(queues::list)))
        .route(
            "/queues/{vhost}/{queue}",
            get(user(queues::show)).put(user(queues::put)).delete(user(queues::delete)),
        )
        .route("/queues/{vhost}/{queue}/contents", delete(user(queues::purge)))
        .route("/bindings", get(user(bindings::list)))
        .route("/bindings/{vhost}", get(user(bindings::list)))
        .route("/queues/{vhost}/{queue}/bindings", get(user(bindings::to_queue)))
        .route("/exchanges/{vhost}/{exchange}/bindings/source", get(user(bindings::from_exchange)))
        .route(
            "/exchanges/{vhost}/{exchange}/bindings/destination",
            get(user(bindings::to_exchange)),
        )
        .route(
            "/bindings/{vhost}/e/{source}/{kind}/{destination}",
            get(user(bindings::between)).post(user(bindings::add)),
        )
        .route(
            "/bindings/{vhost}/e/{source}/{kind}/{destination}/{key}",
            get(user(bindings::show)).delete(user(bindings::delete)),
        )
        .route("/policies", get(user(|call| policies::list(call, User))))
        .route("/policies/{vhost}", get(user(|call| policies::list(call, User))))
        .route(
            "/policies/{vhost}/{name}",
            get(maker(|call| policies::show(call, User)))
                .put(maker(|call| policies::put(call, User)))
                .delete(maker(|call| policies::delete(call, User))),
        )
        .route("/operator-policies", get(user(|call| policies::list(call, Operator))))
        .route("/operator-policies/{vhost}", get(user(|call| policies::list(call, Operator))))
        .route(
            "/operator-policies/{vhost}/{name}",
            get(by(Administrator, |call| policies::show(call, Operator)))
                .put(by(Administrator, |call| policies::put(call, Operator)))
                .delete(by(Administrator, |call| policies::delete(call, Operator))),
        )
        .route("/parameters", get(maker(parameters::list)))
        .route("/parameters/{component}", get(maker(parameters::list)))
        .route("/parameters/{component}/{vhost}", get(maker(parameters::list)))
        .route(
            "/parameters/{component}/{vhost}/{name}",
            // Both components set limits that a policymaker must not be able to lift.
            get(maker(parameters::show))
                .put(by(Administrator, parameters::put))
                .delete(by(Administrator, parameters::delete)),
        )
        .route("/global-parameters", get(maker(parameters::list_global)))
        .route(
            "/global-parameters/{name}",
            get(maker(parameters::show_global))
                .put(maker(parameters::put_global))
                .delete(maker(parameters::delete_global)),
        )
}
