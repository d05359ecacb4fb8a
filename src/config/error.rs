//! Why a configuration cannot be used, and where.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A configuration that cannot be used. Its text gives the place, the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    place: Place,
    problem: Problem,
}

/// Where a setting, or a problem, comes from.
#[derive(Clone, Debug)]
pub(super) enum Place {
    File(Arc<Path>),
    /// `file` is `None` for text that an embedder passed in.
    Line {
        file: Option<Arc<Path>>,
        number: usize,
    },
    Variable(&'static str),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.to_string_lossy().escape_debug().fmt(f),
            Self::Line { file: Some(file), number } => {
                write!(f, "{}, line {number}", Self::File(file.clone()))
            }
            Self::Line { file: None, number } => write!(f, "line {number}"),
            Self::Variable(name) => write!(f, "${name}"),
        }
    }
}

/// A line that does not parse is never quoted, since it may hold a password.
#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot read this configuration file: {0}; check its path and permissions")]
    Unreadable(io::Error),
    #[error("there is no file {0:?}, with or without .conf; correct the variable or unset it")]
    NoSuchFile(PathBuf),
    #[error("larger than {limit_mib} MiB; check that this is the configuration file")]
    TooLarge { limit_mib: u64 },
    #[error("this is UTF-16 or binary data; save the file as UTF-8")]
    NotText,
    #[error("the value is not valid UTF-8; write it in UTF-8")]
    NotUtf8,
    #[error("bad file pattern: {0}; use a path such as conf.d/*.conf")]
    BadPattern(glob::PatternError),
    #[error("the file includes itself, directly or through others; remove that include line")]
    IncludeLoop,
    #[error("more than {limit} configuration files; check the include lines")]
    TooManyFiles { limit: usize },
    #[error("this is not a setting; write `key = value`, or start the line with # for a comment")]
    NotASetting,
    #[error("{0} has no value; give it one, or remove the line")]
    NoValue(String),
    #[error("the ''' that opens the value is never closed; add a closing '''")]
    UnclosedQuotes,
    #[error("text follows the closing quote; put a value that contains ' between ''' and '''")]
    TextAfterQuote,
    #[error("unknown key {key}; did you mean {suggestion}?")]
    MisspeltKey { key: String, suggestion: String },
    #[error("unknown key {0}; correct it or remove the line")]
    UnknownKey(String),
    #[error("{0} is neither an environment variable nor a key; set it, or write the value out")]
    Undefined(String),
    #[error("more than {limit} $(...) substitutions; check for a key that refers to itself")]
    TooManySubstitutions { limit: usize },
    #[error("{setting} is not valid; use {expected}")]
    BadValue { setting: String, expected: String },
    #[error("{key} needs {what}")]
    Incomplete { key: String, what: String },
    #[error("{setting} is refused, because ignoring it would be unsafe: {why}")]
    Refused { setting: String, why: &'static str },
}

impl Problem {
    pub(super) fn at(self, place: &Place) -> ConfigError {
        ConfigError { place: place.clone(), problem: self }
    }
}
