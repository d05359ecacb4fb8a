//! The other tests are only as harsh as this disk is.

use std::collections::BTreeSet;

use leveret_store::Disk;
use leveret_store::disk::Access::Cached;
use leveret_store::simulated::SimulatedDisk;

fn with_synced_file(seed: u64) -> SimulatedDisk {
    let disk = SimulatedDisk::new(seed);
    let file = disk.create("old", Cached).unwrap();
    file.write_at(0, &[&[1; 1536]]).unwrap();
    file.sync().unwrap();
    disk.sync_folder("").unwrap();
    disk
}

#[test]
fn each_unsynced_sector_is_kept_lost_or_garbled_and_no_other_is_harmed() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..300 {
        let disk = with_synced_file(seed);
        disk.open("old", Cached).unwrap().write_at(512, &[&[2; 1024]]).unwrap();

        let files = disk.reboot().files();

        assert_eq!(files, disk.reboot().files());
        let fates = files["old"].chunks(512).map(|sector| match sector {
            _ if sector == [1; 512] => "old",
            _ if sector == [2; 512] => "new",
            _ => "garbled",
        });
        outcomes.insert(Vec::from_iter(fates));
    }
    assert_eq!(outcomes.len(), 9);
    assert!(outcomes.iter().all(|fates| fates[0] == "old"));
}

#[test]
fn unsynced_names_and_lengths_are_kept_or_lost_independently() {
    let outcomes = (0..300).map(|seed| {
        let disk = with_synced_file(seed);
        disk.open("old", Cached).unwrap().set_len(10).unwrap();
        disk.rename("old", "renamed").unwrap();
        disk.create("new", Cached).unwrap().sync().unwrap();
        disk.restart_process().reboot().files()
    });

    assert_eq!(BTreeSet::from_iter(outcomes).len(), 8);
}

#[test]
fn a_removal_is_certain_only_once_its_folder_is_synced() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..20 {
        let disk = with_synced_file(seed);
        disk.remove("old").unwrap();
        outcomes.insert(disk.reboot().files().len());
        disk.sync_folder("").unwrap();
        assert!(disk.reboot().files().is_empty());
    }
    assert_eq!(outcomes, [0, 1].into());
}

#[test]
fn everything_fails_from_the_cut_on() {
    let disk = with_synced_file(1);
    assert_eq!(disk.operations(), 4);
    disk.cut_power_after(5);
    let file = disk.create("new", Cached).unwrap();
    assert!(!disk.is_dead());

    assert!(file.sync().is_err());

    assert!(disk.is_dead() && file.len().is_err() && disk.remove("old").is_err());
    assert!(disk.reboot().remove("old").is_ok());
}

#[test]
fn a_removed_file_holds_its_space_until_it_is_closed() {
    let disk = with_synced_file(1);
    disk.set_capacity(2000);
    let file = disk.open("old", Cached).unwrap();

    disk.remove("old").unwrap();
    assert_eq!(disk.free_bytes().unwrap(), 464);
    drop(file);
    assert_eq!(disk.free_bytes().unwrap(), 2000);
}
