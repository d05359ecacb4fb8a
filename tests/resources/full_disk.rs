//! A disk without a byte to spare.

use std::thread;

use leveret_broker::Settings;

use crate::rig::{DISK_BYTES, MIB, Rig, settings};
use crate::support::{Name, eventually, message};
use crate::traffic::{BODY_BYTES, Publisher, consume, durable_queue};

/// Another program takes all the space while a publisher is at work.
fn filled_under_load(after_bytes: u64) -> (Rig, Name, Publisher) {
    let rig = Rig::new(4 * DISK_BYTES, settings());
    let queue = durable_queue(&rig.broker);
    let mut publisher = Publisher::persistent(&rig.broker, queue);
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(publisher.until_blocked(), "low on disk"));
        eventually(true, || rig.node.journaled().0 > after_bytes);
        rig.take_all_free_space();
    });
    (rig, queue, publisher)
}

fn await_acknowledgements(rig: &Rig) {
    let journaled = rig.node.journaled();
    eventually(true, || rig.node.synced() >= journaled);
}

#[test]
fn with_no_limit_a_publisher_fills_the_disk_and_goes_on_once_it_is_drained() {
    for publisher in [Publisher::persistent, Publisher::transient] {
        let rig = Rig::new(DISK_BYTES / 2, Settings { disk_free_limit: 0, ..settings() });
        let queue = durable_queue(&rig.broker);
        let mut publisher = publisher(&rig.broker, queue);

        assert_eq!(publisher.until_blocked(), "low on disk");

        consume(&rig.broker, queue, 0..publisher.sent);
        publisher.resume();
        publisher.publish(2 * MIB);
    }
}

#[test]
fn consumers_drain_a_disk_that_another_program_filled_and_publishing_resumes() {
    for after_bytes in [5 * MIB, 6 * MIB + 100_000, 7 * MIB + 200_000] {
        let (rig, queue, mut publisher) = filled_under_load(after_bytes);

        consume(&rig.broker, queue, 0..publisher.sent);

        publisher.resume();
        eventually(0, || rig.bytes_in("segments"));
        await_acknowledgements(&rig);
        let again = Rig::on(rig.disk.reboot(), settings());
        assert_eq!(again.broker.channel().counts(queue).ready, 0);
    }
}

#[test]
fn publishing_resumes_when_the_other_program_gives_the_space_back() {
    let (rig, queue, mut publisher) = filled_under_load(2 * MIB);

    rig.disk.set_capacity(4 * DISK_BYTES);

    publisher.resume();
    consume(&rig.broker, queue, 0..publisher.sent);
}

#[test]
fn a_power_cut_on_the_full_disk_loses_no_confirmed_message_or_synced_acknowledgement() {
    let (rig, queue, publisher) = filled_under_load(6 * MIB);
    consume(&rig.broker, queue, 0..20);
    await_acknowledgements(&rig);

    let again = Rig::on(rig.disk.reboot(), settings());

    consume(&again.broker, queue, 20..publisher.confirmed);
    Publisher::persistent(&again.broker, queue).publish(MIB);
}

#[test]
fn a_node_stops_and_starts_on_the_full_disk_again_and_again() {
    let (mut rig, queue, publisher) = filled_under_load(6 * MIB);

    for round in 0..5 {
        consume(&rig.broker, queue, round * 5..round * 5 + 5);
        let disk = rig.stop();
        disk.set_capacity(disk.files().values().map(|bytes| bytes.len() as u64).sum());
        rig = Rig::on(disk, settings());
        assert!(rig.has_disk_alarm());
    }

    consume(&rig.broker, queue, 25..publisher.confirmed);
    eventually(false, || rig.has_disk_alarm());
}

#[test]
fn a_trickle_of_acknowledgements_leaves_enough_to_free_space() {
    let mut settings = Settings { disk_reserve: 64 << 10, ..settings() };
    // The journal has one file to grow, and so none to use again.
    settings.budget.files.journal_spare_files = 0;
    settings.budget.files.journal_file_bytes = 4 * MIB;
    let rig = Rig::new(DISK_BYTES, settings);
    let (large, small) = (durable_queue(&rig.broker), durable_queue(&rig.broker));
    Publisher::persistent(&rig.broker, large).publish(6 * MIB);
    eventually(true, || rig.bytes_in("segments") >= 6 * MIB && rig.bytes_in("journal") < 3 * MIB);
    let channel = rig.broker.channel();
    for _ in 0..4000 {
        channel.publish(message("", small, "x").persistent());
    }
    channel.await_ready(small, 4000);
    rig.take_all_free_space();

    // Until the journal has stood still for several of the housekeeper's turns.
    let mut last_sync = (rig.node.synced(), 0);
    eventually(300, || {
        channel.get_no_ack(small);
        let synced = rig.node.synced();
        last_sync = (synced, if synced == last_sync.0 { last_sync.1 + 1 } else { 0 });
        last_sync.1
    });

    let consumer = channel.consume(large);
    for _ in 0..6 * MIB / BODY_BYTES {
        channel.ack(consumer.next().tag);
    }
    eventually(false, || rig.has_disk_alarm());
    await_acknowledgements(&rig);
}
