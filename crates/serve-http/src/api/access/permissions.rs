//! Permissions and topic permissions.

use leveret_definitions::shape::{Permission, TopicPermission};
use serde_json::{Value, json};

use super::users;
use crate::call::{Call, Failure, Result, deleted, found, stored};

fn permissions(call: &Call) -> Result<Vec<Value>> {
    call.vhosts()?;
    let mut all = Vec::new();
    for account in users::selected(call)? {
        let here = account.permissions.iter().filter(|(vhost, _)| call.selects("vhost", vhost));
        all.extend(here.map(|(vhost, it)| json!(Permission::new(&account.user.name, vhost, it))));
    }
    Ok(all)
}

fn topics(call: &Call) -> Result<Vec<Value>> {
    call.vhosts()?;
    let mut all = Vec::new();
    for account in users::selected(call)? {
        for ((vhost, exchange), topic) in &account.topic_permissions {
            if call.selects("vhost", vhost) {
                all.push(json!(TopicPermission::new(&account.user.name, vhost, exchange, topic)));
            }
        }
    }
    Ok(all)
}

pub(super) fn list(call: &Call) -> Result {
    call.list(permissions(call)?)
}

pub(super) fn show(call: &Call) -> Result {
    found(permissions(call)?.pop())
}

pub(super) fn put(call: &Call) -> Result {
    let [user, vhost] = ["user", "vhost"].map(|name| call.param(name).into());
    let permission = Permission { user, vhost, ..call.read()? };
    stored(permission.apply(call.node()).map_err(Failure::bad_request)?)
}

pub(super) fn delete(call: &Call) -> Result {
    deleted(call.node().clear_permission(call.param("user"), call.param("vhost")) == Ok(true))
}

pub(super) fn list_topics(call: &Call) -> Result {
    call.list(topics(call)?)
}

pub(super) fn show_topics(call: &Call) -> Result {
    found(Some(topics(call)?).filter(|topics| !topics.is_empty()).map(Value::from))
}

pub(super) fn put_topic(call: &Call) -> Result {
    let [user, vhost] = ["user", "vhost"].map(|name| call.param(name).into());
    let permission = TopicPermission { user, vhost, ..call.read()? };
    stored(permission.apply(call.node()).map_err(Failure::bad_request)?)
}

pub(super) fn delete_topics(call: &Call) -> Result {
    let (user, vhost) = (call.param("user"), call.param("vhost"));
    deleted(call.node().clear_topic_permissions(user, vhost, call.optional("exchange")) == Ok(true))
}
