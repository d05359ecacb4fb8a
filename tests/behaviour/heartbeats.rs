//! Heartbeats in both directions. They concern time, so these tests take seconds.

use std::time::{Duration, Instant};

use crate::support::raw::{frames::*, *};
use crate::support::*;

const EVERY_SECOND: Handshake = Handshake { heartbeat: 1, ..Handshake::USUAL };

/// Longer than a broker waits for a silent client whose timeout is a second.
const PAST_THE_TIMEOUT: Duration = Duration::from_secs(4);

fn is_heartbeat(frame: &Received) -> bool {
    *frame == Received { kind: FrameKind::Heartbeat, channel: 0, payload: Vec::new() }
}

#[test]
fn the_broker_sends_heartbeats_and_takes_any_traffic_as_one() {
    let broker = Broker::start();
    let mut without_heartbeats = Socket::open(&broker);
    let (mut beating, mut publishing) =
        (EVERY_SECOND.complete(&broker), EVERY_SECOND.complete(&broker));
    let nowhere = broker.name();

    let start = Instant::now();
    while start.elapsed() < PAST_THE_TIMEOUT {
        assert!(beating.frame().is_some_and(|frame| is_heartbeat(&frame)));
        beating.write(heartbeat(0));
        publishing.write(publication(1, nowhere, NO_PROPERTIES, b"still here"));
    }

    beating.round_trip(1);
    publishing.round_trip(1);
    without_heartbeats.send(2, Method::ChannelOpen);
    assert_eq!(without_heartbeats.frame().unwrap().kind, FrameKind::Method);
}

#[test]
fn a_silent_client_is_dropped_and_its_deliveries_return() {
    let broker = Broker::start();
    let q = broker.queue_holding(&["a"]);
    let mut socket = EVERY_SECOND.complete(&broker);
    let last_word = Instant::now();
    socket.consume(1, q, "silent", false);
    socket.content_of(1, "basic.deliver");

    while let Some(frame) = socket.frame() {
        assert!(is_heartbeat(&frame), "{:?}", Method::parse(&frame.payload));
        assert!(last_word.elapsed() < PATIENCE, "the broker keeps a silent client");
    }

    assert!(last_word.elapsed() >= Duration::from_secs(1));
    broker.channel().consume(q).expect(&["a*"]);
}
