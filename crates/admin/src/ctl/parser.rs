//! Reads the arguments, with a parser that is built from the table of commands.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::commands;
use super::spec::{Action, Spec, VHOST_SCOPE};
use crate::api::{ConnectOptions, DEFAULT_VHOST};
use crate::console::Console;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Formatter {
    Table,
    PrettyTable,
    Json,
}

#[derive(Args)]
pub struct Options {
    /// The virtual host
    #[arg(short = 'p', long, global = true, default_value = DEFAULT_VHOST)]
    pub vhost: String,
    /// Print no informational lines
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Print no informational lines and no header row
    #[arg(short, long, global = true)]
    pub silent: bool,
    /// Print no header row
    #[arg(long, global = true)]
    pub no_table_headers: bool,
    /// The shape of the output
    #[arg(long, global = true, default_value = "table")]
    pub formatter: Formatter,
    /// Refuse to run unless the broker is on this node's host
    #[arg(short, long, global = true)]
    pub node: Option<String>,
    /// Has no effect
    #[arg(short, long, global = true)]
    longnames: bool,
    #[command(flatten)]
    pub connect: ConnectOptions,
}

pub struct Request {
    pub spec: &'static Spec,
    pub options: Options,
    pub matches: ArgMatches,
}

/// None if help was asked for, and has been printed.
pub fn parse(
    args: impl Iterator<Item = OsString>,
    console: &mut Console,
) -> Result<Option<Request>> {
    let mut matches = match parser().try_get_matches_from(args) {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => {
            return console.write(help.to_string().as_bytes()).map(|()| None);
        }
        Err(error) => return Err(usage(&error)),
    };
    let options = Options::from_arg_matches(&matches).map_err(|error| usage(&error))?;
    let (name, matches) =
        matches.remove_subcommand().ok_or_else(|| unknown("No command given."))?;
    let spec = commands::all().find(|spec| spec.name() == name).ok_or_else(|| unknown(&name))?;
    Ok(Some(Request { spec, options, matches }))
}

fn usage(error: &clap::Error) -> Error {
    match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::InvalidSubcommand, Some(name)) => {
            unknown(&format!("Command '{name}' not found."))
        }
        _ => Error::Usage(error.to_string().trim_start_matches("error: ").to_owned()),
    }
}

fn unknown(complaint: &str) -> Error {
    let names: Vec<&str> = commands::all().map(Spec::name).collect();
    let lines: Vec<String> = names.chunks(4).map(|names| names.join(", ")).collect();
    Error::Usage(format!("{complaint} The commands are:\n  {}", lines.join(",\n  ")))
}

fn parser() -> Command {
    Options::augment_args(Command::new("rabbitmqctl"))
        .about("Leveret's stand-in for rabbitmqctl")
        .version(env!("CARGO_PKG_VERSION"))
        .no_binary_name(true)
        .bin_name("rabbitmqctl")
        // `list_user_limits` has a `--user` of its own.
        .mut_arg("user", |arg| arg.long("login"))
        .subcommands(commands::all().map(subcommand))
}

fn subcommand(spec: &Spec) -> Command {
    let command = Command::new(spec.name()).allow_negative_numbers(true);
    let command = command.args(spec.words().filter(|word| *word != VHOST_SCOPE).map(argument));
    match &spec.action {
        Action::List(listing) if spec.takes("item*") => {
            command.after_help(format!("Items: {}", listing.known_items().join(", ")))
        }
        _ => command,
    }
}

fn argument(word: &'static str) -> Arg {
    match (word.strip_prefix("--"), word.split_once('=')) {
        (Some(switch), None) => Arg::new(word).long(switch).action(ArgAction::SetTrue),
        (Some(_), Some((id, default))) => {
            let long = id.trim_start_matches('-');
            let default = Some(default).filter(|default| !default.is_empty());
            Arg::new(id).long(long).value_name("VALUE").default_values(default)
        }
        (None, _) => {
            let name = word.trim_end_matches(['?', '*']);
            let action = if word.ends_with('*') { ArgAction::Append } else { ArgAction::Set };
            Arg::new(name).required(name == word).action(action)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ctl::spec::expand;

    #[test]
    fn the_table_makes_a_sound_parser() {
        parser().debug_assert();
    }

    #[test]
    fn no_argument_takes_the_place_of_a_general_option() {
        let parser = parser();
        for argument in parser.get_subcommands().flat_map(Command::get_arguments) {
            let id = argument.get_id();
            assert!(parser.get_arguments().all(|general| general.get_id() != id), "{id}");
        }
    }

    #[test]
    fn every_template_names_only_what_its_command_takes() {
        for spec in commands::all() {
            let route = match &spec.action {
                Action::Delete(route) => route,
                Action::List(listing) => listing.route,
                Action::Run(_) => "",
            };
            expand(&format!("{} {route}", spec.banner), |name| {
                let is_taken = subcommand(spec).get_arguments().any(|arg| arg.get_id() == name)
                    || (name == "vhost" && spec.takes(VHOST_SCOPE))
                    || name == "timeout";
                assert!(is_taken, "{} has no {name}", spec.name());
                String::new()
            });
        }
    }
}
