//! Imports the definitions that the configuration names.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use leveret_broker::{Login, Node};
use leveret_definitions::Document;
use tracing::info;

use super::BrokerError;
use crate::config::Config;

/// Every file, so that none is applied if a later one is malformed.
pub(super) fn read(config: &Config) -> Result<Vec<(PathBuf, Document)>, BrokerError> {
    let Some(path) = &config.definitions else { return Ok(Vec::new()) };
    let read = |file: PathBuf| {
        let bytes = fs::read(&file).map_err(BrokerError::definitions(&file))?;
        let document = Document::parse(&bytes).map_err(BrokerError::definitions(&file))?;
        Ok((file, document))
    };
    files(path).map_err(BrokerError::definitions(path))?.into_iter().map(read).collect()
}

pub(super) fn import(node: &Arc<Node>, config: &Config) -> Result<(), BrokerError> {
    for (file, document) in read(config)? {
        info!("importing the definitions in {}", file.display());
        document.import(node, Login::Operator, None).map_err(BrokerError::definitions(&file))?;
    }
    Ok(())
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // Editors and archivers leave hidden files that end in .json.
        if name.ends_with(".json") && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
