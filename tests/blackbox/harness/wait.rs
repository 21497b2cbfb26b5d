//! Conditions, and what to say when they do not hold.

use std::thread;
use std::time::{Duration, Instant};

use super::PATIENCE;

/// Polls until `look` finds something. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text:.4000}");
}
