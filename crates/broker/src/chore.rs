//! Background work as step functions, for threads or a simulator to drive.

use std::time::Duration;

use leveret_store::StoreError;
use parking_lot::{Condvar, Mutex};

pub trait Chore: Send {
    fn name(&self) -> &'static str;

    /// Whether clients wait for its steps, which take little CPU.
    fn is_urgent(&self) -> bool {
        false
    }

    /// Raised when there is something new to do.
    fn signal(&self) -> &Signal;

    /// Does a bounded amount of work. After an error the node cannot go on.
    fn step(&mut self) -> Result<Pause, StoreError>;
}

/// How long to wait before the next step, unless the signal is raised first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    None,
    For(Duration),
    UntilSignal,
}

impl Pause {
    pub(crate) const fn millis(span: u64) -> Self {
        Self::For(Duration::from_millis(span))
    }
}

/// Wakes one thread. It stays raised until that thread next waits.
#[derive(Debug, Default)]
pub struct Signal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn raise(&self) {
        *self.raised.lock() = true;
        self.changed.notify_one();
    }

    pub fn wait(&self, pause: Pause) {
        let mut raised = self.raised.lock();
        match pause {
            Pause::For(span) if !*raised => _ = self.changed.wait_for(&mut raised, span),
            Pause::UntilSignal if !*raised => self.changed.wait(&mut raised),
            _ => {}
        }
        *raised = false;
    }
}
