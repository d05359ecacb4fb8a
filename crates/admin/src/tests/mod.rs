//! Whole commands, run against a small HTTP server with canned answers.

mod backup;
mod commands;
mod ctl;
mod mock;
