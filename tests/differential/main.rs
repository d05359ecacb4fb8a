//! Runs seeded random scripts on two brokers and compares what a client sees after every step.
//!
//! One is an embedded Leveret, which also restarts whenever the script reconnects. The other is the
//! broker at `LEVERET_TEST_URL`, or else a second Leveret that never restarts. To run more scripts:
//!
//! ```sh
//! LEVERET_TEST_SEEDS=0..500 LEVERET_TEST_URL=amqp://127.0.0.1:5672 cargo test --test differential
//! ```

#[path = "../support/mod.rs"]
mod support;

mod player;
mod script;
mod sighting;

use std::env;
use std::ops::Range;
use std::time::Instant;

use player::Player;
use script::{Names, Step};
use support::{Broker, PATIENCE, external_url, report_skipped};

const SEEDS: Range<u64> = 0..8;
const STEPS: usize = 120;

/// Parts of what the client saw. Scripts that never show one of them prove too little.
const MUST_BE_SEEN: [&str; 8] = [
    "reason: rejected",
    "reason: expired",
    "reason: maxlen",
    "redelivered",
    "nacked",
    "returned",
    "inequivalent arg",
    "purged",
];

#[test]
fn both_brokers_show_a_client_the_same() {
    if external_url().is_none() {
        report_skipped("the comparison with RabbitMQ, for which LEVERET_TEST_URL must be set");
    }
    let seen: String = seeds().map(compare).collect();
    if seeds() == SEEDS {
        for part in MUST_BE_SEEN {
            assert!(seen.contains(part), "no script led to {part:?}");
        }
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("LEVERET_TEST_SEEDS") else { return SEEDS };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("LEVERET_TEST_SEEDS should be a range such as 0..100")
}

/// Returns all that the client saw.
fn compare(seed: u64) -> String {
    let (reference, mut leveret) = (Broker::start(), Broker::restartable());
    let names = Names::new(&reference);
    let (queues, steps) = script::generate(seed, STEPS);
    let mut players = [&leveret, &reference].map(|broker| Player::set_up(broker, names, &queues));
    let (mut history, mut seen) = (format!("seed {seed}\n{queues:#?}\n"), String::new());
    for step in steps {
        history += &format!("{step:?}\n");
        players.iter_mut().for_each(|player| player.play(&step));
        if let Step::Reconnect = step {
            drop(players);
            leveret.restart();
            players = [&leveret, &reference].map(|broker| Player::join(broker, names));
        }
        let deadline = Instant::now() + PATIENCE / 4;
        loop {
            players.iter_mut().for_each(Player::await_calm);
            let [ours, theirs] = players.each_ref().map(Player::sighting);
            if ours == theirs {
                break;
            }
            assert!(
                Instant::now() < deadline,
                "{history}\nLeveret: {ours:#?}\nreference: {theirs:#?}"
            );
        }
        let [sighting, _] = players.each_mut().map(Player::take_sighting);
        history += &format!("    ready: {:?}\n", sighting.counts.map(|(ready, _)| ready));
        seen += &format!("{sighting:?}");
    }
    seen
}
