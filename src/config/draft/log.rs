//! The outputs of the log.

use std::path::PathBuf;

use tracing::level_filters::LevelFilter;

use super::Findings;
use crate::config::{LogConfig, LogFormat, LogOutput};

const DEFAULT_FILE_NAME: &str = "leveret.log";

#[derive(Default)]
pub(in crate::config) struct LogDraft {
    pub level: Option<LevelFilter>,
    pub console: OutputDraft,
    pub no_colour: bool,
    pub file: OutputDraft,
    pub file_name: Option<PathBuf>,
    pub folder: Option<PathBuf>,
}

#[derive(Default)]
pub(in crate::config) struct OutputDraft {
    pub is_off: bool,
    pub level: Option<LevelFilter>,
    pub format: Option<LogFormat>,
}

impl LogDraft {
    pub(super) fn finish(self, findings: &mut Findings) -> LogConfig {
        let default = LogOutput::default();
        let output = |draft: &OutputDraft| LogOutput {
            level: draft.level.or(self.level).unwrap_or(default.level),
            format: draft.format.unwrap_or(default.format),
        };
        let has_file = !self.file.is_off && (self.file_name.is_some() || self.folder.is_some());
        // Such a configuration counts on RabbitMQ's default file, and does not ask for silence.
        let lacks_file = !self.file.is_off && !has_file;
        let has_console = !self.console.is_off || lacks_file;
        if self.console.is_off && lacks_file {
            findings.no_effect("log.console", "there is no log file to use instead; set log.file");
        }
        if !has_file {
            for pattern in ["log.file.*", "log.dir"] {
                findings.no_effect(pattern, "there is no log file; set log.file");
            }
        }
        if !has_console {
            findings.no_effect("log.console.*", "log.console is false");
        }
        let name = self.file_name.unwrap_or_else(|| DEFAULT_FILE_NAME.into());
        LogConfig {
            console: has_console.then(|| output(&self.console)),
            file: has_file
                .then(|| (self.folder.unwrap_or_default().join(name), output(&self.file))),
            colour: !self.no_colour,
        }
    }
}
