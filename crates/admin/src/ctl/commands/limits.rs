//! Limits of virtual hosts and users. The API sets them one by one; these commands take a set.

use serde_json::{Map, Value, json};

use crate::ctl::call::Call;
use crate::ctl::cells::Style;
use crate::ctl::exit;
use crate::ctl::listing::{Listing, Mapping};
use crate::ctl::spec::Spec;
use crate::error::{Error, Result};

pub const COMMANDS: &[Spec] = &[
    Spec::run(
        "set_vhost_limits --vhost definition",
        "Setting vhost limits to \"{definition}\" for vhost \"{vhost}\" ...",
        // A virtual host's limits are replaced, whereas a user's are added to.
        |call| {
            let limits = set(call, OF_VHOST)?;
            clear(call, OF_VHOST, |name| !limits.contains_key(name))
        },
    ),
    Spec::run("clear_vhost_limits --vhost", "Clearing vhost \"{vhost}\" limits ...", |call| {
        if current(call, OF_VHOST)?.is_empty() {
            return Err(Error::NotFound("Parameter does not exist".into()));
        }
        clear(call, OF_VHOST, |_| true)
    }),
    Spec::run("list_vhost_limits --vhost --global", "", list_of_vhost),
    Spec::run(
        "set_user_limits username definition",
        "Setting user limits to \"{definition}\" for user \"{username}\" ...",
        |call| set(call, OF_USER).map(drop),
    )
    .if_no_user(exit::UNAVAILABLE),
    Spec::run("clear_user_limits username limit", "", clear_of_user).if_no_object(exit::OK, ""),
    Spec::run("list_user_limits --user=guest --global", "", list_of_user)
        .if_no_user(exit::UNAVAILABLE),
];

const OF_VHOST: &str = "vhost-limits/{vhost}";
const OF_USER: &str = "user-limits/{username}";
const AS_DOCUMENT: &[Mapping] = &[("limits", "value", Style::Document)];

fn current(call: &Call, owner: &str) -> Result<Map<String, Value>> {
    Ok(call.client()?.get(&call.route(owner))?[0]["value"].as_object().cloned().unwrap_or_default())
}

fn set(call: &Call, owner: &str) -> Result<Map<String, Value>> {
    let limits = match call.json("definition")? {
        Value::Object(limits) if limits.values().all(Value::is_i64) => limits,
        _ => {
            return Err(Error::Refused("write the limits as in {\"max-connections\": 100}".into()));
        }
    };
    for (name, value) in &limits {
        call.client()?.put(&call.route(owner).join(Some(name)), &json!({"value": value}))?;
    }
    Ok(limits)
}

fn clear(call: &Call, owner: &str, is_unwanted: impl Fn(&str) -> bool) -> Result {
    for name in current(call, owner)?.keys().filter(|name| is_unwanted(name)) {
        call.client()?.delete(&call.route(owner).join(Some(name)))?;
    }
    Ok(())
}

fn clear_of_user(call: &mut Call) -> Result {
    let limit = call.text("limit").to_owned();
    call.inform(&call.expand(match limit.as_str() {
        "all" => "Clearing all limits for user \"{username}\" ...",
        _ => "Clearing \"{limit}\" limit for user \"{username}\" ...",
    }));
    clear(call, OF_USER, |name| limit == "all" || limit == name)
}

fn list_of_vhost(call: &mut Call) -> Result {
    if call.switch("--global") {
        call.inform("Listing limits for all vhosts ...");
        return Listing::new("vhost-limits", "vhost limits").mapping(AS_DOCUMENT).print(call);
    }
    call.inform(&call.expand("Listing limits for vhost \"{vhost}\" ..."));
    let limits = current(call, OF_VHOST)?;
    call.answer(&if limits.is_empty() { String::new() } else { Value::from(limits).to_string() })
}

fn list_of_user(call: &mut Call) -> Result {
    if call.switch("--global") {
        call.inform("Listing limits for all users ...");
        return Listing::new("user-limits", "user limits").mapping(AS_DOCUMENT).print(call);
    }
    call.inform(&call.expand("Listing limits for user \"{--user}\" ..."));
    call.answer(&Value::from(current(call, "user-limits/{--user}")?).to_string())
}
