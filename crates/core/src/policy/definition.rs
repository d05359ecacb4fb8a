//! A policy as an operator writes it, and as it is stored: by position, so add at the end.

use std::collections::BTreeMap;

use leveret_wire::table::Value;
use serde::{Deserialize, Serialize};

use super::keys::{self, ALTERNATE_EXCHANGE, Key, Reach};
use crate::pattern::Pattern;
use crate::refusal::{Refusal, RefusalKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PolicyKind {
    User,
    /// Sets limits that neither arguments nor a user's policy can loosen.
    Operator,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ApplyTo {
    #[default]
    All,
    Exchanges,
    Queues,
    ClassicQueues,
    QuorumQueues,
    Streams,
}

impl ApplyTo {
    const ALL: [Self; 6] = [
        Self::All,
        Self::Exchanges,
        Self::Queues,
        Self::ClassicQueues,
        Self::QuorumQueues,
        Self::Streams,
    ];

    pub fn parse(name: &str) -> Result<Self, Refusal> {
        Self::ALL.into_iter().find(|target| target.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            RefusalKind::PreconditionFailed
                .because(format!("apply-to '{name}' unrecognised; should be one of: {known}"))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Exchanges => "exchanges",
            Self::Queues => "queues",
            Self::ClassicQueues => "classic_queues",
            Self::QuorumQueues => "quorum_queues",
            Self::Streams => "streams",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PolicyValue {
    Integer(i64),
    Text(String),
    Flag(bool),
}

impl PolicyValue {
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Integer(number) => Value::I64(*number),
            Self::Text(text) => text.as_str().into(),
            Self::Flag(flag) => Value::Bool(*flag),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub name: String,
    pub pattern: Pattern,
    pub apply_to: ApplyTo,
    pub priority: i64,
    pub definition: BTreeMap<String, PolicyValue>,
}

impl Policy {
    pub fn validate(&self, kind: PolicyKind) -> Result<(), Refusal> {
        if self.definition.is_empty() {
            return Err(RefusalKind::PreconditionFailed
                .because("no policy provided: the definition needs at least one key"));
        }
        keys::check(self, kind)
    }

    pub fn alternate_exchange(&self) -> Option<&str> {
        self.definition.get(ALTERNATE_EXCHANGE)?.as_value().as_str()
    }

    /// The keys that are accepted, but change no queue or exchange in this release: because they
    /// mean nothing here, or because the policy cannot reach anything that they act on.
    pub fn ineffective_keys(&self) -> Vec<&str> {
        let (exchanges, queues) = (self.suits_exchanges(), self.suits_classic_queues());
        let is_effective = |key: &Key| match key.reach {
            Reach::Exchanges => exchanges,
            _ => queues && self.acts_on_classic_queues(key),
        };
        let names = self.definition.keys().map(String::as_str);
        names.filter(|name| !Key::named(name).is_some_and(is_effective)).collect()
    }

    pub(super) fn suits_exchanges(&self) -> bool {
        matches!(self.apply_to, ApplyTo::All | ApplyTo::Exchanges)
    }

    pub(super) fn suits_classic_queues(&self) -> bool {
        let mut keys = self.definition.keys().filter_map(|name| Key::named(name));
        matches!(self.apply_to, ApplyTo::All | ApplyTo::Queues | ApplyTo::ClassicQueues)
            && keys.all(|key| !key.essential || self.acts_on_classic_queues(key))
    }

    /// The definition, less the keys that would act only on request.
    pub(super) fn for_classic_queues(&self) -> impl Iterator<Item = (&String, &PolicyValue)> {
        let is_withheld =
            |key: &Key| key.reach == Reach::QueuesOnRequest && !self.acts_on_classic_queues(key);
        self.definition.iter().filter(move |(name, _)| !Key::named(name).is_some_and(is_withheld))
    }

    fn acts_on_classic_queues(&self, key: &Key) -> bool {
        match key.reach {
            Reach::Queues => true,
            Reach::QueuesOnRequest => self.apply_to == ApplyTo::ClassicQueues,
            Reach::Exchanges | Reach::Nothing => false,
        }
    }
}
