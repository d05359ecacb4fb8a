//! Field tables written as literals.

use amqprs::{FieldTable, FieldValue};

/// `table! { "x-match" => "any", "size" => 5, "wide" => Field::l(5) }`
macro_rules! table {
    () => { $crate::support::FieldTable::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut table = $crate::support::FieldTable::new();
        $(table.insert($key.try_into().unwrap(), $crate::support::IntoField::into_field($value));)+
        table
    }};
}
pub(crate) use table;

pub trait IntoField {
    fn into_field(self) -> FieldValue;
}

impl IntoField for FieldValue {
    fn into_field(self) -> FieldValue {
        self
    }
}

impl IntoField for bool {
    fn into_field(self) -> FieldValue {
        FieldValue::t(self)
    }
}

impl IntoField for i32 {
    fn into_field(self) -> FieldValue {
        FieldValue::I(self)
    }
}

impl IntoField for &str {
    fn into_field(self) -> FieldValue {
        FieldValue::S(self.try_into().unwrap())
    }
}

impl IntoField for FieldTable {
    fn into_field(self) -> FieldValue {
        FieldValue::F(self)
    }
}

impl<T: IntoField, const N: usize> IntoField for [T; N] {
    fn into_field(self) -> FieldValue {
        FieldValue::A(Vec::from(self.map(T::into_field)).try_into().unwrap())
    }
}
