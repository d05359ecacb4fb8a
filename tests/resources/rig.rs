//! A node on a simulated disk, with its threads and an AMQP listener. No one reports its memory.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Instant, SystemTime};

use leveret::config::Config;
use leveret_broker::{Budget, Chores, Clock, Node, Settings};
use leveret_core::access::{PasswordHash, Permission, User};
use leveret_core::units::Millis;
use leveret_net::Listener;
use leveret_serve_amqp::{Options, Server};
use leveret_store::Disk;
use leveret_store::simulated::SimulatedDisk;
use tokio::runtime::{Builder, Runtime};

use crate::support::{Broker, PATIENCE};

pub const MIB: u64 = 1 << 20;
pub const DISK_BYTES: u64 = 16 * MIB;
pub const MEMORY_LIMIT: u64 = 64 * MIB;

/// Its steady time runs ten times too fast, so that periodic work comes round sooner.
struct HastyClock(Instant);

impl Clock for HastyClock {
    fn now(&self) -> Millis {
        Millis(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64)
    }

    fn steady_micros(&self) -> u64 {
        10 * self.0.elapsed().as_micros() as u64
    }
}

pub struct Rig {
    pub disk: SimulatedDisk,
    pub node: Arc<Node>,
    pub broker: Broker,
    runtime: Option<Runtime>,
    is_over: Arc<AtomicBool>,
    chores: Option<JoinHandle<Chores>>,
}

/// What `leveret` would choose for a disk of [`DISK_BYTES`].
pub fn settings() -> Settings {
    let budget = Budget::fit(MEMORY_LIMIT, DISK_BYTES);
    Settings {
        memory_limit: MEMORY_LIMIT,
        disk_free_limit: DISK_BYTES / 10,
        disk_reserve: budget.disk_reserve(),
        budget,
        ..Settings::default()
    }
}

impl Rig {
    pub fn new(capacity: u64, settings: Settings) -> Self {
        let disk = SimulatedDisk::new(1);
        disk.set_capacity(capacity);
        let rig = Self::on(disk, settings);
        let (node, name) = (&rig.node, "guest");
        node.put_vhost("/", |_| ()).unwrap();
        let password = PasswordHash::new(name, node.settings().hashing);
        node.put_user(User { name: name.into(), password, tags: vec![], limits: <_>::default() });
        node.set_permission(name, "/", Permission::new(".*", ".*", ".*").unwrap()).unwrap();
        node.finish_first_start();
        rig
    }

    pub fn on(disk: SimulatedDisk, settings: Settings) -> Self {
        let clock = Arc::new(HastyClock(Instant::now()));
        let (node, chores) = Node::open(Arc::new(disk.clone()), clock, settings).unwrap();
        let is_over = Arc::new(AtomicBool::new(false));
        let chores = Some(drive(chores, is_over.clone()));
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let broker = listen(&node, &runtime);
        Self { disk, node, broker, runtime: Some(runtime), is_over, chores }
    }

    pub fn free_bytes(&self) -> u64 {
        self.disk.free_bytes().unwrap()
    }

    pub fn bytes_in(&self, folder: &str) -> u64 {
        self.disk.list(folder).unwrap().iter().map(|file| file.len).sum()
    }

    /// As another program would, in one go.
    pub fn take_all_free_space(&self) {
        const HUGE: u64 = 1 << 40;
        self.disk.set_capacity(HUGE);
        self.disk.set_capacity(HUGE - self.free_bytes());
    }

    pub fn has_disk_alarm(&self) -> bool {
        self.node.resources().disk_alarm
    }

    /// Stops cleanly, and gives the disk as the next process finds it.
    pub fn stop(mut self) -> SimulatedDisk {
        self.halt().expect("no chore should fail").finish().unwrap();
        self.disk.restart_process()
    }

    fn halt(&mut self) -> Option<Chores> {
        self.node.begin_stop();
        self.runtime = None;
        self.is_over.store(true, SeqCst);
        self.node.wake_chores();
        self.chores.take()?.join().ok()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let has_failed = self.chores.is_some() && self.halt().is_none();
        assert!(!has_failed || thread::panicking(), "a chore has failed");
    }
}

fn drive(mut chores: Chores, is_over: Arc<AtomicBool>) -> JoinHandle<Chores> {
    thread::spawn(move || {
        thread::scope(|scope| {
            for chore in chores.iter_mut() {
                scope.spawn(|| {
                    while !is_over.load(SeqCst) {
                        let pause = chore.step().unwrap();
                        chore.signal().wait(pause);
                    }
                });
            }
        });
        chores
    })
}

fn listen(node: &Arc<Node>, runtime: &Runtime) -> Broker {
    let config = Config::default();
    let options = Options {
        mechanisms: config.auth_mechanisms,
        handshake_timeout: PATIENCE,
        heartbeat_secs: 0,
        frame_max: config.frame_max,
        channel_max: config.channel_max,
        max_message_size: config.max_message_size,
        consumer_max_per_channel: None,
        max_transaction_bytes: config.max_message_size,
    };
    let server = Arc::new(Server { node: node.clone(), options });
    let listener =
        Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), config.tcp, None, false).unwrap();
    let url = format!("amqp://guest:guest@{}", listener.local_addr());
    runtime.spawn(listener.run(PATIENCE, move |stream, peer| server.clone().serve(stream, peer)));
    Broker::at(&url)
}
