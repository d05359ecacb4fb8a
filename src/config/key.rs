//! Dotted keys, and the patterns that the schema matches them with.
//!
//! In a pattern, a segment is `*` (any one segment), `**` (one or more, at the end), or words
//! separated by `|`.

use std::fmt;

use strsim::damerau_levenshtein as edit_distance;

/// Bounds the work of finding a suggestion.
const MAX_KEY_BYTES: usize = 512;

/// Has at least one segment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(Vec<String>);

impl Key {
    /// Splits at dots; `\.` is a dot inside a segment.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        let segments: Vec<String> =
            text.replace("\\.", "\n").split('.').map(|word| word.replace('\n', ".")).collect();
        let valid = text.len() <= MAX_KEY_BYTES
            && !text.contains('\n')
            && segments.iter().all(|word| !word.is_empty() && word.chars().all(is_word));
        valid.then_some(Self(segments))
    }

    pub(super) fn first_segment(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub(super) fn last_segment(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub(super) fn matches(&self, pattern: &str) -> bool {
        let mut segments = self.0.iter();
        for part in pattern.split('.') {
            match (part, segments.next()) {
                ("**", Some(_)) => return true,
                ("*", Some(_)) => {}
                (words, Some(segment)) if words.split('|').any(|word| word == segment) => {}
                _ => return false,
            }
        }
        segments.next().is_none()
    }

    /// The key that was probably meant, among those that `patterns` match.
    pub(super) fn suggestion<'a>(&self, patterns: impl Iterator<Item = &'a str>) -> Option<String> {
        let typed = Self(self.0.iter().map(|segment| segment.to_lowercase()).collect());
        let text = typed.to_string();
        let unfinished = format!("{text}.");
        let (distance, nearest) = patterns
            .map(|pattern| typed.nearest_match(pattern).to_string())
            .map(|key| {
                (if key.starts_with(&unfinished) { 1 } else { edit_distance(&text, &key) }, key)
            })
            .min_by_key(|(distance, _)| *distance)?;
        (distance <= text.len().div_ceil(4)).then_some(nearest)
    }

    fn nearest_match(&self, pattern: &str) -> Self {
        let mut nearest = Vec::new();
        for (index, part) in pattern.split('.').enumerate() {
            let typed = self.0.get(index).map_or("NAME", String::as_str);
            nearest.push(match part {
                "*" | "**" => typed,
                _ => part.split('|').min_by_key(|word| edit_distance(word, typed)).unwrap_or(part),
            });
            if part == "**" {
                nearest.extend(self.0.iter().skip(index + 1).map(String::as_str));
            }
        }
        Self(nearest.into_iter().map(str::to_owned).collect())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let segments: Vec<String> = self.0.iter().map(|word| word.replace('.', "\\.")).collect();
        f.write_str(&segments.join("."))
    }
}
