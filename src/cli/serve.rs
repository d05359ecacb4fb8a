//! `leveret serve` and `leveret check-config`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use leveret::config::{Config, Loaded};
use leveret::logging::{self, Logs};
use leveret::{Broker, machine};
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info, warn};

use super::Outcome;

#[derive(Args)]
pub(super) struct ConfigArgs {
    /// A rabbitmq.conf [default: $RABBITMQ_CONFIG_FILE, else /etc/rabbitmq/rabbitmq.conf if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct ServeArgs {
    #[command(flatten)]
    source: ConfigArgs,
    /// Where to keep messages and definitions [default: leveret in your data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// [default: leveret@ and the host name]
    #[arg(long, value_name = "NAME@HOST", value_parser = node_name)]
    node_name: Option<String>,
}

fn node_name(text: &str) -> Result<String, &'static str> {
    match text.split('@').collect::<Vec<_>>()[..] {
        [name, host] if !name.is_empty() && !host.is_empty() => Ok(text.into()),
        _ => Err("write a name and a host with @ between them, as in leveret@localhost"),
    }
}

pub(super) fn check_config(arguments: &ConfigArgs) -> Outcome {
    let Loaded { config, files, notes } = Config::load(arguments.config.as_deref())?;
    Broker::check(&config)?;
    let mut out = io::stdout();
    files.iter().try_for_each(|file| writeln!(out, "read {}", file.display()))?;
    notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
    let verdict = if files.is_empty() { "no configuration file: the defaults apply" } else { "ok" };
    Ok(writeln!(out, "{verdict}")?)
}

pub(super) fn serve(arguments: ServeArgs) -> Outcome {
    let started = Instant::now();
    abort_on_panic();
    let Loaded { mut config, files, notes } = Config::load(arguments.source.config.as_deref())?;
    config.data_dir = arguments.data_dir.unwrap_or(config.data_dir);
    config.node_name = arguments.node_name.unwrap_or(config.node_name);
    let logs = logging::install(&config.log)?;
    info!("Leveret {} is starting as {}", env!("CARGO_PKG_VERSION"), config.node_name);
    if files.is_empty() {
        info!("no configuration file: the defaults apply");
    }
    files.iter().for_each(|file| info!("read {}", file.display()));
    notes.iter().for_each(|note| warn!("{note}"));
    info!("data is kept in {}", config.data_dir.display());
    machine::raise_file_limit();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let broker = runtime.block_on(run(config, &logs, started))?;
    broker.stop()?;
    info!("stopped");
    Ok(())
}

/// Gives the broker back when it is time to stop it.
async fn run(
    config: Config,
    logs: &Logs,
    started: Instant,
) -> Result<Broker, Box<dyn std::error::Error>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let broker = Broker::start(config)?;
    info!("ready after {} ms", started.elapsed().as_millis());
    loop {
        tokio::select! {
            _ = hang_up.recv() => {
                logs.reopen().unwrap_or_else(|cause| error!("keeping the old log file: {cause}"));
                broker.reload_certificates();
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = broker.stopping() => break,
        }
    }
    info!("stopping");
    Ok(broker)
}

/// A panic may leave a queue half changed. What is on disk is whole, so a restart is the cure.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}
