//! A node with its disk, clock and chores. Nothing happens unless a test makes it.

mod client;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use leveret_broker::{Budget, Chores, Client, Clock, Login, Node, Pause, Settings, StoreError};
use leveret_core::units::Millis;
use leveret_store::Limits;
use leveret_store::simulated::SimulatedDisk;

pub use self::client::{Consumer, binding};

pub const START: u64 = 1_800_000_000_000;
const KIB: u64 = 1 << 10;

/// Deadlines follow the wall clock and housekeeping the steady one, so each can run alone.
struct FakeClock {
    wall_ms: AtomicU64,
    steady_ms: AtomicU64,
}

impl Clock for FakeClock {
    fn now(&self) -> Millis {
        Millis(self.wall_ms.load(Relaxed))
    }

    fn steady_micros(&self) -> u64 {
        self.steady_ms.load(Relaxed) * 1000
    }
}

pub struct Machine {
    pub disk: SimulatedDisk,
    pub node: Arc<Node>,
    pub client: Client,
    chores: Chores,
    clock: Arc<FakeClock>,
    schedule: Rng,
}

/// So small that a few messages reach every limit.
fn tiny_budget(rng: &mut Rng) -> Budget {
    Budget {
        memory: KIB << rng.u8(2..9),
        backlog: KIB << rng.u8(0..7),
        cache: KIB << rng.u8(4..10),
        unsynced: 64 * KIB,
        checkpoint: KIB << rng.u8(3..8),
        files: Limits {
            journal_file_bytes: 64 * KIB,
            journal_spare_files: 2,
            segment_file_bytes: KIB << rng.u8(4..8),
        },
    }
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        Self::open(SimulatedDisk::new(seed), START, seed).unwrap()
    }

    pub fn open(disk: SimulatedDisk, now: u64, seed: u64) -> Result<Self, StoreError> {
        Self::open_with(disk, now, seed, tiny_budget)
    }

    pub fn with_budget(budget: Budget) -> Self {
        Self::open_with(SimulatedDisk::new(0), START, 0, |_| budget).unwrap()
    }

    fn open_with(
        disk: SimulatedDisk,
        now: u64,
        seed: u64,
        budget: impl FnOnce(&mut Rng) -> Budget,
    ) -> Result<Self, StoreError> {
        // The node draws its salts from this thread's generator.
        fastrand::seed(seed);
        let mut schedule = Rng::with_seed(seed).fork();
        let clock = Arc::new(FakeClock { wall_ms: now.into(), steady_ms: 0.into() });
        let settings = Settings { budget: budget(&mut schedule), ..Settings::default() };
        let (node, chores) = Node::open(Arc::new(disk.clone()), clock.clone(), settings)?;
        if node.vhost("/").is_none() {
            node.put_vhost("/", |_| ()).unwrap();
        }
        let client = Client::new(&node, Login::Operator, "/").unwrap();
        Ok(Self { disk, node, client, chores, clock, schedule })
    }

    pub fn stop(self) -> Result<(), StoreError> {
        self.node.begin_stop();
        drop(self.client);
        self.chores.finish()
    }

    pub fn now(&self) -> u64 {
        self.node.now().0
    }

    pub fn set_time(&self, now: u64) {
        self.clock.wall_ms.store(now, Relaxed);
    }

    /// Says whether the chore has more to do at once. Only a dead disk may make it fail.
    pub fn step(&mut self, name: &str) -> bool {
        if self.disk.is_dead() {
            return false;
        }
        let chore = self.chores.iter_mut().find(|chore| chore.name() == name).unwrap();
        let pause = chore.step().inspect_err(|error| assert!(self.disk.is_dead(), "{error}"));
        matches!(pause, Ok(Pause::None))
    }

    /// Steps one of `chores`, perhaps after long enough for a checkpoint or a sweep to be due.
    fn step_one_of(&mut self, chores: &[&str]) {
        let span = self.schedule.choice([0, 0, 0, 0, 5, 30, 30, 300, 2_000, 10_000]).unwrap();
        self.clock.steady_ms.fetch_add(span, Relaxed);
        let name = self.schedule.choice(chores).unwrap();
        self.step(name);
    }

    pub fn step_any(&mut self) {
        self.step_one_of(&["journal", "journal-files", "loader", "timers", "housekeeper"]);
    }

    /// Work that no client can see.
    pub fn step_storage(&mut self) {
        self.step_one_of(&["journal", "journal-files", "housekeeper", "housekeeper"]);
    }

    /// Timers wait while storage is far behind, so this lets it catch up first.
    fn step_timers(&mut self) -> bool {
        let budget = self.node.settings().budget;
        let most = (2 * budget.memory).min(16 * budget.backlog);
        while self.node.resources().unspilled_bytes > most && self.step("housekeeper") {}
        if self.node.journaled().0 - self.node.synced().0 > 2 * budget.unsynced {
            assert!(self.node.sync().is_ok() || self.disk.is_dead());
        }
        self.step("timers")
    }

    /// Until no timer is due and no read is wanted, with storage at work in between.
    pub fn catch_up(&mut self) {
        for _ in 0..10_000 {
            while self.step_timers() {}
            if !self.step("loader") {
                return;
            }
            if self.schedule.u8(..8) == 0 {
                self.step_storage();
            }
        }
        panic!("the node never stops reading");
    }

    /// Long enough for everything to be written out, compacted or given back.
    pub fn idle(&mut self) {
        for _ in 0..4 {
            self.clock.steady_ms.fetch_add(10_000, Relaxed);
            for name in ["loader", "timers", "journal", "housekeeper"] {
                while self.step(name) {}
            }
        }
    }

    /// The paths and sizes of the files in `folder`.
    pub fn files(&self, folder: &str) -> Vec<(String, u64)> {
        let files = leveret_store::Disk::list(&self.disk, folder).unwrap().into_iter();
        files.map(|file| (format!("{folder}/{}", file.name), file.len)).collect()
    }

    /// For a node whose queues are empty.
    pub fn assert_gives_everything_back(&mut self) {
        self.set_time(self.now() + 365 * 86_400_000);
        self.idle();
        assert_eq!(self.files("segments"), []);
        let journal = self.files("journal");
        assert!(journal.len() <= 4, "more than the salt, two files and a spare: {journal:?}");
        assert_eq!(self.node.resources().unspilled_bytes, 0);
    }
}
