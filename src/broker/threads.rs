//! Runs a node: its chores on a thread each, its connections on a runtime, until told to stop.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use leveret_broker::{Chore, Chores, Node};
use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::{Notify, watch};

use super::BrokerError;
use super::doors::OpenDoors;
use crate::machine;

/// How long clients have to take their `connection.close` and leave.
const FAREWELL: Duration = Duration::from_secs(1);
const MEMORY_CHECK: Duration = Duration::from_millis(100);

pub(super) struct Threads {
    pub(super) node: Arc<Node>,
    pub(super) chores: Chores,
    pub(super) runtime: Runtime,
    pub(super) doors: OpenDoors,
    /// Set by the broker's owner, by an administrator, or by a chore that has failed.
    pub(super) stopping: watch::Sender<bool>,
}

impl Threads {
    pub(super) fn run(self) -> Result<(), BrokerError> {
        let Self { node, mut chores, runtime, doors, stopping } = self;
        let (is_over, failure) = (AtomicBool::new(false), Mutex::new(None));
        let fail = |error| {
            failure.lock().get_or_insert(error);
            stopping.send_replace(true);
        };
        thread::scope(|scope| {
            for chore in chores.iter_mut() {
                let thread = thread::Builder::new().name(chore.name().into());
                let started =
                    thread.spawn_scoped(scope, || drive(chore, &is_over).unwrap_or_else(fail));
                started
                    .map(drop)
                    .map_err(BrokerError::system("start a thread"))
                    .unwrap_or_else(fail);
            }
            runtime.spawn(demand_syncs(node.clone()));
            runtime.block_on(serve(&node, doors, stopping.subscribe()));
            // Connections that are left give back what they hold as their tasks are dropped.
            drop(runtime);
            is_over.store(true, SeqCst);
            node.wake_chores();
        });
        match failure.into_inner() {
            Some(error) => Err(error),
            None => Ok(chores.finish()?),
        }
    }
}

fn drive(chore: &mut dyn Chore, is_over: &AtomicBool) -> Result<(), BrokerError> {
    if chore.is_urgent() {
        machine::shorten_time_slice();
    }
    while !is_over.load(SeqCst) {
        let step = catch_unwind(AssertUnwindSafe(|| chore.step()));
        chore.signal().wait(step.map_err(|_| BrokerError::Panicked)??);
    }
    Ok(())
}

/// As a task among the connections', it runs once those that are ready have had their turn.
async fn demand_syncs(node: Arc<Node>) {
    let reminder = Arc::new(Notify::new());
    let sender = reminder.clone();
    node.gather_syncs(move || sender.notify_one());
    loop {
        reminder.notified().await;
        tokio::task::yield_now().await;
        node.demand_sync();
    }
}

/// Watches how much the connections' threads work.
#[derive(Default)]
struct Activity {
    worked: Duration,
    was_busy: bool,
}

impl Activity {
    /// Whether they were busy before the last call, and have been idle since.
    fn has_just_ceased(&mut self) -> bool {
        let metrics = Handle::current().metrics();
        let workers = 0..metrics.num_workers();
        let worked = workers.map(|worker| metrics.worker_total_busy_duration(worker)).sum();
        let is_busy = worked - std::mem::replace(&mut self.worked, worked) > MEMORY_CHECK / 20;
        std::mem::replace(&mut self.was_busy, is_busy) && !is_busy
    }
}

async fn serve(node: &Node, mut doors: OpenDoors, mut stopping: watch::Receiver<bool>) {
    let mut activity = Activity::default();
    loop {
        if activity.has_just_ceased() || machine::resident_memory() > node.settings().memory_limit {
            // The allocator would keep freed pages until its next busy spell. Most are a worker's.
            _ = tokio::spawn(async { mimalloc::collect(true) }).await;
        }
        node.report_memory(machine::resident_memory());
        if tokio::time::timeout(MEMORY_CHECK, stopping.wait_for(|stop| *stop)).await.is_ok() {
            break;
        }
    }
    doors.listeners.shutdown().await;
    node.begin_stop();
    let started = Instant::now();
    while doors.has_connections() && started.elapsed() < FAREWELL {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}
