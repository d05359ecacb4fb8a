//! Turns the settings that were read into a [`Config`], as the schema directs.

use super::draft::{Draft, Finding};
use super::error::{ConfigError, Problem};
use super::key::Key;
use super::schema::{self, Treatment};
use super::setting::{Setting, Settings};
use super::sources::Sources;
use super::value::Expected;
use super::{Environment, Loaded};

pub(super) fn resolve(sources: Sources, environment: &Environment) -> Result<Loaded, ConfigError> {
    let settings = Settings::new(&sources.settings, environment);
    let mut draft = Draft::default();
    let mut notes = sources.notes;
    let mut applied = Vec::new();
    for setting in settings.iter() {
        let Setting { key, place, .. } = setting;
        match *schema::treatment(key).ok_or_else(|| unknown(key).at(place))? {
            Treatment::Honoured(apply) => {
                apply(&mut draft, key, &settings.value_of(setting)?).map_err(
                    |Expected(expected)| {
                        Problem::BadValue { setting: setting.shown(), expected }.at(place)
                    },
                )?;
                applied.push((setting, draft.passed_over.take()));
            }
            Treatment::NotYet => notes.push(format!("{place}: {key} has no effect yet")),
            Treatment::NoEffect(why) => notes.push(no_effect(setting, why)),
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
    let (config, findings) = draft.finish();
    for (setting @ Setting { key, place, .. }, mut idle) in applied {
        for (_, finding) in findings.iter().filter(|(pattern, _)| key.matches(pattern)) {
            match finding {
                Finding::NoEffect(why) => idle = Some(why),
                Finding::Needs(what) => {
                    return Err(
                        Problem::Incomplete { key: key.to_string(), what: what.clone() }.at(place)
                    );
                }
            }
        }
        notes.extend(idle.map(|why| no_effect(setting, why)));
    }
    Ok(Loaded { config, files: sources.files, notes })
}

fn no_effect(Setting { key, place, .. }: &Setting, why: &str) -> String {
    format!("{place}: {key} has no effect: {why}")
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
