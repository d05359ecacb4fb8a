//! A backlog on disk whose times are in no order, too large to be read back in one go.

use fastrand::Rng;
use leveret_wire::table::Table;

use crate::letter::Letter;
use crate::machine::{Machine, START};
use crate::seeds::for_seeds;

const COUNT: u64 = 18_000;
const SPAN_MS: u64 = 100_000;

/// `letter` gives a message for "work" that reaches the queue `arrival` after so many milliseconds.
fn check(seed: u64, arrival: &str, letter: fn(u64, u64) -> Letter) {
    let (mut rng, mut machine) = (Rng::with_seed(seed), Machine::new(seed));
    let route = Table::new()
        .with("x-dead-letter-exchange", "".into())
        .with("x-dead-letter-routing-key", "dead".into());
    machine.declare("dead", &Table::new());
    machine.declare("work", &route);
    let mut expected: Vec<_> = (0..COUNT).map(|number| (rng.u64(2..SPAN_MS), number)).collect();
    for chunk in expected.chunks(100) {
        let letters: Vec<_> = chunk.iter().map(|&(ms, number)| letter(number, ms)).collect();
        machine.publish("work", &letters);
        machine.step_storage();
    }
    expected.sort_unstable();

    let mut elapsed = 0;
    while !expected.is_empty() {
        if rng.u8(..6) == 0 {
            machine.node.sync().unwrap();
            machine = Machine::open(machine.disk.reboot(), START + elapsed, elapsed).unwrap();
        }
        elapsed += rng.choice([1, 70, 900, 6_000, 35_000]).unwrap();
        machine.set_time(START + elapsed);
        let due = expected.drain(..expected.partition_point(|&(ms, _)| ms <= elapsed));
        let arrived = machine.drain(arrival).into_iter().map(|delivery| delivery.number);
        assert!(arrived.eq(due.map(|(_, number)| number)), "after {elapsed} ms");
        machine.step_storage();
    }
    machine.assert_gives_everything_back();
}

#[test]
fn messages_expire_on_time_and_in_order() {
    for_seeds(1, |seed| {
        check(seed, "dead", |number, ms| Letter { ttl_ms: Some(ms), ..Letter::numbered(number) });
    });
}

#[test]
fn messages_fall_due_on_time_and_in_order() {
    // A delay starts at the end of the millisecond in which it is published.
    let held = |number, ms| Letter { deliver_after_ms: Some(ms - 1), ..Letter::numbered(number) };
    for_seeds(1, |seed| check(seed, "work", held));
}
