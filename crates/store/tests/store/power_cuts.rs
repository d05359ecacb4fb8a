//! Drives the whole store as a broker does, and cuts the power at every operation.

use std::collections::BTreeMap;

use fastrand::Rng;
use leveret_store::simulated::SimulatedDisk;
use leveret_store::{
    Change, Checkpoint, Durability, Location, Mark, Position, SegmentWriter, Segments, StoreError,
};

use crate::support::*;

const STEPS: usize = 60;

/// What a checkpoint holds: pieces, each stored under its location with its bytes as the value.
#[derive(Clone, Default, PartialEq)]
struct Saved {
    mark: Mark,
    pieces: BTreeMap<Vec<u8>, Vec<u8>>,
}

fn key_of(piece: Location) -> Vec<u8> {
    let fields = [piece.file, piece.offset, piece.len.into(), piece.crc.into()];
    fields.map(u64::to_be_bytes).concat()
}

fn location_of(key: &[u8]) -> Location {
    let field = |index: usize| u64::from_be_bytes(key.as_chunks().0[index]);
    Location { file: field(0), offset: field(1), len: field(2) as u32, crc: field(3) as u32 }
}

/// What the store has promised, and what it may have besides.
#[derive(Clone, Default)]
struct Model {
    records: Records,
    synced: Position,
    committed: Saved,
    being_committed: Option<Saved>,
}

struct Node {
    checkpoint: Checkpoint,
    open: OpenJournal,
    segments: SegmentWriter,
    pieces: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Node {
    /// Recovers, and checks the result against `model`. What was recovered is promised from then on.
    fn start(disk: &SimulatedDisk, model: &mut Model) -> Result<Self, StoreError> {
        let checkpoint = Checkpoint::open(shared(disk))?;
        let saved = Saved { mark: checkpoint.mark(), pieces: entries(&checkpoint)? };
        let in_doubt = model.being_committed.take();
        assert!(saved == model.committed || Some(&saved) == in_doubt.as_ref());
        model.committed = saved.clone();

        let open = OpenJournal::recover(shared(disk), TINY, saved.mark)?;
        let end = open.journal.synced();
        assert!(end >= model.synced, "synced records are lost");
        model
            .records
            .retain(|(range, _)| range.start >= saved.mark.replay_from && range.start < end);
        assert!(open.records == model.records);
        assert_eq!(end, open.records.last().map_or(saved.mark.replay_from, |(range, _)| range.end));
        model.synced = end;

        let live = saved.pieces.keys().map(|key| location_of(key));
        let (segments, reader) = Segments::open(shared(disk), TINY, live)?;
        for (key, bytes) in &saved.pieces {
            assert!(reader.read(location_of(key))? == *bytes);
        }
        Ok(Self { checkpoint, open, segments, pieces: saved.pieces })
    }

    fn step(&mut self, rng: &mut Rng, model: &mut Model) -> Result<(), StoreError> {
        let longest = [50, 50, 3000, 9000, 20_000][rng.usize(..5)];
        // Often all the same byte, so that the remains of different writes can look alike.
        let len = rng.usize(1..longest);
        let bytes = if rng.bool() { vec![0; len] } else { noise(rng.u64(..), len) };
        match rng.u8(..20) {
            0..3 => self.append(&bytes, model),
            3..9 => {
                self.append(&bytes, model);
                model.synced = self.open.writer.write()?;
            }
            9..11 => self.open.writer.seal()?,
            11..13 => drop(self.open.journal.prepare_spare()?),
            13 => self.open.journal.trim_spares(rng.usize(..2))?,
            14..17 => {
                let piece = self.segments.append(&[&bytes], Durability::Synced)?;
                self.pieces.insert(key_of(piece), bytes);
            }
            17 => {
                let piece = self.segments.append(&[&bytes], Durability::Scratch)?;
                self.segments.release(piece);
            }
            _ => self.take_checkpoint(rng, model)?,
        }
        Ok(())
    }

    fn append(&mut self, bytes: &[u8], model: &mut Model) {
        self.open.append(bytes);
        model.records.extend(self.open.records.pop());
    }

    fn take_checkpoint(&mut self, rng: &mut Rng, model: &mut Model) -> Result<(), StoreError> {
        let replay_from = self.open.journal.synced();
        model.synced = self.open.writer.write()?;
        self.segments.sync()?;
        let dead: Vec<_> = self.pieces.extract_if(.., |_, _| rng.u8(..3) == 0).collect();
        let puts = self.pieces.iter().map(|(key, bytes)| Change::Put(key.clone(), bytes.clone()));
        let deletes = dead.iter().map(|(key, _)| Change::Delete(key.clone()));
        let mark = Mark { replay_from, synced: model.synced };

        model.being_committed = Some(Saved { mark, pieces: self.pieces.clone() });
        self.checkpoint.commit(&Vec::from_iter(puts.chain(deletes)), mark)?;
        model.committed = model.being_committed.take().unwrap();

        dead.iter().for_each(|(key, _)| self.segments.release(location_of(key)));
        self.segments.collect()?;
        self.open.journal.release_before(replay_from)
    }
}

/// Starts a node, works, and stops it cleanly, or gets as far as the power lasts.
fn run(disk: &SimulatedDisk, model: &mut Model, seed: u64, steps: usize) {
    let mut rng = Rng::with_seed(seed);
    let result = Node::start(disk, model)
        .and_then(|mut node| (0..steps).try_for_each(|_| node.step(&mut rng, model)));
    match result {
        Err(StoreError::Io { .. }) if disk.is_dead() => {}
        result => result.unwrap(),
    }
}

/// Names the case when a check fails.
struct Case(String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed with {}", self.0);
        }
    }
}

/// Runs on a copy of `start` once for each operation, and hands over each stopped disk.
fn stop_at_every_operation(
    start: &SimulatedDisk,
    model: &Model,
    (seed, steps): (u64, usize),
    mut then: impl FnMut(SimulatedDisk, Model),
) {
    for cut in 0.. {
        let _case = Case(format!("seed {seed}, cut after {cut} operations"));
        let (disk, mut model) = (start.restart_process(), model.clone());
        disk.cut_power_after(cut);
        run(&disk, &mut model, seed, steps);
        let was_cut = disk.is_dead();
        then(disk, model);
        if !was_cut {
            assert!(cut > steps as u64);
            return;
        }
    }
}

#[test]
fn a_power_cut_at_any_operation_loses_nothing_that_was_promised() {
    for seed in 0..3 {
        let empty = SimulatedDisk::new(seed);
        stop_at_every_operation(&empty, &Model::default(), (seed, STEPS), |disk, mut model| {
            let disk = disk.reboot();
            run(&disk, &mut model, seed + 1, 10);
            run(&disk.reboot(), &mut model, 0, 0);
        });
    }
}

#[test]
fn a_kill_at_any_operation_and_then_a_power_cut_lose_nothing_that_was_promised() {
    for seed in 100..103 {
        let empty = SimulatedDisk::new(seed);
        stop_at_every_operation(&empty, &Model::default(), (seed, STEPS), |disk, mut model| {
            let disk = disk.restart_process();
            let mut node = Node::start(&disk, &mut model).unwrap();
            run(&disk.reboot(), &mut model.clone(), 0, 0);
            node.append(b"after the kill", &mut model);
            model.synced = node.open.writer.write().unwrap();
            run(&disk.reboot(), &mut model, 0, 0);
        });
    }
}

#[test]
fn a_second_power_cut_at_any_operation_of_recovery_loses_nothing_either() {
    for seed in 200..216 {
        let (disk, mut model) = (SimulatedDisk::new(seed), Model::default());
        disk.cut_power_after(Rng::with_seed(seed).u64(..200));
        run(&disk, &mut model, seed, STEPS);
        let crashed = if seed % 2 == 0 { disk.reboot() } else { disk.restart_process() };
        stop_at_every_operation(&crashed, &model, (seed, 3), |disk, mut model| {
            run(&disk.reboot(), &mut model, 0, 0);
        });
    }
}

#[test]
fn a_long_life_of_crashes_loses_nothing_that_was_promised() {
    for seed in 300..308 {
        let mut rng = Rng::with_seed(seed);
        let (mut disk, mut model) = (SimulatedDisk::new(seed), Model::default());
        for crash in 0..100 {
            let _case = Case(format!("seed {seed}, crash {crash}"));
            let latest = if rng.bool() { 30 } else { 150 };
            disk.cut_power_after(rng.u64(..latest));
            // Few seeds, so that a run often writes just what the last one was writing.
            run(&disk, &mut model, rng.u64(..4), STEPS);
            disk = if rng.u8(..3) == 0 { disk.restart_process() } else { disk.reboot() };
        }
        assert!(model.committed.mark.replay_from > Position(100_000));
    }
}
