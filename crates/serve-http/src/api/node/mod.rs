//! The node as a whole.

mod control;
mod features;
mod health;
mod overview;

use axum::Router;
use axum::routing::{get, post, put};
use leveret_core::access::Tag::{Administrator, Management, Monitoring};

use crate::call::by;

pub(super) fn routes() -> Router {
    let check = |handler| get(by(Management, handler));
    Router::new()
        .route("/overview", get(by(Management, overview::overview)))
        .route("/version", get(by(Management, overview::version)))
        .route("/nodes", get(by(Monitoring, overview::nodes)))
        .route("/nodes/{node}", get(by(Monitoring, overview::node)))
        .route("/nodes/{node}/memory", get(by(Monitoring, overview::memory)))
        .route("/nodes/{node}/memory/relative", get(by(Monitoring, overview::memory)))
        .route(
            "/cluster-name",
            get(by(Management, overview::cluster_name))
                .put(by(Administrator, overview::set_cluster_name)),
        )
        .route("/health/checks/alarms", check(health::alarms))
        .route("/health/checks/local-alarms", check(health::alarms))
        .route("/health/checks/is-in-service", check(health::in_service))
        .route("/health/checks/virtual-hosts", check(health::in_service))
        .route("/health/checks/metadata-store/initialized", check(health::in_service))
        .route("/health/checks/metadata-store/initialized/with-data", check(health::in_service))
        .route("/health/checks/node-is-quorum-critical", check(health::in_service))
        .route("/health/checks/node-is-mirror-sync-critical", check(health::in_service))
        .route("/health/checks/below-node-connection-limit", check(health::connection_limit))
        .route("/health/checks/ready-to-serve-clients", check(health::ready))
        .route("/health/checks/port-listener/{port}", check(health::port))
        .route("/health/checks/protocol-listener/{protocols}", check(health::protocols))
        .route("/health/checks/certificate-expiration/{n}/{unit}", check(health::certificates))
        .route("/healthchecks/node", check(health::in_service))
        .route("/healthchecks/node/{node}", check(health::in_service))
        .route("/aliveness-test/{vhost}", check(health::aliveness))
        .route("/feature-flags", get(by(Management, features::none)))
        .route("/feature-flags/{name}/enable", put(by(Administrator, features::enable_flag)))
        .route("/deprecated-features", get(by(Management, features::deprecated)))
        .route("/deprecated-features/used", get(by(Management, features::deprecated_in_use)))
        .route("/extensions", get(by(Management, features::none)))
        .route("/federation-links", get(by(Monitoring, features::none)))
        .route("/federation-links/{vhost}", get(by(Monitoring, features::none)))
        .route("/shovels", get(by(Monitoring, features::none)))
        .route("/shovels/{vhost}", get(by(Monitoring, features::none)))
        .route("/stream/{kind}", get(by(Management, features::none)))
        .route("/stream/{kind}/{vhost}", get(by(Management, features::none)))
        .route("/auth/attempts/{node}", get(by(Monitoring, features::login_counts)))
        .route("/rebalance/queues", post(by(Administrator, features::rebalance)))
        .route("/leveret/stop", post(by(Administrator, control::stop)))
        .route("/leveret/authenticate", post(by(Administrator, control::authenticate)))
        .route("/leveret/backup", post(by(Administrator, control::backup)))
}
