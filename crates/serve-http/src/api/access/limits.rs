//! The limits of virtual hosts and users.

use axum::http::Method;
use leveret_core::access::User;
use leveret_definitions::shape::Limits;
use serde::Deserialize;
use serde_json::{Value, json};

use super::users;
use crate::call::{Call, Failure, Result, done, lenient_number};
use crate::guard::Caller;

fn describe(kind: &str, name: &str, limits: Limits) -> Option<Value> {
    (!limits.is_empty()).then(|| json!({kind: name, "value": limits}))
}

/// The change that a PUT or a DELETE asks for.
fn wanted(call: &Call) -> Result<Limits> {
    #[derive(Deserialize)]
    struct Limit {
        #[serde(deserialize_with = "lenient_number")]
        value: i64,
    }
    let value = if call.head.method == Method::PUT { call.read::<Limit>()?.value } else { -1 };
    Ok(Limits::one(call.param("limit"), value))
}

pub(super) fn of_vhosts(call: &Call) -> Result {
    let vhosts = call.vhosts_if(Caller::may_watch)?;
    call.list(vhosts.iter().filter_map(|v| describe("vhost", v.name(), v.settings().limits.into())))
}

pub(super) fn set_on_vhost(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    let (vhost, wanted, mut outcome) = (call.vhost()?, wanted(call)?, Ok(()));
    call.node().put_vhost(vhost.name(), |settings| {
        outcome = wanted.over_vhost(settings.limits).map(|limits| settings.limits = limits);
    })?;
    outcome?;
    done()
}

/// Anyone may see their own.
pub(super) fn of_users(call: &Call) -> Result {
    let users = users::selected(call)?.into_iter().map(|account| account.user);
    let visible = users.filter(|user| call.caller.may_see(&user.name));
    call.list(visible.filter_map(|user| describe("user", &user.name, user.limits.into())))
}

pub(super) fn set_on_user(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    let account = call.node().account(call.param("user"));
    let user = account.ok_or_else(|| Failure::bad_request("user_not_found"))?.user;
    call.node().put_user(User { limits: wanted(call)?.over_user(user.limits)?, ..user });
    done()
}
