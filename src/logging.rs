//! Writes the log: one line for each event, as text or JSON, to the console and to a file.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, Registry};

use crate::config::{LogConfig, LogFormat, LogOutput};

/// The installed log. Dropping this does not stop it.
#[derive(Clone, Debug)]
pub struct Logs {
    file: Option<Arc<LogFile>>,
}

/// Sends the whole process's events to the outputs of `config`. Works once.
pub fn install(config: &LogConfig) -> io::Result<Logs> {
    let (subscriber, logs) = subscriber(config)?;
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;
    Ok(logs)
}

impl Logs {
    /// Opens the file again, after a rotation. A failure keeps the old one.
    pub fn reopen(&self) -> io::Result<()> {
        self.file.iter().try_for_each(|log| open(&log.path).map(|file| *log.file.lock() = file))
    }
}

fn subscriber(config: &LogConfig) -> io::Result<(impl Subscriber + use<>, Logs)> {
    let (mut layers, mut logs) = (Vec::new(), Logs { file: None });
    if let Some(output) = config.console {
        let is_unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let colour = config.colour && !is_unwanted && io::stderr().is_terminal();
        layers.push(layer(output, colour, io::stderr));
    }
    if let Some((path, output)) = &config.file {
        let file = Arc::new(LogFile { file: Mutex::new(open(path)?), path: path.clone() });
        layers.push(layer(*output, false, Arc::clone(&file)));
        logs.file = Some(file);
    }
    Ok((Registry::default().with(layers), logs))
}

fn layer(
    output: LogOutput,
    colour: bool,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> Box<dyn Layer<Registry> + Send + Sync> {
    tracing_subscriber::fmt::layer()
        .event_format(Line { format: output.format, colour })
        .with_writer(writer)
        // Reporting a failed write would panic if standard error is what failed.
        .log_internal_errors(false)
        .with_filter(output.level)
        .boxed()
}

#[derive(Debug)]
struct LogFile {
    path: PathBuf,
    file: Mutex<File>,
}

impl Write for &LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.file.lock().write_all(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::options().create(true).append(true).mode(0o640).open(path))
        .map_err(|error| {
            let cure = "check log.file, log.dir and the folder's permissions";
            io::Error::new(error.kind(), format!("cannot open the log {path:?}: {error}; {cure}"))
        })
}

struct Line {
    format: LogFormat,
    colour: bool,
}

impl FormatEvent<Registry, DefaultFields> for Line {
    fn format_event(
        &self,
        _: &FmtContext<'_, Registry, DefaultFields>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut time = String::new();
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        let (level, colour) = match *event.metadata().level() {
            Level::ERROR => ("error", 31),
            Level::WARN => ("warning", 33),
            Level::INFO => ("info", 32),
            _ => ("debug", 34),
        };
        match self.format {
            LogFormat::Json => fields.write_json(&mut OneLine(&mut out), &time, level)?,
            LogFormat::Text => {
                if self.colour {
                    write!(out, "{time} \x1b[{colour}m[{level}]\x1b[0m ")?;
                } else {
                    write!(out, "{time} [{level}] ")?;
                }
                fields.write_text(&mut OneLine(&mut out))?;
            }
        }
        writeln!(out)
    }
}

#[derive(Default)]
struct Fields {
    message: String,
    others: Vec<(&'static str, Value)>,
}

impl Fields {
    fn write_json(self, out: &mut impl fmt::Write, time: &str, level: &str) -> fmt::Result {
        write!(out, r#"{{"time":"{time}","level":"{level}","msg":{}"#, Value::from(self.message))?;
        for (name, value) in self.others {
            write!(out, ",{}:{value}", Value::from(name))?;
        }
        out.write_char('}')
    }

    /// A value is quoted if it could pass for more than one field.
    fn write_text(self, out: &mut impl fmt::Write) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_graphic() && !"\"=\\".contains(c);
        out.write_str(&self.message)?;
        self.others.iter().try_for_each(|(name, value)| match value.as_str() {
            Some(text) if !text.is_empty() && text.chars().all(is_plain) => {
                write!(out, " {name}={text}")
            }
            _ => write!(out, " {name}={value}"),
        })
    }

    fn add(&mut self, field: &Field, value: impl Into<Value>) {
        match (field.name(), value.into()) {
            ("message", Value::String(text)) => self.message = text,
            other => self.others.push(other),
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value);
    }
}

/// Escapes, in JSON's way, whatever could end a line, steer a terminal or reverse the text.
struct OneLine<W>(W);

impl<W: fmt::Write> fmt::Write for OneLine<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(self.0, "\\u{:04x}", u32::from(c))
            } else {
                self.0.write_char(c)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use tracing::level_filters::LevelFilter;

    use super::*;

    const AWKWARD: &str = "a\nb\r\x1b[2J\0\u{85}\u{2028}\u{202e}\" x=é";

    /// What `events` leave in the log file.
    fn logged(format: LogFormat, events: impl FnOnce(&Logs, &Path)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("logs/node.log");
        let file = Some((path.clone(), LogOutput { level: LevelFilter::INFO, format }));
        let (subscriber, logs) =
            subscriber(&LogConfig { console: None, file, colour: true }).unwrap();
        tracing::subscriber::with_default(subscriber, || events(&logs, &path));
        fs::read_to_string(path).unwrap()
    }

    fn awkward_event(_: &Logs, _: &Path) {
        tracing::debug!("below the level");
        tracing::warn!(user = AWKWARD, vhost = %"/", count = 3, "no queue {AWKWARD}");
    }

    #[test]
    fn text_keeps_an_event_on_one_line() {
        let log = logged(LogFormat::Text, awkward_event);

        let expected = concat!(
            r#"[warning] no queue a\u000ab\u000d\u001b[2J\u0000\u0085\u2028\u202e" x=é"#,
            r#" user="a\nb\r\u001b[2J\u0000\u0085\u2028\u202e\" x=é" vhost=/ count=3"#,
            "\n"
        );
        assert_eq!(log.split_once("Z ").unwrap().1, expected);
    }

    #[test]
    fn json_keeps_an_event_on_one_line_and_gives_the_text_back() {
        let log = logged(LogFormat::Json, awkward_event);

        assert!(!log.trim_end().contains(|c: char| c.is_control() || c == '\u{2028}'), "{log}");
        let event: Value = serde_json::from_str(&log).unwrap();
        assert_eq!(event["msg"], format!("no queue {AWKWARD}"));
        assert_eq!((&event["level"], &event["user"]), (&"warning".into(), &AWKWARD.into()));
        assert_eq!(event["count"], 3);
    }

    #[test]
    fn a_rotated_file_is_left_behind_on_reopening() {
        let log = logged(LogFormat::Text, |logs, path| {
            fs::rename(path, path.with_extension("1")).unwrap();
            tracing::info!("before");
            logs.reopen().unwrap();
            tracing::info!("after");
            assert!(fs::read_to_string(path.with_extension("1")).unwrap().ends_with("before\n"));
        });

        assert_eq!(log.split_once("Z ").unwrap().1, "[info] after\n");
    }

    #[test]
    fn a_file_that_cannot_be_opened_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let file = Some((folder.path().into(), LogOutput::default()));

        let error = install(&LogConfig { file, ..LogConfig::default() }).unwrap_err().to_string();

        assert!(error.starts_with(&format!("cannot open the log {:?}", folder.path())), "{error}");
    }
}
