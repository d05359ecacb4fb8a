//! What the integration tests share: a broker to talk to, and two clients.
//!
//! `client` is a blocking face on `amqprs`, whose codec owes nothing to ours. `raw` is a bare
//! socket, for what a client library cannot send or show. Both panic on anything unexpected.
//!
//! Each test starts its own broker, unless `LEVERET_TEST_URL` names a running one, which must have
//! default settings, the user `guest` included:
//!
//! ```sh
//! LEVERET_TEST_URL=amqp://guest:guest@127.0.0.1:5672 cargo test --test behaviour
//! ```

#![allow(dead_code, unused_imports, unused_macros, reason = "each test binary uses its own part")]

mod broker;
mod client;
mod close;
pub mod ids;
pub mod raw;
mod wait;

pub use broker::{Broker, Name, external_url, leveret_only, report_skipped, with_restarts};
pub use client::*;
pub use close::{Close, channel_error, connection_error, the_exchange, the_queue};
pub use wait::{PATIENCE, eventually};
