//! The bounds on a server. Sizes are in bytes.

use std::time::Duration;

/// Until it has listed its tools. `npx` may have a package to fetch first.
pub const START: Duration = Duration::from_mins(2);
/// A server that has failed this often within `FAILURE_MEMORY` is not started.
pub const FAILURES: usize = 3;
pub const FAILURE_MEMORY: Duration = Duration::from_mins(5);
/// Until then after a failure, only a call starts it again.
pub const RETRY: Duration = Duration::from_secs(30);

pub const MESSAGE: usize = 16 << 20;
/// Messages that wait for a server to read them.
pub const UNREAD: usize = 1024;
/// The end of its standard error, kept to say why it failed.
pub const LAST_WORDS: usize = 1000;

pub const PAGES: usize = 100;
pub const TOOLS: usize = 100;
/// The descriptions and schemas of one server's tools.
pub const LIST: usize = 256 << 10;
pub const TOOL_NAME: usize = 128;
pub const DESCRIPTION: usize = 4000;
pub const INSTRUCTIONS: usize = 4000;
pub const SCHEMA: usize = 32 << 10;
pub const SCHEMA_DEPTH: usize = 32;

/// What a call gives the model.
pub const RESULT: usize = 50_000;
/// Together they may be as large as one that is attached to a prompt.
pub const IMAGES: usize = 8;
