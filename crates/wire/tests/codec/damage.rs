//! Damaged input is refused, or else decodes to something that survives a round trip.

use fastrand::Rng;
use leveret_wire::frame::{self, ContentHeader};
use leveret_wire::method::Method;
use leveret_wire::properties::Properties;
use leveret_wire::table::{Array, Table, TableRef, Value};

use crate::methods::{every_method, payload};
use crate::properties::{raw, some_properties};
use crate::samples::{Pool, Sample};

fn damage(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=bytes.len());
        match (rng.u8(..6), bytes.get_mut(at)) {
            (0, _) => bytes.truncate(at),
            (1, _) => rng.fill(&mut bytes[at..]),
            (2, Some(byte)) => *byte = rng.u8(..),
            (3, Some(byte)) => *byte ^= 1 << rng.u8(..8),
            (4, Some(_)) => _ = bytes.remove(at),
            _ => bytes.insert(at, rng.u8(..)),
        }
    }
    bytes
}

/// Iteration stops silently at a malformed entry, so a rebuilt value of another size would mean
/// that validation had let one through.
fn assert_wholly_readable(value: Value) {
    match value {
        Value::Table(table) => {
            assert_eq!(
                Table::from_iter(table.iter()).view().as_bytes().len(),
                table.as_bytes().len()
            );
            table.iter().for_each(|(_, inner)| assert_wholly_readable(inner));
        }
        Value::Array(array) => {
            assert_eq!(
                Array::from_iter(array.iter()).view().as_bytes().len(),
                array.as_bytes().len()
            );
            array.iter().for_each(assert_wholly_readable);
        }
        _ => {}
    }
}

/// Feeds `bytes` to every decoder, and tells whether a strict one accepted them.
fn check(bytes: &[u8]) -> bool {
    if let Ok(Some(frame)) = frame::parse(bytes, usize::MAX) {
        assert_eq!(bytes[frame.wire_len() - 1], 0xce);
    }
    assert_eq!(ContentHeader::parse(bytes).is_ok(), bytes.len() >= 12);
    let method =
        Method::parse(bytes).map(|method| assert_eq!(Method::parse(&payload(&method)), Ok(method)));
    let properties = Properties::parse(bytes).map(|properties| assert_eq!(raw(&properties), bytes));
    let table = TableRef::parse(bytes).map(|table| assert_wholly_readable(Value::Table(table)));
    method.or(properties).or(table).is_ok()
}

#[test]
fn damaged_input_never_panics_or_decodes_to_nonsense() {
    let mut accepted = 0;
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let pool = Pool::new(rng);
        for (method, _) in every_method(&pool, rng) {
            let mut framed = Vec::new();
            frame::write_method(&mut framed, 1, &method);
            let properties = raw(&some_properties(&pool, rng).0);
            let table = TableRef::sample(&pool, rng).as_bytes().to_vec();
            for bytes in [framed, payload(&method), properties, table] {
                accepted += usize::from(check(&damage(rng, bytes)));
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} inputs reached the round-trip checks");
}
