use std::collections::BTreeMap;

use leveret_store::simulated::SimulatedDisk;
use leveret_store::{Change, Checkpoint, Disk, Mark, Position, StoreError};

use crate::support::*;

const MARK: Mark = Mark { replay_from: Position(5), synced: Position(9) };

fn put(key: &[u8], value: &[u8]) -> Change {
    Change::Put(key.to_vec(), value.to_vec())
}

type State = (Mark, BTreeMap<Vec<u8>, Vec<u8>>);

fn state_on(disk: &SimulatedDisk) -> Result<State, StoreError> {
    let checkpoint = Checkpoint::open(shared(disk))?;
    Ok((checkpoint.mark(), entries(&checkpoint)?))
}

/// Several commits, left as `kill -9` would leave them or closed cleanly.
fn filled(close: bool) -> SimulatedDisk {
    let disk = SimulatedDisk::new(1);
    let mut checkpoint = Checkpoint::open(shared(&disk)).unwrap();
    for round in 0..3 {
        let changes: Vec<_> = (0..40).map(|key| put(&[key], &noise(round, 200))).collect();
        checkpoint.commit(&changes, mark_at(Position(round))).unwrap();
    }
    let killed = disk.restart_process();
    drop(checkpoint);
    if close { disk } else { killed }
}

#[test]
fn changes_apply_in_order_and_survive_with_their_mark() {
    let disk = SimulatedDisk::new(1);
    let mut checkpoint = Checkpoint::open(shared(&disk)).unwrap();
    assert_eq!((checkpoint.mark(), entries(&checkpoint).unwrap()), State::default());
    let changes = [
        put(b"queue/1", b"gone"),
        put(b"b", b"old"),
        put(b"c", b"gone"),
        Change::DeletePrefix(b"queue/".to_vec()),
        put(b"queue/2", b""),
        put(b"b", b"new"),
        Change::Delete(b"c".to_vec()),
        Change::Delete(b"never there".to_vec()),
    ];

    checkpoint.commit(&changes, MARK).unwrap();

    let expected = [(b"b".to_vec(), b"new".to_vec()), (b"queue/2".to_vec(), vec![])];
    assert_eq!(checkpoint.mark(), MARK);
    assert_eq!(state_on(&disk.reboot()).unwrap(), (MARK, expected.into()));
}

#[test]
fn a_prefix_deletes_exactly_the_keys_that_start_with_it() {
    let keys: [&[u8]; 9] =
        [&[], &[1], &[1, 0], &[1, 255], &[1, 255, 7], &[2], &[254, 255], &[255], &[255, 255, 1]];
    let mut checkpoint = Checkpoint::open(shared(&SimulatedDisk::new(1))).unwrap();
    for prefix in keys {
        let mut changes = keys.map(|key| put(key, b"")).to_vec();
        changes.push(Change::DeletePrefix(prefix.to_vec()));

        checkpoint.commit(&changes, MARK).unwrap();

        let left: Vec<_> = entries(&checkpoint).unwrap().into_keys().collect();
        assert_eq!(left, Vec::from_iter(keys.into_iter().filter(|key| !key.starts_with(prefix))));
    }
}

#[test]
fn the_visitors_error_ends_the_load() {
    let checkpoint = Checkpoint::open(shared(&filled(true))).unwrap();

    let loaded = checkpoint.load(|_, _| Err(StoreError::damaged("mine", "a key", "nonsense")));

    assert_damaged(loaded, "mine", ());
}

#[test]
fn a_commit_that_finds_the_disk_full_can_be_tried_again() {
    let disk = filled(true);
    let before = state_on(&disk).unwrap();
    let mut checkpoint = Checkpoint::open(shared(&disk)).unwrap();
    let changes = [Change::Delete(vec![0]), put(b"big", &vec![1; 3 << 20])];
    disk.set_capacity(used_bytes(&disk));

    for _ in 0..2 {
        assert!(failure(checkpoint.commit(&changes, MARK)).is_full_disk());
        assert_eq!(state_on(&disk.reboot()).unwrap(), before);
        assert_eq!((checkpoint.mark(), entries(&checkpoint).unwrap()), before);
    }
    disk.set_capacity(u64::MAX);
    checkpoint.commit(&changes, MARK).unwrap();

    let (mark, entries) = state_on(&disk.reboot()).unwrap();
    assert_eq!((mark, entries.len(), entries[&b"big"[..]].len()), (MARK, 40, 3 << 20));
}

#[test]
fn any_other_failure_is_final() {
    let disk = filled(true);
    let mut checkpoint = Checkpoint::open(shared(&disk)).unwrap();
    disk.cut_power_after(disk.operations());

    assert!(matches!(checkpoint.commit(&[], MARK), Err(StoreError::Io { .. })));
    assert!(matches!(checkpoint.commit(&[], MARK), Err(StoreError::Halted { .. })));
}

#[test]
fn a_flipped_bit_is_damage_or_harmless_but_never_undoes_a_commit() {
    for close in [false, true] {
        let disk = filled(close);
        let intact = state_on(&disk.restart_process()).unwrap();
        let file = &disk.files()["checkpoint"];
        let pages = (0..).step_by(PAGE as usize).zip(file.chunks(PAGE as usize));
        let mut reported = 0;

        for (page, _) in pages.filter(|(_, bytes)| **bytes != [0; PAGE as usize]) {
            for offset in (0..20).chain([50, 90, 170, 500, 2000]).map(|byte| page + byte) {
                let damaged = disk.restart_process();
                damaged.flip_bit("checkpoint", offset);
                match state_on(&damaged) {
                    Ok(state) => assert!(state == intact, "byte {offset}"),
                    failed => {
                        assert_damaged(failed, "checkpoint", offset);
                        reported += 1;
                    }
                }
            }
        }

        assert!(reported > 100, "{reported}");
    }
}

#[test]
fn a_shortened_file_is_damage() {
    for close in [false, true] {
        let disk = filled(close);
        for len in [1, 15, 16, 5000].into_iter().chain((0..9).map(|pages| pages * PAGE)) {
            let damaged = disk.restart_process();
            damaged.truncate("checkpoint", len);
            assert_damaged(state_on(&damaged), "checkpoint", len);
        }
    }
}

#[test]
fn a_missing_checkpoint_beside_a_journal_is_damage() {
    let disk = filled(true);
    OpenJournal::on(&disk).unwrap().commit(b"a record");
    disk.remove("checkpoint").unwrap();
    let disk = disk.restart_process();

    assert_damaged(state_on(&disk), "checkpoint", ());
    assert_eq!(disk.operations(), 0);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let disk = filled(false);
    raise_version(&disk, "checkpoint");
    let disk = disk.reboot();

    assert!(matches!(state_on(&disk), Err(StoreError::NewerFormat { found: 2, .. })));
    assert_eq!(disk.operations(), 0);
}

#[test]
fn a_kill_during_a_commit_and_a_power_cut_during_the_next_start_leave_one_state_or_the_other() {
    let (before, after) = (State::default(), (MARK, [(vec![1], vec![2])].into()));
    for seed in 0..8 {
        let empty = SimulatedDisk::new(seed);
        state_on(&empty).unwrap();
        for kill in 0.. {
            let disk = empty.restart_process();
            let mut checkpoint = Checkpoint::open(shared(&disk)).unwrap();
            disk.cut_power_after(disk.operations() + kill);
            if checkpoint.commit(&[put(&[1], &[2])], MARK).is_ok() {
                assert!(kill > 0);
                break;
            }
            for cut in 0..4 {
                let restarted = disk.restart_process();
                restarted.cut_power_after(cut);
                failure(state_on(&restarted));

                let state = state_on(&restarted.reboot()).unwrap();
                assert!(state == before || state == after, "seed {seed}, kill {kill}, cut {cut}");
            }
        }
    }
}
