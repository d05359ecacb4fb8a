//! Parameters: where RabbitMQ keeps operator policies, limits and the cluster's name.

use leveret_broker::{Node, Vhost, VhostLimits};
use leveret_core::policy::{self, PolicyKind};
use leveret_core::refusal::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Limits, Policy, existing_vhost, lenient};
use crate::{check_name, invalid};

pub const OPERATOR_POLICY: &str = "operator_policy";
pub const VHOST_LIMITS: &str = "vhost-limits";

/// A plugin's value may hold passwords, so there is no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parameter {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vhost: String,
    #[serde(default)]
    pub component: String,
    #[serde(default)]
    pub name: String,
    pub value: Value,
}

/// What a [`Parameter`] sets.
#[derive(Clone, Debug)]
pub enum Setting {
    OperatorPolicy(policy::Policy),
    Limits(VhostLimits),
}

impl Parameter {
    /// In order of component and name.
    pub fn all_in(vhost: &Vhost) -> Vec<Self> {
        let new = |component: &str, name: &str, value| Self {
            vhost: vhost.name().into(),
            component: component.into(),
            name: name.into(),
            value,
        };
        let (policies, limits) = (vhost.policies(), Limits::from(vhost.settings().limits));
        let mut all = Vec::new();
        for policy in policies.iter(PolicyKind::Operator) {
            let nameless = Policy { name: String::new(), ..Policy::new("", policy) };
            all.push(new(OPERATOR_POLICY, &policy.name, json!(nameless)));
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all.extend((!limits.is_empty()).then(|| new(VHOST_LIMITS, "limits", json!(limits))));
        all
    }

    pub fn check(&self) -> Result<Setting, Refusal> {
        match self.component.as_str() {
            OPERATOR_POLICY => {
                self.policy()?.check(PolicyKind::Operator).map(Setting::OperatorPolicy)
            }
            VHOST_LIMITS => {
                let limits = Limits::deserialize(&self.value).map_err(bad_value)?;
                limits.over_vhost(VhostLimits::default()).map(Setting::Limits)
            }
            other => Err(invalid(format!(
                "component '{other}' not found: Leveret has {OPERATOR_POLICY} and {VHOST_LIMITS}"
            ))),
        }
    }

    pub fn apply(&self, node: &Node) -> Result<bool, Refusal> {
        let vhost = existing_vhost(node, &self.vhost)?;
        match self.check()? {
            Setting::OperatorPolicy(policy) => {
                node.set_policy(&vhost, PolicyKind::Operator, policy)
            }
            Setting::Limits(limits) => {
                let is_new = vhost.settings().limits == VhostLimits::default();
                node.put_vhost(&self.vhost, |settings| settings.limits = limits).map(|_| is_new)
            }
        }
    }

    /// The value of an operator policy.
    pub(crate) fn policy(&self) -> Result<Policy, Refusal> {
        let policy = lenient::object(&self.value).map_err(bad_value)?;
        Ok(Policy { vhost: self.vhost.clone(), name: self.name.clone(), ..policy })
    }
}

fn bad_value(cause: serde_json::Error) -> Refusal {
    invalid(format!("invalid value: {cause}"))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GlobalParameter {
    #[serde(default)]
    pub name: String,
    pub value: Value,
}

impl GlobalParameter {
    /// In order of name.
    pub fn all_in(node: &Node) -> Vec<Self> {
        let new = |(name, json): (String, String)| Self {
            name,
            value: serde_json::from_str(&json).unwrap_or(Value::String(json)),
        };
        node.parameters().into_iter().map(new).collect()
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.name == "cluster_name" && !self.value.is_string() {
            return Err(invalid("the value of cluster_name must be a string"));
        }
        check_name("the name of the parameter", &self.name)
    }

    pub fn apply(&self, node: &Node) -> Result<bool, Refusal> {
        self.check().map(|()| node.set_parameter(&self.name, self.value.to_string()))
    }
}
