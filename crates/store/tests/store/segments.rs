use leveret_store::Durability::{Scratch, Synced};
use leveret_store::simulated::SimulatedDisk;
use leveret_store::{
    Disk, FileUsage, Location, SegmentReader, SegmentWriter, Segments, StoreError,
};

use crate::support::*;

/// Fills a tiny file.
const BIG: [u8; 3 * PAGE as usize] = [9; _];

fn open(disk: &SimulatedDisk, live: &[Location]) -> (SegmentWriter, SegmentReader) {
    Segments::open(shared(disk), TINY, live.iter().copied()).unwrap()
}

#[test]
fn a_piece_and_its_parts_can_be_read_at_once() {
    let (mut writer, reader) = open(&SimulatedDisk::new(1), &[]);
    for durability in [Synced, Scratch] {
        let piece = writer.append(&[b"one", b"", b"two"], durability).unwrap();
        let crc = crc32fast::hash(b"two");
        let part = Location { offset: piece.offset + 3, len: 3, crc, ..piece };

        assert_eq!(reader.read(piece).unwrap(), b"onetwo");
        assert_eq!(reader.read(part).unwrap(), b"two");
    }
}

#[test]
fn scratch_pieces_have_files_of_their_own_that_are_never_synced() {
    let disk = SimulatedDisk::new(1);
    let (mut writer, _) = open(&disk, &[]);
    let kept = writer.append(&[b"kept"], Synced).unwrap();
    writer.sync().unwrap();
    let scratch = [(); 2].map(|()| writer.append(&[&BIG], Scratch).unwrap().file);
    let before = disk.operations();

    writer.sync().unwrap();

    assert_eq!(disk.operations(), before);
    assert_eq!((kept.file, scratch), (1, [2, 3]));
}

#[test]
fn a_file_goes_once_nothing_in_it_is_live_and_its_space_with_it() {
    let disk = SimulatedDisk::new(1);
    let free = disk.free_bytes().unwrap();
    let (mut writer, reader) = open(&disk, &[]);
    let pieces = [&[1; 10][..], &BIG, &[2; 20]].map(|bytes| {
        let piece = writer.append(&[bytes], Synced).unwrap();
        assert_eq!(reader.read(piece).unwrap(), bytes);
        piece
    });

    writer.release(pieces[1]);
    writer.collect().unwrap();
    let usage = [
        FileUsage { file: 1, total_bytes: 26 + 3 * PAGE, live_bytes: 10, open: false },
        FileUsage { file: 2, total_bytes: 36, live_bytes: 20, open: true },
    ];
    assert_eq!(Vec::from_iter(writer.usage()), usage);

    writer.release(pieces[0]);
    writer.release(pieces[2]);
    writer.collect().unwrap();
    assert_eq!((writer.usage().count(), disk.free_bytes().unwrap()), (0, free));
    assert_eq!(writer.append(&[b"next"], Synced).unwrap().file, 3);
}

#[test]
fn a_new_run_collects_unnamed_files_and_reuses_no_number() {
    let disk = SimulatedDisk::new(1);
    let (mut writer, _) = open(&disk, &[]);
    let [_, named, lost] = [(); 3].map(|()| writer.append(&[&BIG], Synced).unwrap());
    writer.sync().unwrap();
    let disk = disk.reboot();
    disk.remove(&path("segments", lost.file)).unwrap();

    let (mut writer, reader) = open(&disk, &[named, lost]);
    writer.append(&[b"new"], Synced).unwrap();
    assert_eq!(numbers(&disk, "segments"), [1, 2, 4]);
    writer.collect().unwrap();
    assert_eq!(numbers(&disk, "segments"), [2, 4]);

    assert_eq!(reader.read(named).unwrap(), BIG);
    assert_damaged(reader.read(lost), &path("segments", lost.file), ());
    writer.release(lost);
    writer.collect().unwrap();
    assert_eq!(writer.usage().count(), 2);
}

#[test]
fn more_files_than_stay_open_can_be_read_in_any_order() {
    let (mut writer, reader) = open(&SimulatedDisk::new(1), &[]);
    let pieces: Vec<_> = (0..50).map(|n| writer.append(&[&[n], &BIG], Scratch).unwrap()).collect();
    let mut rng = fastrand::Rng::with_seed(1);

    for n in (0..500).map(|_| rng.u8(..50)) {
        assert_eq!(reader.read(pieces[usize::from(n)]).unwrap()[0], n);
    }
}

#[test]
fn a_flipped_bit_or_a_shortened_file_is_damage() {
    let disk = SimulatedDisk::new(1);
    let (mut writer, _) = open(&disk, &[]);
    let piece = writer.append(&[b"an order"], Synced).unwrap();
    writer.sync().unwrap();
    let path = path("segments", piece.file);

    for offset in 0..piece.offset + u64::from(piece.len) {
        for harm in [SimulatedDisk::flip_bit, SimulatedDisk::truncate] {
            let damaged = disk.reboot();
            harm(&damaged, &path, offset);
            assert_damaged(open(&damaged, &[piece]).1.read(piece), &path, offset);
        }
    }
}

#[test]
fn an_absurd_location_is_damage() {
    let (mut writer, reader) = open(&SimulatedDisk::new(1), &[]);
    let piece = writer.append(&[b"an order"], Synced).unwrap();

    for (offset, len) in [(16, u32::MAX), (u64::MAX, 1), (u64::MAX, u32::MAX)] {
        let absurd = Location { offset, len, ..piece };
        assert_damaged(reader.read(absurd), &path("segments", piece.file), absurd);
    }
}

#[test]
fn a_newer_format_is_not_read() {
    let disk = SimulatedDisk::new(1);
    let (mut writer, reader) = open(&disk, &[]);
    let piece = writer.append(&[b"an order"], Synced).unwrap();
    raise_version(&disk, &path("segments", piece.file));

    assert!(matches!(reader.read(piece), Err(StoreError::NewerFormat { found: 2, .. })));
}

#[test]
fn an_append_that_finds_the_disk_full_leaves_the_writer_usable() {
    for (first, room) in [(&b"small"[..], 100), (&BIG, 0), (&BIG, 10), (&BIG, 100)] {
        let disk = SimulatedDisk::new(1);
        let (mut writer, _) = open(&disk, &[]);
        let before = writer.append(&[first], Synced).unwrap();
        disk.set_capacity(used_bytes(&disk) + room);

        assert!(failure(writer.append(&[&BIG], Synced)).is_full_disk());
        disk.set_capacity(u64::MAX);
        let after = writer.append(&[b"after"], Synced).unwrap();
        writer.sync().unwrap();
        writer.collect().unwrap();

        assert_eq!(numbers(&disk, "segments").len(), if first == BIG { 2 } else { 1 });
        let (_, reader) = open(&disk.reboot(), &[before, after]);
        assert_eq!(reader.read(before).unwrap(), first);
        assert_eq!(reader.read(after).unwrap(), b"after");
    }
}

#[test]
fn a_failed_sync_is_final() {
    let disk = SimulatedDisk::new(1);
    let (mut writer, _) = open(&disk, &[]);
    writer.append(&[b"an order"], Synced).unwrap();
    disk.cut_power_after(disk.operations());

    assert!(matches!(writer.sync(), Err(StoreError::Io { .. })));
    assert!(matches!(writer.sync(), Err(StoreError::Halted { .. })));
}
