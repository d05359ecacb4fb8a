//! A small AMQP client: many non-blocking connections on one thread, each with one channel.

mod address;
mod connection;
mod errands;
mod pool;
mod session;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

pub use address::Address;
pub use connection::Connection;
pub use errands::{Errand, Errands};
pub use pool::{Context, IDLE_WAIT, Opening, Pool};
pub use session::{CHANNEL, Event, Outbox};

use crate::PerfError;

/// Where connections go, and what ends the wait for them.
#[derive(Clone)]
pub struct Broker {
    address: Address,
    stall_timeout: Duration,
    interrupted: Arc<AtomicBool>,
    epoch: Instant,
}

impl Broker {
    pub fn new(address: Address, stall_timeout: Duration) -> Result<Self, PerfError> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { address, stall_timeout, interrupted, epoch: Instant::now() })
    }

    /// For cleaning up after an interruption.
    pub fn ignoring_interruption(&self) -> Self {
        Self { interrupted: Arc::default(), ..self.clone() }
    }

    /// Nanoseconds since the run began.
    pub fn now_ns(&self) -> u64 {
        self.epoch.elapsed().as_nanos() as u64
    }
}
