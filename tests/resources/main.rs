//! A node that is short of memory or disk space, and backups of a running one.

#[path = "../support/mod.rs"]
mod support;

mod alarms;
mod backup;
mod full_disk;
mod rig;
mod traffic;
