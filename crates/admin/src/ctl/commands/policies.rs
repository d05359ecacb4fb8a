//! Policies, operator policies and runtime parameters.

use serde_json::json;

use crate::ctl::call::Call;
use crate::ctl::cells::Style;
use crate::ctl::exit;
use crate::ctl::listing::Listing;
use crate::ctl::spec::Spec;
use crate::error::Result;

pub const COMMANDS: &[Spec] = &[
    Spec::run(
        "set_policy --vhost name pattern definition --priority=0 --apply-to=all",
        "Setting policy \"{name}\" for pattern \"{pattern}\" to \"{definition}\" \
         with priority \"{--priority}\" for vhost \"{vhost}\" ...",
        |call| set_policy(call, POLICY),
    ),
    clear(
        "clear_policy --vhost name",
        "Clearing policy \"{name}\" on vhost \"{vhost}\" ...",
        POLICY,
    ),
    Spec::list(
        "list_policies --vhost",
        "Listing policies for vhost \"{vhost}\" ...",
        policies("policies/{vhost}"),
    ),
    Spec::run(
        "set_operator_policy --vhost name pattern definition --priority=0 --apply-to=all",
        "Setting operator policy override \"{name}\" for pattern \"{pattern}\" to \"{definition}\" \
         with priority \"{--priority}\" for vhost \"{vhost}\" ...",
        |call| set_policy(call, OPERATOR_POLICY),
    ),
    clear(
        "clear_operator_policy --vhost name",
        "Clearing operator policy \"{name}\" on vhost \"{vhost}\" ...",
        OPERATOR_POLICY,
    ),
    Spec::list(
        "list_operator_policies --vhost",
        "Listing operator policy overrides for vhost \"{vhost}\" ...",
        policies("operator-policies/{vhost}"),
    ),
    Spec::run(
        "set_parameter --vhost component name value",
        "Setting runtime parameter \"{name}\" for component \"{component}\" to \"{value}\" \
         in vhost \"{vhost}\" ...",
        |call| set_parameter(call, PARAMETER),
    ),
    clear(
        "clear_parameter --vhost component name",
        "Clearing runtime parameter \"{name}\" for component \"{component}\" on vhost \"{vhost}\" ...",
        PARAMETER,
    ),
    Spec::list(
        "list_parameters --vhost",
        "Listing runtime parameters for vhost \"{vhost}\" ...",
        parameters("parameters", "component name value").within_vhost(),
    ),
    Spec::run(
        "set_global_parameter name value",
        "Setting global runtime parameter \"{name}\" to \"{value}\" ...",
        |call| set_parameter(call, GLOBAL_PARAMETER),
    ),
    clear(
        "clear_global_parameter name",
        "Clearing global runtime parameter \"{name}\" ...",
        GLOBAL_PARAMETER,
    ),
    Spec::list(
        "list_global_parameters",
        "Listing global runtime parameters ...",
        parameters("global-parameters", "name value"),
    ),
];

const POLICY: &str = "policies/{vhost}/{name}";
const OPERATOR_POLICY: &str = "operator-policies/{vhost}/{name}";
const PARAMETER: &str = "parameters/{component}/{vhost}/{name}";
const GLOBAL_PARAMETER: &str = "global-parameters/{name}";

const fn clear(syntax: &'static str, banner: &'static str, route: &'static str) -> Spec {
    Spec::delete(syntax, banner, route).if_no_object(exit::UNAVAILABLE, "Parameter does not exist")
}

const fn policies(route: &'static str) -> Listing {
    Listing::new(route, "vhost name pattern apply-to definition priority").mapping(&[(
        "definition",
        "definition",
        Style::Document,
    )])
}

const fn parameters(route: &'static str, items: &'static str) -> Listing {
    Listing::new(route, items).mapping(&[("value", "value", Style::Document)])
}

fn set_policy(call: &Call, route: &str) -> Result {
    let body = json!({
        "pattern": call.text("pattern"),
        "definition": call.json("definition")?,
        "priority": call.number::<i64>("--priority")?,
        "apply-to": call.text("--apply-to"),
    });
    call.client()?.put(&call.route(route), &body)
}

fn set_parameter(call: &Call, route: &str) -> Result {
    call.client()?.put(&call.route(route), &json!({"value": call.json("value")?}))
}
