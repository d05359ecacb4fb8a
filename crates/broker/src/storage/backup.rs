//! Copies the running node: the files that a restart would read, as they were at one moment.
//!
//! The housekeeper pins them between two checkpoints, and the caller's thread sends them.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use leveret_store::{Chunk, PinnedFile, StoreError};
use parking_lot::Mutex;
use tar::{EntryType, Header};
use tracing::{info, warn};

use super::housekeeper::Housekeeper;
use super::space::tolerate_full_disk;
use crate::Node;

const TAR_BLOCK_BYTES: usize = 512;
/// How long the space that a backup holds may be what blocks publishers.
const GRACE_MS: u64 = 5_000;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot send the backup: {0}; check whatever receives it, and try again")]
    Output(#[from] io::Error),
    #[error(
        "the backup held disk space that publishers were waiting for; \
         free some space or back up to a faster target, and try again"
    )]
    Crowded,
    #[error("the node is stopping; copy its data folder once it has stopped")]
    Stopping,
}

/// Where the housekeeper sends what it has pinned.
pub(super) type Request = Sender<Result<Arc<Snapshot>, StoreError>>;

/// The files that are still to be sent, in order. Emptied early if their space is needed.
pub(super) struct Snapshot(Mutex<VecDeque<PinnedFile>>);

impl Snapshot {
    fn with_next<T>(&self, read: impl FnOnce(&PinnedFile) -> T) -> Result<T, BackupError> {
        self.0.lock().front().map(read).ok_or(BackupError::Crowded)
    }

    fn obsolete_bytes(&self) -> u64 {
        self.0.lock().iter().filter(|file| file.is_obsolete()).map(PinnedFile::bytes).sum()
    }
}

/// The backups that are under way.
#[derive(Default)]
pub(super) struct Backups {
    snapshots: Vec<Weak<Snapshot>>,
    crowding_since: Option<u64>,
}

impl Node {
    /// Writes a data folder as a tar archive, whose last entry is `checkpoint`. A node that starts
    /// from it has all that was confirmed before this call. Blocks, and needs the chores to run.
    pub fn backup(&self, out: impl Write) -> Result<(), BackupError> {
        self.send_archive(out)
            .map(|bytes| info!(bytes, "sent a backup"))
            .inspect_err(|cause| warn!("a backup failed: {cause}"))
    }

    fn snapshot(&self) -> Result<Arc<Snapshot>, BackupError> {
        let (request, reply) = channel();
        self.storage.backup_requests.send(request).map_err(|_| BackupError::Stopping)?;
        self.storage.housekeeping.raise();
        loop {
            // A housekeeper that has failed never answers.
            match reply.recv_timeout(Duration::from_millis(100)) {
                Ok(snapshot) => return Ok(snapshot?),
                Err(RecvTimeoutError::Timeout) if !self.is_stopping() => {}
                Err(_) => return Err(BackupError::Stopping),
            }
        }
    }

    fn send_archive(&self, mut out: impl Write) -> Result<u64, BackupError> {
        let snapshot = self.snapshot()?;
        let (files, mut chunk, mut total) = (snapshot.0.lock().len(), Chunk::default(), 0);
        for _ in 0..files {
            let (path, len) = snapshot.with_next(|file| (file.path().to_owned(), file.bytes()))?;
            out.write_all(self.tar_header(&path, len)?.as_bytes())?;
            let mut offset = 0;
            while offset < len {
                if self.is_stopping() {
                    return Err(BackupError::Stopping);
                }
                let bytes = snapshot.with_next(|file| file.read(offset, &mut chunk))??;
                out.write_all(bytes)?;
                offset += bytes.len() as u64;
            }
            snapshot.0.lock().pop_front();
            let padding = len.next_multiple_of(TAR_BLOCK_BYTES as u64) - len;
            out.write_all(&[0; TAR_BLOCK_BYTES][..padding as usize])?;
            total += len;
        }
        // `tar::Builder` would write this end mark after a failure too.
        out.write_all(&[0; 2 * TAR_BLOCK_BYTES])?;
        out.flush()?;
        Ok(total)
    }

    fn tar_header(&self, path: &str, len: u64) -> io::Result<Header> {
        let mut header = Header::new_gnu();
        header.set_path(path)?;
        header.set_entry_type(EntryType::Regular);
        header.set_size(len);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.now().0 / 1000);
        header.set_cksum();
        Ok(header)
    }
}

impl Housekeeper {
    pub(super) fn serve_backups(&mut self, now: u64) -> Result<(), StoreError> {
        if let Ok(request) = self.backup_requests.try_recv() {
            tolerate_full_disk(self.node.sync().and_then(|_| self.node.storage.log.seal()))?;
            let snapshot = self.pin_files().map(|files| Arc::new(Snapshot(Mutex::new(files))));
            self.backups.snapshots.extend(snapshot.iter().map(Arc::downgrade));
            let _caller_may_be_gone = request.send(snapshot);
        }
        self.backups.snapshots.retain(|snapshot| snapshot.strong_count() > 0);
        self.end_crowding_backups(now);
        Ok(())
    }

    /// The journal goes first, since it is what the node wants back soonest.
    fn pin_files(&mut self) -> Result<VecDeque<PinnedFile>, StoreError> {
        let replay_from = self.checkpoint.mark().replay_from;
        let mut files = self.node.storage.log.writer.lock().pin_from(replay_from)?;
        files.extend(self.segments.pin_live());
        files.push(self.checkpoint.copy()?);
        Ok(files.into())
    }

    fn end_crowding_backups(&mut self, now: u64) {
        let Backups { snapshots, crowding_since } = &mut self.backups;
        let snapshots = || snapshots.iter().filter_map(Weak::upgrade);
        let held = || snapshots().map(|snapshot| snapshot.obsolete_bytes()).sum();
        if !self.node.resources().disk_alarm || !self.node.would_end_disk_alarm(held()) {
            *crowding_since = None;
        } else if now >= *crowding_since.get_or_insert(now) + GRACE_MS {
            snapshots().for_each(|snapshot| snapshot.0.lock().clear());
        }
    }
}
