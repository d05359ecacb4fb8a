//! Names and bodies are chosen by the broker's clients, so they must not steer a terminal.

use serde_json::Value;

fn steers_terminal(c: char) -> bool {
    // Besides control codes: the marks that break lines or reorder text.
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, kept: &[char], spell: fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) && !kept.contains(&c) {
            safe.push_str(&spell(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Text that stays within one cell of one line.
pub fn printable(text: &str) -> String {
    escape(text, &[], |c| c.escape_default().to_string())
}

pub fn printable_lines(text: &str) -> String {
    escape(text, &['\n', '\t'], |c| c.escape_default().to_string())
}

/// JSON lets some control codes through; spelling them out leaves its meaning as it was.
pub fn printable_json(json: &str) -> String {
    escape(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

/// A value without JSON's quotes and brackets, where it reads as well without them.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        Value::Object(fields) if fields.is_empty() => String::new(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn control_codes_are_spelt_out_and_other_text_is_kept() {
        assert_eq!(printable("é\\.\t\n\x1b[2J\u{9b}\u{202e}"), r"é\.\t\n\u{1b}[2J\u{9b}\u{202e}");
        assert_eq!(printable_lines("a\tb\r\n"), "a\tb\\r\n");
    }

    #[test]
    fn escaped_json_means_the_same() {
        let value = json!({"name": "a\u{7f}\u{9b}\n\u{202e}"});
        let text = printable_json(&value.to_string());
        assert!(!text.chars().any(steers_terminal), "{text:?}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }
}
