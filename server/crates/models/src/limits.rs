//! Bounds on what a provider can make us hold or wait for. `docs/limits.md` lists them.

use std::time::Duration;

/// One event of a stream, or a reply sent as one JSON document, in bytes.
pub const EVENT: usize = 16 << 20;
/// A reply's text, calls and opaque fields together, in bytes.
pub const REPLY: usize = 8 << 20;
/// JSON values in one event or document of a reply, and in the arguments of all its calls. Parsed, each takes far more
/// room than its text.
pub const VALUES: usize = 100_000;
/// JSON values in a list of models.
pub const LISTED_VALUES: usize = 300_000;
/// Tool calls in one reply.
pub const CALLS: usize = 256;
/// Texts, calls and blocks of reasoning in one reply.
pub const PARTS: usize = 4 * CALLS;
/// Nesting in an opaque field, which must still parse once it is wrapped in an event and a page of events.
pub const OPAQUE_DEPTH: usize = 32;
/// What is read of an error's body, in bytes.
pub const ERROR_BODY: usize = 64 << 10;
/// What a message quotes of a provider's words, in characters.
pub const QUOTE: usize = 500;
/// The line that a key command prints, in bytes.
pub const KEY: usize = 16 << 10;
/// Keys from commands that are remembered.
pub const KEYS: usize = 32;

/// A key command, which may wait for a fingerprint or a passphrase.
pub const KEY_COMMAND: Duration = Duration::from_mins(1);
/// Finding the host, connecting and the TLS handshake.
pub const CONNECT: Duration = Duration::from_secs(10);
/// All of a request for the list of models.
pub const LISTING: Duration = Duration::from_secs(10);
/// The wait for what is useful but not needed: the usage after a finished reply, or an error's body.
pub const GRACE: Duration = Duration::from_secs(5);
/// The retries of a request that belongs to no turn.
pub const QUICK_RETRIES: u32 = 4;
/// The longest wait before one of them.
pub const QUICK_WAIT: Duration = Duration::from_secs(30);
