//! The life of a message as clients see it: expiry, limits, priorities, dead letters, delays,
//! retries, deduplication and order. What RabbitMQ has too passes against it; `support` says how.
//!
//! Tests assert order and that nothing comes early, never that something comes soon.

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod consumer_timeout;
mod dead_letter_headers;
mod dead_letter_routing;
mod deduplication;
mod delayed_exchange;
mod expiry;
mod fixtures;
mod hash_exchanges;
mod held_messages;
mod limits;
mod order_per_key;
mod priorities;
mod restarts;
mod retries;
mod unused_queues;
