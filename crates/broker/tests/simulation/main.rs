//! A whole node on one thread, with a simulated disk and clock, driven by a seed.
//!
//! `LEVERET_SEEDS=100` runs a hundred times as many seeds, and `LEVERET_SEED=7` only that one.

mod damage;
mod format;
mod ledger;
mod letter;
mod machine;
mod model;
mod pacing;
mod scattered;
mod seeds;
