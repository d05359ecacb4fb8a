//! What a stop tells clients, and what the next start finds.

use rustix::process::Signal;

use crate::program::{Home, assert_says};
use crate::support::ids::NO_METHOD;
use crate::support::raw::{Method, Socket};
use crate::support::{connection_error, exchange, message, queue};

#[test]
fn a_signal_closes_connections_and_keeps_what_was_delivered() {
    for signal in [Signal::TERM, Signal::INT] {
        let home = Home::new("");
        let mut program = home.start();
        let broker = program.broker();
        broker.channel().declare(queue("work").durable(true));
        broker.channel().declare(queue("watched").durable(true).auto_delete(true));
        broker.publish(["a", "b", "c", "d"].map(|body| message("", "work", body).persistent()));
        assert_eq!(broker.channel().get_no_ack("work").unwrap().label(), "a");
        let mut socket = Socket::open(&broker);
        socket.send(1, Method::BasicGet { queue: "work", no_ack: false });
        assert_eq!(socket.content_of(1, "basic.get-ok").body, b"b");
        socket.consume(1, "watched", "watcher", false);

        program.signal(signal);

        let why = "broker forced connection closure with reason 'shutdown'";
        socket.expect_close(&connection_error(320, NO_METHOD, why));
        assert_eq!(program.wait().code(), Some(0));
        assert_says(&program.log(), &["stopping", "stopped"]);
        let program = home.start();
        let channel = program.broker().channel();
        assert_eq!(channel.drain("work"), ["b*", "c", "d"]);
        assert!(channel.has_queue("watched"));
    }
}

#[test]
fn only_what_is_durable_outlives_the_process() {
    for (signal, survivor) in [(Signal::TERM, "kept"), (Signal::KILL, "kept*")] {
        let home = Home::new("");
        let mut program = home.start();
        let channel = program.broker().channel();
        for (name, durable) in [("durable", true), ("transient", false)] {
            channel.declare(queue(name).durable(durable));
            channel.declare_exchange(exchange(name, "fanout").durable(durable));
            channel.bind(name, "durable", "");
        }
        drop(channel);
        let to_both = |body| message("durable", "", body);
        program.broker().publish([to_both("lost"), to_both("kept").persistent(), to_both("lost")]);

        program.signal(signal);
        program.wait();

        let program = home.start();
        let channel = program.broker().channel();
        assert!(!channel.has_queue("transient") && !channel.has_exchange("transient"));
        channel.publish(to_both("new"));
        assert_eq!(channel.drain("durable"), [survivor, "new"]);
    }
}
