//! Follows a message from an exchange to its queues.

use super::found::Found;
use super::matcher::{Matcher, Scratch};
use super::{ExchangeId, ExchangeKind, RouteInput, Target, Topology, delay_ms};
use crate::refusal::{Refusal, RefusalKind, Resource};
use crate::units::QueueId;

/// Where the last routed message goes. Reuse it: once warm, routing allocates nothing.
#[derive(Default)]
pub struct Routes {
    found: Found,
    delayed: Vec<ExchangeId>,
    key_only: bool,
    scratch: Scratch,
}

impl Routes {
    /// Sorted, each once.
    #[inline]
    pub fn queues(&self) -> &[QueueId] {
        &self.found.queues
    }

    /// The `x-delayed-message` exchanges that hold the message, and have not routed it yet.
    #[inline]
    pub fn delayed(&self) -> &[ExchangeId] {
        &self.delayed
    }

    /// Whether, `CC` and `BCC` aside, the exchange and the routing key alone decided the result,
    /// so that it holds for other messages until the topology changes.
    #[inline]
    pub fn depends_on_key_only(&self) -> bool {
        self.key_only
    }
}

impl<Q> Topology<Q> {
    /// Finds the exchange that a client publishes to.
    #[inline]
    pub fn resolve(&self, exchange_name: &[u8]) -> Result<ExchangeId, Refusal> {
        match self.exchange_id(exchange_name) {
            Some(id) if !self.exchange_by_id(id).internal => Ok(id),
            id => {
                let name = String::from_utf8_lossy(exchange_name);
                let exchange = Resource::exchange(&name, &self.vhost);
                Err(match id {
                    None => exchange.not_found(),
                    Some(_) => RefusalKind::AccessRefused
                        .because(format!("cannot publish to internal {exchange}")),
                })
            }
        }
    }

    /// Replaces what `routes` holds. Each exchange is passed at most once, so cycles end.
    pub fn route(&self, start: ExchangeId, input: &RouteInput<'_>, routes: &mut Routes) {
        routes.found.clear();
        routes.delayed.clear();
        routes.key_only = true;
        self.pass(start, input, routes);
        while let Some(id) = routes.found.pending.pop() {
            if id != start {
                self.pass(id, input, routes);
            }
        }
        routes.found.compact();
    }

    #[inline]
    fn pass(&self, id: ExchangeId, input: &RouteInput<'_>, routes: &mut Routes) {
        let exchange = &self.exchanges[id.0];
        if exchange.definition.kind == ExchangeKind::DelayedMessage {
            routes.key_only = false;
            if !input.release && delay_ms(input.properties).is_some() {
                routes.delayed.push(id);
                return;
            }
        }
        routes.key_only &= exchange.matcher.depends_on_key_only();
        let Routes { found, scratch, .. } = routes;
        found.matched = false;
        match &exchange.matcher {
            Matcher::QueueName => input.for_each_key(|key| {
                if let Some(&id) = str::from_utf8(key).ok().and_then(|key| self.queue_ids.get(key))
                {
                    found.add(Target::Queue(id));
                }
            }),
            Matcher::Direct(index) => input.for_each_key(|key| {
                if let Some(links) = index.get(key) {
                    links.add_to(found);
                }
            }),
            Matcher::Fanout(links) => links.add_to(found),
            Matcher::Topic(trie) => {
                input.for_each_key(|key| trie.find(key, &mut scratch.walk, found));
            }
            Matcher::Headers(index) => index.find(input.headers(), &mut scratch.conditions, found),
            Matcher::OneOf(pool) => pool.pick(input, &mut scratch.rng, found),
        }
        if !found.matched
            && let Some(alternate) = exchange.alternate.as_ref().and_then(|n| self.exchange_id(n))
        {
            found.add(Target::Exchange(alternate));
        }
    }
}
