use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tar::{Builder, EntryType, Header};

use super::mock::{Mock, answer};

const SEGMENT: (&str, EntryType) = ("segments/1/a", EntryType::Regular);
const CHECKPOINT: (&str, EntryType) = ("checkpoint", EntryType::Regular);

/// Each file holds its own name.
fn archive(entries: &[(&str, EntryType)]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for (name, kind) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(name.len() as u64);
        header.set_cksum();
        builder.append(&header, name.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn back_up(mock: &Mock) -> (u8, PathBuf) {
    let dir = mock.data_dir.path().join("copy");
    (mock.run(&format!("backup {}", dir.display())).code, dir)
}

#[test]
fn a_backup_is_a_private_copy_that_is_never_overwritten() {
    let mock = Mock::new([answer(200, archive(&[SEGMENT, CHECKPOINT]))]);
    let (code, dir) = back_up(&mock);
    assert_eq!(code, 0);
    assert_eq!(back_up(&mock).0, 1);

    assert_eq!(mock.seen().len(), 1);
    assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    for (name, _) in [SEGMENT, CHECKPOINT] {
        assert_eq!(fs::read_to_string(dir.join(name)).unwrap(), name);
    }
}

#[test]
fn a_broken_or_unsafe_archive_leaves_nothing() {
    let whole = archive(&[SEGMENT, CHECKPOINT]);
    let mut cut_stream = answer(200, &whole);
    cut_stream.pop();
    for bad in [
        cut_stream,
        answer(200, &whole[..3 * 512 + 4]),
        answer(200, archive(&[SEGMENT])),
        answer(200, archive(&[CHECKPOINT, SEGMENT])),
        answer(200, archive(&[("../../outside", EntryType::Regular), CHECKPOINT])),
        answer(200, archive(&[("link", EntryType::Symlink), CHECKPOINT])),
        answer(500, ""),
    ] {
        let mock = Mock::new([bad]);
        assert_eq!(back_up(&mock).0, 1);
        assert_eq!(fs::read_dir(mock.data_dir.path()).unwrap().count(), 1, "only admin.json");
    }
}
