//! Seeded random values, and their counterparts in `amq-protocol`.

use amq_protocol::frame::{AMQPFrame, gen_frame};
use amq_protocol::types::{AMQPValue, DecimalValue, FieldTable, LongString, ShortString};
use fastrand::Rng;
use leveret_wire::table::{Array, Table, TableRef, Value};

pub fn their_bytes(frame: &AMQPFrame) -> Vec<u8> {
    gen_frame(frame)(Vec::new().into()).unwrap().write
}

/// Owns the strings and tables that samples borrow.
pub struct Pool {
    texts: Vec<String>,
    tables: Vec<Table>,
}

impl Pool {
    pub fn new(rng: &mut Rng) -> Self {
        let mut texts: Vec<_> = (0..14).map(|_| text(rng)).collect();
        texts.extend([String::new(), "x".repeat(255)]);
        Self { texts, tables: (0..4).map(|depth| table(rng, depth)).collect() }
    }
}

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..12))
        .map(|_| if rng.bool() { rng.alphanumeric() } else { rng.char(..) })
        .collect()
}

/// Keys are unique and in order, as `amq-protocol` would write them.
fn table(rng: &mut Rng, depth: usize) -> Table {
    let mut table = Table::new();
    for index in 0..rng.usize(..6) {
        let key = format!("{index}{}", text(rng));
        with_value(rng, depth, &mut |value| table.push(&key, value));
    }
    table
}

fn with_value(rng: &mut Rng, depth: usize, take: &mut dyn FnMut(Value)) {
    match rng.u8(..if depth == 0 { 15 } else { 19 }) {
        0 => take(Value::Bool(rng.bool())),
        1 => take(Value::I8(rng.i8(..))),
        2 => take(Value::U8(rng.u8(..))),
        3 => take(Value::I16(rng.i16(..))),
        4 => take(Value::U16(rng.u16(..))),
        5 => take(Value::I32(rng.i32(..))),
        6 => take(Value::U32(rng.u32(..))),
        7 => take(Value::I64(rng.i64(..))),
        8 => take(Value::F32(rng.f32() - 0.5)),
        9 => take(Value::F64(rng.f64() - 0.5)),
        10 => take(Value::Decimal { scale: rng.u8(..), value: rng.u32(..) }),
        11 => take(Value::Str(text(rng).as_bytes())),
        12 => take(Value::Bytes(&rng.u64(..).to_be_bytes())),
        13 => take(Value::Timestamp(rng.u64(..))),
        14 => take(Value::Void),
        15 | 16 => take(Value::Table(table(rng, depth - 1).view())),
        _ => {
            let mut array = Array::new();
            for _ in 0..rng.usize(..4) {
                with_value(rng, depth - 1, &mut |value| array.push(value));
            }
            take(Value::Array(array.view()));
        }
    }
}

pub trait Sample<'a> {
    fn sample(pool: &'a Pool, rng: &mut Rng) -> Self;
}

/// Converts one of our values to the type that `amq-protocol` has for it.
pub trait Mirror<Theirs> {
    fn mirror(self) -> Theirs;
}

macro_rules! scalars {
    ($($type:ident($($range:tt)*))*) => {$(
        impl Sample<'_> for $type {
            fn sample(_: &Pool, rng: &mut Rng) -> Self {
                rng.$type($($range)*)
            }
        }

        impl Mirror<$type> for $type {
            fn mirror(self) -> $type {
                self
            }
        }
    )*};
}
scalars!(bool() u8(..) u16(..) u32(..) u64(..));

impl<'a> Sample<'a> for &'a str {
    fn sample(pool: &'a Pool, rng: &mut Rng) -> Self {
        rng.choice(&pool.texts).unwrap()
    }
}

impl<'a> Sample<'a> for &'a [u8] {
    fn sample(pool: &'a Pool, rng: &mut Rng) -> Self {
        <&str>::sample(pool, rng).as_bytes()
    }
}

impl<'a> Sample<'a> for TableRef<'a> {
    fn sample(pool: &'a Pool, rng: &mut Rng) -> Self {
        rng.choice(&pool.tables).unwrap().view()
    }
}

impl Mirror<ShortString> for &str {
    fn mirror(self) -> ShortString {
        self.into()
    }
}

impl Mirror<ShortString> for &[u8] {
    fn mirror(self) -> ShortString {
        str::from_utf8(self).unwrap().into()
    }
}

impl Mirror<LongString> for &[u8] {
    fn mirror(self) -> LongString {
        self.to_vec().into()
    }
}

impl Mirror<FieldTable> for TableRef<'_> {
    fn mirror(self) -> FieldTable {
        let mut theirs = FieldTable::default();
        for (key, value) in self.iter() {
            theirs.insert(key.mirror(), value.mirror());
        }
        theirs
    }
}

impl Mirror<AMQPValue> for Value<'_> {
    fn mirror(self) -> AMQPValue {
        match self {
            Value::Bool(flag) => AMQPValue::Boolean(flag),
            Value::I8(n) => AMQPValue::ShortShortInt(n),
            Value::U8(n) => AMQPValue::ShortShortUInt(n),
            Value::I16(n) => AMQPValue::ShortInt(n),
            Value::U16(n) => AMQPValue::ShortUInt(n),
            Value::I32(n) => AMQPValue::LongInt(n),
            Value::U32(n) => AMQPValue::LongUInt(n),
            Value::I64(n) => AMQPValue::LongLongInt(n),
            Value::F32(n) => AMQPValue::Float(n),
            Value::F64(n) => AMQPValue::Double(n),
            Value::Decimal { scale, value } => {
                AMQPValue::DecimalValue(DecimalValue { scale, value })
            }
            Value::Str(bytes) => AMQPValue::LongString(bytes.mirror()),
            Value::Bytes(bytes) => AMQPValue::ByteArray(bytes.to_vec().into()),
            Value::Timestamp(seconds) => AMQPValue::Timestamp(seconds),
            Value::Void => AMQPValue::Void,
            Value::Array(array) => {
                AMQPValue::FieldArray(array.iter().map(Mirror::mirror).collect::<Vec<_>>().into())
            }
            Value::Table(table) => AMQPValue::FieldTable(table.mirror()),
        }
    }
}
