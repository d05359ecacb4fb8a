//! Who a client is.

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hashbrown::DefaultHashBuilder;
use leveret_core::access::PasswordHash;
use tracing::warn;

use crate::Node;

const PENALTY: Duration = Duration::from_millis(500);
const PENALTY_LASTS_MS: u64 = 10_000;
const FAILURE_SLOTS: usize = 4096;
/// As much of an unknown user's name as is logged.
const LOGGED_NAME_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    User(Arc<str>),
    /// Whoever runs the node. No permission binds them.
    Operator,
}

impl Login {
    pub fn name(&self) -> &str {
        match self {
            Self::User(name) => name,
            Self::Operator => "leveret-operator",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoginError {
    #[error("the user is unknown or the password is wrong")]
    Credentials,
    #[error("this user may connect only from the broker's own machine; see loopback_users")]
    NotLoopback,
    #[error("the token is not the one in admin.json, or comes from another machine")]
    Token,
}

#[derive(Debug)]
pub struct Attempt {
    pub outcome: Result<Login, LoginError>,
    /// How long to hold back the answer. After a failure that goes for a success too, or a guesser
    /// could take any silence for a no.
    pub delay: Duration,
}

/// Until when each pair of address and user is slowed. Pairs that share a slot share the wait.
pub(super) struct Failures {
    until: Box<[AtomicU64]>,
    hasher: DefaultHashBuilder,
}

impl Default for Failures {
    fn default() -> Self {
        let until = (0..FAILURE_SLOTS).map(|_| AtomicU64::new(0)).collect();
        Self { until, hasher: DefaultHashBuilder::default() }
    }
}

impl Node {
    /// `password` is None if the front door has verified the name itself, by a certificate.
    pub fn authenticate(
        &self,
        user: &str,
        password: Option<&[u8]>,
        from: IpAddr,
        is_loopback: bool,
    ) -> Attempt {
        let hash = self.accounts.by_name.read().get(user).map(|known| known.user.password.clone());
        // RabbitMQ never takes an empty password, so users that it exports may have the hash of one.
        let verify = |hash: PasswordHash| {
            password.is_none_or(|password| hash.verify(password) && !password.is_empty())
        };
        let outcome = if !hash.is_some_and(verify) {
            Err(LoginError::Credentials)
        } else if !is_loopback && self.settings.loopback_users.iter().any(|name| name == user) {
            Err(LoginError::NotLoopback)
        } else {
            Ok(Login::User(user.into()))
        };
        self.record_login(user, from, outcome)
    }

    /// `has_token` says whether the client has shown the secret in the data folder.
    pub fn authenticate_operator(
        &self,
        has_token: bool,
        from: IpAddr,
        is_loopback: bool,
    ) -> Attempt {
        let outcome = (has_token && is_loopback).then_some(Login::Operator);
        self.record_login(Login::Operator.name(), from, outcome.ok_or(LoginError::Token))
    }

    fn record_login(
        &self,
        user: &str,
        from: IpAddr,
        outcome: Result<Login, LoginError>,
    ) -> Attempt {
        let (Failures { until, hasher }, now) = (&self.accounts.failures, self.steady_millis());
        let until = &until[hasher.hash_one((from, user)) as usize % FAILURE_SLOTS];
        if let Err(cause) = outcome {
            let user = &user[..user.floor_char_boundary(LOGGED_NAME_BYTES)];
            warn!(user, %from, "login refused: {cause}");
            until.store(now + PENALTY_LASTS_MS, Relaxed);
            self.totals.lock().churn.logins_refused += 1;
        } else {
            self.totals.lock().churn.logins_accepted += 1;
        }
        Attempt { outcome, delay: if now < until.load(Relaxed) { PENALTY } else { Duration::ZERO } }
    }
}
