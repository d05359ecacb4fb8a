//! Who may connect, and what they may then do.

mod limits;
mod logins;
mod permissions;
mod revocation;
mod tls;
mod topics;

use crate::support::ids::{CONNECTION_OPEN, MethodId, NO_METHOD};
use crate::support::raw::Handshake;
use crate::support::{Broker, Close, channel_error, connection_error};

/// How the user `ann` is refused `action` on an object.
fn denied(method: MethodId, action: &str, object: String) -> Close {
    channel_error(403, method, format!("{action} access to {object} refused for user 'ann'"))
}

#[track_caller]
pub fn assert_login_refused(broker: &Broker, handshake: Handshake) {
    let text = format!(
        "Login was refused using authentication mechanism {}. For details see the broker logfile.",
        handshake.mechanism
    );
    handshake.up_to_start_ok(broker).expect_close(&connection_error(403, NO_METHOD, text));
}

#[track_caller]
pub fn assert_open_refused(broker: &Broker, handshake: Handshake, text: &str) {
    handshake.up_to_open(broker).expect_close(&connection_error(530, CONNECTION_OPEN, text));
}
