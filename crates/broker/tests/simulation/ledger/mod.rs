//! Crashes at any moment. What a restart finds must be what the node held after some operation,
//! and no earlier one than the last that was confirmed.

mod audit;
mod workload;

use fastrand::Rng;
use leveret_store::simulated::SimulatedDisk;

use self::workload::{Ledger, Workload};
use crate::machine::{Machine, START};
use crate::seeds::for_seeds;

/// Runs until the operations are done or the disk dies, and then perhaps stops cleanly.
fn run(disk: &SimulatedDisk, ledger: &mut Ledger, seed: u64, operations: usize, stops: bool) {
    let outcome = Machine::open(disk.clone(), ledger.now, seed).and_then(|machine| {
        let node = machine.node.clone();
        let machine = Workload::new(machine, ledger, seed).run(operations);
        ledger.may_have_stopped = stops && !disk.is_dead();
        let stopped = if ledger.may_have_stopped { machine.stop() } else { Ok(()) };
        ledger.confirm(node.synced());
        stopped
    });
    if let Err(error) = outcome {
        assert!(disk.is_dead(), "{error}");
    }
}

/// The disk after a power cut or `kill -9`, and perhaps another early in the next start.
fn crash(disk: &SimulatedDisk, now: u64, rng: &mut Rng) -> SimulatedDisk {
    let disk = if rng.u8(..3) == 0 { disk.restart_process() } else { disk.reboot() };
    if rng.bool() {
        return disk;
    }
    disk.cut_power_after(rng.u64(..30));
    match Machine::open(disk.clone(), now, rng.u64(..)) {
        Ok(mut machine) => machine.idle(),
        Err(error) => assert!(disk.is_dead(), "{error}"),
    }
    disk.reboot()
}

#[test]
fn a_power_cut_at_any_write_loses_nothing_that_was_confirmed() {
    for_seeds(1, |seed| {
        let mut rng = Rng::with_seed(seed);
        for cut in 0.. {
            let (disk, mut ledger) = (SimulatedDisk::new(rng.u64(..)), Ledger::new(START));
            disk.cut_power_after(cut);
            run(&disk, &mut ledger, seed, 70, true);
            audit::check(&crash(&disk, ledger.now, &mut rng), &mut ledger);
            if !disk.is_dead() {
                return assert!(cut > 100, "the workload made only {cut} writes");
            }
        }
    });
}

#[test]
fn crash_after_crash_loses_nothing_that_was_confirmed() {
    for_seeds(12, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (mut disk, mut ledger) = (SimulatedDisk::new(seed), Ledger::new(START));
        for _ in 0..8 {
            disk.cut_power_after(rng.u64(100..700));
            run(&disk, &mut ledger, rng.u64(..), rng.usize(..200), rng.u8(..4) == 0);
            disk = crash(&disk, ledger.now, &mut rng);
            audit::check(&disk, &mut ledger);
        }
    });
}
