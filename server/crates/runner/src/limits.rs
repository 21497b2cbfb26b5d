//! The bounds on a command and its output. Sizes are in bytes.

use std::time::Duration;

/// Linux refuses an argument of 128 KiB.
pub const COMMAND: usize = 120_000;
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
pub const LONGEST_BACKGROUND: Duration = Duration::from_hours(24);
/// What one reading of a background command gives.
pub const BACKGROUND_OUTPUT: usize = 8000;
pub const OUTPUT_HEAD: usize = 10_000;
pub const OUTPUT_TAIL: usize = 20_000;
/// The start of a command's output that is kept besides, for the model to read or search.
pub const LOG: u64 = 8 << 20;
/// The logs of finished commands that one session keeps.
pub const LOGS: usize = 16;
/// The runners that wait, each with its sandbox, for the next command of a turn.
pub const IDLE_RUNNERS: usize = 8;
