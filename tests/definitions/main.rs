//! Definitions: export, import, and import at start.

#[path = "../support/mod.rs"]
mod support;

mod at_start;
mod fixture;
mod moving;
mod refusals;
mod shapes;
mod skipping;
mod users;
