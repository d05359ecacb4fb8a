//! Leveret's own commands: a noun, then a verb, which is `list` if left out.

mod bindings;
mod connections;
mod definitions;
mod exchanges;
mod limits;
mod messages;
mod policies;
mod queues;
mod session;
mod users;
mod values;
mod vhosts;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use crate::api::route;
use crate::console::Console;
use crate::error::{Error, Result};
use crate::status::Status;
use session::{CommonOptions, Session};

#[derive(Subcommand)]
pub enum AdminCommand {
    /// Show the broker's version, totals, resources and listeners
    Status(Invocation<ShowStatus>),
    /// List, declare, purge and delete queues
    Queues(Invocation<queues::Queues>),
    /// List, declare and delete exchanges
    Exchanges(Invocation<exchanges::Exchanges>),
    /// List, add and delete bindings
    Bindings(Invocation<bindings::Bindings>),
    /// List and close client connections
    Connections(Invocation<connections::Connections>),
    /// Manage users, with their tags, permissions and limits
    Users(Invocation<users::Users>),
    /// Manage virtual hosts and their limits
    Vhosts(Invocation<vhosts::Vhosts>),
    /// Manage policies and operator policies
    Policies(Invocation<policies::Policies>),
    /// Export or import definitions
    Definitions(Invocation<definitions::Definitions>),
    /// Publish a message
    Publish(Invocation<messages::Publish>),
    /// Take messages from a queue and print them
    Consume(Invocation<messages::Consume>),
    /// Copy a running broker, messages included, into a new data folder
    Backup(Invocation<Backup>),
}

impl AdminCommand {
    pub(crate) fn run(self, data_dir: &Path, console: &mut Console) -> u8 {
        let outcome = match self {
            Self::Status(it) => it.run(ShowStatus::run, data_dir, console),
            Self::Queues(it) => it.run(queues::Queues::run, data_dir, console),
            Self::Exchanges(it) => it.run(exchanges::Exchanges::run, data_dir, console),
            Self::Bindings(it) => it.run(bindings::Bindings::run, data_dir, console),
            Self::Connections(it) => it.run(connections::Connections::run, data_dir, console),
            Self::Users(it) => it.run(users::Users::run, data_dir, console),
            Self::Vhosts(it) => it.run(vhosts::Vhosts::run, data_dir, console),
            Self::Policies(it) => it.run(policies::Policies::run, data_dir, console),
            Self::Definitions(it) => it.run(definitions::Definitions::run, data_dir, console),
            Self::Publish(it) => it.run(messages::Publish::run, data_dir, console),
            Self::Consume(it) => it.run(messages::Consume::run, data_dir, console),
            Self::Backup(it) => it.run(Backup::run, data_dir, console),
        };
        match outcome {
            Ok(()) | Err(Error::ClosedPipe) => 0,
            Err(error) => {
                console.note(&format!("error: {error}"));
                error.exit_code()
            }
        }
    }
}

#[derive(Args)]
pub struct Invocation<A: Args> {
    #[command(flatten)]
    action: A,
    #[command(flatten)]
    common: CommonOptions,
}

impl<A: Args> Invocation<A> {
    fn run(
        self,
        run: fn(A, &mut Session) -> Result,
        data_dir: &Path,
        console: &mut Console,
    ) -> Result {
        run(self.action, &mut Session::open(self.common, data_dir, console)?)
    }
}

#[derive(Args)]
pub struct ShowStatus {}

impl ShowStatus {
    fn run(self, session: &mut Session) -> Result {
        let status = Status::fetch(&session.client)?;
        if session.json {
            session.console.json(&status.into_json())
        } else {
            status.print(session.console)
        }
    }
}

#[derive(Args)]
pub struct Backup {
    /// A new or empty folder
    dir: PathBuf,
}

impl Backup {
    fn run(self, session: &mut Session) -> Result {
        let download = || session.client.download(&route(&["leveret", "backup"]));
        let bytes = crate::backup::save(&self.dir, download)?;
        session.report(
            &format!("saved {bytes} bytes in {}", self.dir.display()),
            json!({"bytes": bytes}),
        )
    }
}
