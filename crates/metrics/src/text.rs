//! Writes the Prometheus text format, version 0.0.4.

use crate::scope::Scope;

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Count(u64),
    /// Shown as seconds.
    Micros(u64),
}

impl Value {
    pub(crate) fn millis(millis: u64) -> Self {
        Self::Micros(millis.saturating_mul(1000))
    }

    fn write(self, text: &mut String) {
        match self {
            Self::Count(count) => text.push_str(itoa::Buffer::new().format(count)),
            Self::Micros(micros) => text.push_str(&(micros as f64 / 1e6).to_string()),
        }
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

/// Escaped once, for all of an object's samples.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Labels(String);

impl Labels {
    pub(crate) const NONE: &Self = &Self(String::new());

    pub(crate) fn new(pairs: &[(&str, &str)]) -> Self {
        pairs.iter().fold(Self::default(), |labels, (name, value)| labels.with(name, value))
    }

    pub(crate) fn with(self, name: &str, value: &str) -> Self {
        let Self(mut text) = self;
        text.extend([if text.is_empty() { "" } else { "," }, name, "=\""]);
        for character in value.chars() {
            match character {
                '\n' => text.push_str("\\n"),
                '\\' | '"' => text.extend(['\\', character]),
                _ => text.push(character),
            }
        }
        text.push('"');
        Self(text)
    }
}

pub(crate) struct Page<'a> {
    pub(crate) scope: &'a Scope,
    text: String,
    /// Of the metric that is being written.
    name: String,
}

impl<'a> Page<'a> {
    pub(crate) fn new(scope: &'a Scope) -> Self {
        Self { scope, text: String::new(), name: String::new() }
    }

    /// Begins a counter if `name` ends in `_total`, else a gauge.
    pub(crate) fn metric(&mut self, name: &str, help: &str) -> &mut Self {
        self.begin(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help)
    }

    /// Begins a metric of `family` if that is asked for. The detailed endpoint has names of its
    /// own, so that one Prometheus can scrape it beside another.
    pub(crate) fn metric_of(&mut self, family: &str, name: &str, help: &str) -> Option<&mut Self> {
        let infix = if self.scope.is_detailed() { "_detailed_" } else { "_" };
        self.scope.has_family(family).then(|| self.metric(&name.replacen('_', infix, 1), help))
    }

    pub(crate) fn sample(&mut self, labels: &Labels, value: impl Into<Value>) -> &mut Self {
        self.line("", labels, value.into());
        self
    }

    /// `counts` has one for each bound, then one for all that is larger.
    pub(crate) fn histogram(
        &mut self,
        (name, help): (&str, &str),
        labels: &Labels,
        bounds: &[f64],
        counts: &[u64],
        sum: Value,
    ) {
        self.begin(name, "histogram", help);
        let mut so_far = 0;
        for (at, count) in counts.iter().enumerate() {
            let bound = bounds.get(at).map_or_else(|| "+Inf".into(), |&bound| spell(bound));
            so_far += count;
            self.line("_bucket", &labels.clone().with("le", &bound), so_far.into());
        }
        self.line("_count", labels, so_far.into());
        self.line("_sum", labels, sum);
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    fn begin(&mut self, name: &str, kind: &str, help: &str) -> &mut Self {
        name.clone_into(&mut self.name);
        self.text.extend(["# HELP ", name, " ", help, "\n# TYPE ", name, " ", kind, "\n"]);
        self
    }

    fn line(&mut self, suffix: &str, Labels(labels): &Labels, value: Value) {
        self.text.extend([&self.name, suffix]);
        if !labels.is_empty() {
            self.text.extend(["{", labels, "}"]);
        }
        self.text.push(' ');
        value.write(&mut self.text);
        self.text.push('\n');
    }
}

/// A bucket's bound as Prometheus 3 rewrites it and dashboards ask for it. Older ones keep the text.
fn spell(bound: f64) -> String {
    match format!("{bound:e}").split_once('e') {
        Some((digits, exponent)) if bound >= 1e6 => format!("{digits}e+{exponent:0>2}"),
        _ => format!("{bound:?}"),
    }
}
