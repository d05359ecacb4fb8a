//! `KEY=VALUE` on the command line, as an entry of a queue's argument table.

use std::str::FromStr;

use leveret_wire::table::{Table, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct QueueArgument {
    pub key: String,
    value: ArgumentValue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArgumentValue {
    Bool(bool),
    Integer(i64),
    Text(String),
}

impl QueueArgument {
    pub fn new(key: &str, value: ArgumentValue) -> Self {
        Self { key: key.to_owned(), value }
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        match &self.value {
            ArgumentValue::Text(text) if self.key == key => Some(text),
            _ => None,
        }
    }

    pub fn table(arguments: &[Self]) -> Table {
        arguments.iter().map(|argument| (&argument.key, argument.value.on_wire())).collect()
    }
}

impl ArgumentValue {
    fn on_wire(&self) -> Value<'_> {
        match self {
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Integer(number) => Value::I64(*number),
            Self::Text(text) => Value::Str(text.as_bytes()),
        }
    }
}

impl FromStr for QueueArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text
            .split_once('=')
            .filter(|(key, _)| (1..=255).contains(&key.len()))
            .ok_or("expected KEY=VALUE, such as x-max-priority=5")?;
        let value = (value.parse().map(ArgumentValue::Bool))
            .or_else(|_| value.parse().map(ArgumentValue::Integer))
            .unwrap_or_else(|_| ArgumentValue::Text(value.to_owned()));
        Ok(Self::new(key, value))
    }
}
