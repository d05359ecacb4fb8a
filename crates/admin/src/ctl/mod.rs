//! `leveret ctl`: the commands of `rabbitmqctl` that scripts use, with its output and exit codes.

mod call;
mod cells;
mod commands;
mod exit;
mod listing;
mod parser;
mod spec;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use crate::console::Console;
use call::Call;

/// `args` holds what follows `rabbitmqctl` or `leveret ctl`.
pub fn run(args: impl Iterator<Item = OsString>, default_data_dir: &Path) -> ExitCode {
    Console::run_on_stdio(|console| run_on(args, default_data_dir, console))
}

pub(crate) fn run_on(
    args: impl Iterator<Item = OsString>,
    data_dir: &Path,
    console: &mut Console,
) -> u8 {
    let outcome = parser::parse(args, console).and_then(|request| match request {
        Some(request) => Call::new(request, data_dir, console).run(),
        None => Ok(()),
    });
    outcome.map_or_else(|error| exit::report(&error, console), |()| exit::OK)
}
