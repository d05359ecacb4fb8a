//! `kill -9` in the middle of work, again and again on one data folder.

use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use crate::numbered::{PERSISTENT, Publisher, Shape};
use crate::program::{Home, Program};
use crate::support::raw::{Method, Socket};
use crate::support::{Broker, consumer, queue, table};

const SHAPE: Shape = Shape { delivery_mode: PERSISTENT, body_len: 1024 };

/// With little memory, so that messages are spilled and checkpoints taken between kills.
fn kill_repeatedly(round: impl Fn(&Home, Program, &mut Rng) -> Program) {
    let factor = env::var("LEVERET_SEEDS").map_or(1, |text| text.trim().parse().unwrap());
    let home = Home::new("vm_memory_high_watermark.absolute = 64MiB");
    let mut program = home.start();
    for seed in 0..5 * factor {
        program = round(&home, program, &mut Rng::with_seed(seed));
    }
}

fn kill_soon_and_restart(home: &Home, program: Program, rng: &mut Rng) -> Program {
    thread::sleep(Duration::from_micros(rng.u64(..3_000)));
    drop(program);
    home.start()
}

/// Asserts that each is marked as redelivered.
fn drain(broker: &Broker, queue: &str) -> Vec<u64> {
    let channel = broker.channel();
    let count = channel.counts(queue).ready;
    let consumer = channel.start(consumer(queue).auto_ack(true));
    let deliveries = (0..count).map(|_| consumer.next());
    let numbers = deliveries.inspect(|d| assert!(d.redelivered)).map(|d| SHAPE.number(&d.body));
    let numbers = numbers.collect();
    assert_eq!(channel.delete(queue), 0);
    numbers
}

fn publish_for_a_while(broker: &Broker, queue: &str, rng: &mut Rng) -> Publisher {
    let mut publisher = Publisher::open(broker, SHAPE);
    for _ in 0..rng.u8(5..60) {
        publisher.await_confirms(100);
        publisher.send(queue, rng.u64(50..150));
    }
    publisher
}

#[track_caller]
fn assert_all_confirmed_are_there(found: &[u64], publisher: &Publisher) {
    let count = found.len() as u64;
    assert!(found.iter().copied().eq(0..count), "a gap, a repeat or a swap in {found:?}");
    assert!((publisher.confirmed..=publisher.sent).contains(&count), "only {count} are left");
}

#[test]
fn confirmed_messages_are_there_once_and_in_order() {
    kill_repeatedly(|home, program, rng| {
        program.broker().channel().declare(queue("work").durable(true));
        let publisher = publish_for_a_while(&program.broker(), "work", rng);

        let program = kill_soon_and_restart(home, program, rng);

        assert_all_confirmed_are_there(&drain(&program.broker(), "work"), &publisher);
        program
    });
}

#[test]
fn a_dead_letter_is_in_exactly_one_queue() {
    kill_repeatedly(|home, program, rng| {
        let route =
            table! { "x-dead-letter-exchange" => "", "x-dead-letter-routing-key" => "dead" };
        program.broker().channel().declare(queue("dead").durable(true));
        program.broker().channel().declare(queue("work").durable(true).arguments(route));
        let publisher = publish_for_a_while(&program.broker(), "work", rng);
        let mut socket = Socket::open(&program.broker());
        socket.consume(1, "work", "rejecter", false);
        for _ in 0..rng.u64(1..publisher.confirmed) {
            let (delivery_tag, _) = SHAPE.receive(&mut socket);
            socket.send(1, Method::BasicReject { delivery_tag, requeue: false });
        }

        let program = kill_soon_and_restart(home, program, rng);

        let found = ["dead", "work"].map(|queue| drain(&program.broker(), queue));
        assert_all_confirmed_are_there(&found.concat(), &publisher);
        program
    });
}

#[test]
fn a_transaction_moves_all_its_messages_or_none() {
    const TOTAL: u64 = 1_000;
    const PER_COMMIT: u64 = 10;
    kill_repeatedly(|home, program, rng| {
        for name in ["from", "left", "right"] {
            program.broker().channel().declare(queue(name).durable(true));
        }
        let mut publisher = Publisher::open(&program.broker(), SHAPE);
        publisher.send("from", TOTAL);
        publisher.await_confirms(0);
        let mut socket = Socket::open(&program.broker());
        socket.call(1, Method::TxSelect, Method::TxSelectOk);
        socket.consume(1, "from", "mover", false);
        (0..TOTAL).for_each(|number| assert_eq!(SHAPE.receive(&mut socket).1, number));
        let answered = rng.u64(..50);
        for commit in 0..answered + 30 {
            let numbers = commit * PER_COMMIT..(commit + 1) * PER_COMMIT;
            SHAPE.publish(&mut socket, "left", numbers.clone());
            socket.send(1, Method::BasicAck { delivery_tag: numbers.end, multiple: true });
            SHAPE.publish(&mut socket, "right", numbers);
            socket.send(1, Method::TxCommit);
            if commit < answered {
                socket.expect(1, Method::TxCommitOk);
            }
        }

        let program = kill_soon_and_restart(home, program, rng);

        let [from, left, right] = ["from", "left", "right"].map(|q| drain(&program.broker(), q));
        let moved = left.len() as u64;
        assert!(moved.is_multiple_of(PER_COMMIT) && moved >= answered * PER_COMMIT, "{moved}");
        assert_eq!(left, right);
        assert_eq!([left, from].concat(), Vec::from_iter(0..TOTAL));
        program
    });
}
