//! What a node is started with.

use leveret_core::access::Hashing;
use leveret_store::Limits;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Settings {
    pub node_name: String,
    pub cluster_name: Option<String>,
    /// Users who may connect only from this machine.
    pub loopback_users: Vec<String>,
    pub hashing: Hashing,
    pub default_queue_type: String,
    pub connection_max: Option<u64>,
    pub vhost_max: Option<u64>,
    /// Publishers are blocked while the process is larger than this.
    pub memory_limit: u64,
    /// Publishers are blocked while less than this is free.
    pub disk_free_limit: u64,
    /// Disk space that is set aside, so that consumers can drain a full disk.
    pub disk_reserve: u64,
    pub budget: Budget,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            node_name: "leveret@localhost".into(),
            cluster_name: None,
            loopback_users: Vec::new(),
            hashing: Hashing::default(),
            default_queue_type: "classic".into(),
            connection_max: None,
            vhost_max: None,
            memory_limit: u64::MAX,
            disk_free_limit: 0,
            disk_reserve: 0,
            budget: Budget::fit(u64::MAX, u64::MAX),
        }
    }
}

/// How much each buffer between a publisher and the disk may hold, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Messages in memory. Past this they are spilled, and at twice this publishers wait.
    pub memory: u64,
    /// One queue's messages that no consumer will want soon. Past this they are spilled, and at
    /// twice this its publishers wait. At sixteen times, so do dead letters and due messages.
    pub backlog: u64,
    /// Messages read back from segments.
    pub cache: u64,
    /// Records that wait to be synced. Past this publishers wait.
    pub unsynced: u64,
    /// The journal between checkpoints. A message that is four times as far behind is spilled,
    /// and publishers wait while a restart would replay sixteen times as much.
    pub checkpoint: u64,
    pub files: Limits,
}

impl Budget {
    /// What one consumer reads ahead. With less, it would read the same pages again and again.
    pub(crate) const LEAST_CACHE: u64 = 2 * MIB;

    /// Shrinks to suit a small container or disk.
    pub fn fit(memory_limit: u64, disk_bytes: u64) -> Self {
        // Replay holds the journal's unsettled messages in memory, so memory bounds it too.
        let checkpoint = (disk_bytes / 64).min(memory_limit / 32).clamp(256 * KIB, 32 * MIB);
        let memory = (memory_limit / 8).clamp(MIB, 96 * MIB);
        Self {
            memory,
            backlog: (memory / 8).min(MIB),
            cache: (memory_limit / 8).clamp(Self::LEAST_CACHE, 512 * MIB),
            unsynced: (memory / 4).min(checkpoint),
            checkpoint,
            files: Limits {
                journal_file_bytes: (disk_bytes / 128).clamp(256 * KIB, 8 * MIB),
                segment_file_bytes: (disk_bytes / 64).clamp(MIB, 32 * MIB),
                ..Limits::default()
            },
        }
    }

    /// Enough for the records that wait when the disk fills, acknowledgements and a checkpoint.
    pub fn disk_reserve(&self) -> u64 {
        self.unsynced + (4 * self.files.journal_file_bytes).min(8 * MIB)
    }

    pub(crate) fn longest_pin(&self) -> u64 {
        4 * self.checkpoint
    }

    pub(crate) fn longest_replay(&self) -> u64 {
        16 * self.checkpoint
    }
}
