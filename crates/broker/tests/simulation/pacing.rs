//! A backlog that dies all at once moves no faster than its next queue is written out.

use leveret_broker::{Budget, Settings};
use leveret_wire::table::{Table, Value};

use crate::letter::Letter;
use crate::machine::{Machine, START};

const COUNT: u64 = 8_000;

/// A backlog that expires after 10 ms, and another queue's message that is due after 50.
fn machine_with(budget: Budget) -> Machine {
    let mut machine = Machine::with_budget(budget);
    let expiring = Table::new()
        .with("x-message-ttl", Value::I64(10))
        .with("x-dead-letter-exchange", "".into())
        .with("x-dead-letter-routing-key", "dead".into());
    machine.declare("work", &expiring);
    machine.declare("dead", &Table::new());
    machine.declare("other", &Table::new());
    let letters: Vec<_> = (0..COUNT).map(Letter::numbered).collect();
    machine.publish("work", &letters);
    machine.publish("other", &[Letter { deliver_after_ms: Some(50), ..Letter::numbered(0) }]);
    machine
}

#[test]
fn a_mass_expiry_lets_other_timers_fire_after_one_turn() {
    let mut machine = machine_with(Settings::default().budget);
    machine.set_time(START + 100);
    assert!(machine.step("timers") && machine.step("timers"));
    assert_eq!(machine.queue("other").report().status.ready.count, 1);
    assert!(machine.queue("dead").report().status.ready.count < COUNT);
}

#[test]
fn a_mass_expiry_waits_for_the_disk_and_holds_up_no_other_queue() {
    let mut machine = machine_with(Budget { backlog: 32 << 10, ..Settings::default().budget });
    machine.idle();

    machine.set_time(START + 100);
    while machine.step("timers") || machine.step("loader") {}
    assert!(machine.node.resources().unspilled_bytes < 2 << 20);
    assert_eq!(machine.queue("other").report().status.ready.count, 1);

    machine.set_time(START + 200);
    assert!(machine.drain("dead").iter().map(|delivery| delivery.number).eq(0..COUNT));
}
