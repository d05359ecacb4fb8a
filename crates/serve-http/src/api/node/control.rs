//! Leveret's own additions, for the commands that RabbitMQ has no API for.

use std::io;

use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use tracing::info;

use crate::call::{Call, Failure, Result, done, ok};

pub(super) fn stop(call: &Call) -> Result {
    info!(user = call.caller.login().name(), "asked to stop");
    call.server.stopping.send_replace(true);
    done()
}

/// Not slowed, since an administrator can read the hashes anyway.
pub(super) fn authenticate(call: &Call) -> Result {
    #[derive(Deserialize)]
    struct Credentials {
        username: String,
        password: String,
    }
    let Credentials { username, password } = call.read()?;
    match call.node().account(&username) {
        Some(account) if account.user.password.verify(password.as_bytes()) => {
            ok(json!({"name": username, "tags": account.user.tags}))
        }
        _ => Err(Failure::new(StatusCode::FORBIDDEN, "forbidden", "invalid credentials")),
    }
}

pub(super) fn backup(call: &Call) -> Result {
    call.stream("application/x-tar", |out| call.node().backup(out).map_err(io::Error::other))
}
