//! Copies of a running node.

use std::io::{self, Write};
use std::iter;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use leveret_broker::BackupError;
use tempfile::TempDir;

use crate::alarms::start;
use crate::rig::{DISK_BYTES, MIB, Rig, settings};
use crate::support::{Broker, eventually, message, queue, table};
use crate::traffic::{BODY_BYTES, Publisher, body, consume, durable_queue, number_of};

/// Keeps its first write waiting for as long as `hitch` runs.
struct Reader<F> {
    hitch: Option<F>,
    archive: Vec<u8>,
}

impl<F: FnOnce() -> io::Result<()>> Write for Reader<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hitch.take().map_or(Ok(()), |hitch| hitch())?;
        self.archive.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn back_up(rig: &Rig, hitch: impl FnOnce() -> io::Result<()>) -> Result<Vec<u8>, BackupError> {
    let mut reader = Reader { hitch: Some(hitch), archive: Vec::new() };
    rig.node.backup(&mut reader).map(|()| reader.archive)
}

fn restore(archive: &[u8]) -> (leveret::Broker, Broker, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    tar::Archive::new(archive).unpack(&folder).unwrap();
    let (running, broker) = start(folder.path(), |_| ());
    (running, broker, folder)
}

fn numbers_in(broker: &Broker, queue: &str) -> Vec<u64> {
    let channel = broker.channel();
    iter::from_fn(|| channel.get_no_ack(queue)).map(|delivery| number_of(&delivery)).collect()
}

/// Ends the other threads' loops, also when an assertion fails.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn a_slow_backup_under_load_has_all_that_was_confirmed_and_nothing_by_halves() {
    let rig = Rig::new(1 << 30, settings());
    let broker = &rig.broker;
    let [dead, twin, busy] = [(); 3].map(|()| durable_queue(broker));
    let onward = table! { "x-dead-letter-exchange" => "", "x-dead-letter-routing-key" => dead };
    let dying = broker.channel().declare(queue(broker.name()).durable(true).arguments(onward));
    let (committed, churned, is_over) =
        (AtomicU64::new(0), AtomicU64::new(0), AtomicBool::new(false));

    let backups = thread::scope(|scope| {
        let _end = SetOnDrop(&is_over);
        scope.spawn(|| {
            let (channel, rejecter) = (broker.channel(), broker.channel());
            channel.tx_select();
            for number in (0..).take_while(|_| !is_over.load(SeqCst)) {
                for queue in [dying, twin] {
                    channel.publish(message("", queue, body(number)).persistent());
                }
                channel.commit();
                committed.store(number + 1, SeqCst);
                if number % 4 != 0 {
                    rejecter.discard(rejecter.get(dying).unwrap().tag);
                }
            }
        });
        scope.spawn(|| {
            let mut publisher = Publisher::persistent(broker, busy);
            while !is_over.load(SeqCst) {
                let first = publisher.sent;
                publisher.publish(2 * MIB);
                consume(broker, busy, first..publisher.sent);
                churned.fetch_add(2 * MIB, SeqCst);
            }
        });
        // More than publishers may get ahead of the checkpoint, and than the journal's files hold.
        [0, 8 * MIB, 0, 8 * MIB].map(|meanwhile| {
            let wanted = committed.load(SeqCst) + 20;
            eventually(true, || committed.load(SeqCst) >= wanted);
            let confirmed = committed.load(SeqCst);
            let archive = back_up(&rig, || {
                let wanted = churned.load(SeqCst) + meanwhile;
                eventually(true, || churned.load(SeqCst) >= wanted);
                Ok(())
            });
            (confirmed, archive.unwrap())
        })
    });

    for (confirmed, archive) in backups {
        let (_running, copy, _folder) = &restore(&archive);
        let twins = numbers_in(copy, twin);
        assert!(twins.len() as u64 >= confirmed);
        assert_eq!(twins, Vec::from_iter(0..twins.len() as u64));
        assert_eq!([numbers_in(copy, dead), numbers_in(copy, dying)].concat(), twins);
        assert!(numbers_in(copy, busy).is_sorted_by(|a, b| a + 1 == *b));
    }
}

#[test]
fn the_archive_ends_with_the_checkpoint_and_leaves_out_what_a_restart_would_drop() {
    let rig = Rig::new(DISK_BYTES, settings());
    let [kept, dropped] = [(); 2].map(|()| durable_queue(&rig.broker));
    Publisher::transient(&rig.broker, dropped).publish(6 * MIB);
    Publisher::persistent(&rig.broker, kept).publish(MIB / 4);
    eventually(true, || rig.bytes_in("segments") > 4 * MIB);

    let archive = back_up(&rig, || Ok(())).unwrap();

    let mut entries = tar::Archive::new(&archive[..]);
    let name = |entry: io::Result<tar::Entry<_>>| entry.unwrap().path().unwrap().into_owned();
    let mut names: Vec<_> = entries.entries().unwrap().map(name).collect();
    assert_eq!(names.pop(), Some("checkpoint".into()));
    assert!(names.iter().all(|name| name.starts_with("journal") || name.starts_with("segments")));
    assert!(archive.len() < 3 * MIB as usize, "{}", archive.len());
    let (_running, copy, _folder) = &restore(&archive);
    assert_eq!(numbers_in(copy, kept), Vec::from_iter(0..MIB / 4 / BODY_BYTES));
    assert_eq!(copy.channel().counts(dropped).ready, 0);
}

#[test]
fn the_space_that_a_backup_holds_comes_back_when_it_ends_or_fails() {
    for outcome in [Ok(()), Err(io::ErrorKind::BrokenPipe)] {
        let rig = Rig::new(DISK_BYTES, settings());
        let queue = durable_queue(&rig.broker);
        Publisher::persistent(&rig.broker, queue).publish(4 * MIB);
        eventually(true, || rig.bytes_in("segments") > 4 * MIB);

        let archive = back_up(&rig, || {
            consume(&rig.broker, queue, 0..4 * MIB / BODY_BYTES);
            Ok(outcome?)
        });

        eventually(0, || rig.bytes_in("segments"));
        eventually(true, || rig.free_bytes() > DISK_BYTES - 4 * MIB);
        match archive {
            Ok(archive) => consume(&restore(&archive).1, queue, 0..4 * MIB / BODY_BYTES),
            Err(BackupError::Output(error)) => assert_eq!(Err(error.kind()), outcome),
            Err(other) => panic!("{other}"),
        }
    }
}

#[test]
fn a_stuck_backup_gives_way_to_publishers_that_need_its_space() {
    let rig = Rig::new(DISK_BYTES, settings());
    let queue = durable_queue(&rig.broker);
    let mut publisher = Publisher::persistent(&rig.broker, queue);
    publisher.publish(8 * MIB);

    let archive = back_up(&rig, || {
        consume(&rig.broker, queue, 0..publisher.sent);
        publisher.publish(10 * MIB);
        Ok(())
    });

    assert!(matches!(archive, Err(BackupError::Crowded)));
}

#[test]
fn a_backup_ends_when_the_node_stops() {
    let rig = Rig::new(DISK_BYTES, settings());
    let node = rig.node.clone();

    let archive = back_up(&rig, || {
        node.begin_stop();
        Ok(())
    });
    rig.stop();

    assert!(matches!(archive, Err(BackupError::Stopping)));
    assert!(matches!(node.backup(io::sink()), Err(BackupError::Stopping)));
}
