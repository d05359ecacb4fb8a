//! The grammar of `rabbitmq.conf`: settings, comments, quotes and `include`.

use std::path::Path;
use std::sync::Arc;

use super::error::{ConfigError, Place, Problem};
use super::key::Key;
use super::setting::Setting;

const BYTE_ORDER_MARK: char = '\u{feff}';
const TRIPLE_QUOTE: &str = "'''";

pub(super) enum Statement {
    Set(Setting),
    Include { pattern: String, place: Place },
}

pub(super) fn parse(text: &str, file: Option<&Arc<Path>>) -> Result<Vec<Statement>, ConfigError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.lines().zip(1..);
    let mut statements = Vec::new();
    while let Some((line, number)) = lines.next() {
        // Files that were joined together have byte-order marks in the middle.
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == BYTE_ORDER_MARK);
        if without_comment(line).is_empty() {
            continue;
        }
        let place = Place::Line { file: file.cloned(), number };
        let following = lines.by_ref().map(|(line, _)| line);
        statements.push(statement(line, following, &place).map_err(|problem| problem.at(&place))?);
    }
    Ok(statements)
}

fn statement<'a>(
    line: &'a str,
    following: impl Iterator<Item = &'a str>,
    place: &Place,
) -> Result<Statement, Problem> {
    if let Some(("include", pattern)) = without_comment(line).split_once(char::is_whitespace)
        && !pattern.contains('=')
    {
        return Ok(Statement::Include { pattern: pattern.trim().to_owned(), place: place.clone() });
    }
    let (key, rest) = line.split_once('=').ok_or(Problem::NotASetting)?;
    let key = Key::parse(key.trim()).ok_or(Problem::NotASetting)?;
    if without_comment(rest).is_empty() {
        return Err(Problem::NoValue(key.to_string()));
    }
    let value = value(rest.trim_start(), following)?;
    if value.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Problem::NotUtf8);
    }
    Ok(Statement::Set(Setting { key, value, place: place.clone() }))
}

/// Double quotes, and a single quote that is never closed, are ordinary text, as in RabbitMQ.
fn value<'a>(text: &'a str, following: impl Iterator<Item = &'a str>) -> Result<String, Problem> {
    let (value, after) = if let Some(first) = text.strip_prefix(TRIPLE_QUOTE) {
        triple_quoted(std::iter::once(first).chain(following))?
    } else if let Some((value, after)) = text.strip_prefix('\'').and_then(|t| t.split_once('\'')) {
        (value.to_owned(), after)
    } else {
        (without_comment(text).to_owned(), "")
    };
    if without_comment(after).is_empty() { Ok(value) } else { Err(Problem::TextAfterQuote) }
}

/// The value, and what follows the closing quotes on their line.
fn triple_quoted<'a>(lines: impl Iterator<Item = &'a str>) -> Result<(String, &'a str), Problem> {
    let mut value = String::new();
    for line in lines {
        if let Some((last, after)) = line.split_once(TRIPLE_QUOTE) {
            return Ok(((value + last).trim_matches('\n').to_owned(), after));
        }
        value.extend([line, "\n"]);
    }
    Err(Problem::UnclosedQuotes)
}

fn without_comment(text: &str) -> &str {
    text.split_once('#').map_or(text, |(before, _)| before).trim()
}
