//! The view's words, and those that need a clock.

use std::time::{SystemTime, UNIX_EPOCH};

use sidekeep_protocol::Timestamp;
pub use sidekeep_view::words::*;

pub fn now() -> Timestamp {
    Timestamp(0).plus(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub fn age(then: Timestamp) -> String {
    ago(then, now())
}
