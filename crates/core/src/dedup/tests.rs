use leveret_wire::table::Table as Headers;

use super::test_shelf::{Fault, TestShelf};
use super::*;

const START: Millis = Millis(0);

fn small_set() -> SeenIds {
    fastrand::seed(1);
    SeenIds { run_ids: 200, ..SeenIds::default() }
}

fn perform(job: Job, shelf: &TestShelf) -> Result<Done, Fault> {
    job.perform(shelf, |bytes| shelf.store(bytes))
}

fn fill(set: &mut SeenIds, shelf: &TestShelf, ids: impl Iterator<Item = u128>, at: u64) {
    ids.for_each(|id| set.insert(id, Millis(at), 0));
    while let Some(job) = set.plan(START, true) {
        set.accept(perform(job, shelf).unwrap());
    }
}

#[test]
fn the_header_comes_before_the_message_id_unless_it_is_void() {
    let id = |header: Option<Value<'_>>, message_id: Option<&[u8]>| {
        let headers = header.map(|value| Headers::new().with("x-deduplication-header", value));
        let headers = headers.as_ref().map(Headers::view);
        super::message_id(&Properties { headers, message_id, ..Properties::default() })
    };
    let plain = id(None, Some(b"a"));

    assert!(plain.is_some());
    assert_ne!(id(None, Some(b"b")), plain);
    assert_eq!(id(Some(Value::Str(b"a")), Some(b"b")), plain);
    assert_eq!(id(Some(Value::Void), Some(b"a")), plain);
    assert_eq!(id(Some(Value::Void), None), None);
}

#[test]
fn clustered_ids_make_small_pieces_and_filters_that_work() {
    for shift in [0, 64, 110] {
        let (mut set, shelf) = (SeenIds { run_ids: RUN_IDS, ..small_set() }, TestShelf::default());
        let count = 4 * RUN_IDS as u128;
        fill(&mut set, &shelf, (0..count).map(|id| id << shift), 1);
        let has = |id: u128| set.contains(id << shift, START, &shelf).unwrap();

        assert_eq!((set.unspilled_bytes(), set.journal_needed_from()), (0, None));
        assert!((0..count).step_by(500).all(has));
        shelf.reads.set(0);
        assert!(!(count..count + 10_000).any(has));
        assert!(shelf.reads.get() < 100);
    }
}

#[test]
fn a_merge_leaves_out_expired_ids() {
    let (mut set, shelf) = (small_set(), TestShelf::default());
    fill(&mut set, &shelf, 0..600, 1);
    (600..800).for_each(|id| set.insert(id, Millis(2), 0));
    while let Some(job) = set.plan(Millis(1), false) {
        set.accept(perform(job, &shelf).unwrap());
    }

    let counts: Vec<_> = set.capture().added.iter().map(|(_, row)| row.count).collect();
    assert_eq!(counts, [200]);
}

#[test]
fn forgetting_everything_reaches_a_job_under_way() {
    let (mut set, shelf) = (small_set(), TestShelf::default());
    set.insert(7, Millis(5), 0);
    let job = set.plan(START, true).unwrap();

    assert!(set.expire(Millis::NEVER));
    set.insert(8, Millis(5), 1);
    set.accept(perform(job, &shelf).unwrap());

    assert_eq!([7, 8].map(|id| set.contains(id, START, &shelf)), [Ok(false), Ok(true)]);
    assert_eq!(set.capture().retired.len(), 1);
}

#[test]
fn a_damaged_run_fails_one_merge_and_then_is_left_out() {
    let (mut set, shelf) = (small_set(), TestShelf::default());
    fill(&mut set, &shelf, 0..600, 1);
    shelf.pieces.borrow_mut().get_mut(&0).unwrap()[0] ^= 1;
    (600..800).for_each(|id| set.insert(id, Millis(1), 0));
    let flushed = perform(set.plan(START, false).unwrap(), &shelf);
    set.accept(flushed.unwrap());

    assert_eq!(perform(set.plan(START, false).unwrap(), &shelf).err(), Some(Fault::Checksum));
    fill(&mut set, &shelf, 800..1000, 1);

    assert!(!set.wants_work());
    assert_eq!(set.capture().retired.len(), 4);
}

#[test]
fn nonsense_in_rows_and_pieces_is_an_error_and_no_panic() {
    let mut errors = 0;
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let shelf = TestShelf { ignores_checksums: true, ..TestShelf::default() };
        let mut set = small_set();
        fill(&mut set, &shelf, 0..1400, 1);
        let rows = std::mem::replace(&mut set, small_set()).capture().added;
        for (number, mut row) in rows {
            let mut pieces = shelf.pieces.borrow_mut();
            let piece = pieces.get_mut(&row.place.file).unwrap();
            match rng.u8(..8) {
                0 => row.count = rng.u32(..) >> rng.u32(..32),
                1 => row.place.len = rng.u32(..) >> rng.u32(..32),
                2 => row.range = KeyRange(rng.u64(..) >> rng.u32(..64)),
                3 => rng.fill(piece),
                4 => rng.fill(&mut piece[..1000]),
                _ => {}
            }
            set.restore(number, row);
        }
        errors += (0..20).filter(|&id| set.contains(id, START, &shelf).is_err()).count();
        (2000..2200).for_each(|id| set.insert(id, Millis(1), 0));
        while let Some(job) = set.plan(START, true) {
            match perform(job, &shelf) {
                Ok(done) => set.accept(done),
                Err(fault) => assert_eq!(fault, Fault::Malformed),
            }
        }
    }
    assert!(errors > 0);
}
