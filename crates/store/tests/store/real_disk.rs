use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use leveret_store::{
    Change, Checkpoint, Disk, Durability, Limits, Mark, RealDisk, Segments, StoreError,
};

use crate::support::*;

#[test]
fn the_folder_is_created_private_and_locked_until_the_disk_is_dropped() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("a/b/data");
    let first = RealDisk::open(&folder).unwrap();
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(first.free_bytes().unwrap() > 0);

    let error = failure(RealDisk::open(&folder));

    assert!(matches!(error, StoreError::Locked { .. }));
    assert!(error.to_string().contains(folder.to_str().unwrap()));
    drop(first);
    RealDisk::open(&folder).unwrap();
}

#[test]
fn a_file_in_the_folders_place_is_named_with_a_cure() {
    let file = tempfile::NamedTempFile::new().unwrap();

    let message = failure(RealDisk::open(file.path())).to_string();

    assert!(message.contains(file.path().to_str().unwrap()) && message.contains("--data-dir"));
}

#[test]
fn everything_comes_back_from_a_real_disk() {
    let folder = tempfile::tempdir().unwrap();
    let open_disk = || -> Arc<dyn Disk> { Arc::new(RealDisk::open(folder.path()).unwrap()) };
    let limits = Limits { journal_file_bytes: 1 << 20, ..Limits::default() };
    // More parts than one vectored write takes.
    let body = noise(1, 3 << 20);
    let parts: Vec<_> = body.chunks(1000).collect();

    let (piece, records) = {
        let disk = open_disk();
        let mut checkpoint = Checkpoint::open(disk.clone()).unwrap();
        let mut open = OpenJournal::recover(disk.clone(), limits, Mark::default()).unwrap();
        let (mut segments, _) = Segments::open(disk, limits, []).unwrap();
        open.journal.prepare_spare().unwrap();
        open.commit(&body[..900_000]);
        let mark = mark_at(open.commit(&body));
        let piece = segments.append(&parts, Durability::Synced).unwrap();
        segments.sync().unwrap();
        checkpoint.commit(&[Change::Put(vec![1], body.clone())], mark).unwrap();
        open.journal.release_before(mark.replay_from).unwrap();
        open.records.clear();
        open.commit(b"in a recycled file");
        open.commit(&body[..5000]);
        (piece, open.records)
    };
    fs::write(folder.path().join("journal/.DS_Store"), "not ours").unwrap();

    let disk = open_disk();
    let checkpoint = Checkpoint::open(disk.clone()).unwrap();
    let open = OpenJournal::recover(disk.clone(), limits, checkpoint.mark()).unwrap();
    let (_, reader) = Segments::open(disk.clone(), limits, [piece]).unwrap();
    assert_eq!(numbers(&*disk, "journal"), [2, 3]);
    assert_eq!(open.records, records);
    assert!(reader.read(piece).unwrap() == body);
    assert!(entries(&checkpoint).unwrap() == [(vec![1], body)].into());
}
