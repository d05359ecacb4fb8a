//! A [`Config`] in the making, with the settings that depend on each other kept apart.

mod http;
mod list;
mod log;
mod tls;

use std::net::SocketAddr;

use super::key::Key;
use super::{Config, Mechanism, Share};
use http::HttpDraft;
use list::List;
use log::LogDraft;
use tls::TlsDraft;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) config: Config,
    /// Why the value that was just applied has no effect.
    pub(super) passed_over: Option<&'static str>,
    pub(super) listeners: List<SocketAddr>,
    pub(super) tls_listeners: List<SocketAddr>,
    pub(super) tls: TlsDraft,
    pub(super) no_tls_options: bool,
    pub(super) no_loopback_users: bool,
    pub(super) mechanisms: List<Mechanism>,
    pub(super) default_user_tags: List<String>,
    pub(super) cors_origins: List<String>,
    pub(super) memory: ShareDraft,
    pub(super) disk: ShareDraft,
    pub(super) total_memory: Option<u64>,
    pub(super) log: LogDraft,
    management: HttpDraft,
    prometheus: HttpDraft,
}

/// What shows only when all settings are seen together.
pub(super) enum Finding {
    NoEffect(&'static str),
    /// Stops the start. Completes the sentence "KEY needs ...".
    Needs(String),
}

/// Each finding is about the keys that its pattern matches, if any were written.
#[derive(Default)]
struct Findings(Vec<(String, Finding)>);

impl Findings {
    fn no_effect(&mut self, pattern: impl Into<String>, why: &'static str) {
        self.0.push((pattern.into(), Finding::NoEffect(why)));
    }

    fn needs(&mut self, pattern: impl Into<String>, what: impl Into<String>) {
        self.0.push((pattern.into(), Finding::Needs(what.into())));
    }
}

impl Draft {
    /// Leaves a value out of a list, with a note.
    pub(super) fn pass_over<T>(&mut self, why: &'static str) -> Option<T> {
        self.passed_over = Some(why);
        None
    }

    pub(super) fn http_for(&mut self, key: &Key) -> &mut HttpDraft {
        match key.first_segment() {
            "prometheus" => &mut self.prometheus,
            _ => &mut self.management,
        }
    }

    pub(super) fn tls_for(&mut self, key: &Key) -> &mut TlsDraft {
        match key.first_segment() {
            "ssl_options" => &mut self.tls,
            _ => self.http_for(key).tls.get_or_insert_default(),
        }
    }

    /// RabbitMQ frees `guest` as soon as any other user is named; here that takes its own line.
    pub(super) fn restrict_to_loopback(&mut self, user: &str, restricted: bool) {
        self.config.loopback_users.retain(|listed| listed != user);
        if restricted {
            self.config.loopback_users.push(user.to_owned());
        }
    }

    pub(super) fn finish(self) -> (Config, Vec<(String, Finding)>) {
        let (mut config, mut findings) = (self.config, Findings::default());
        self.listeners.replace(&mut config.amqp_listeners);
        self.tls_listeners.replace(&mut config.amqp_tls_listeners);
        self.mechanisms.replace(&mut config.auth_mechanisms);
        self.default_user_tags.replace(&mut config.default_user_tags);
        self.cors_origins.replace(&mut config.management_cors_origins);
        if self.no_loopback_users {
            config.loopback_users.clear();
        }

        if config.amqp_tls_listeners.is_empty() {
            let login_keys = "ssl_cert_login_from|ssl_cert_login_san_type|ssl_cert_login_san_index";
            for pattern in ["ssl_options.**", login_keys] {
                findings.no_effect(pattern, "there is no TLS listener; add listeners.ssl.default");
            }
        } else {
            let tls = if self.no_tls_options { TlsDraft::default() } else { self.tls };
            config.tls = Some(tls.finish("ssl_options", "listeners.ssl.*", &mut findings));
        }
        check_mechanisms(&config, &mut findings);
        self.management.finish("management", &mut config.management, &mut findings);
        self.prometheus.finish("prometheus", &mut config.prometheus, &mut findings);
        config.log = self.log.finish(&mut findings);

        let with_known_memory = |share: Share| match self.total_memory {
            Some(total) => Share::Bytes(share.bytes(total)),
            None => share,
        };
        let memory = self.memory.finish("vm_memory_high_watermark", &mut findings);
        config.memory_limit = with_known_memory(memory.unwrap_or(config.memory_limit));
        config.disk_free_limit =
            self.disk.finish("disk_free_limit", &mut findings).map(with_known_memory);
        (config, findings.0)
    }
}

fn check_mechanisms(config: &Config, findings: &mut Findings) {
    let verifies_clients = config.tls.as_ref().is_some_and(|tls| tls.verify_peer);
    let is_usable = |mechanism: &Mechanism| *mechanism != Mechanism::External || verifies_clients;
    if !config.auth_mechanisms.iter().any(is_usable) {
        findings.needs(
            "auth_mechanisms.*",
            "a way to log in: list PLAIN or AMQPLAIN, or else EXTERNAL with a TLS listener and \
             ssl_options.verify = verify_peer",
        );
    }
}

#[derive(Default)]
pub(super) struct ShareDraft {
    pub(super) absolute: Option<u64>,
    pub(super) relative: Option<f64>,
}

impl ShareDraft {
    fn finish(self, prefix: &str, findings: &mut Findings) -> Option<Share> {
        if self.absolute.is_some() {
            findings.no_effect(format!("{prefix}.relative"), "the absolute limit wins");
        }
        self.absolute.map(Share::Bytes).or(self.relative.map(Share::OfMemory))
    }
}
