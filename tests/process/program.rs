//! Runs the real binary in a folder of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{Broker, eventually};

const LOOPBACK: &str = "\
listeners.tcp.1 = 127.0.0.1:0
management.tcp.ip = 127.0.0.1
management.tcp.port = 0
prometheus.tcp.ip = 127.0.0.1
prometheus.tcp.port = 0
";

/// A configuration file, and a data folder beside it.
pub struct Home(TempDir);

impl Home {
    /// `settings` come after those that keep every listener on a free loopback port.
    pub fn new(settings: &str) -> Self {
        let home = Self(TempDir::new().unwrap());
        fs::write(home.config(), format!("{LOOPBACK}{settings}\n")).unwrap();
        home
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn config(&self) -> PathBuf {
        self.path().join("rabbitmq.conf")
    }

    pub fn data(&self) -> PathBuf {
        self.path().join("data")
    }

    /// With no arguments, and no variable that leads outside this folder.
    pub fn plain(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_leveret"));
        command.env_clear().env("HOME", self.path());
        command
    }

    pub fn serve(&self) -> Command {
        let mut command = self.plain();
        command.arg("serve").arg("--config").arg(self.config()).arg("--data-dir").arg(self.data());
        command
    }

    pub fn start(&self) -> Program {
        Program::spawn(&mut self.serve()).ready()
    }

    /// The total size of the files in a part of the data folder.
    pub fn bytes_in(&self, folder: &str) -> u64 {
        let files = fs::read_dir(self.data().join(folder)).unwrap();
        files.filter_map(|file| file.ok()?.metadata().ok()).map(|file| file.len()).sum()
    }
}

/// Killed when it is dropped.
pub struct Program {
    child: Child,
    logs: TempDir,
}

impl Program {
    pub fn spawn(command: &mut Command) -> Self {
        let logs = TempDir::new().unwrap();
        let log = File::create(logs.path().join("log")).unwrap();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap();
        Self { child, logs }
    }

    #[track_caller]
    pub fn ready(mut self) -> Self {
        eventually(true, || {
            assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.log());
            self.log().contains("ready after")
        });
        self
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.logs.path().join("log")).unwrap()
    }

    pub fn broker(&self) -> Broker {
        let log = self.log();
        let (_, rest) = log.split_once("listening for AMQP 0-9-1 on ").expect(&log);
        Broker::at(&format!("amqp://guest:guest@{}", rest.split_whitespace().next().unwrap()))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually(true, || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    /// The most memory that it has had at once, where the system tells.
    pub fn peak_memory(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<u64>().unwrap() << 10)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
