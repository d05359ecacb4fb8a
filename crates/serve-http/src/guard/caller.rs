//! Who is calling, and what they may see.

use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use leveret_broker::{Account, Attempt, Login, LoginError};
use leveret_core::access::Tag;
use leveret_net::Peer;
use subtle::ConstantTimeEq;
use tracing::warn;

use crate::Server;
use crate::call::{Failure, Result};

#[derive(Clone)]
pub(crate) enum Caller {
    /// Holds the data folder's token.
    Operator,
    User(Account),
}

fn bad_credentials() -> Failure {
    Failure::new(StatusCode::UNAUTHORIZED, "not_authorized", "Not_Authorized")
}

impl Caller {
    pub(super) async fn identify(
        server: &Server,
        headers: &HeaderMap,
        peer: &Peer,
        is_local: bool,
    ) -> Result<Self> {
        let authorization = headers.get(header::AUTHORIZATION).ok_or_else(Failure::challenge)?;
        let (scheme, secret) = authorization
            .to_str()
            .ok()
            .and_then(|text| text.split_once(' '))
            .ok_or_else(bad_credentials)?;
        let (node, from) = (&server.node, peer.address.ip());
        let Attempt { outcome, delay } = if scheme.eq_ignore_ascii_case("bearer") {
            let matches = secret.as_bytes().ct_eq(server.options.token.expose().as_bytes());
            node.authenticate_operator(matches.into(), from, is_local)
        } else {
            let (user, password) = basic(scheme, secret).ok_or_else(bad_credentials)?;
            node.authenticate(&user, Some(&password), from, is_local)
        };
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let login = outcome.map_err(|error| match error {
            LoginError::Credentials | LoginError::Token => bad_credentials(),
            LoginError::NotLoopback => Failure::refused("User can only log in via localhost"),
        })?;
        let Login::User(user) = login else { return Ok(Self::Operator) };
        let caller = Self::User(node.account(&user).ok_or_else(bad_credentials)?);
        caller.require(Tag::Management).inspect_err(|_| {
            warn!(user = &*user, %from, "login refused: the HTTP API needs a tag such as management");
        })?;
        Ok(caller)
    }

    pub(crate) fn login(&self) -> Login {
        match self {
            Self::Operator => Login::Operator,
            Self::User(account) => Login::User(account.user.name.as_str().into()),
        }
    }

    pub(crate) fn has(&self, tag: Tag) -> bool {
        match self {
            Self::Operator => true,
            Self::User(account) => account.user.has(tag),
        }
    }

    pub(crate) fn require(&self, tag: Tag) -> Result<()> {
        let role = if tag == Tag::Monitoring { "monitor" } else { tag.name() };
        self.has(tag).then_some(()).ok_or_else(|| Failure::refused(format!("Not {role} user")))
    }

    /// Whether it may look at what is inside the virtual host.
    pub(crate) fn may_enter(&self, vhost: &str) -> bool {
        self.has(Tag::Administrator)
            || matches!(self, Self::User(account) if account.permissions.contains_key(vhost))
    }

    /// Whether it may see the virtual host's totals and limits.
    pub(crate) fn may_watch(&self, vhost: &str) -> bool {
        self.has(Tag::Monitoring) || self.may_enter(vhost)
    }

    pub(crate) fn is(&self, user: &str) -> bool {
        matches!(self, Self::User(account) if account.user.name == user)
    }

    /// Whether it may see the user's connections and limits.
    pub(crate) fn may_see(&self, user: &str) -> bool {
        self.has(Tag::Monitoring) || self.is(user)
    }
}

fn basic(scheme: &str, encoded: &str) -> Option<(String, Vec<u8>)> {
    let encoded = scheme.eq_ignore_ascii_case("basic").then_some(encoded.trim())?;
    let decoded = BASE64_STANDARD.decode(encoded).ok()?;
    let colon = decoded.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&decoded[..colon]).ok()?.into(), decoded[colon + 1..].into()))
}
