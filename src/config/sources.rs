//! Finds and reads the files and variables that settings come from.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{ConfigError, Place, Problem};
use super::key::Key;
use super::setting::Setting;
use super::syntax::{self, Statement};

const MAIN_FILE_VARIABLE: &str = "RABBITMQ_CONFIG_FILE";
const EXTRA_FILES_VARIABLE: &str = "RABBITMQ_CONFIG_FILES";
const OVERRIDING_VARIABLES: [(&str, &str); 3] = [
    ("RABBITMQ_DEFAULT_USER", "default_user"),
    ("RABBITMQ_DEFAULT_PASS", "default_pass"),
    ("RABBITMQ_DEFAULT_VHOST", "default_vhost"),
];
const ERLANG_TERM_FILES: [&str; 2] = ["advanced.config", "rabbitmq.config"];
const MAX_FILE_MIB: u64 = 1;
const MAX_FILES: usize = 256;

/// What loading takes from the machine, so that a test can supply its own.
#[derive(Clone)]
pub struct Environment {
    pub variables: HashMap<OsString, OsString>,
    /// Read, if it exists, when no other file is named.
    pub default_file: PathBuf,
}

impl Environment {
    pub fn of_process() -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            default_file: "/etc/rabbitmq/rabbitmq.conf".into(),
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// RabbitMQ treats its own variables as unset when they are empty.
    fn non_empty(&self, name: &str) -> Option<&OsStr> {
        self.variable(name).filter(|value| !value.is_empty())
    }

    fn named_file(&self) -> Result<Option<PathBuf>, ConfigError> {
        let Some(name) = self.non_empty(MAIN_FILE_VARIABLE).map(Path::new) else {
            return Ok(None);
        };
        [name.to_owned(), name.with_added_extension("conf")]
            .into_iter()
            .find(|path| may_exist(path) && !path.is_dir())
            .map(Some)
            .ok_or_else(|| {
                Problem::NoSuchFile(name.into()).at(&Place::Variable(MAIN_FILE_VARIABLE))
            })
    }
}

/// All that was read, in order.
#[derive(Default)]
pub(super) struct Sources {
    pub(super) settings: Vec<Setting>,
    pub(super) files: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
    /// The files whose `include` lines are being followed.
    including: Vec<PathBuf>,
}

impl Sources {
    pub(super) fn from_text(text: &str) -> Result<Self, ConfigError> {
        let mut sources = Self::default();
        sources.add_text(text, None)?;
        Ok(sources)
    }

    pub(super) fn discover(
        environment: &Environment,
        explicit: Option<&Path>,
    ) -> Result<Self, ConfigError> {
        let named = match explicit {
            Some(path) => Some(path.to_owned()),
            None => environment.named_file()?,
        };
        let main = named.as_ref().unwrap_or(&environment.default_file);
        let mut sources = Self::default();
        if named.is_some() || may_exist(main) {
            sources.add_file(main)?;
        }
        for file in extra_files(environment, main)? {
            // The main file may itself be in that folder, or have included it.
            if !sources.files.contains(&file) {
                sources.add_file(&file)?;
            }
        }
        sources.add_variables(environment)?;
        sources.note_erlang_files(main);
        Ok(sources)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let file = Arc::from(path);
        let fail = |problem: Problem| problem.at(&Place::File(Arc::clone(&file)));
        let text = read_text(path).map_err(fail)?;
        // A pipe has no canonical path.
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if self.including.contains(&identity) {
            return Err(fail(Problem::IncludeLoop));
        }
        if self.files.len() == MAX_FILES {
            return Err(fail(Problem::TooManyFiles { limit: MAX_FILES }));
        }
        self.files.push(path.to_owned());
        self.including.push(identity);
        self.add_text(&text, Some(&file))?;
        self.including.pop();
        Ok(())
    }

    fn add_text(&mut self, text: &str, file: Option<&Arc<Path>>) -> Result<(), ConfigError> {
        let folder = file.map_or(Path::new(""), |file| folder_of(file));
        for statement in syntax::parse(text, file)? {
            match statement {
                Statement::Set(setting) => self.settings.push(setting),
                Statement::Include { pattern, place } => {
                    let files = matching_files(folder, &pattern, &place)?;
                    if files.is_empty() {
                        self.notes.push(format!("{place}: include {pattern:?} matches no file"));
                    }
                    files.iter().try_for_each(|file| self.add_file(file))?;
                }
            }
        }
        Ok(())
    }

    fn add_variables(&mut self, environment: &Environment) -> Result<(), ConfigError> {
        for (name, key) in OVERRIDING_VARIABLES {
            if let Some((value, key)) = environment.non_empty(name).zip(Key::parse(key)) {
                let place = Place::Variable(name);
                let value = value.to_str().ok_or_else(|| Problem::NotUtf8.at(&place))?.to_owned();
                self.settings.push(Setting { key, value, place });
            }
        }
        Ok(())
    }

    fn note_erlang_files(&mut self, main: &Path) {
        let files = ERLANG_TERM_FILES.map(|name| folder_of(main).join(name));
        for file in files.into_iter().filter(|file| file.is_file() && !self.files.contains(file)) {
            self.notes.push(format!(
                "{}: Erlang term files are not read; move its settings to rabbitmq.conf",
                Place::File(file.into())
            ));
        }
    }
}

fn extra_files(environment: &Environment, main: &Path) -> Result<Vec<PathBuf>, ConfigError> {
    let place = Place::Variable(EXTRA_FILES_VARIABLE);
    match environment.non_empty(EXTRA_FILES_VARIABLE).map(Path::new) {
        Some(folder) if folder.is_dir() => matching_files(folder, "*", &place),
        Some(pattern) => matching_files(Path::new(""), &pattern.to_string_lossy(), &place),
        None => matching_files(folder_of(main), "conf.d/*.conf", &Place::File(main.into())),
    }
}

/// In alphabetical order. Hidden files, such as an editor's locks, are left out unless asked for.
fn matching_files(
    folder: &Path,
    pattern: &str,
    place: &Place,
) -> Result<Vec<PathBuf>, ConfigError> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // glob's own option for hidden files panics on a file name that is not UTF-8.
    let is_unwanted = |path: &PathBuf| path.is_dir() || is_hidden(path) != is_hidden(&pattern);
    glob::glob(&pattern.to_string_lossy())
        .map_err(|error| Problem::BadPattern(error).at(place))?
        .filter(|found| !found.as_ref().is_ok_and(is_unwanted))
        .collect::<Result<_, _>>()
        .map_err(|error| {
            let place = Place::File(error.path().into());
            Problem::Unreadable(io::Error::from(error.error().kind())).at(&place)
        })
}

/// Bytes that are not UTF-8 do no harm in a comment; `syntax` refuses them in a value.
fn read_text(path: &Path) -> Result<String, Problem> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Problem::Unreadable)?;
    if bytes.len() as u64 > limit {
        Err(Problem::TooLarge { limit_mib: MAX_FILE_MIB })
    } else if bytes.contains(&0) {
        Err(Problem::NotText)
    } else {
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// True for a path that we may not look at too, so that reading it reports why.
fn may_exist(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
