//! Segments that have rotted.

use leveret_core::refusal::RefusalKind;
use leveret_wire::table::Table;

use crate::letter::Letter;
use crate::machine::{Machine, START};
use crate::seeds::for_seeds;

fn fill(machine: &mut Machine, queue: &str, numbers: std::ops::Range<u64>) {
    machine.declare(queue, &Table::new());
    for number in numbers {
        machine.publish(queue, &[Letter::numbered(number)]);
        machine.step_storage();
    }
    machine.idle();
}

fn numbers(machine: &mut Machine, queue: &str) -> Vec<u64> {
    machine.drain(queue).iter().map(|delivery| delivery.number).collect()
}

#[test]
fn a_damaged_segment_is_reported_and_never_delivered_while_other_queues_go_on() {
    for_seeds(8, |seed| {
        let mut machine = Machine::new(seed);
        machine.declare("hurt", &Table::new());
        machine.publish("hurt", &(0..50).map(Letter::numbered).collect::<Vec<_>>());
        machine.idle();
        let (path, len) = machine.files("segments").pop().unwrap();
        let mut machine = Machine::open(machine.disk.reboot(), START, seed).unwrap();
        let at = fastrand::u64(..len);
        match seed % 2 {
            0 => machine.disk.flip_bit(&path, at),
            _ => machine.disk.truncate(&path, at),
        }
        fill(&mut machine, "hurt", 50..100);
        fill(&mut machine, "sound", 0..100);

        assert!(machine.drain("hurt").is_empty());
        let refusal = machine.get("hurt", true).unwrap_err();
        assert_eq!(refusal.kind, RefusalKind::InternalError);
        for part in ["queue 'hurt'", &path, "is damaged", "backup"] {
            assert!(refusal.text.contains(part), "{}", refusal.text);
        }
        let report = machine.queue("hurt").report();
        assert_eq!((report.status.ready.count, report.fault), (100, Some(refusal.text.into())));
        assert_eq!(numbers(&mut machine, "sound"), Vec::from_iter(0..100));

        // A purge is the way on without a backup.
        assert_eq!(machine.client.purge("hurt").unwrap(), 100);
        fill(&mut machine, "hurt", 100..110);
        assert_eq!(machine.queue("hurt").report().fault, None);
        assert_eq!(numbers(&mut machine, "hurt"), Vec::from_iter(100..110));
        machine.assert_gives_everything_back();
    });
}
