//! The memory and disk limits block publishers, and no one else.

use std::net::Ipv4Addr;
use std::path::Path;

use leveret::config::{Config, HttpConfig, Share};
use leveret_broker::Settings;

use crate::rig::{DISK_BYTES, MEMORY_LIMIT, MIB, Rig, settings};
use crate::support::{Broker, eventually, message};
use crate::traffic::{BODY_BYTES, Publisher, consume, durable_queue};

/// A whole broker in that folder.
pub fn start(folder: &Path, adjust: impl FnOnce(&mut Config)) -> (leveret::Broker, Broker) {
    let mut config = Config {
        amqp_listeners: vec![(Ipv4Addr::LOCALHOST, 0).into()],
        management: HttpConfig::default(),
        prometheus: HttpConfig::default(),
        data_dir: folder.into(),
        ..Config::default()
    };
    adjust(&mut config);
    let running = leveret::Broker::start(config).unwrap();
    let broker = Broker::at(&running.amqp_url());
    (running, broker)
}

fn blocks_publishers_only(adjust: fn(&mut Config), reason: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (running, broker) = start(folder.path(), |_| ());
    let queue = durable_queue(&broker);
    Publisher::persistent(&broker, queue).publish(MIB);
    running.stop().unwrap();

    let (running, broker) = start(folder.path(), adjust);
    let resources = || running.node().resources();
    eventually(true, || resources().memory_alarm || resources().disk_alarm);
    let mut publisher = Publisher::persistent(&broker, queue);

    assert_eq!((publisher.until_blocked(), publisher.confirmed), (reason, 0));
    consume(&broker, queue, 0..MIB / BODY_BYTES);
    assert_eq!(broker.channel().counts(queue).ready, 0);
}

#[test]
fn a_configured_disk_limit_blocks_publishers_and_consumers_drain() {
    blocks_publishers_only(|c| c.disk_free_limit = Some(Share::Bytes(u64::MAX)), "low on disk");
}

#[test]
fn a_watermark_of_zero_blocks_publishers_and_consumers_drain() {
    blocks_publishers_only(|c| c.memory_limit = Share::OfMemory(0.0), "low on memory");
}

#[test]
fn publishing_stops_near_the_disk_limit_and_resumes_as_the_queue_drains() {
    for publisher in [Publisher::persistent, Publisher::transient] {
        let rig = Rig::new(DISK_BYTES, settings());
        let queue = durable_queue(&rig.broker);
        let mut publisher = publisher(&rig.broker, queue);

        assert_eq!(publisher.until_blocked(), "low on disk");

        assert!(rig.free_bytes() > settings().disk_free_limit / 8, "{}", rig.free_bytes());
        assert!(publisher.confirmed * BODY_BYTES > DISK_BYTES / 2, "{}", publisher.confirmed);
        consume(&rig.broker, queue, 0..publisher.sent);
        publisher.resume();
    }
}

#[test]
fn memory_never_holds_more_than_the_disk_could_take() {
    let mut settings = Settings { disk_free_limit: 4 * MIB, ..settings() };
    (settings.budget.memory, settings.budget.backlog) = (10 * DISK_BYTES, 10 * DISK_BYTES);
    let rig = Rig::new(DISK_BYTES, settings);
    let mut publisher = Publisher::transient(&rig.broker, durable_queue(&rig.broker));

    assert_eq!(publisher.until_blocked(), "low on disk");

    assert!(publisher.confirmed * BODY_BYTES < DISK_BYTES - 2 * MIB, "{}", publisher.confirmed);
}

#[test]
fn one_old_message_does_not_let_tiny_syncs_fill_the_disk() {
    let rig = Rig::new(DISK_BYTES, settings());
    let channel = rig.broker.channel();
    let queue = durable_queue(&rig.broker);
    channel.tx_select();

    for _ in 0..DISK_BYTES / 4096 {
        channel.publish(message("", queue, "x").persistent());
        channel.commit();
        assert!(rig.bytes_in("journal") < DISK_BYTES / 2);
    }
}

#[test]
fn the_memory_alarm_spills_messages_and_ends_when_the_process_shrinks() {
    let rig = Rig::new(DISK_BYTES, settings());
    let queue = durable_queue(&rig.broker);
    let mut publisher = Publisher::transient(&rig.broker, queue);
    publisher.publish(MIB / 4);

    rig.node.report_memory(MEMORY_LIMIT + 1);
    assert_eq!(publisher.until_blocked(), "low on memory");
    eventually(true, || rig.bytes_in("segments") >= MIB / 4);
    rig.node.report_memory(MEMORY_LIMIT);

    publisher.resume();
    consume(&rig.broker, queue, 0..publisher.sent);
}

#[test]
fn memory_that_waiting_cannot_free_blocks_only_for_a_while_and_up_to_a_bound() {
    let rig = Rig::new(DISK_BYTES, settings());
    let mut publisher = Publisher::persistent(&rig.broker, durable_queue(&rig.broker));
    let is_short_at = |sixteenths: u64| {
        rig.node.report_memory(MEMORY_LIMIT / 16 * sixteenths);
        rig.node.resources().memory_alarm
    };

    for sixteenths in [17, 20, 24] {
        assert!(is_short_at(sixteenths));
        assert_eq!(publisher.until_blocked(), "low on memory");
        eventually(false, || is_short_at(sixteenths));
        publisher.resume();
    }

    // One that gives way meanwhile shows that the wait was long enough.
    let other = Rig::new(DISK_BYTES, settings());
    eventually(false, || {
        assert!(is_short_at(25));
        other.node.report_memory(MEMORY_LIMIT + 1);
        other.node.resources().memory_alarm
    });
    assert!(is_short_at(25));
    assert!(!is_short_at(16));
    assert!(is_short_at(17));
}
