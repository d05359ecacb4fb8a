use leveret_store::simulated::SimulatedDisk;
use leveret_store::{Disk, Mark, StoreError};

use crate::support::*;

/// A one-page block with no padding: the header, the record's length and the checksum fill the rest.
const FILLING: [u8; 4038] = [7; _];

/// Three written-out files holding four, four and two blocks, and a spare.
fn ten_blocks() -> (SimulatedDisk, OpenJournal) {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    for _ in 0..10 {
        open.journal.prepare_spare().unwrap();
        open.commit(&FILLING);
    }
    assert_eq!(numbers(&disk, "journal"), [1, 2, 3, 4]);
    (disk, open)
}

fn file(number: u64) -> String {
    path("journal", number)
}

#[test]
fn a_flipped_bit_in_any_block_of_a_sealed_journal_is_damage() {
    let (disk, mut open) = ten_blocks();
    open.writer.seal().unwrap();

    for block in 0..10 {
        for byte in (0..60).chain([1000, 4091, 4092, 4095]) {
            let (path, offset) = (file(1 + block / 4), block % 4 * PAGE + byte);
            let damaged = disk.reboot();
            damaged.flip_bit(&path, offset);
            let files = damaged.files();
            assert_damaged(OpenJournal::on(&damaged), &path, offset);
            assert!(damaged.files() == files);
        }
    }
}

#[test]
fn a_bad_last_block_is_a_torn_tail_unless_the_checkpoint_saw_it_synced() {
    let (disk, open) = ten_blocks();
    disk.flip_bit(&file(3), PAGE + 100);

    assert_eq!(OpenJournal::on(&disk).unwrap().records, open.records[..9]);

    let mark = Mark { synced: open.journal.synced(), ..Mark::default() };
    assert_damaged(OpenJournal::recover(shared(&disk), TINY, mark), "journal", ());
}

#[test]
fn the_next_run_seals_what_the_last_one_did_not() {
    let (disk, _) = ten_blocks();
    OpenJournal::on(&disk).unwrap().writer.seal().unwrap();
    let files = disk.files();
    OpenJournal::on(&disk).unwrap().writer.seal().unwrap();
    assert!(disk.files() == files);

    disk.flip_bit(&file(3), PAGE + 100);

    assert_damaged(OpenJournal::on(&disk), &file(3), ());
}

#[test]
fn a_last_file_whose_start_is_wiped_is_not_taken_for_a_spare() {
    let (disk, mut open) = ten_blocks();
    open.writer.seal().unwrap();

    overwrite(&disk, &file(3), 0, &[0; 2 * PAGE as usize]);

    assert_damaged(OpenJournal::on(&disk), &file(3), ());
}

#[test]
fn a_shortened_or_missing_file_is_damage() {
    let (disk, open) = ten_blocks();
    let mark = Mark { synced: open.journal.synced(), ..Mark::default() };

    for number in 1..=3 {
        for len in [None, Some(0), Some(10), Some(PAGE), Some(2 * PAGE - 1)] {
            let damaged = disk.reboot();
            match len {
                Some(len) => damaged.truncate(&file(number), len),
                None => damaged.remove(&file(number)).unwrap(),
            }
            let error = failure(OpenJournal::recover(shared(&damaged), TINY, mark));
            assert!(matches!(error, StoreError::Damaged { .. }), "{number} {len:?}: {error}");
        }
    }
}

#[test]
fn a_mark_from_before_a_release_is_damage() {
    let (disk, open) = ten_blocks();
    open.journal.release_before(open.journal.synced()).unwrap();

    assert_damaged(OpenJournal::on(&disk), &file(3), ());
}

#[test]
fn a_damaged_or_missing_salt_is_damage() {
    let (disk, _) = ten_blocks();
    for offset in 0..disk.files()["journal/salt"].len() as u64 {
        let damaged = disk.reboot();
        damaged.flip_bit("journal/salt", offset);
        assert_damaged(OpenJournal::on(&damaged), "journal/salt", offset);
        damaged.truncate("journal/salt", offset);
        assert_damaged(OpenJournal::on(&damaged), "journal/salt", offset);
    }

    disk.remove("journal/salt").unwrap();

    assert_damaged(OpenJournal::on(&disk), "journal/salt", ());
}

#[test]
fn a_newer_format_is_refused_untouched() {
    for path in ["journal/salt".to_owned(), file(1), file(3), file(4)] {
        let (disk, _) = ten_blocks();
        raise_version(&disk, &path);
        let disk = disk.reboot();

        let error = failure(OpenJournal::on(&disk));

        assert!(matches!(error, StoreError::NewerFormat { found: 2, .. }), "{path}: {error}");
        assert_eq!(disk.operations(), 0);
    }
}

#[test]
fn a_block_of_another_store_does_not_pass_for_ours() {
    let (ours, open) = ten_blocks();
    let (theirs, mut longer) = ten_blocks();
    longer.commit(b"forged");
    longer.commit(b"forged too");

    overwrite(&ours, &file(3), 2 * PAGE, &theirs.files()[&file(3)][2 * PAGE as usize..]);

    assert_eq!(OpenJournal::on(&ours).unwrap().records, open.records);
}

#[test]
fn two_torn_writes_to_one_place_do_not_add_up_to_a_block() {
    let disk = SimulatedDisk::new(1);
    let mut first_run = OpenJournal::on(&disk).unwrap();
    first_run.journal.prepare_spare().unwrap();
    first_run.commit(&FILLING);
    let first_write = disk.files()[&file(1)].clone();
    overwrite(&disk, &file(1), 0, &[0; 512]);

    let mut second_run = OpenJournal::on(&disk).unwrap();
    assert_eq!(second_run.records, []);
    second_run.commit(&FILLING);
    assert_eq!(numbers(&disk, "journal"), [1]);
    overwrite(&disk, &file(1), 512, &first_write[512..]);

    assert_eq!(OpenJournal::on(&disk).unwrap().records, []);
}

#[test]
fn what_was_replayed_after_a_kill_survives_a_power_cut() {
    for seed in 0..20 {
        let disk = SimulatedDisk::new(seed);
        let mut open = OpenJournal::on(&disk).unwrap();
        open.commit(b"synced");
        open.append(b"written, but not synced");
        disk.cut_power_after(disk.operations() + 1);
        failure(open.writer.write());

        let disk = disk.restart_process();
        assert_eq!(OpenJournal::on(&disk).unwrap().records, open.records);

        assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records);
    }
}
