//! The node itself: is it up, what is it, and stopping it.

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;

use crate::api::{Client, route};
use crate::ctl::call::Call;
use crate::ctl::exit;
use crate::ctl::spec::Spec;
use crate::error::{Error, Result};
use crate::status::Status;

pub const COMMANDS: &[Spec] = &[
    Spec::run("set_cluster_name name", "Setting cluster name to {name} ...", |call| {
        call.client()?.put(&route(&["cluster-name"]), &json!({"name": call.text("name")}))
    }),
    Spec::run("await_startup", "", |call| await_startup(call, 300)),
    Spec::run("wait pidfile? --pid=", "", wait),
    Spec::run("ping", "", ping),
    Spec::run("status", "", status),
    Spec::run("version", "", |call| call.answer(env!("CARGO_PKG_VERSION"))),
    Spec::run("stop pidfile? --idempotent", "", stop),
    Spec::run("shutdown --wait --no-wait", "", shutdown),
];

const POLL_INTERVAL: Duration = Duration::from_millis(100);

fn probe(client: &Client) -> Result {
    client.get(&route(&["whoami"])).map(drop)
}

/// Repeats `check` for as long as it gives a reason to go on waiting.
fn poll(seconds: u32, mut check: impl FnMut() -> Result<Option<String>>) -> Result {
    let start = Instant::now();
    while let Some(reason) = check()? {
        if start.elapsed() >= Duration::from_secs(seconds.into()) {
            return Err(Error::Coded(
                exit::TIMED_OUT,
                format!("timed out after {seconds} s: {reason}"),
            ));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn await_startup(call: &Call, usual_seconds: u32) -> Result {
    let connect = &call.options.connect;
    // A new broker may be listening before it has replaced the token of the last one.
    let uses_token = connect.url.is_none() && connect.user.is_none() && connect.password.is_none();
    poll(connect.timeout.unwrap_or(usual_seconds), || {
        match call.connect().and_then(|client| probe(&client)) {
            Err(Error::Unreachable(reason)) => Ok(Some(reason)),
            Err(Error::Login(reason)) if uses_token => Ok(Some(reason)),
            other => other.map(|()| None),
        }
    })
}

fn wait(call: &mut Call) -> Result {
    if call.optional("pidfile").or(call.optional("--pid")).is_some() && !call.options.quiet {
        call.console.note("The pid is not used: waiting for the broker's API to answer.");
    }
    await_startup(call, 10)?;
    call.inform(&format!(
        "Applications 'rabbit_and_plugins' are running on node '{}'",
        call.node_name()?
    ));
    Ok(())
}

fn ping(call: &mut Call) -> Result {
    let (node, millis) = (call.node_name()?, u64::from(call.timeout_seconds()) * 1000);
    call.inform(&format!(
        "Will ping {node}. This only checks if its API answers. Timeout: {millis} ms."
    ));
    probe(&call.client()?)?;
    call.answer("Ping succeeded")
}

fn status(call: &mut Call) -> Result {
    call.inform(&format!("Status of node {} ...", call.node_name()?));
    let status = Status::fetch(&call.client()?)?;
    if call.wants_json() {
        call.answer_json(status.into_json())
    } else {
        status.print(call.console)
    }
}

#[derive(PartialEq)]
enum Until {
    Accepted,
    ApiIsGone,
    ProcessIsGone,
}

fn stop(call: &mut Call) -> Result {
    let until = call.optional("pidfile").map_or(Until::ApiIsGone, |_| Until::ProcessIsGone);
    match halt(call, until) {
        Err(Error::Unreachable(_)) if call.switch("--idempotent") => {
            call.mark_answered();
            Ok(())
        }
        other => other,
    }
}

fn shutdown(call: &mut Call) -> Result {
    halt(call, if call.switch("--no-wait") { Until::Accepted } else { Until::ProcessIsGone })
}

fn halt(call: &mut Call, until: Until) -> Result {
    let (client, node) = (call.client()?, call.node_name()?);
    call.inform(&format!("Stopping and halting node {node} ..."));
    client.post(&route(&["leveret", "stop"]), &json!({}))?;
    let pid = client.local().and_then(|access| Pid::from_raw(access.pid.try_into().ok()?));
    let is_running = || match (&until, pid) {
        (Until::Accepted, _) => false,
        (Until::ProcessIsGone, Some(pid)) => test_kill_process(pid) != Err(Errno::SRCH),
        _ => !matches!(probe(&client), Err(Error::Unreachable(_))),
    };
    poll(call.timeout_seconds(), || Ok(is_running().then(|| format!("{node} is still running"))))?;
    if call.wants_json() { call.answer_json(json!({"node": node, "result": "ok"})) } else { Ok(()) }
}
