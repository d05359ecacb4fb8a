//! The store through its public API. One binary, as linking takes longer than most of the tests.

mod checkpoint;
mod journal;
mod journal_damage;
mod power_cuts;
mod real_disk;
mod segments;
mod simulated_disk;
mod support;
