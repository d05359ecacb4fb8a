//! A blocking client on `amqprs`, with one short verb for each method.

mod channel;
mod connection;
mod consumer;
mod events;
mod fields;
mod message;
mod topology;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub use amqprs::{BasicProperties, FieldTable, FieldValue as Field};
pub use channel::Channel;
pub use connection::Connection;
pub use consumer::{Consumer, consumer};
pub use events::{Event, Returned};
pub use fields::IntoField;
pub(crate) use fields::table;
pub use message::{Delivery, Message, message};
pub use topology::{Counts, exchange, queue};

use super::wait::PATIENCE;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// `None` if patience runs out.
fn finish<T>(work: impl Future<Output = T>) -> Option<T> {
    RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, work).await.ok() })
}
