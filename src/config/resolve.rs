//! Turns the settings that were read into a [`Config`], as the schema directs.

use std::net::SocketAddr;

use super::error::{ConfigError, Problem};
use super::key::Key;
use super::schema::{self, Treatment};
use super::setting::{Setting, Settings};
use super::sources::Sources;
use super::value::Expected;
use super::{Config, Environment, Loaded};

pub(super) fn resolve(sources: Sources, environment: &Environment) -> Result<Loaded, ConfigError> {
    let settings = Settings::new(&sources.settings, environment);
    let mut draft = Draft::default();
    let mut notes = sources.notes;
    for setting in settings.iter() {
        let Setting { key, place, .. } = setting;
        match *schema::treatment(key).ok_or_else(|| unknown(key).at(place))? {
            Treatment::Honoured(apply) => {
                apply(&mut draft, key, &settings.value_of(setting)?).map_err(
                    |Expected(expected)| {
                        Problem::BadValue { setting: setting.shown(), expected }.at(place)
                    },
                )?;
            }
            Treatment::NotYet => notes.push(format!("{place}: {key} has no effect yet")),
            Treatment::NoEffect(why) => notes.push(format!("{place}: {key} has no effect: {why}")),
            Treatment::Refused(why) => {
                return Err(Problem::Refused { setting: key.to_string(), why }.at(place));
            }
            Treatment::RefusedUnless { harmless, why } => {
                if !harmless.contains(&settings.value_of(setting)?.as_str()) {
                    return Err(refusal(setting, why));
                }
            }
        }
    }
    check_passwords_are_allowed(&settings)?;
    Ok(Loaded { config: draft.finish(), files: sources.files, notes })
}

fn unknown(key: &Key) -> Problem {
    match key.suggestion(schema::patterns()) {
        Some(suggestion) => Problem::MisspeltKey { key: key.to_string(), suggestion },
        None => Problem::UnknownKey(key.to_string()),
    }
}

fn refusal(setting: &Setting, why: &'static str) -> ConfigError {
    Problem::Refused { setting: setting.shown(), why }.at(&setting.place)
}

/// A list of mechanisms without passwords is meant to shut them out, and Leveret would not.
fn check_passwords_are_allowed(settings: &Settings<'_>) -> Result<(), ConfigError> {
    let mut last = None;
    for setting in settings.iter().filter(|setting| setting.key.matches(schema::AUTH_MECHANISMS)) {
        if matches!(settings.value_of(setting)?.as_str(), "PLAIN" | "AMQPLAIN") {
            return Ok(());
        }
        last = Some(setting);
    }
    let why = "Leveret accepts passwords, which this list forbids; add PLAIN to allow them";
    last.map_or(Ok(()), |setting| Err(refusal(setting, why)))
}

/// A [`Config`] in the making, with the settings that depend on each other kept apart.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) config: Config,
    pub(super) no_listeners: bool,
    pub(super) no_loopback_users: bool,
    listeners: Vec<SocketAddr>,
}

impl Draft {
    pub(super) fn add_listener(&mut self, address: SocketAddr) {
        if !self.listeners.contains(&address) {
            self.listeners.push(address);
        }
    }

    /// RabbitMQ frees `guest` as soon as any other user is named; here that takes its own line.
    pub(super) fn restrict_to_loopback(&mut self, user: &str, restricted: bool) {
        self.config.loopback_users.retain(|listed| listed != user);
        if restricted {
            self.config.loopback_users.push(user.to_owned());
        }
    }

    /// `none` wins over a list's entries wherever it stands, as in RabbitMQ.
    fn finish(mut self) -> Config {
        if self.no_listeners {
            self.config.amqp_listeners.clear();
        } else if !self.listeners.is_empty() {
            self.config.amqp_listeners = self.listeners;
        }
        if self.no_loopback_users {
            self.config.loopback_users.clear();
        }
        self.config
    }
}
