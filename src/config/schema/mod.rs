//! Every key that Leveret knows, and what it does with each. `key` explains the patterns.

mod access;
mod connections;
mod http;
mod ignored;
mod limits;
mod logs;
mod tls;

use super::draft::Draft;
use super::key::Key;
use super::value::Expected;

/// The first rule that matches a key decides.
static SCHEMA: [&[Rule]; 7] = [
    connections::RULES,
    access::RULES,
    tls::RULES,
    http::RULES,
    limits::RULES,
    logs::RULES,
    ignored::RULES,
];

type Apply = fn(&mut Draft, &Key, &str) -> Result<(), Expected>;

pub(super) enum Treatment {
    Honoured(Apply),
    /// Accepted with a note: the feature is still to come.
    NotYet,
    /// Accepted with a note that gives this reason.
    NoEffect(&'static str),
    /// Stops the start, for this reason.
    Refused(&'static str),
    /// Stops the start, unless the value asks for what Leveret does anyway.
    RefusedUnless {
        harmless: &'static [&'static str],
        why: &'static str,
    },
}

struct Rule {
    patterns: &'static [&'static str],
    treatment: Treatment,
}

pub(super) fn treatment(key: &Key) -> Option<&'static Treatment> {
    let applies = |rule: &&Rule| rule.patterns.iter().any(|pattern| key.matches(pattern));
    SCHEMA.into_iter().flatten().find(applies).map(|rule| &rule.treatment)
}

pub(super) fn patterns() -> impl Iterator<Item = &'static str> {
    SCHEMA.into_iter().flatten().flat_map(|rule| rule.patterns).copied()
}

const fn honoured(patterns: &'static [&'static str], apply: Apply) -> Rule {
    Rule { patterns, treatment: Treatment::Honoured(apply) }
}

const fn not_yet(patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::NotYet }
}

const fn no_effect(why: &'static str, patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::NoEffect(why) }
}

const fn refused(why: &'static str, patterns: &'static [&'static str]) -> Rule {
    Rule { patterns, treatment: Treatment::Refused(why) }
}

const fn refused_unless(
    harmless: &'static [&'static str],
    why: &'static str,
    patterns: &'static [&'static str],
) -> Rule {
    Rule { patterns, treatment: Treatment::RefusedUnless { harmless, why } }
}
