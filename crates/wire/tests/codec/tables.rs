use leveret_wire::DecodeError;
use leveret_wire::table::{Array, ArrayRef, MAX_DEPTH, Table, TableRef, Value};

#[test]
fn order_and_duplicates_are_kept_and_the_first_wins() {
    let entries = [(&b"z"[..], Value::U8(1)), (b"\xff", Value::Void), (b"z", Value::U8(2))];
    let table: Table = entries.into_iter().collect();
    assert_eq!(table.iter().collect::<Vec<_>>(), entries);
    assert_eq!(table.get("z"), Some(Value::U8(1)));
    assert_eq!(table.get("y"), None);
}

#[test]
fn sorting_removes_differences_of_order_but_not_which_duplicate_wins() {
    let [a, first, second] = [("a", Value::Void), ("b", Value::U8(2)), ("b", Value::U8(1))];
    assert_eq!(Table::from_iter([first, a, second]).sorted(), Table::from_iter([a, first, second]));
}

#[test]
fn a_capital_l_reads_as_a_signed_long_and_passes_through() {
    let bytes = b"\x01kL\xff\xff\xff\xff\xff\xff\xff\xfe";
    let table = TableRef::parse(bytes).unwrap().to_table();
    assert_eq!(table.get("k"), Some(Value::I64(-2)));
    assert_eq!(table.view().as_bytes(), bytes);
}

#[test]
fn accessors_cross_widths_but_not_types() {
    use Value::*;
    for value in [I8(7), U8(7), I16(7), U16(7), I32(7), U32(7), I64(7)] {
        assert_eq!(value.as_integer(), Some(7));
    }
    for value in [F64(7.0), Timestamp(7), Bool(true), "7".into()] {
        assert_eq!(value.as_integer(), None);
    }
    assert_eq!(Value::from("é").as_str(), Some("é"));
    assert_eq!((Str(b"\xff").as_str(), Str(b"\xff").as_bytes()), (None, Some(&b"\xff"[..])));
    assert_eq!(Bytes(b"a").as_bytes(), None);
    assert_eq!((Bool(false).as_bool(), U8(1).as_bool()), (Some(false), None));
}

#[test]
fn nesting_is_limited() {
    let (mut table, mut array) = (Table::new(), Array::new());
    for depth in 1..=MAX_DEPTH + 2 {
        let expected = (depth > MAX_DEPTH).then_some(DecodeError::TooDeep);
        assert_eq!(TableRef::parse(table.view().as_bytes()).err(), expected);
        assert_eq!(ArrayRef::parse(array.view().as_bytes()).err(), expected);
        (table, array) = (
            Table::new().with("k", Value::Array(array.view())),
            Array::new().with(Value::Table(table.view())),
        );
    }
}

#[test]
fn malformed_entries_are_refused_at_any_depth() {
    for (entries, error) in [
        (&b"\x01k"[..], DecodeError::Truncated),
        (b"\x01kS\xff\xff\xff\xff", DecodeError::Truncated),
        (b"\x01kA\x00\x00\x00\x02I\x00\x01kV", DecodeError::Truncated),
        (b"\x01kF\x00\x00\x00\x03\x01kU", DecodeError::UnknownFieldType(b'U')),
    ] {
        assert_eq!(TableRef::parse(entries), Err(error));
    }
}

#[test]
fn a_stored_table_is_validated_when_it_is_loaded() {
    let table = Table::new().with("k", Value::Void);
    let mut stored = postcard::to_stdvec(&table).unwrap();
    assert_eq!(postcard::from_bytes(&stored), Ok(table));

    *stored.last_mut().unwrap() = b'?';
    assert!(postcard::from_bytes::<Table>(&stored).is_err());
}
