//! The administration commands: `leveret queues` and its kin, and `leveret ctl`, which stands in
//! for `rabbitmqctl`. Both are clients of the management HTTP API and know nothing of the broker.

mod api;
mod backup;
mod commands;
mod console;
pub mod ctl;
mod error;
mod output;
mod status;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::process::ExitCode;

pub use api::LocalAccess;
pub use backup::STAGING as INCOMPLETE_BACKUP;
pub use commands::AdminCommand;

/// Runs a command on this process's standard streams.
pub fn run(command: AdminCommand, default_data_dir: &Path) -> ExitCode {
    console::Console::run_on_stdio(|console| command.run(default_data_dir, console))
}
