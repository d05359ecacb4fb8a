//! A close that the broker sent, or that a test expects of it.

use super::ids::{MethodId, NO_METHOD};

/// In an expected text, stands for whatever follows.
const AND_SO_ON: char = '…';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Channel,
    Connection,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Close {
    pub scope: Scope,
    pub code: u16,
    pub text: String,
    pub method: MethodId,
}

/// `detail` follows the code's name. One that ends in `…` is a prefix.
pub fn channel_error(code: u16, method: MethodId, detail: impl AsRef<str>) -> Close {
    let text = format!("{} - {}", code_name(code), detail.as_ref());
    Close { scope: Scope::Channel, code, text, method }
}

pub fn connection_error(code: u16, method: MethodId, detail: impl AsRef<str>) -> Close {
    Close { scope: Scope::Connection, ..channel_error(code, method, detail) }
}

/// A queue as error texts name it.
pub fn the_queue(name: &str) -> String {
    format!("queue '{name}' in vhost '/'")
}

/// An exchange as error texts name it.
pub fn the_exchange(name: &str) -> String {
    format!("exchange '{name}' in vhost '/'")
}

impl Close {
    #[track_caller]
    pub fn assert_is(mut self, expected: &Close) {
        if expected.text.strip_suffix(AND_SO_ON).is_some_and(|start| self.text.starts_with(start)) {
            self.text.clone_from(&expected.text);
        }
        assert_eq!(&self, expected);
    }

    /// For the few errors where RabbitMQ could name the failing method, but does not.
    #[track_caller]
    pub fn assert_is_with_or_without_ids(self, expected: &Close) {
        let method = if self.method == NO_METHOD { expected.method } else { self.method };
        Self { method, ..self }.assert_is(expected);
    }
}

fn code_name(code: u16) -> &'static str {
    match code {
        320 => "CONNECTION_FORCED",
        403 => "ACCESS_REFUSED",
        404 => "NOT_FOUND",
        405 => "RESOURCE_LOCKED",
        406 => "PRECONDITION_FAILED",
        501 => "FRAME_ERROR",
        502 => "SYNTAX_ERROR",
        503 => "COMMAND_INVALID",
        504 => "CHANNEL_ERROR",
        505 => "UNEXPECTED_FRAME",
        506 => "RESOURCE_ERROR",
        530 => "NOT_ALLOWED",
        540 => "NOT_IMPLEMENTED",
        _ => panic!("no test expects reply code {code}"),
    }
}
