//! Moves dead letters, and delayed messages that are due, on to their next queues.
//!
//! A message leaves its queue in the same record in which it arrives.

use std::sync::Arc;

use leveret_core::death::{Death, Obituary, is_cycle};
use leveret_core::lane::Receipt;
use leveret_core::message::{Envelope, Message, Origin, edit_headers};
use leveret_core::queue::{ACQUIRED_COUNT, DELIVERY_COUNT, Departure, Fate};
use leveret_core::rules::{DeadLetterRoute, DeathReason};
use leveret_core::step::Step;
use leveret_core::topology::{ExtraKeys, RouteInput, delay_ms};
use leveret_core::units::Millis;
use leveret_wire::properties::Properties;
use leveret_wire::table::Value;

use super::Commit;
use super::envelope::Addressing;
use super::staging::Staging;
use crate::queue::{State, Work};
use crate::statistics::Deaths;
use crate::vhost::Tables;
use crate::{LiveQueue, Node};

/// After this many rounds the timers' thread takes over, so that no client waits for long.
const MOST_ROUNDS: usize = 4;

/// Buffers that one thread reuses.
#[derive(Default)]
pub(crate) struct Departures {
    staging: Staging,
    obituary: Obituary,
    edited: Vec<u8>,
}

/// What is left to do in the queue that messages have departed from.
pub(super) struct Departed {
    receipts: Vec<Receipt>,
    deaths: Deaths,
}

impl Departed {
    pub(super) fn finish(self, state: &mut State, step: &mut Step) {
        self.receipts.iter().for_each(|receipt| state.queue.departed(receipt, step));
        state.deaths += self.deaths;
        state.is_departing = false;
    }
}

impl Node {
    pub(crate) fn route_departures(&self, work: &mut Work) {
        let mut buffers = work.departures.take().unwrap_or_default();
        let rounds = if work.is_chore { 1 } else { MOST_ROUNDS };
        for _ in 0..rounds {
            for queue in std::mem::take(&mut work.departing) {
                self.depart(work, &queue, &mut buffers);
            }
        }
        work.departures = Some(buffers);
        for queue in work.departing.drain(..) {
            self.timers.reschedule(&queue, &mut queue.state.lock().scheduled, work.step.now);
        }
    }

    fn depart(&self, work: &mut Work, queue: &Arc<LiveQueue>, buffers: &mut Departures) {
        let mut state = queue.state.lock();
        // One thread at a time, which keeps them in order.
        if !state.queue.has_departures() || std::mem::replace(&mut state.is_departing, true) {
            return;
        }
        let (departures, route) =
            (state.queue.take_departures(), state.queue.rules().dead_letter.clone());
        drop(state);

        let (tables, now) = (queue.vhost.tables.read(), work.step.now);
        let (mut deaths, mut unroutable) = (Deaths::default(), 0);
        for departure in &departures {
            match (departure.fate, &route) {
                (Fate::Due, _) => {
                    unroutable += u64::from(!buffers.release(&tables, queue, departure, now))
                }
                (Fate::Dead(reason), Some(route)) => {
                    let arrives =
                        buffers.dead_letter(&tables, queue, departure, route, reason, now);
                    let counts =
                        if arrives { &mut deaths.dead_lettered } else { &mut deaths.dropped };
                    counts[reason as usize] += 1;
                }
                (Fate::Dead(reason), None) => deaths.dropped[reason as usize] += 1,
            }
        }
        drop(tables);
        if unroutable > 0 {
            self.totals.lock().traffic.unroutable_dropped += unroutable;
        }
        let receipts = departures.into_iter().filter_map(|departure| departure.receipt).collect();
        buffers.staging.share(queue).departed = Some(Departed { receipts, deaths });
        if let (_, Some(crowded)) = self.commit(work, &mut buffers.staging, Commit::EachAlone) {
            queue.state.lock().outlet = Arc::downgrade(&crowded);
        }
    }
}

fn extra_keys(origin: Origin) -> ExtraKeys {
    if origin == Origin::RekeyedDeadLetter { ExtraKeys::None } else { ExtraKeys::FromHeaders }
}

impl Departures {
    /// Says whether it goes anywhere.
    fn dead_letter(
        &mut self,
        tables: &Tables,
        queue: &LiveQueue,
        &Departure { ref stored, survived_crash, .. }: &Departure,
        route: &DeadLetterRoute,
        reason: DeathReason,
        now: Millis,
    ) -> bool {
        let exchange = route.exchange.as_bytes();
        let Some(exchange_id) = tables.topology.exchange_id(exchange) else { return false };
        let dead = stored.message();
        let mut properties = dead.parsed_properties();
        if dead.envelope.attempts.is_some() {
            let uncounted = [(DELIVERY_COUNT, None), (ACQUIRED_COUNT, None)];
            let edited = edit_headers(&properties, &uncounted, &mut self.edited);
            properties = Properties::parse(edited).unwrap_or_default();
        }
        let Envelope { origin, has_blind_copies, priority, .. } = dead.envelope;
        let is_rekeyed = route.routing_key.is_some() || origin == Origin::RekeyedDeadLetter;
        let next_origin = if is_rekeyed { Origin::RekeyedDeadLetter } else { Origin::DeadLetter };
        let letter = Message {
            exchange,
            routing_key: route.routing_key.as_deref().unwrap_or(dead.routing_key),
            properties: self.obituary.write(Death {
                queue: queue.name(),
                reason,
                now,
                exchange: dead.exchange,
                routing_key: dead.routing_key,
                extra_keys: extra_keys(origin),
                properties: &properties,
                trusted_history: origin != Origin::Client,
            }),
            body: dead.body,
            envelope: Envelope {
                origin: next_origin,
                has_blind_copies,
                survived_crash,
                priority,
                ..Envelope::default()
            },
        };
        let properties = &letter.parsed_properties();
        let (routing_key, extra_keys) = (letter.routing_key, extra_keys(next_origin));
        let input = RouteInput { routing_key, properties, extra_keys, release: false };
        self.staging.aim(tables, exchange_id, &input, |target| {
            reason == DeathReason::Rejected || !is_cycle(properties, target.name())
        });
        let delayed = self.staging.delay(tables, &letter, properties, now);
        delayed + self.staging.push(&letter, stored.batch.is_persistent()) > 0
    }

    /// Routes a message whose `x-delay` is over. Says whether it goes anywhere.
    fn release(
        &mut self,
        tables: &Tables,
        line: &LiveQueue,
        &Departure { ref stored, survived_crash, .. }: &Departure,
        now: Millis,
    ) -> bool {
        let Some(exchange_id) = tables.topology.exchange_id(line.name().as_bytes()) else {
            return false;
        };
        let held = stored.message();
        let properties = held.parsed_properties();
        // As the plugin did: it tells consumers of the delay, and no exchange holds it again.
        let waited = delay_ms(&properties).map_or(0, |delay| -(delay as i64));
        let waited = i32::try_from(waited).map_or(Value::I64(waited), Value::I32);
        let own_due = || Addressing::read(&properties, now).ok()?.envelope.due;
        let due = if held.envelope.origin == Origin::Client { own_due() } else { None };
        let message = Message {
            properties: edit_headers(&properties, &[("x-delay", Some(waited))], &mut self.edited),
            envelope: Envelope { due, survived_crash, ..held.envelope },
            ..held
        };
        let (routing_key, extra_keys) = (held.routing_key, extra_keys(held.envelope.origin));
        let input = RouteInput { routing_key, properties: &properties, extra_keys, release: true };
        self.staging.aim(tables, exchange_id, &input, |_| true);
        self.staging.push(&message, properties.delivery_mode == Some(2)) > 0
    }
}
