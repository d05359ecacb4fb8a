use std::{env, panic};

fn variable(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.trim().parse().expect("a number"))
}

/// Names the seed that fails.
pub fn for_seeds(count: u64, test: impl Fn(u64) + panic::RefUnwindSafe) {
    let all = 0..count * variable("LEVERET_SEEDS").unwrap_or(1);
    for seed in variable("LEVERET_SEED").map_or(all, |seed| seed..seed + 1) {
        assert!(panic::catch_unwind(|| test(seed)).is_ok(), "repeat with LEVERET_SEED={seed}");
    }
}
