//! The server, and a data folder that points to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use clap::{CommandFactory, FromArgMatches, Parser};
use serde_json::Value;
use tempfile::TempDir;

use crate::console::Console;
use crate::{AdminCommand, LocalAccess};

#[derive(Parser)]
pub struct Cli {
    #[command(subcommand)]
    command: AdminCommand,
}

#[derive(Debug, Default)]
pub struct Seen {
    /// Such as `GET /api/users`.
    pub line: String,
    pub authorization: String,
    pub body: Value,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub code: u8,
    pub output: Vec<u8>,
    pub errors: String,
}

impl Outcome {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.output).unwrap()
    }
}

pub fn answer(status: u16, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head =
        format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

pub struct Mock {
    pub url: String,
    pub data_dir: TempDir,
    pub is_terminal: bool,
    pub input: Vec<u8>,
    seen: Receiver<Seen>,
}

impl Mock {
    /// Gives these answers in order, and then hangs up on every caller.
    pub fn new(answers: impl Into<Vec<Vec<u8>>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, seen) = channel();
        let mut answers = answers.into().into_iter();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                // The test, or the command, may have lost interest by now.
                let _ = sender.send(read_request(&stream));
                let _ = stream.write_all(&answers.next().unwrap_or_default());
            }
        });
        let data_dir = TempDir::new().unwrap();
        let access = LocalAccess {
            url: url.clone(),
            token: "s3cret".into(),
            node: "leveret@here".into(),
            pid: 0,
        };
        let file = data_dir.path().join(LocalAccess::FILE_NAME);
        std::fs::write(file, serde_json::to_vec(&access).unwrap()).unwrap();
        Self { url, data_dir, is_terminal: false, input: Vec::new(), seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.try_iter().collect()
    }

    /// Runs `leveret` with these words.
    pub fn run(&self, words: &str) -> Outcome {
        let mut output = Vec::new();
        let outcome = self.run_into(words, &mut output);
        Outcome { output, ..outcome }
    }

    pub fn run_into(&self, words: &str, output: &mut dyn Write) -> Outcome {
        let mut errors = Vec::new();
        let console = &mut Console {
            input: &mut &self.input[..],
            output,
            errors: &mut errors,
            input_is_terminal: false,
            output_is_terminal: self.is_terminal,
        };
        let code = match words.strip_prefix("ctl ") {
            Some(words) => {
                crate::ctl::run_on(words.split(' ').map(Into::into), self.data_dir.path(), console)
            }
            None => {
                let matches =
                    Cli::command().no_binary_name(true).try_get_matches_from(words.split(' '));
                Cli::from_arg_matches(&matches.unwrap())
                    .unwrap()
                    .command
                    .run(self.data_dir.path(), console)
            }
        };
        Outcome { code, errors: String::from_utf8(errors).unwrap(), output: Vec::new() }
    }
}

fn read_request(stream: &TcpStream) -> Seen {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    Seen {
        line: head[0].trim_end_matches(" HTTP/1.1").into(),
        authorization: header("authorization").into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    }
}

/// A pipe whose reader has gone.
pub fn closed_pipe() -> impl Write {
    std::io::pipe().unwrap().1
}
