//! Writes numbers into a description, each with its `_details`.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::readings::{Field, Group};
use super::{History, INTERVAL_MS, Reading, Samples, Subject};
use crate::call::{Call, Failure, Result};

/// What one request wants to know about rates.
pub(crate) struct Rates<'a> {
    history: &'a History,
    /// By [`Group`].
    spans: [Option<Span>; 4],
}

#[derive(Clone, Copy)]
struct Span {
    age_ms: u64,
    step_ms: u64,
}

impl Span {
    fn read(call: &Call, group: &str) -> Result<Option<Self>> {
        let [age, step] =
            ["age", "incr"].map(|part| call.number::<u32>(&format!("{group}_{part}")));
        match (age?, step?) {
            (None, _) | (_, None) => Ok(None),
            (_, Some(0)) => Err(Failure::bad_request(format!("{group}_incr must be above 0"))),
            (Some(age), Some(step)) => Ok(Some(Self {
                age_ms: u64::from(age) * 1000,
                step_ms: (u64::from(step) * 1000).max(INTERVAL_MS),
            })),
        }
    }
}

impl<'a> Rates<'a> {
    pub(crate) fn wanted_by(call: &'a Call) -> Result<Self> {
        let history = &call.server.history;
        history.watched_at.store(call.node().now().0, Relaxed);
        let [a, b, c, d] = Group::NAMES.map(|group| Span::read(call, group));
        Ok(Self { history, spans: [a?, b?, c?, d?] })
    }

    pub(crate) fn add(&self, object: &mut Value, reading: &Reading) {
        let samples = self.history.samples.lock();
        for (at, (Field { section, name, .. }, value)) in reading.iter().enumerate() {
            let section = if section.is_empty() { &mut *object } else { &mut object[section] };
            section[name] = value.into();
            section[format!("{name}_details")] = self.details(&samples, reading, at);
        }
    }

    /// One number or rate of those that [`Self::add`] writes.
    pub(crate) fn field(&self, reading: &Reading, path: &str) -> Option<Value> {
        let (path, is_rate) =
            path.strip_suffix("_details.rate").map_or((path, false), |p| (p, true));
        let place = path.split_once('.').unwrap_or(("", path));
        let at = reading.fields.iter().position(|field| (field.section, field.name) == place)?;
        Some(match is_rate {
            true => self.history.samples.lock().rate(reading, at).into(),
            false => reading.values[at].into(),
        })
    }

    fn details(&self, samples: &Samples, reading: &Reading, at: usize) -> Value {
        let mut details = json!({"rate": samples.rate(reading, at)});
        let group = reading.fields[at].group;
        let Some(span) = self.spans[group as usize] else { return details };
        let points = samples.points(reading, at, span);
        if let [newest, .., oldest] = points[..] {
            let sum: f64 = points.iter().map(|&(_, value)| value as f64).sum();
            details["avg"] = (sum / points.len() as f64).into();
            details["avg_rate"] = group.rate(oldest, newest).into();
        }
        let sample = |&(time, value)| json!({"sample": value, "timestamp": time});
        details["samples"] = points.iter().map(sample).collect();
        details
    }
}

impl Samples {
    fn point(&self, reading: &Reading, at: usize, time: u64) -> Option<(u64, u64)> {
        let value = |subject: &Subject| {
            self.series.get(subject).map_or(Some(0), |series| series.value_at(time, at))
        };
        let sum = match &reading.subject {
            Subject::Vhosts(all) => all.iter().map(|one| value(&Subject::Vhost(one.clone()))).sum(),
            subject => value(subject),
        };
        Some((time, sum?))
    }

    /// Between the last two rounds.
    fn rate(&self, reading: &Reading, at: usize) -> f64 {
        let mut points = self.rounds.iter().rev().map_while(|&time| self.point(reading, at, time));
        let pair = points.next().zip(points.next());
        pair.map_or(0.0, |(newer, older)| reading.fields[at].group.rate(older, newer))
    }

    /// The newest first, as far back as is asked for and known.
    fn points(&self, reading: &Reading, at: usize, span: Span) -> Vec<(u64, u64)> {
        let rounds = |ms: u64| (ms / INTERVAL_MS) as usize;
        let age_ms = span.age_ms.min(reading.subject.retention_ms());
        let times = self.rounds.iter().rev().take(rounds(age_ms) + 1).step_by(rounds(span.step_ms));
        times.map_while(|&time| self.point(reading, at, time)).collect()
    }
}

impl Group {
    /// In a second. A counter that fell belongs to an object that has been replaced.
    fn rate(self, (from, before): (u64, u64), (to, after): (u64, u64)) -> f64 {
        let rate = (after as f64 - before as f64) * 1000.0 / (to - from) as f64;
        let rate = if matches!(self, Self::Messages | Self::Data) { rate.max(0.0) } else { rate };
        (rate * 10.0).round() / 10.0
    }
}
