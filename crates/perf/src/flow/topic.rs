//! The keys and bindings of the `topic` workload, built so that routes are known without matching.
//!
//! A key reads `zone2.acct0042.item7.step13`: 5,000 accounts, 10 items and 20 steps make a million.
//! Each account has a broad binding that takes all its keys to one queue, and a narrow one that
//! takes a few to the next queue as well. A key reaches 1.03 queues on average.

use super::checker::Destinations;
use super::template::write_decimal;

const ACCOUNTS: u32 = 5_000;
const ZONES: u32 = 10;
const ITEMS: u32 = 10;
const STEPS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Key {
    account: u32,
    item: u32,
    step: u32,
}

impl Key {
    pub const COUNT: u32 = ACCOUNTS * ITEMS * STEPS;
    pub const BLANK: &str = "zone0.acct0000.item0.step00";

    pub fn nth(n: u32) -> Self {
        Self { account: n / (ITEMS * STEPS), item: n / STEPS % ITEMS, step: n % STEPS }
    }

    /// Overwrites the digits of a key that starts at `text[0]`.
    pub fn write(self, text: &mut [u8]) {
        write_decimal(&mut text[4..5], self.account % ZONES);
        write_decimal(&mut text[10..14], self.account);
        write_decimal(&mut text[19..20], self.item);
        write_decimal(&mut text[25..27], self.step);
    }

    /// Its position in [`routes`].
    pub fn route(self, queues: u32) -> u32 {
        let (item, step) = narrow_choice(self.account);
        let twice = self.step == step && item.is_none_or(|item| item == self.item);
        self.account % queues * 2 + u32::from(twice)
    }
}

/// The step, and for half of the accounts the item, that the narrow binding names.
fn narrow_choice(account: u32) -> (Option<u32>, u32) {
    ((account < ACCOUNTS / 2).then_some(account % ITEMS), account % STEPS)
}

pub fn routes(queues: u32) -> impl Iterator<Item = Destinations> {
    (0..queues).flat_map(move |first| [1, queues.min(2)].map(|count| Destinations { first, count }))
}

/// Each pattern with its queue.
pub fn bindings(queues: u32) -> impl Iterator<Item = (String, u32)> {
    (0..ACCOUNTS).flat_map(move |account| {
        let (zone, name) = (account % ZONES, format!("acct{account:04}"));
        let broad = match account / queues % 4 {
            0 => format!("zone{zone}.{name}.#"),
            1 => format!("zone{zone}.{name}.*.*"),
            2 => format!("*.{name}.#"),
            _ => format!("#.{name}.*.*"),
        };
        let narrow = match narrow_choice(account) {
            (Some(item), step) => format!("zone{zone}.{name}.item{item}.step{step:02}"),
            (None, step) => format!("zone{zone}.{name}.*.step{step:02}"),
        };
        [(broad, account % queues), (narrow, (account + 1) % queues)]
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn matches(pattern: &[&str], key: &[&str]) -> bool {
        match (pattern, key) {
            (["#", rest @ ..], _) => (0..=key.len()).any(|skip| matches(rest, &key[skip..])),
            ([word, rest @ ..], [first, others @ ..]) => {
                (*word == "*" || word == first) && matches(rest, others)
            }
            _ => pattern.is_empty() && key.is_empty(),
        }
    }

    #[test]
    fn predicted_routes_agree_with_matching_every_binding() {
        let mut random = fastrand::Rng::with_seed(1);
        for queues in [1, 7, 100] {
            let bindings: Vec<_> = bindings(queues).collect();
            let patterns: Vec<(Vec<_>, _)> =
                bindings.iter().map(|(text, queue)| (text.split('.').collect(), *queue)).collect();
            let routes: Vec<_> = routes(queues).collect();

            for round in 0..60 {
                let mut key = Key::nth(random.u32(..Key::COUNT));
                // Random keys would seldom meet a narrow binding.
                key.step = if round % 3 > 0 { key.account % STEPS } else { key.step };
                key.item = if round % 3 > 1 { key.account % ITEMS } else { key.item };
                let mut text = Key::BLANK.as_bytes().to_vec();
                key.write(&mut text);
                let words: Vec<_> = str::from_utf8(&text).unwrap().split('.').collect();

                let matching = patterns.iter().filter(|(pattern, _)| matches(pattern, &words));
                let matched: BTreeSet<_> = matching.map(|(_, queue)| *queue).collect();
                let Destinations { first, count } = routes[key.route(queues) as usize];
                let predicted = (first..first + count).map(|queue| queue % queues).collect();
                assert_eq!(matched, predicted, "{words:?}");
            }
        }
    }

    #[test]
    fn there_are_ten_thousand_patterns_and_about_one_queue_per_key() {
        let patterns: BTreeSet<_> = bindings(100).map(|(pattern, _)| pattern).collect();
        assert_eq!(patterns.len(), 10_000);

        let routes: Vec<_> = routes(100).collect();
        let copies = (0..Key::COUNT).map(|n| routes[Key::nth(n).route(100) as usize].count);
        assert_eq!((Key::COUNT, copies.sum()), (1_000_000, 1_027_500));
    }
}
