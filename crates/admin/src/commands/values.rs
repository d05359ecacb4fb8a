//! Arguments that several commands take.

use serde_json::{Map, Value};

pub type Pair = (String, Value);

/// `KEY=VALUE`, where the value is JSON if it parses as JSON, and otherwise text.
pub fn pair(text: &str) -> Result<Pair, String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

pub fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|cause| format!("it must be a JSON object: {cause}"))
}

#[derive(clap::Args)]
pub struct Arguments {
    /// An optional argument, such as x-max-length=1000; may be repeated
    #[arg(long = "arg", value_name = "KEY=VALUE", value_parser = pair)]
    pairs: Vec<Pair>,
}

impl Arguments {
    pub fn into_map(self) -> Map<String, Value> {
        self.pairs.into_iter().collect()
    }
}

/// The API cannot address the default exchange by its empty name.
pub fn exchange_name(name: &str) -> &str {
    if name.is_empty() { "amq.default" } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_value_is_json_where_it_can_be() {
        for (text, value) in
            [("k=5", json!(5)), ("k=\"5\"", json!("5")), ("k=a=b", json!("a=b")), ("k=", json!(""))]
        {
            assert_eq!(pair(text), Ok(("k".into(), value)));
        }
        assert!(pair("k").is_err());
    }
}
