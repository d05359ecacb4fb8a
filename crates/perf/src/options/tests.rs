use std::time::Duration;

use clap::{Parser, ValueEnum};
use leveret_wire::table::{Table, Value};

use super::args::Workload;
use super::*;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    args: PerfArgs,
}

fn parse(line: &str) -> Result<PerfArgs, clap::Error> {
    Command::try_parse_from(["perf"].into_iter().chain(line.split(' '))).map(|command| command.args)
}

fn plan(line: &str) -> Result<Plan, OptionError> {
    parse(line).unwrap().plan()
}

pub fn flow(line: &str) -> Flow {
    match plan(line) {
        Ok(Plan::Flow(flow)) => flow,
        other => panic!("{line} is not a flow: {other:?}"),
    }
}

#[test]
fn every_workload_runs_without_options() {
    for workload in Workload::value_variants() {
        let name = workload.to_possible_value().unwrap();
        assert!(plan(name.get_name()).is_ok(), "{workload:?}");
    }
}

#[test]
fn options_change_only_what_they_name() {
    let timing = Timing { warm_up: Duration::from_secs(1), duration: Duration::from_millis(500) };
    let expected = Flow {
        body_bytes: 64,
        persistent: false,
        confirm_window: None,
        length: Length::Timed(timing),
        ..flow("safe")
    };
    let changed = flow("safe --size 64 --persistent=false --confirm-window 0 --duration 0.5");
    assert_eq!(changed, expected);
    assert!(flow("--persistent fast").persistent);
}

#[test]
fn connections_follow_the_number_of_queues() {
    let counts = |line| (flow(line).producers, flow(line).consumers);
    assert_eq!(counts("safe-wide --queues 7"), (7, 7));
    assert_eq!(counts("fanout --queues 7"), (1, 7));
    assert_eq!(counts("safe-one --queues 7"), (7, 0));
    assert_eq!(counts("fast --queues 2 --producers 3 --consumers 5"), (3, 5));
}

#[test]
fn order_is_expected_only_where_it_is_promised() {
    assert!(flow("fast --producers 3").promises_order());
    assert!(flow("safe-ordered --consumers 4").promises_order());
    assert!(!flow("fast --consumers 2").promises_order());
    assert!(!flow("safe-delayed").promises_order());
}

#[test]
fn queue_arguments_are_typed_and_replace_the_preset() {
    let flow = flow(
        "priority --queue-argument x-max-priority=3 --queue-argument a=true --queue-argument b=c=d",
    );
    let expected = Table::new()
        .with("x-max-priority", Value::I64(3))
        .with("a", Value::Bool(true))
        .with("b", Value::Str(b"c=d"));
    assert_eq!(QueueArgument::table(&flow.queue_arguments), expected);
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    for line in ["fast --phase both", "backlog --duration 3", "churn --size 99", "queues --rate 5"]
    {
        let error = plan(line).unwrap_err();
        assert!(matches!(error, OptionError::Inapplicable { flag, .. } if line.contains(flag)));
    }
}

#[test]
fn options_that_could_never_finish_are_refused() {
    let too_few = |flag| Err(OptionError::TooFew { flag, queues: 100 });
    assert_eq!(plan("safe-wide --producers 5"), too_few("--producers"));
    assert_eq!(plan("topic --consumers 5"), too_few("--consumers"));
    assert_eq!(plan("stream --consumers 2"), Err(OptionError::SharedStream));
    assert!(matches!(plan("safe --ack-every 1001"), Err(OptionError::AckBeyondPrefetch { .. })));
}

#[test]
fn bad_values_are_refused_while_parsing() {
    for line in [
        "fast --size 15",
        "fast --duration 0",
        "fast --duration NaN",
        "fast --warm-up 1e99",
        "fast --messages 5 --duration 1",
        "fast --queue-argument nothing",
        "backlog --phase drain",
    ] {
        assert!(parse(line).is_err(), "{line}");
    }
}

#[test]
fn the_halves_of_a_backlog_share_a_name_and_other_runs_do_not() {
    let prefix = |line| parse(line).unwrap().name_prefix();
    assert_eq!(prefix("backlog --phase fill --name a"), prefix("backlog --phase drain --name a"));
    assert_ne!(prefix("fast"), prefix("fast"));
}
