//! Field tables and arrays, kept as the bytes that were sent.
//!
//! They are validated once and decoded on demand, so order, duplicate keys and integer widths all
//! pass through unchanged.

mod array;
mod entries;
mod value;

pub use array::{Array, ArrayRef};
pub use entries::{Table, TableRef};
pub use value::Value;

/// How many levels of tables and arrays parsing accepts, the outermost included.
pub const MAX_DEPTH: usize = 64;
