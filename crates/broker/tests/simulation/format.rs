//! Rows and entries are stored by position, so a change to a type can make old folders unreadable.
//!
//! `format.txt` has every kind of each, as this format version writes it.

use std::fmt::Write;
use std::sync::Arc;

use leveret_broker::{Commit, DeleteConditions, Draft, VhostLimits, VhostSettings};
use leveret_core::access::{Hashing, PasswordHash, Permission, TopicPermission, User, UserLimits};
use leveret_core::pattern::Pattern;
use leveret_core::policy::{ApplyTo, Policy, PolicyKind, PolicyValue};
use leveret_core::queue::{Outcome, Settlement};
use leveret_core::topology::ExchangeKind;
use leveret_store::simulated::SimulatedDisk;
use leveret_store::{Checkpoint, Journal, Limits};
use leveret_wire::table::{Table, Value};

use crate::letter::Letter;
use crate::machine::{Machine, binding};

fn define(machine: &mut Machine) {
    let node = machine.node.clone();
    node.finish_first_start();
    node.set_parameter("cluster_name", "\"c\"".into());
    let settings = VhostSettings {
        description: "d".into(),
        tags: vec!["t".into()],
        default_queue_type: Some("classic".into()),
        limits: VhostLimits { max_connections: Some(5), max_queues: Some(6) },
    };
    node.put_vhost("/", |old| *old = settings).unwrap();
    node.put_user(User {
        name: "ann".into(),
        password: PasswordHash::from_base64(&"abcd".repeat(12), Hashing::Sha256).unwrap(),
        tags: vec!["monitoring".into()],
        limits: UserLimits { max_connections: Some(7), max_channels: Some(8) },
    });
    node.set_permission("ann", "/", Permission::new("c", "w", "r").unwrap()).unwrap();
    let topics = TopicPermission::new("w", "r").unwrap();
    node.set_topic_permission("ann", "/", "amq.topic", topics).unwrap();
    let definition = [
        ("max-length", PolicyValue::Integer(9)),
        ("overflow", PolicyValue::Text("drop-head".into())),
    ];
    let policy = Policy {
        name: "p".into(),
        pattern: Pattern::new("^z").unwrap(),
        apply_to: ApplyTo::Queues,
        priority: 3,
        definition: definition.into_iter().map(|(key, value)| (key.into(), value)).collect(),
    };
    node.set_policy(machine.client.vhost(), PolicyKind::User, policy).unwrap();
    machine.declare_exchange("later", ExchangeKind::DelayedMessage);
    let arguments = Table::new()
        .with("x-deduplication-window", Value::I32(60_000))
        .with("x-delivery-limit", Value::I32(4))
        .with("x-ordered-by", "header:key".into());
    machine.declare("q", &arguments);
    machine.client.bind(binding("later", "q")).unwrap();
    machine.declare("gone", &Table::new());
    machine.client.delete_queue("gone", DeleteConditions::default()).unwrap();
    node.set_parameter("gone", "1".into());
    node.clear_parameter("gone");
}

fn send(machine: &mut Machine) {
    let mut short = (1..).map(Letter::numbered).filter(|letter| letter.body_len() == 8);
    let mut next = || short.next().unwrap();
    let letters = [
        Letter { key: Some(1), id: Some(2), priority: 3, ..next() },
        Letter { ttl_ms: Some(50_000), ..next() },
    ];
    machine.publish("q", &letters);
    let delivery = machine.get("q", true).unwrap().unwrap();
    machine.settle("q", &delivery, Outcome::Failed);
    let mut draft = Draft::default();
    machine.declare("r", &Table::new().with("x-dead-letter-exchange", "none".into()));
    machine.publish("r", &[next()]);
    let receipt = machine.get("r", true).unwrap().unwrap().receipt;
    draft.settle(
        &machine.queue("r"),
        Settlement { receipt, outcome: Outcome::Rejected, consumer: None },
    );
    machine.stage(&mut draft, "later", "k", &Letter { exchange_delay_ms: Some(900), ..next() });
    machine.client.commit(&mut draft, Commit::AllOrNothing);
}

/// Letters and digits stand for themselves, and other bytes are in hexadecimal.
fn show(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-/._:".contains(byte);
    let parts = bytes.chunk_by(|a, b| is_plain(a) == is_plain(b)).map(|part| match part {
        [first, _, ..] if is_plain(first) => format!("'{}'", part.escape_ascii()),
        _ => part.iter().map(|byte| format!("{byte:02x}")).collect(),
    });
    parts.collect::<Vec<_>>().join(" ")
}

fn list_records(disk: SimulatedDisk, out: &mut String) {
    let mark = Checkpoint::open(Arc::new(disk.clone())).unwrap().mark();
    Journal::recover(Arc::new(disk), Limits::default(), &mark, |_, record| {
        writeln!(out, "record {}", show(record)).unwrap();
        Ok(())
    })
    .unwrap();
}

fn list_rows_and_segments(disk: SimulatedDisk, out: &mut String) {
    let checkpoint = Checkpoint::open(Arc::new(disk.clone())).unwrap();
    let list = |key: &[u8], value: &[u8]| {
        writeln!(out, "row {} = {}", show(key), show(value)).unwrap();
        Ok(())
    };
    checkpoint.load(list).unwrap();
    for (path, bytes) in disk.files().iter().filter(|(path, _)| path.starts_with("segments/")) {
        writeln!(out, "{path} {}", show(bytes)).unwrap();
    }
}

#[test]
fn every_kind_of_entry_and_row_keeps_its_bytes() {
    let (mut machine, mut found) = (Machine::new(1), String::new());
    define(&mut machine);
    send(&mut machine);
    machine.node.sync().unwrap();
    list_records(machine.disk.reboot(), &mut found);
    let (disk, cluster_id) = (machine.disk.clone(), machine.node.cluster_id().unwrap());
    // For the salt of the deduplication run.
    fastrand::seed(1);
    machine.idle();
    machine.stop().unwrap();
    list_records(disk.reboot(), &mut found);
    list_rows_and_segments(disk.reboot(), &mut found);

    let found = found.replace(&cluster_id, "RANDOM");
    let expected = include_str!("format.txt");
    assert!(found.lines().eq(expected.lines()), "the format has changed to:\n{found}");
}
