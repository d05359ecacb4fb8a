//! Starts a node on a copy of a disk, takes everything out, and compares that with the ledger.

use leveret_broker::Position;
use leveret_core::topology::Destination;
use leveret_store::simulated::SimulatedDisk;

use super::workload::{DEAD, Holdings, LONGEST_WAIT_MS, Ledger, ORDERS, home, known_name};
use crate::letter::Letter;
use crate::machine::Machine;

/// Leaves the ledger with just what the disk holds.
pub fn check(disk: &SimulatedDisk, ledger: &mut Ledger) {
    let mut machine = Machine::open(disk.restart_process(), ledger.now, ledger.now).unwrap();
    let mut found = definitions(&machine);
    machine.set_time(ledger.now + 2 * LONGEST_WAIT_MS);
    machine.catch_up();
    for queue in found.queues.clone() {
        take_messages(&mut machine, queue, ledger, &mut found);
    }
    if found.queues.contains(ORDERS) {
        let repeat = |&id: &u64| Letter { id: Some(id), ..Letter::numbered(id) };
        machine.publish(ORDERS, &ledger.tried_ids.iter().map(repeat).collect::<Vec<_>>());
        found.ids.extend(&ledger.tried_ids);
        machine.drain(ORDERS).iter().for_each(|stored| _ = found.ids.remove(&stored.number));
    }
    let confirmed = &ledger.history[0].1;
    assert!(
        ledger.history.iter().any(|(_, holdings)| *holdings == found),
        "the node never held {found:?}; beside what was confirmed, it lacks {:?} and has {:?}",
        confirmed.messages.difference(&found.messages).collect::<Vec<_>>(),
        found.messages.difference(&confirmed.messages).collect::<Vec<_>>(),
    );
    machine.assert_gives_everything_back();
    ledger.history = vec![(Position::default(), found)];
}

fn definitions(machine: &Machine) -> Holdings {
    let vhost = machine.client.vhost();
    let bound = vhost.bindings().into_iter().map(|binding| match binding.destination {
        Destination::Queue(name) | Destination::Exchange(name) => known_name(&name).unwrap(),
    });
    Holdings {
        queues: vhost.queues().iter().map(|queue| known_name(queue.name()).unwrap()).collect(),
        exchanges: vhost.exchanges().iter().filter_map(|known| known_name(&known.name)).collect(),
        bound: bound.collect(),
        ..Holdings::default()
    }
}

fn take_messages(
    machine: &mut Machine,
    queue: &'static str,
    ledger: &Ledger,
    found: &mut Holdings,
) {
    let ready = machine.queue(queue).report().status.ready;
    let deliveries = machine.drain(queue);
    let bytes = deliveries.iter().map(|delivery| Letter::numbered(delivery.number).body_len());
    assert_eq!((ready.count, ready.bytes), (deliveries.len() as u64, bytes.sum()), "{queue}");
    let in_line = deliveries.iter().filter(|d| queue != DEAD && !d.was_delayed && d.failures == 0);
    assert!(in_line.is_sorted_by_key(|delivery| delivery.number), "{queue} is out of order");
    for delivery in &deliveries {
        let number = delivery.number;
        assert!(found.messages.insert((home(queue), number)), "{queue} has {number} twice");
        found.rejected.extend((delivery.death.as_deref() == Some("rejected")).then_some(number));
        let may_be_unmarked =
            ledger.may_have_stopped && !ledger.delivered.contains(&(queue, number));
        assert!(delivery.redelivered || may_be_unmarked, "{queue} has {number} unmarked");
    }
}
