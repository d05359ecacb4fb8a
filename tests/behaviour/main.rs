//! AMQP 0-9-1 as clients see it. The same tests pass against RabbitMQ, which shows that what they
//! expect is right; `support` says how to point them at it.

#[path = "../support/mod.rs"]
mod support;

mod bad_clients;
mod bad_content;
mod bad_frames;
mod channels;
mod confirms;
mod consumers;
mod content;
mod exchange_chains;
mod exchanges;
mod handshake;
mod heartbeats;
mod prefetch;
mod publishing;
mod queue_arguments;
mod queue_lifetime;
mod queues;
mod reply_to;
mod routing;
mod settling;
mod syncing;
mod transactions;
mod wire_order;
