//! Reads the command line and runs what it asks for.

mod serve;

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use leveret::config::Config;
use leveret_admin::AdminCommand;
use leveret_perf::PerfArgs;

use self::serve::{ConfigArgs, ServeArgs};

type Outcome = Result<(), Box<dyn Error>>;

/// A fast, durable message broker for AMQP 0-9-1 clients. With no command, it serves.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: ServeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Run the broker
    Serve(ServeArgs),
    /// Check the configuration without starting
    CheckConfig(ConfigArgs),
    #[command(flatten)]
    Admin(Box<AdminCommand>),
    /// Run one of rabbitmqctl's commands
    #[command(disable_help_flag = true)]
    Ctl {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Generate load on any AMQP 0-9-1 broker, and measure it
    Perf(Box<PerfArgs>),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub(crate) fn run() -> ExitCode {
    let data_dir = || Config::default().data_dir;
    let mut arguments = env::args_os();
    if arguments.next().is_some_and(|program| Path::new(&program).ends_with("rabbitmqctl")) {
        return leveret_admin::ctl::run(arguments, &data_dir());
    }
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(arguments) => serve::serve(arguments),
        Command::CheckConfig(arguments) => serve::check_config(&arguments),
        Command::Admin(command) => return leveret_admin::run(*command, &data_dir()),
        Command::Ctl { arguments } => {
            return leveret_admin::ctl::run(arguments.into_iter(), &data_dir());
        }
        Command::Perf(arguments) => leveret_perf::run(*arguments).map_err(Into::into),
        Command::Completions { shell } => completions(shell),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "leveret: {error}");
        ExitCode::FAILURE
    })
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "leveret", &mut script);
    match io::stdout().write_all(&script) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
