//! Policies and operator policies.

use leveret_core::policy::PolicyKind;
use leveret_definitions::shape::Policy;
use serde_json::json;

use crate::call::{Call, Result, deleted, found, stored};

pub(super) fn list(call: &Call, kind: PolicyKind) -> Result {
    let mut all = Vec::new();
    for vhost in call.vhosts()? {
        all.extend(vhost.policies().iter(kind).map(|one| json!(Policy::new(vhost.name(), one))));
    }
    call.list(all)
}

pub(super) fn show(call: &Call, kind: PolicyKind) -> Result {
    let (vhost, name) = (call.vhost()?, call.param("name"));
    found(vhost.policies().get(kind, name).map(|one| json!(Policy::new(vhost.name(), one))))
}

pub(super) fn put(call: &Call, kind: PolicyKind) -> Result {
    let (vhost, name) = (call.vhost()?.name().into(), call.param("name").into());
    stored(Policy { vhost, name, ..call.read()? }.apply(call.node(), kind)?)
}

pub(super) fn delete(call: &Call, kind: PolicyKind) -> Result {
    deleted(call.node().clear_policy(&*call.vhost()?, kind, call.param("name")))
}
