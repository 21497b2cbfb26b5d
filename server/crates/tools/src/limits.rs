//! The bounds on what a call takes and gives. Sizes are in bytes.

use std::time::Duration;

pub use sidekeep_files::limits::FILE;

/// A `read`, `grep` or `glob` gives the model at most this much.
pub const ANSWER: usize = 50_000;
/// A `read` that names no limit shows this many lines.
pub const READ_LINES: u64 = 2000;
pub const READ_LINE: usize = 4000;
/// A listing or a `glob` shows at most this many names.
pub const NAMES: usize = 1000;
pub const MATCHES: usize = 200;
/// A `grep` shows at most this many lines on each side of a match.
pub const CONTEXT: usize = 100;
/// A `grep` with context shows at most this many lines in all.
pub const LINES_WITH_CONTEXT: usize = 1000;
/// A compiled expression, and each thread's cache for it, may take this much memory.
pub const REGEX_MEMORY: usize = 16 << 20;
/// At most this much of a matching line is shown.
pub const MATCH_LINE: usize = 240;
/// A file with a longer line is searched only up to it.
pub const SEARCHED_LINE: usize = 32 << 20;
pub const PATTERN: usize = 8192;
pub const LOOK_TIME: Duration = Duration::from_secs(60);
/// A child that waits must not be taken for silent, so this is well under the default `retire_timeout`.
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A wait for a pattern lasts this long, unless the call names a time.
pub const PATTERN_WAIT: Duration = Duration::from_secs(120);
/// A look at a background command waits this long if the command has printed nothing since the last look.
pub const NEWS_WAIT: Duration = Duration::from_secs(30);

/// One patch may change this many files.
pub const PATCH_FILES: usize = 100;
/// `fetch` gives this much of a page. The rest is kept for `read` and `grep`.
pub const PAGE: usize = 20_000;
/// A longer line of a page is broken, so that `read` cuts none.
pub const PAGE_LINE: usize = 2000;
/// Elements that are nested more deeply are left out of a page.
pub const PAGE_DEPTH: usize = 128;
/// Parsing takes time with the square of the elements that are open, so a page is cut where it has this many.
pub const OPEN_ELEMENTS: usize = 20_000;
/// A page is cut where its tree and its Markdown would take about this much memory.
pub const PAGE_WEIGHT: usize = 64 << 20;
