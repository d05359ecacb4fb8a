//! The `leveret` command.

mod cli;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_DELAY_MS: std::ffi::c_long = 100;

fn main() -> ExitCode {
    // A second's worth of freed batches, the default, can be a third of the broker's memory.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    cli::run()
}
