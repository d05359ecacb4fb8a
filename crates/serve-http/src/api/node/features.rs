//! What RabbitMQ's tools ask about, and Leveret has little or none of.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::call::{Call, Failure, Result, done};

pub(super) fn none(call: &Call) -> Result {
    call.list(Vec::<Value>::new())
}

pub(super) fn enable_flag(_: &Call) -> Result {
    Err(Failure::bad_request("unsupported: Leveret has no feature flags"))
}

pub(super) fn login_counts(_: &Call) -> Result {
    let reason = "Leveret does not count logins by protocol; scrape rabbitmq_auth_attempts_total";
    Err(Failure::new(StatusCode::NOT_IMPLEMENTED, "not_implemented", reason))
}

/// One node is always in balance.
pub(super) fn rebalance(_: &Call) -> Result {
    done()
}

pub(super) fn deprecated(call: &Call) -> Result {
    call.list([transient_queues(), global_prefetch()])
}

pub(super) fn deprecated_in_use(call: &Call) -> Result {
    let mut queues = call.node().vhosts().into_iter().flat_map(|vhost| vhost.queues());
    let has_transient = queues.any(|queue| !queue.definition().durable && !queue.is_exclusive());
    let reports = call.node().connections().into_iter().filter_map(|entry| entry.report());
    let has_global = reports.flat_map(|report| report.channels).any(|c| c.global_prefetch > 0);
    call.list(
        has_transient.then(transient_queues).into_iter().chain(has_global.then(global_prefetch)),
    )
}

fn transient_queues() -> Value {
    permitted("transient_nonexcl_queues", "Queues that are neither durable nor exclusive")
}

fn global_prefetch() -> Value {
    permitted("global_qos", "A prefetch limit that a channel's consumers share")
}

fn permitted(name: &str, description: &str) -> Value {
    json!({
        "name": name,
        "desc": description,
        "state": "permitted",
        "deprecation_phase": "permitted_by_default",
        "doc_url": "",
        "provided_by": "leveret",
    })
}
