//! The standard streams, as a value that tests can replace.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitCode;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::output::text::{printable, printable_json, printable_lines};

/// The most that is read of any one input or answer.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;
const MAX_PASSWORD_BYTES: u64 = 64 * 1024;
/// The file name that stands for a standard stream.
pub const STANDARD_STREAM: &str = "-";

pub struct Console<'a> {
    pub input: &'a mut dyn BufRead,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
    pub input_is_terminal: bool,
    pub output_is_terminal: bool,
}

impl Console<'_> {
    pub fn run_on_stdio(body: impl FnOnce(&mut Console) -> u8) -> ExitCode {
        ExitCode::from(body(&mut Console {
            input: &mut io::stdin().lock(),
            output: &mut io::stdout(),
            errors: &mut io::stderr(),
            input_is_terminal: io::stdin().is_terminal(),
            output_is_terminal: io::stdout().is_terminal(),
        }))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result {
        let written = self.output.write_all(bytes).and_then(|()| self.output.flush());
        written.map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => Error::ClosedPipe,
            _ => Error::Failed(format!("cannot write the output: {cause}")),
        })
    }

    /// Writes text that is already safe to show, and ends the line.
    pub fn write_line(&mut self, text: &str) -> Result {
        self.write(format!("{text}\n").as_bytes())
    }

    pub fn line(&mut self, text: &str) -> Result {
        self.write_line(&printable(text))
    }

    pub fn json(&mut self, value: &Value) -> Result {
        self.write_line(&printable_json(&format!("{value:#}")))
    }

    /// A line on standard error. If that fails there is nobody left to tell.
    pub fn note(&mut self, text: &str) {
        let _ = writeln!(self.errors, "{}", printable(text));
    }

    pub fn note_lines(&mut self, text: &str) {
        let _ = writeln!(self.errors, "{}", printable_lines(text.trim_end()));
    }

    /// The password that was given, or else the first line of the input.
    pub fn password(&mut self, given: Option<&str>) -> Result<String> {
        if let Some(password) = given {
            return Ok(password.to_owned());
        }
        let line = if self.input_is_terminal {
            rpassword::prompt_password("Password: ")
        } else {
            let mut line = String::new();
            (&mut self.input).take(MAX_PASSWORD_BYTES).read_line(&mut line).map(|_| line)
        };
        let line = line.map_err(|e| Error::Failed(format!("cannot read the password: {e}")))?;
        match line.trim_start_matches('\u{feff}').trim() {
            "" => Err(Error::Usage("give the password as an argument or on standard input".into())),
            password => Ok(password.to_owned()),
        }
    }

    pub fn read_file(&mut self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut fill = |source: &mut dyn Read| match source
            .take(MAX_INPUT_BYTES + 1)
            .read_to_end(&mut bytes)? as u64
        {
            ..=MAX_INPUT_BYTES => Ok(()),
            _ => Err(io::Error::other("it is larger than 1 GiB")),
        };
        let filled = if path == STANDARD_STREAM {
            fill(&mut self.input)
        } else {
            File::open(path).and_then(|mut file| fill(&mut file))
        };
        filled.map_err(|cause| Error::file("read", path, cause))?;
        Ok(bytes)
    }

    /// A new file is for its owner alone, since definitions hold password hashes.
    pub fn write_json_file(&mut self, path: &Path, value: &Value) -> Result {
        if path == STANDARD_STREAM {
            return self.json(value);
        }
        let file =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        file.and_then(|mut file| file.write_all(format!("{value:#}\n").as_bytes()))
            .map_err(|cause| Error::file("write", path, cause))
    }
}
