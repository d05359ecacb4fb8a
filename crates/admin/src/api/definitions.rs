//! Moves definitions between a file and the broker.

use std::path::Path;

use serde_json::Value;

use super::{Client, route};
use crate::console::Console;
use crate::error::{Error, Result};
use crate::output::text::plain;

impl Client {
    pub fn export(&self, vhost: Option<&str>, file: &Path, console: &mut Console) -> Result {
        console.write_json_file(file, &self.get(&route(&["definitions"]).join(vhost))?)
    }

    /// Returns the broker's account of what it skipped, having noted each line of it.
    pub fn import(&self, vhost: Option<&str>, file: &Path, console: &mut Console) -> Result<Value> {
        let bytes = console.read_file(file)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let invalid = |why: String| Error::Failed(format!("{} {why}", file.display()));
        let definitions: Value = serde_json::from_slice(bytes)
            .map_err(|cause| invalid(format!("is not JSON: {cause}")))?;
        if !definitions.is_object() {
            return Err(invalid("must hold a JSON object".into()));
        }
        let answer = self.post(&route(&["definitions"]).join(vhost), &definitions)?;
        let skipped = answer["skipped"].as_array().cloned().unwrap_or_default();
        for line in &skipped {
            console.note(&format!("skipped: {}", plain(line)));
        }
        Ok(skipped.into())
    }
}
