//! Leveret as a library: start a whole broker inside your own process.
//!
//! ```
//! let broker = leveret::Broker::start_temporary()?;
//! let url = broker.amqp_url(); // For any AMQP 0-9-1 client.
//! assert!(url.starts_with("amqp://guest:guest@127.0.0.1:"));
//! # Ok::<(), leveret::BrokerError>(())
//! ```

mod broker;
pub mod config;
pub mod logging;
pub mod machine;

pub use broker::{Broker, BrokerError};
