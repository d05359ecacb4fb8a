//! The bindings of a headers exchange, indexed so that a message meets only those it may match.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use leveret_wire::table::{Table, TableRef, Value};

use super::links::{Link, LinkIndex, Links};
use crate::arguments::equivalence::comparable;
use crate::arguments::term::Term;
use crate::refusal::{Refusal, RefusalKind};
use crate::topology::bindings::BindingId;
use crate::topology::found::Found;

const X_MATCH: &[u8] = b"x-match";

#[derive(Default)]
pub struct HeaderIndex {
    /// `all` of nothing, which every message meets.
    unconditional: Links,
    /// By the hash of a condition: an `any` rule under each of its own, an `all` rule under one.
    candidates: LinkIndex<u64>,
    rules: HashMap<BindingId, Rule>,
    hasher: DefaultHashBuilder,
}

struct Rule {
    needs_all: bool,
    /// A void value asks only that the header be there.
    conditions: Table,
}

impl HeaderIndex {
    pub fn insert(&mut self, arguments: &Table, link: Link) -> Result<(), Refusal> {
        let rule = Rule::parse(arguments)?;
        let hashes = rule.conditions.iter().map(|(name, value)| hash(&self.hasher, name, value));
        if rule.needs_all {
            match hashes.min_by_key(|hash| self.candidates.get(hash).map_or(0, Links::len)) {
                Some(rarest) => self.candidates.insert(rarest, link),
                None => self.unconditional.insert(link),
            }
        } else {
            hashes.for_each(|hash| self.candidates.insert(hash, link));
        }
        self.rules.insert(link.binding, rule);
        Ok(())
    }

    pub fn remove(&mut self, link: Link) {
        self.unconditional.remove(link);
        if let Some(rule) = self.rules.remove(&link.binding) {
            for (name, value) in rule.conditions.iter() {
                self.candidates.remove(&hash(&self.hasher, name, value), link);
            }
        }
    }

    /// `tried` keeps a header that is sent many times from multiplying the work.
    pub fn find(&self, headers: TableRef<'_>, tried: &mut HashSet<u64>, found: &mut Found) {
        self.unconditional.add_to(found);
        tried.clear();
        for (name, value) in headers.iter() {
            for condition in [value, Value::Void].map(|value| hash(&self.hasher, name, value)) {
                if let Some(candidates) = self.candidates.get(&condition)
                    && tried.insert(condition)
                {
                    candidates.for_each(|link| {
                        if self.rules[&link.binding].matches(headers) {
                            found.add(link.target);
                        }
                    });
                }
            }
        }
    }
}

/// Equal for values that match. The rare types share a hash, and their rule tells them apart.
fn hash(hasher: &DefaultHashBuilder, name: &[u8], value: Value<'_>) -> u64 {
    match comparable(value) {
        Value::Str(text) => hasher.hash_one((name, text)),
        Value::I64(number) => hasher.hash_one((name, number)),
        Value::Bool(flag) => hasher.hash_one((name, flag)),
        other => hasher.hash_one((name, other.type_name())),
    }
}

impl Rule {
    fn parse(arguments: &Table) -> Result<Self, Refusal> {
        let (needs_all, with_x) = match arguments.get(X_MATCH) {
            None | Some(Value::Str(b"all")) => (true, false),
            Some(Value::Str(b"any")) => (false, false),
            Some(Value::Str(b"all-with-x")) => (true, true),
            Some(Value::Str(b"any-with-x")) => (false, true),
            Some(other) => return Err(invalid_x_match(other)),
        };
        let counts = |name: &[u8]| name != X_MATCH && (with_x || !name.starts_with(b"x-"));
        Ok(Self { needs_all, conditions: arguments.iter().filter(|c| counts(c.0)).collect() })
    }

    fn matches(&self, headers: TableRef<'_>) -> bool {
        let holds = |(name, wanted): (&[u8], Value<'_>)| {
            let fits = |value| wanted == Value::Void || comparable(wanted) == comparable(value);
            headers.get(name).is_some_and(fits)
        };
        let mut conditions = self.conditions.iter();
        if self.needs_all { conditions.all(holds) } else { conditions.any(holds) }
    }
}

fn invalid_x_match(value: Value<'_>) -> Refusal {
    let shown = Term(value);
    RefusalKind::PreconditionFailed.because(match value {
        Value::Str(_) => format!(
            "Invalid x-match field value {shown}; expected all, any, all-with-x, or any-with-x"
        ),
        _ => format!(
            "Invalid x-match field type {} (value {shown}); expected longstr",
            value.type_name()
        ),
    })
}
