//! Parameters and global parameters.

use leveret_broker::VhostLimits;
use leveret_core::policy::PolicyKind;
use leveret_definitions::shape::{GlobalParameter, Parameter, Setting};
use serde_json::json;

use crate::call::{Call, Failure, Result, deleted, done, found, stored};

fn selected(call: &Call) -> Result<Vec<Parameter>> {
    let all = call.vhosts()?.into_iter().flat_map(|vhost| Parameter::all_in(&vhost));
    let is_wanted = |one: &Parameter| {
        call.selects("component", &one.component) && call.selects("name", &one.name)
    };
    Ok(all.filter(is_wanted).collect())
}

pub(super) fn list(call: &Call) -> Result {
    call.list(selected(call)?.iter().map(|one| json!(one)))
}

pub(super) fn show(call: &Call) -> Result {
    found(selected(call)?.pop().map(|one| json!(one)))
}

pub(super) fn put(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    let [component, vhost, name] = ["component", "vhost", "name"].map(|key| call.param(key).into());
    stored(Parameter { component, vhost, name, ..call.read()? }.apply(call.node())?)
}

pub(super) fn delete(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    let (vhost, node) = (call.vhost()?, call.node());
    match selected(call)?.pop().ok_or_else(Failure::not_found)?.check()? {
        Setting::OperatorPolicy(policy) => {
            deleted(node.clear_policy(&vhost, PolicyKind::Operator, &policy.name))
        }
        Setting::Limits(_) => {
            node.put_vhost(vhost.name(), |settings| settings.limits = VhostLimits::default())?;
            done()
        }
    }
}

pub(super) fn list_global(call: &Call) -> Result {
    call.list(GlobalParameter::all_in(call.node()).iter().map(|one| json!(one)))
}

pub(super) fn show_global(call: &Call) -> Result {
    let all = GlobalParameter::all_in(call.node());
    found(all.iter().find(|one| one.name == call.param("name")).map(|one| json!(one)))
}

pub(super) fn put_global(call: &Call) -> Result {
    stored(GlobalParameter { name: call.param("name").into(), ..call.read()? }.apply(call.node())?)
}

pub(super) fn delete_global(call: &Call) -> Result {
    deleted(call.node().clear_parameter(call.param("name")))
}
