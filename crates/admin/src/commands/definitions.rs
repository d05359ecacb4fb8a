//! `leveret definitions`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::session::Session;
use crate::console::STANDARD_STREAM;
use crate::error::Result;

#[derive(Args)]
pub struct Definitions {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// Write the definitions of the broker, or of --vhost, as JSON (the default)
    Export {
        /// A file, or - for standard output
        #[arg(default_value = STANDARD_STREAM)]
        file: PathBuf,
    },
    /// Add definitions to the broker, or to --vhost
    Import {
        /// A file, or - for standard input
        #[arg(default_value = STANDARD_STREAM)]
        file: PathBuf,
    },
}

impl Definitions {
    pub fn run(self, session: &mut Session) -> Result {
        let vhost = session.chosen_vhost.as_deref();
        match self.verb.unwrap_or(Verb::Export { file: STANDARD_STREAM.into() }) {
            Verb::Export { file } => {
                session.client.export(vhost, &file, session.console)?;
                if *file == *STANDARD_STREAM {
                    return Ok(());
                }
                session.done(&format!("exported the definitions to {}", file.display()))
            }
            Verb::Import { file } => {
                let skipped = session.client.import(vhost, &file, session.console)?;
                session.report("imported the definitions", json!({"skipped": skipped}))
            }
        }
    }
}
