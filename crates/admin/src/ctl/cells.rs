//! How `rabbitmqctl` writes each kind of value, Erlang's notation included.

use serde_json::{Value, json};

use crate::api::{percent_decode, percent_encode};
use crate::output::text::plain;

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    /// `[a, b]`
    Tags,
    /// JSON as text, even within JSON.
    Document,
    /// An AMQP table: `[{"x-max-length",7}]`
    Table,
    /// `[{<<"max-length">>, 7}]`
    Proplist,
    /// Where RabbitMQ has a process id: the object's name, as one word.
    Pid,
    /// `{0,9,1}`
    Protocol,
    Constant(&'static str),
}

impl Style {
    pub fn text(self, value: &Value) -> String {
        match self {
            Self::Plain => plain(value),
            Self::Tags => {
                let tags = value.as_array().into_iter().flatten().map(plain);
                format!("[{}]", tags.collect::<Vec<_>>().join(", "))
            }
            Self::Document => value.to_string(),
            Self::Table | Self::Proplist if value.is_null() => "[]".into(),
            Self::Table => term(value, |text| Value::from(text).to_string(), ","),
            Self::Proplist => term(value, |text| format!("<<{}>>", Value::from(text)), ", "),
            Self::Pid if value.is_null() => String::new(),
            Self::Pid => format!("<{}>", percent_encode(&plain(value))),
            Self::Protocol => match plain(value).strip_prefix("AMQP ") {
                Some(version) => format!("{{{}}}", version.replace('-', ",")),
                None => plain(value),
            },
            Self::Constant(text) => text.into(),
        }
    }

    pub fn json(self, value: &Value) -> Value {
        match self {
            Self::Plain if value.is_null() => "".into(),
            Self::Plain | Self::Tags | Self::Proplist => value.clone(),
            Self::Table => typed(value).1,
            Self::Document | Self::Pid | Self::Protocol | Self::Constant(_) => {
                self.text(value).into()
            }
        }
    }
}

/// Undoes [`Style::Pid`], and lets a plain name through.
pub fn name_of_pid(pid: &str) -> String {
    pid.strip_prefix('<').and_then(|pid| pid.strip_suffix('>')).map_or(pid.into(), percent_decode)
}

fn term(value: &Value, quote: fn(&str) -> String, comma: &str) -> String {
    let items: Vec<String> = match value {
        Value::String(text) => return quote(text),
        Value::Array(items) => items.iter().map(|item| term(item, quote, comma)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{{{}{comma}{}}}", quote(key), term(value, quote, comma)))
            .collect(),
        other => return other.to_string(),
    };
    format!("[{}]", items.join(comma))
}

fn typed(value: &Value) -> (&'static str, Value) {
    match value {
        Value::Null => ("void", Value::Null),
        Value::Bool(_) => ("bool", value.clone()),
        Value::Number(number) => (if number.is_f64() { "double" } else { "long" }, value.clone()),
        Value::String(_) => ("longstr", value.clone()),
        Value::Array(items) => ("array", items.iter().map(|item| json!(typed(item))).collect()),
        Value::Object(fields) => {
            let triples = fields.iter().map(|(key, value)| (key, typed(value)));
            ("table", triples.map(|(key, (kind, value))| json!([key, kind, value])).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_written_as_rabbitmqctl_writes_them() {
        let table = json!({"a": 7, "b": "c"});
        assert_eq!(Style::Table.text(&table), r#"[{"a",7},{"b","c"}]"#);
        assert_eq!(Style::Table.json(&table), json!([["a", "long", 7], ["b", "longstr", "c"]]));
        assert_eq!(Style::Proplist.text(&table), r#"[{<<"a">>, 7}, {<<"b">>, <<"c">>}]"#);
        assert_eq!(Style::Tags.text(&json!(["a", "b"])), "[a, b]");
        assert_eq!(Style::Protocol.text(&json!("AMQP 0-9-1")), "{0,9,1}");
    }

    #[test]
    fn a_pid_is_one_word_that_leads_back_to_the_name() {
        let name = "127.0.0.1:5 -> [::1]:5672";
        let pid = Style::Pid.text(&json!(name));
        assert!(!pid.contains([' ', '[']), "{pid}");
        assert_eq!(name_of_pid(&pid), name);
        assert_eq!(name_of_pid(name), name);
    }
}
