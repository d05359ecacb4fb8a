//! Settings as they were written, and the `$(NAME)` substitutions in their values.

use std::collections::HashMap;

use super::Environment;
use super::error::{ConfigError, Place, Problem};
use super::key::Key;

/// For one value, nested ones included. Ends loops and exponential growth alike.
const MAX_SUBSTITUTIONS: usize = 64;

/// Has no `Debug`, since the value may be a secret.
pub(super) struct Setting {
    pub(super) key: Key,
    pub(super) value: String,
    pub(super) place: Place,
}

impl Setting {
    /// The setting as a message may show it: before substitution, and without any secret.
    pub(super) fn shown(&self) -> String {
        if self.is_secret() {
            format!("the value of {}", self.key)
        } else {
            format!("{} = {:?}", self.key, self.value)
        }
    }

    fn is_secret(&self) -> bool {
        ["pass", "secret"].iter().any(|word| self.key.last_segment().contains(word))
            // A URL may hold a password.
            || self.value.contains("://")
    }
}

/// The settings in force: of those with the same key, the last.
pub(super) struct Settings<'a> {
    written: &'a [Setting],
    last: HashMap<&'a Key, &'a Setting>,
    environment: &'a Environment,
}

impl<'a> Settings<'a> {
    pub(super) fn new(written: &'a [Setting], environment: &'a Environment) -> Self {
        let last = written.iter().map(|setting| (&setting.key, setting)).collect();
        Self { written, last, environment }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'a Setting> {
        self.written.iter().filter(|setting| std::ptr::eq(*setting, self.last[&setting.key]))
    }

    /// The value, with each `$(NAME)` replaced by that key's value or else that variable's.
    pub(super) fn value_of(&self, setting: &Setting) -> Result<String, ConfigError> {
        self.expand(setting, &mut 0)
    }

    fn expand(&self, setting: &Setting, substitutions: &mut usize) -> Result<String, ConfigError> {
        // A variable's text is taken as it is, so it can hold any password.
        if matches!(setting.place, Place::Variable(_)) {
            return Ok(setting.value.clone());
        }
        let mut expanded = String::new();
        let mut rest = setting.value.as_str();
        while let Some((before, opened)) = rest.split_once("$(")
            && let Some((name, after)) = opened.split_once(')')
        {
            *substitutions += 1;
            if *substitutions > MAX_SUBSTITUTIONS {
                let problem = Problem::TooManySubstitutions { limit: MAX_SUBSTITUTIONS };
                return Err(problem.at(&setting.place));
            }
            expanded += before;
            expanded += &match Key::parse(name.trim()).and_then(|key| self.last.get(&key).copied())
            {
                Some(other) => self.expand(other, substitutions)?,
                None => self.variable(name.trim(), setting)?.to_owned(),
            };
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn variable(&self, name: &str, setting: &Setting) -> Result<&'a str, ConfigError> {
        let problem = match self.environment.variable(name).map(|value| value.to_str()) {
            Some(Some(value)) => return Ok(value),
            Some(None) => Problem::NotUtf8,
            // What looks like a name may be the middle of a password.
            None if setting.is_secret() => {
                Problem::Undefined(format!("the name in $(...) in {}", setting.shown()))
            }
            None => Problem::Undefined(format!("$({})", name.escape_debug())),
        };
        Err(problem.at(&setting.place))
    }
}
