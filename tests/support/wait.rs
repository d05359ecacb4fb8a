use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

/// How long any wait may last. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Observes until it sees `expected`, for effects that no reply announces.
#[track_caller]
pub fn eventually<T: PartialEq + Debug>(expected: T, mut observe: impl FnMut() -> T) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let seen = observe();
        if seen == expected {
            return;
        }
        assert!(Instant::now() < deadline, "waited for {expected:?}, but still see {seen:?}");
        thread::sleep(POLL_INTERVAL);
    }
}
