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
        self.set_policies(vhost, vec![(kind, policy)]).map(|new| new > 0)
    }

    /// Goes through the queues once for all of them, or not at all if they are there already.
    /// Says how many are new.
    pub fn set_policies(
        &self,
        vhost: &Vhost,
        mut policies: Vec<(PolicyKind, Policy)>,
    ) -> Result<usize, Refusal> {
        policies.iter().try_for_each(|(kind, policy)| policy.validate(*kind))?;
        let (mut tables, name, mut new) = (vhost.edit()?, vhost.name(), 0);
        policies.retain(|(kind, policy)| tables.policies.get(*kind, &policy.name) != Some(policy));
        if policies.is_empty() {
            return Ok(0);
        }
        for (kind, policy) in policies {
            info!(vhost = name, policy = policy.name, "policy set");
            for key in policy.ineffective_keys() {
                warn!(vhost = name, policy = policy.name, "the key {key} has no effect here");
            }
            let row = Row::Policy { vhost: name.into(), kind, policy: policy.clone() };
            self.save(&mut tables, row.put());
            new += usize::from(tables.policies.set(kind, policy));
        }
        drop(tables);
        self.apply_policies(vhost);
        Ok(new)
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
