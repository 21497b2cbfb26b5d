//! The bounds on what a call takes and gives. Sizes are in bytes.

use std::time::Duration;

pub const PATH: usize = 4096;
/// A file that can be changed, before and after. `read` hashes one up to this size.
pub const FILE: usize = 16 << 20;
pub const DIFF: usize = 64 << 10;
/// Lines from the first change to the last, old and new together, that are still compared.
pub const DIFF_LINES: usize = 200_000;

/// What a `read`, `grep` or `glob` gives the model.
pub const ANSWER: usize = 50_000;
/// Lines in a `read` that names no limit.
pub const READ_LINES: u64 = 2000;
pub const READ_LINE: usize = 4000;
/// Names in a listing or a `glob`.
pub const NAMES: usize = 1000;
pub const MATCHES: usize = 200;
/// The part of a matching line that is shown.
pub const MATCH_LINE: usize = 240;
/// A file with a longer line is searched only up to it.
pub const SEARCHED_LINE: usize = 32 << 20;
pub const PATTERN: usize = 8192;
pub const LOOK_TIME: Duration = Duration::from_secs(60);

/// Linux refuses an argument of 128 KiB.
pub const COMMAND: usize = 120_000;
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
pub const LONGEST_BACKGROUND: Duration = Duration::from_hours(24);
/// What one reading of a background command gives.
pub const BACKGROUND_OUTPUT: usize = 8000;
pub const OUTPUT_HEAD: usize = 10_000;
pub const OUTPUT_TAIL: usize = 20_000;
