//! Sets and clears policies, and applies them to what is already there.

use leveret_core::policy::{Policy, PolicyKind};
use leveret_core::refusal::Refusal;
use tracing::{info, warn};

use super::Tables;
use crate::storage::{Row, keys};
use crate::{Node, Vhost};

impl Tables {
    pub(super) fn apply_exchange_policy(&mut self, exchange: &str) {
        let alternate = self.policies.for_exchange(exchange).and_then(Policy::alternate_exchange);
        self.topology.set_policy_alternate(exchange, alternate);
    }
}

impl Node {
    /// Says whether the policy is new.
    pub fn set_policy(
        &self,
        vhost: &Vhost,
        kind: PolicyKind,
        policy: Policy,
    ) -> Result<bool, Refusal> {
        policy.validate(kind)?;
        let mut tables = vhost.edit()?;
        info!(vhost = vhost.name(), policy = policy.name, "policy set");
        for key in policy.ineffective_keys() {
            warn!(vhost = vhost.name(), policy = policy.name, "the key {key} has no effect here");
        }
        let row = Row::Policy { vhost: vhost.name().into(), kind, policy: policy.clone() };
        self.save(&mut tables, row.put());
        let is_new = tables.policies.set(kind, policy);
        drop(tables);
        self.apply_policies(vhost);
        Ok(is_new)
    }

    /// Says whether there was such a policy.
    pub fn clear_policy(&self, vhost: &Vhost, kind: PolicyKind, name: &str) -> bool {
        let mut tables = vhost.tables.write();
        if !tables.policies.remove(kind, name) {
            return false;
        }
        self.save(&mut tables, keys::policy(vhost.name(), kind, name).delete());
        drop(tables);
        info!(vhost = vhost.name(), policy = name, "policy cleared");
        self.apply_policies(vhost);
        true
    }

    /// One object at a time, so that a host with many keeps serving meanwhile.
    fn apply_policies(&self, vhost: &Vhost) {
        for exchange in vhost.exchanges() {
            vhost.tables.write().apply_exchange_policy(&exchange.name);
        }
        for queue in vhost.queues() {
            self.work(|work| {
                let tables = vhost.tables.read();
                if let Ok(rules) = tables.policies.rules_for(&queue.definition, vhost.name()) {
                    self.set_rules(work, &queue, rules);
                }
            });
        }
    }
}
