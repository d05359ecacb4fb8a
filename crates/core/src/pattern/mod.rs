//! The regular expressions of permissions and policies.

mod dialect;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use fancy_regex::{BytesMode, Error, Regex, RegexBuilder};
use serde::{Deserialize, Serialize, Serializer};

use crate::refusal::{Refusal, RefusalKind};

/// RabbitMQ's limit, as is the next.
const LONGEST_SOURCE: usize = 1024;
const MOST_STEPS: usize = 50_000;
const LARGEST_PROGRAM_BYTES: usize = 1 << 20;

/// Unanchored and case-sensitive. As in RabbitMQ it matches bytes, so `\w` is ASCII only.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    source: Arc<str>,
    /// Absent for the usual ways to say "anything".
    regex: Option<Arc<Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, Refusal> {
        Self::check_length(source)?;
        Self::compile(source)
    }

    /// `.*`
    pub fn anything() -> Self {
        Self { source: ".*".into(), regex: None }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// A match that runs out of steps is no match.
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        self.regex.as_ref().is_none_or(|regex| regex.is_match(text).unwrap_or(false))
    }

    pub(crate) fn check_length(source: &str) -> Result<(), Refusal> {
        if source.len() <= LONGEST_SOURCE {
            return Ok(());
        }
        Err(RefusalKind::PreconditionFailed.because(format!(
            "invalid regular expression: it has {} bytes, and the limit is {LONGEST_SOURCE}",
            source.len()
        )))
    }

    /// Takes a source of any length.
    pub(crate) fn compile(source: &str) -> Result<Self, Refusal> {
        if matches!(source, "" | ".*" | "^.*") {
            return Ok(Self { source: source.into(), regex: None });
        }
        let regex = RegexBuilder::new(&dialect::from_pcre(source))
            .bytes_mode(BytesMode::Ascii)
            .backtrack_limit(MOST_STEPS)
            .delegate_size_limit(LARGEST_PROGRAM_BYTES)
            .build()
            .map_err(|error| {
                // A position would count in the translated text.
                let error = match error {
                    Error::ParseError(_, cause) => cause.to_string(),
                    other => other.to_string(),
                };
                RefusalKind::PreconditionFailed
                    .because(format!("invalid regular expression '{source}': {error}"))
            })?;
        Ok(Self { source: source.into(), regex: Some(Arc::new(regex)) })
    }
}

impl TryFrom<String> for Pattern {
    type Error = Refusal;

    fn try_from(source: String) -> Result<Self, Refusal> {
        Self::new(&source)
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pattern").field(&self.source).finish()
    }
}
