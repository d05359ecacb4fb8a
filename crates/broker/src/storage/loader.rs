//! Reads messages back from segments, off the clients' threads, and bounds what stays in memory.

use std::collections::VecDeque;
use std::sync::Arc;

use leveret_core::lane::{Extent, LaneId, Load};
use leveret_store::StoreError;
use parking_lot::Mutex;
use tracing::error;

use crate::{Alarm, Budget, Chore, LiveQueue, Node, Pause, Signal};

/// A page is dropped this long after it was read. A slow consumer has it read again.
const CACHE_MS: u64 = 10_000;
const RETRY_MS: u64 = 5_000;

#[derive(Default)]
pub(crate) struct Loads {
    wanted: Mutex<VecDeque<(Arc<LiveQueue>, Load)>>,
    pub(super) signal: Signal,
}

impl Loads {
    pub(crate) fn request(&self, queue: &Arc<LiveQueue>, loads: &mut Vec<Load>) {
        self.wanted.lock().extend(loads.drain(..).map(|load| (queue.clone(), load)));
        self.signal.raise();
    }
}

struct Cached {
    queue: Arc<LiveQueue>,
    lane: LaneId,
    extent: Arc<Extent>,
    until: u64,
}

pub(super) struct Loader {
    node: Arc<Node>,
    /// The oldest first. Many have been settled, and so freed, since.
    cached: VecDeque<Cached>,
    cached_bytes: u64,
    /// Each with the time of its next try.
    failed: VecDeque<(u64, Arc<LiveQueue>, Load)>,
}

impl Loader {
    pub(super) fn new(node: Arc<Node>) -> Self {
        Self { node, cached: VecDeque::new(), cached_bytes: 0, failed: VecDeque::new() }
    }

    fn load(&mut self, queue: Arc<LiveQueue>, load: Load, now: u64) {
        let node = &self.node;
        let loaded = load.perform(&node.storage.shelf);
        let has_failed = node.change_paced(&queue, |state, step| {
            // An extent that has been settled or rewritten meanwhile may be gone from the disk.
            let is_wanted = load.extents().all(|extent| state.queue.holds(load.lane(), extent));
            match loaded {
                Err(cause) if is_wanted => {
                    let (first, last) = (load.offsets().start, load.offsets().end - 1);
                    let name = queue.resource();
                    let fault =
                        format!("cannot read messages {first} to {last} of {name}: {cause}");
                    if state.fault.is_none() {
                        error!("{fault}");
                    }
                    state.fault = Some(fault.into());
                    state.queue.wake_getters(step);
                    true
                }
                loaded => {
                    state.queue.loaded(loaded.unwrap_or_else(|_| load.abandon()), step);
                    state.fault.take_if(|_| !self.failed.iter().any(|(_, q, _)| q.id == queue.id));
                    false
                }
            }
        });
        if has_failed {
            self.failed.push_back((now + RETRY_MS, queue, load));
        } else if let Some(extent) = load.cached_extent().cloned() {
            self.cached_bytes += u64::from(extent.place.len);
            self.cached.push_back(Cached {
                queue,
                lane: load.lane(),
                extent,
                until: now + CACHE_MS,
            });
        }
    }

    fn evict(&mut self, now: u64) {
        let is_short = self.node.pressure.is_raised(Alarm::Memory);
        let most = if is_short { Budget::LEAST_CACHE } else { u64::MAX };
        let budget = self.node.settings.budget.cache.min(most);
        // The newest stays however large it is, for whoever is waiting to get at it.
        while let Some(oldest) = self.cached.front()
            && (oldest.until <= now || (self.cached_bytes > budget && self.cached.len() > 1))
        {
            oldest.queue.state.lock().queue.evict(oldest.lane, &oldest.extent);
            self.cached_bytes -= u64::from(oldest.extent.place.len);
            self.cached.pop_front();
        }
    }
}

impl Chore for Loader {
    fn name(&self) -> &'static str {
        "loader"
    }

    fn signal(&self) -> &Signal {
        &self.node.storage.loads.signal
    }

    fn step(&mut self) -> Result<Pause, StoreError> {
        let now = self.node.steady_millis();
        self.evict(now);
        let retry = self.failed.pop_front_if(|(at, ..)| *at <= now);
        let next = retry.map(|(_, queue, load)| (queue, load));
        if let Some((queue, load)) =
            next.or_else(|| self.node.storage.loads.wanted.lock().pop_front())
        {
            self.load(queue, load, now);
            return Ok(Pause::None);
        }
        let is_idle = self.cached.is_empty() && self.failed.is_empty();
        Ok(if is_idle { Pause::UntilSignal } else { Pause::millis(1000) })
    }
}
