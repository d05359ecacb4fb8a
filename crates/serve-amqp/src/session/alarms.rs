//! What the node's alarms mean for one connection.

use leveret_broker::Stall;
use leveret_wire::method::Method;
use leveret_wire::reply::ReplyCode;

use super::{Link, Running};
use crate::channel::Channel;
use crate::fault::{Result, fault};
use crate::output::Output;

/// Tells a client that wants to know when an alarm begins or ceases to block it.
#[inline]
pub(super) fn announce(
    stall: Option<Stall>,
    is_blocked: &mut bool,
    link: &Link,
    output: &mut Output,
) {
    let method = match (stall, *is_blocked) {
        (Some(Stall::Alarm(alarm)), false) => Method::ConnectionBlocked { reason: alarm.reason() },
        (None | Some(Stall::Flow), true) => Method::ConnectionUnblocked,
        _ => return,
    };
    *is_blocked = !*is_blocked;
    if link.client_supports("connection.blocked") {
        output.method(0, method);
    }
}

impl Running {
    /// Messages that are in no queue yet cannot be spilled, so a connection with many channels full
    /// of them would keep every publisher blocked. It may hold as much as one channel can.
    pub(super) fn check_holdings(&self, link: &Link) -> Result {
        if !link.server.node.resources().memory_alarm {
            return Ok(());
        }
        let options = &link.server.options;
        let held: usize = self.open_channels().map(Channel::held_bytes).sum();
        if held <= options.max_transaction_bytes + 2 * options.max_message_size {
            return Ok(());
        }
        let detail = format!(
            "the node is low on memory, and this connection holds {held} bytes of unfinished or \
             uncommitted messages; publish on fewer channels at once, or commit more often"
        );
        Err(fault(ReplyCode::ResourceError, detail))
    }
}
