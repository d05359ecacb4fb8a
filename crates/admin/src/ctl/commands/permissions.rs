//! Permissions and topic permissions.

use serde_json::json;

use crate::api::route;
use crate::ctl::call::Call;
use crate::ctl::exit;
use crate::ctl::listing::Listing;
use crate::ctl::spec::Spec;
use crate::error::Result;

pub const COMMANDS: &[Spec] = &[
    Spec::run(
        "set_permissions --vhost username conf write read",
        "Setting permissions for user \"{username}\" in vhost \"{vhost}\" ...",
        |call| grant(call, &call.options.vhost),
    )
    .if_no_vhost(exit::UNAVAILABLE),
    Spec::run(
        "set_permissions_globally username conf write read",
        "Setting permissions for user \"{username}\" in all virtual hosts ...",
        |call| {
            let vhosts = call.client()?.collect(&route(&["vhosts"]), "name")?;
            vhosts.iter().try_for_each(|vhost| grant(call, vhost))
        },
    ),
    Spec::delete(
        "clear_permissions --vhost username",
        "Clearing permissions for user \"{username}\" in vhost \"{vhost}\" ...",
        "permissions/{vhost}/{username}",
    )
    .if_no_vhost(exit::OK)
    .if_no_object(exit::OK, ""),
    Spec::list(
        "list_permissions --vhost",
        "Listing permissions for vhost \"{vhost}\" ...",
        Listing::new("vhosts/{vhost}/permissions", "user configure write read"),
    ),
    Spec::list(
        "list_user_permissions username",
        "Listing permissions for user \"{username}\" ...",
        Listing::new("users/{username}/permissions", "vhost configure write read"),
    )
    .if_no_user(exit::UNAVAILABLE),
    Spec::run(
        "set_topic_permissions --vhost username exchange write read",
        "Setting topic permissions on \"{exchange}\" for user \"{username}\" in vhost \"{vhost}\" ...",
        |call| {
            let [exchange, write, read] = ["exchange", "write", "read"].map(|name| call.text(name));
            let body = json!({"exchange": exchange, "write": write, "read": read});
            call.client()?.put(&call.route(TOPIC_PERMISSIONS), &body)
        },
    )
    .if_no_vhost(exit::UNAVAILABLE),
    Spec::run("clear_topic_permissions --vhost username exchange?", "", clear_topics)
        .if_no_vhost(exit::OK)
        .if_no_object(exit::OK, ""),
    Spec::list(
        "list_topic_permissions --vhost",
        "Listing topic permissions for vhost \"{vhost}\" ...",
        Listing::new("vhosts/{vhost}/topic-permissions", "user exchange write read"),
    ),
    Spec::list(
        "list_user_topic_permissions username",
        "Listing topic permissions for user \"{username}\" ...",
        Listing::new("users/{username}/topic-permissions", "vhost exchange write read").without_header(),
    )
    .if_no_user(exit::UNAVAILABLE),
];

const TOPIC_PERMISSIONS: &str = "topic-permissions/{vhost}/{username}";

fn grant(call: &Call, vhost: &str) -> Result {
    let [user, configure, write, read] =
        ["username", "conf", "write", "read"].map(|name| call.text(name));
    let body = json!({"configure": configure, "write": write, "read": read});
    call.client()?.put(&route(&["permissions", vhost, user]), &body)
}

fn clear_topics(call: &mut Call) -> Result {
    let on = call.optional("exchange").map_or("", |_| " on \"{exchange}\"");
    let whose = "for user \"{username}\" in vhost \"{vhost}\"";
    call.inform(&call.expand(&format!("Clearing topic permissions{on} {whose} ...")));
    call.client()?.delete(&call.route(TOPIC_PERMISSIONS).join(call.optional("exchange")))
}
