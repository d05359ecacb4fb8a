//! The limits of a user or a virtual host.

use std::collections::BTreeMap;

use leveret_broker::VhostLimits;
use leveret_core::access::UserLimits;
use leveret_core::refusal::Refusal;
use serde::{Deserialize, Deserializer, Serialize};

use super::lenient;
use crate::invalid;

const CONNECTIONS: &str = "max-connections";
const CHANNELS: &str = "max-channels";
const QUEUES: &str = "max-queues";

/// By name, such as `max-connections`. A negative number lifts a limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Limits(pub BTreeMap<String, i64>);

impl Limits {
    pub fn one(name: &str, value: i64) -> Self {
        Self([(name.to_owned(), value)].into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The `current` limits, with those that are named here changed.
    pub fn over_user(&self, mut current: UserLimits) -> Result<UserLimits, Refusal> {
        let UserLimits { max_connections, max_channels } = &mut current;
        self.set([(CONNECTIONS, max_connections), (CHANNELS, max_channels)]).map(|()| current)
    }

    /// Likewise.
    pub fn over_vhost(&self, mut current: VhostLimits) -> Result<VhostLimits, Refusal> {
        let VhostLimits { max_connections, max_queues } = &mut current;
        self.set([(CONNECTIONS, max_connections), (QUEUES, max_queues)]).map(|()| current)
    }

    fn set(&self, mut known: [(&str, &mut Option<u64>); 2]) -> Result<(), Refusal> {
        let [first, second] = [known[0].0, known[1].0];
        for (name, &value) in &self.0 {
            let unknown = || invalid(format!("unknown limit '{name}': use {first} or {second}"));
            let (_, limit) = known.iter_mut().find(|(key, _)| key == name).ok_or_else(unknown)?;
            **limit = value.try_into().ok();
        }
        Ok(())
    }

    fn of(limits: [(&str, Option<u64>); 2]) -> Self {
        let entry = |(name, limit): (&str, Option<u64>)| {
            Some((name.to_owned(), limit?.try_into().unwrap_or(i64::MAX)))
        };
        Self(limits.into_iter().filter_map(entry).collect())
    }
}

impl From<UserLimits> for Limits {
    fn from(limits: UserLimits) -> Self {
        Self::of([(CONNECTIONS, limits.max_connections), (CHANNELS, limits.max_channels)])
    }
}

impl From<VhostLimits> for Limits {
    fn from(limits: VhostLimits) -> Self {
        Self::of([(CONNECTIONS, limits.max_connections), (QUEUES, limits.max_queues)])
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Limit(#[serde(deserialize_with = "lenient::integer")] i64);

        let limits: BTreeMap<String, Limit> = lenient::object(from)?;
        Ok(Self(limits.into_iter().map(|(name, Limit(value))| (name, value)).collect()))
    }
}
