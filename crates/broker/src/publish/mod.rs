//! Publishing and settling in bulk: a front door stages all that one read brought, then commits.

mod commit;
mod departures;
mod envelope;
mod staging;

use std::sync::Arc;

use leveret_core::access::Action;
use leveret_core::message::Message;
use leveret_core::queue::Settlement;
use leveret_core::refusal::Refusal;
use leveret_core::topology::{ExchangeId, ExchangeKind, ExtraKeys, RouteInput};
use leveret_core::units::Millis;
use leveret_wire::properties::Properties;
use parking_lot::{ArcRwLockReadGuard, RawRwLock};

pub use self::commit::{Commit, Committed};
pub(crate) use self::departures::Departures;
use self::envelope::Addressing;
use self::staging::Staging;
use crate::vhost::Tables;
use crate::{Client, LiveQueue, REPLY_TO, Subscription};

/// The names are at most 255 bytes each.
#[derive(Clone, Copy)]
pub struct Publication<'a> {
    pub exchange: &'a [u8],
    pub routing_key: &'a [u8],
    /// The bytes that `properties` were parsed from.
    pub raw_properties: &'a [u8],
    pub properties: &'a Properties<'a>,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routed {
    Somewhere,
    Nowhere,
}

/// Publishes and settlements that are yet to take effect. Reuse it: a commit leaves it empty.
#[derive(Default)]
pub struct Draft {
    staging: Staging,
    /// Held from the first publish on, so that a run of messages takes the lock once.
    tables: Option<(ArcRwLockReadGuard<RawRwLock, Tables>, Millis)>,
    /// The last exchange, which the client may write to, while `tables` is held.
    exchange: Option<ExchangeId>,
    exchange_name: Vec<u8>,
    /// The last routing key, and whether it leads where it did whatever else the message has.
    key: Vec<u8>,
    key_decides: bool,
}

impl Draft {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.staging.is_empty()
    }

    /// How many messages have been staged. [`Committed`] knows each by its number, from zero.
    pub fn publishes(&self) -> u32 {
        self.staging.next_ticket
    }

    /// The memory that the staged messages take, roughly.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.staging.bytes
    }

    #[inline]
    pub fn settle(&mut self, queue: &Arc<LiveQueue>, settlement: Settlement) {
        self.staging.settle(queue, settlement);
    }

    /// Has the queue give the consumer nothing more. [`Client::cancel`] must follow the commit.
    pub fn withdraw(&mut self, consumer: &Subscription) {
        self.staging.share(&consumer.queue).withdrawn.push(consumer.id);
    }

    /// Lets the client make other calls before the commit.
    pub fn suspend(&mut self) {
        (self.tables, self.exchange, self.key_decides) = (None, None, false);
    }
}

/// An empty vector points at no memory, and `memcmp` on that can take 100 ns with AVX-512.
#[inline]
pub(crate) fn same(kept: &[u8], name: &[u8]) -> bool {
    kept.len() == name.len() && (name.is_empty() || kept == name)
}

impl Client {
    /// Checks and routes a message. A refused one is not staged, and takes no number.
    #[inline]
    pub fn stage(
        &mut self,
        draft: &mut Draft,
        message: Publication<'_>,
    ) -> Result<Routed, Refusal> {
        let Publication { exchange, routing_key, raw_properties, properties, body } = message;
        let (tables, now) = draft.tables.get_or_insert_with(|| {
            self.grant.fresh(&self.node.accounts);
            (self.vhost.tables.read_arc(), self.node.now())
        });
        let exchange_id = match draft.exchange {
            Some(id) if same(&draft.exchange_name, exchange) => id,
            _ => {
                (draft.exchange, draft.key_decides) = (None, false);
                self.grant.check_publishing(exchange)?;
                let id = tables.topology.resolve(exchange)?;
                exchange.clone_into(&mut draft.exchange_name);
                *draft.exchange.insert(id)
            }
        };
        if let Some(claimed) = properties.user_id {
            self.grant.check_user_id(claimed)?;
        }
        let Addressing { envelope, has_copies } = Addressing::read(properties, *now)?;
        let message = Message { exchange, routing_key, properties: raw_properties, body, envelope };
        let staging = &mut draft.staging;
        let mut delayed = 0;
        if has_copies || !draft.key_decides || !same(&draft.key, routing_key) {
            let extra_keys = if has_copies { ExtraKeys::FromHeaders } else { ExtraKeys::None };
            let input = RouteInput { routing_key, properties, extra_keys, release: false };
            let definition = tables.topology.exchange_by_id(exchange_id);
            if definition.routes_as() == ExchangeKind::Topic {
                let mut allowed = Ok(());
                input.for_each_key(|key| {
                    if allowed.is_ok() {
                        allowed = self.grant.check_topic(Action::Write, &definition.name, key);
                    }
                });
                allowed?;
            }
            staging.aim(tables, exchange_id, &input, |_| true);
            delayed = staging.delay(tables, &message, properties, *now);
            draft.key_decides = !has_copies && staging.routes.depends_on_key_only();
            routing_key.clone_into(&mut draft.key);
        }
        let queues = staging.push(&message, properties.delivery_mode == Some(2));
        self.traffic.receive(body.len() as u64);
        self.traffic.routed += queues as u64;
        // No one is told of a reply whose requester has gone.
        let is_reply = || exchange.is_empty() && routing_key.starts_with(REPLY_TO.as_bytes());
        Ok(if queues + delayed > 0 || is_reply() { Routed::Somewhere } else { Routed::Nowhere })
    }

    pub fn commit(&mut self, draft: &mut Draft, mode: Commit) -> Committed {
        draft.suspend();
        let has_publishes = draft.publishes() > 0;
        self.node.work(|work| {
            let (mut committed, crowded) = self.node.commit(work, &mut draft.staging, mode);
            if has_publishes {
                // A crash could undo a deletion by which a message has missed its queue.
                committed.safe_at = committed.safe_at.max(self.vhost.tables.read().changed_at);
            }
            self.journaled = self.journaled.max(work.journaled).max(committed.safe_at);
            self.crowded = crowded.or(self.crowded.take());
            committed
        })
    }
}
