//! The exit codes of `rabbitmqctl`, which are those of `sysexits.h`.

use crate::console::Console;
use crate::error::Error;

pub const OK: u8 = 0;
pub const USAGE: u8 = 64;
pub const BAD_DATA: u8 = 65;
pub const NO_USER: u8 = 67;
pub const UNAVAILABLE: u8 = 69;
pub const SOFTWARE: u8 = 70;
pub const TIMED_OUT: u8 = 75;
pub const NO_PERMISSION: u8 = 77;

pub fn report(error: &Error, console: &mut Console) -> u8 {
    let code = match error {
        Error::ClosedPipe => return OK,
        Error::Usage(_) => USAGE,
        Error::Failed(_) => BAD_DATA,
        Error::Unreachable(_) | Error::NotFound(_) | Error::Refused(_) => UNAVAILABLE,
        Error::Login(_) => NO_PERMISSION,
        Error::Coded(code, _) => *code,
    };
    console.note_lines(&format!("Error:\n{error}"));
    code
}
