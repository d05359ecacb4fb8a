use std::thread;

use bytes::Bytes;
use leveret_store::simulated::SimulatedDisk;
use leveret_store::{Action, Disk, Journal, Limits, Mark, Position, Record, StoreError};

use crate::support::*;

#[test]
fn a_record_is_its_inline_and_attached_bytes_in_order() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    let mut record = Record::default();
    for _ in 0..2 {
        record.attach(Bytes::from("a"));
        record.inline().extend(b"bc");
        record.attach(Bytes::from("de"));
        record.attach(Bytes::from("f"));
        record.inline().push(b'g');
        assert_eq!(record.len(), 7);
        open.records.push((open.journal.append(&mut record), b"abcdefg".to_vec()));
        assert!(record.is_empty());
    }
    assert_eq!(open.journal.synced(), Position(0));

    assert_eq!(open.writer.write().unwrap(), open.journal.appended());

    assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records);
}

#[test]
fn records_of_every_awkward_length_come_back() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    let around = |len: usize| len - 62..len - 54;
    let lens = [0, 1, 127, 128, 16_383, 16_384, 5 << 20].into_iter();
    for len in lens.chain(around(4096)).chain(around(2 << 20)) {
        assert!(open.commit(&vec![len as u8; len]) > Position(0));
    }

    assert!(OpenJournal::on(&disk.reboot()).unwrap().records == open.records);
}

#[test]
fn blocks_that_straddle_the_read_buffer_come_back() {
    let disk = SimulatedDisk::new(1);
    let recover = |disk| OpenJournal::recover(disk, Limits::default(), Mark::default()).unwrap();
    let mut open = recover(shared(&disk));
    for len in [700_000, 700_001, 700_002, 3_000_000, 1_500_000, 10] {
        open.commit(&noise(len as u64, len));
    }

    assert!(recover(shared(&disk.reboot())).records == open.records);
}

#[test]
fn replay_starts_at_the_mark_and_positions_go_on_from_the_end() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    for block in 0..10 {
        open.append(&[block; 10]);
        open.commit(&[block; 20]);
    }
    let end = open.journal.synced();

    for skipped in 0..=open.records.len() {
        let expected = &open.records[skipped..];
        let mark = mark_at(expected.first().map_or(end, |(range, _)| range.start));
        let again = OpenJournal::recover(shared(&disk.reboot()), TINY, mark).unwrap();
        assert_eq!(again.records, expected);
        assert_eq!((again.journal.appended(), again.journal.synced()), (end, end));
    }
}

#[test]
fn the_visitors_error_ends_the_replay() {
    let disk = SimulatedDisk::new(1);
    OpenJournal::on(&disk).unwrap().commit(b"nonsense");

    let recovered = Journal::recover(shared(&disk), TINY, &Mark::default(), |_, _| {
        Err(StoreError::damaged("mine", "a record", "it makes no sense"))
    });

    assert_damaged(recovered, "mine", ());
}

#[test]
fn a_commit_is_one_write_and_one_sync_and_an_idle_writer_does_nothing() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    open.writer.seal().unwrap();
    assert_eq!(numbers(&disk, "journal"), []);
    open.commit(b"first");
    let before = disk.operations();

    let end = open.commit(b"second");
    assert_eq!(disk.operations(), before + 2);
    open.writer.seal().unwrap();
    assert_eq!(disk.operations(), before + 4);

    open.writer.seal().unwrap();
    assert_eq!(open.writer.write().unwrap(), end);
    assert_eq!(disk.operations(), before + 4);
}

#[test]
fn sealing_leaves_pending_records_for_the_next_write() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    open.commit(b"first");
    open.append(b"second");

    open.writer.seal().unwrap();
    open.writer.write().unwrap();

    assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records);
}

#[test]
fn a_writer_that_has_failed_never_succeeds_again() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    let synced = open.commit(b"first");
    disk.cut_power_after(disk.operations() + 1);
    open.append(b"second");

    assert!(matches!(open.writer.write(), Err(StoreError::Io { action: Action::Sync, .. })));

    assert!(matches!(open.writer.write(), Err(StoreError::Halted { .. })));
    assert!(matches!(open.writer.seal(), Err(StoreError::Halted { .. })));
    assert_eq!(open.journal.synced(), synced);
}

#[test]
fn a_block_that_a_full_disk_interrupted_is_finished_later() {
    for room in (0..2 * PAGE).step_by(500) {
        let disk = SimulatedDisk::new(room);
        let mut open = OpenJournal::on(&disk).unwrap();
        let synced = open.commit(b"first");
        disk.set_capacity(used_bytes(&disk) + room);
        open.append(&noise(1, 5000));

        assert!(failure(open.writer.write()).is_full_disk());
        open.append(b"third");
        assert!(failure(open.writer.write()).is_full_disk());
        assert_eq!((open.journal.synced(), open.journal.is_interrupted()), (synced, true));
        assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records[..1]);

        disk.set_capacity(u64::MAX);
        open.journal.prepare_spare().unwrap();
        assert_eq!(open.writer.write().unwrap(), open.journal.appended());
        assert!(!open.journal.is_interrupted());
        assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records);
    }
}

#[test]
fn the_writer_moves_to_a_spare_as_soon_as_there_is_one() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    open.commit(b"appended");
    assert!(open.journal.wants_spare());

    assert!(open.journal.prepare_spare().unwrap());
    assert!(!open.journal.prepare_spare().unwrap());
    open.commit(b"overwritten");
    assert!(open.journal.prepare_spare().unwrap());
    open.commit(b"overwritten too");

    assert!(!open.journal.wants_spare());
    assert_eq!(numbered_files(&disk, "journal"), [(1, PAGE), (2, 4 * PAGE), (3, 4 * PAGE)].into());
    assert_eq!(OpenJournal::on(&disk.reboot()).unwrap().records, open.records);
}

#[test]
fn recycled_files_keep_a_full_disk_going_and_their_old_records_stay_dead() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    for _ in 0..2 {
        open.journal.prepare_spare().unwrap();
        open.commit(&[0; 15_000]);
    }
    disk.set_capacity(used_bytes(&disk));

    for round in 0..30 {
        let mark = mark_at(open.journal.synced());
        open.journal.release_before(mark.replay_from).unwrap();
        open.commit(&[round; 100]);
        let again = OpenJournal::recover(shared(&disk.reboot()), TINY, mark).unwrap();
        assert_eq!(again.records, open.records[open.records.len() - 1..]);
    }

    assert_eq!(numbers(&disk, "journal"), [10, 11]);
}

#[test]
fn release_keeps_needed_files_and_a_bounded_number_of_well_sized_spares() {
    let disk = SimulatedDisk::new(1);
    let mut open = OpenJournal::on(&disk).unwrap();
    open.commit(&[1; 50_000]);
    open.commit(b"in a file that stays short");
    let ends: Vec<_> = (3..=7).map(|file| open.commit(&[file; 15_000])).collect();

    open.journal.release_before(Position(ends[0].0 - 1)).unwrap();
    assert_eq!(numbers(&disk, "journal"), [3, 4, 5, 6, 7]);
    open.journal.release_before(ends[4]).unwrap();
    assert_eq!(numbers(&disk, "journal"), [7, 8, 9]);
    open.journal.trim_spares(1).unwrap();
    assert_eq!(numbers(&disk, "journal"), [7, 8]);
}

#[test]
fn files_of_an_earlier_run_are_released_too() {
    let disk = SimulatedDisk::new(1);
    let end = OpenJournal::on(&disk).unwrap().commit(&[1; 15_000]);
    let mut open = OpenJournal::recover(shared(&disk), TINY, mark_at(end)).unwrap();
    open.commit(b"new");

    open.journal.release_before(end).unwrap();

    assert_eq!(numbers(&disk, "journal"), [2, 3]);
}

#[test]
fn a_spare_that_does_not_fit_gives_its_space_back() {
    let disk = SimulatedDisk::new(1);
    let open = OpenJournal::on(&disk).unwrap();
    disk.set_capacity(used_bytes(&disk) + PAGE);

    assert!(failure(open.journal.prepare_spare()).is_full_disk());

    assert_eq!(disk.free_bytes().unwrap(), PAGE);
    disk.set_capacity(u64::MAX);
    assert!(open.journal.prepare_spare().unwrap());
}

#[test]
fn appending_writing_and_recycling_can_run_side_by_side() {
    let disk = SimulatedDisk::new(1);
    let OpenJournal { journal, mut writer, .. } = OpenJournal::on(&disk).unwrap();
    let append_many = |byte| {
        let mut record = Record::default();
        let appends = (0..400).map(|len| {
            let bytes = vec![byte; len * 20];
            record.attach(bytes.clone().into());
            let range = journal.append(&mut record);
            while journal.synced() < range.end {
                thread::yield_now();
            }
            (range, bytes)
        });
        appends.collect::<Records>()
    };

    let (mut records, released) = thread::scope(|scope| {
        let appenders = [1, 2].map(|byte| scope.spawn(move || append_many(byte)));
        let recycler = scope.spawn(|| {
            let mut released = Position(0);
            while released < Position(2_000_000) {
                released = journal.synced().min(Position(2_000_000));
                journal.release_before(released).unwrap();
                journal.trim_spares(1).unwrap();
                journal.prepare_spare().unwrap();
                thread::yield_now();
            }
            released
        });
        while !appenders.iter().all(|appender| appender.is_finished()) {
            writer.write().unwrap();
            thread::yield_now();
        }
        (appenders.map(|appender| appender.join().unwrap()).concat(), recycler.join().unwrap())
    });

    records.retain(|(range, _)| range.start >= released);
    records.sort_by_key(|(range, _)| range.start);
    let again = OpenJournal::recover(shared(&disk.reboot()), TINY, mark_at(released)).unwrap();
    assert!(!records.is_empty() && again.records == records);
}
