//! Policies and operator policies.

use leveret_broker::Node;
use leveret_core::pattern::Pattern;
use leveret_core::policy::{self, ApplyTo, PolicyKind, PolicyValue};
use leveret_core::refusal::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{existing_vhost, lenient};
use crate::{check_name, invalid, table};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vhost: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub pattern: String,
    #[serde(rename = "apply-to")]
    pub apply_to: Option<String>,
    #[serde(deserialize_with = "lenient::object")]
    pub definition: Map<String, Value>,
    #[serde(default, deserialize_with = "lenient::integer")]
    pub priority: i64,
}

impl Policy {
    pub fn new(vhost: &str, policy: &policy::Policy) -> Self {
        let entry = |(key, value): (&String, &PolicyValue)| {
            (key.clone(), table::value_to_json(value.as_value()))
        };
        Self {
            vhost: vhost.into(),
            name: policy.name.clone(),
            pattern: policy.pattern.source().into(),
            apply_to: Some(policy.apply_to.name().into()),
            definition: policy.definition.iter().map(entry).collect(),
            priority: policy.priority,
        }
    }

    pub fn check(&self, kind: PolicyKind) -> Result<policy::Policy, Refusal> {
        check_name("the name of the policy", &self.name)?;
        let entry = |(key, json): (&String, &Value)| Ok((key.clone(), value_of(key, json)?));
        let apply_to = self.apply_to.as_deref().map(ApplyTo::parse).transpose()?;
        let policy = policy::Policy {
            name: self.name.clone(),
            pattern: Pattern::new(&self.pattern)?,
            apply_to: apply_to.unwrap_or_default(),
            priority: self.priority,
            definition: self.definition.iter().map(entry).collect::<Result<_, Refusal>>()?,
        };
        policy.validate(kind).map(|()| policy)
    }

    pub fn apply(&self, node: &Node, kind: PolicyKind) -> Result<bool, Refusal> {
        node.set_policy(&*existing_vhost(node, &self.vhost)?, kind, self.check(kind)?)
    }
}

fn value_of(key: &str, json: &Value) -> Result<PolicyValue, Refusal> {
    match json {
        Value::Bool(flag) => Ok(PolicyValue::Flag(*flag)),
        Value::String(text) => Ok(PolicyValue::Text(text.clone())),
        // The key itself is refused later, with better advice.
        _ if policy::is_mirroring_key(key) => Ok(PolicyValue::Text(json.to_string())),
        _ => json.as_i64().map(PolicyValue::Integer).ok_or_else(|| {
            invalid(format!("invalid value for '{key}': expected a whole number or a string"))
        }),
    }
}
