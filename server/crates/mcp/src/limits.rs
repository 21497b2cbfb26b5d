//! The bounds on a server. Sizes are in bytes.

use std::time::Duration;

/// A server has this long to start and list its tools. `npx` may have a package to fetch first.
pub const START: Duration = Duration::from_mins(2);
/// A server that has failed this often within `FAILURE_MEMORY` is not started.
pub const FAILURES: usize = 3;
pub const FAILURE_MEMORY: Duration = Duration::from_mins(5);
/// For this long after a failure, only a call starts the server again.
pub const RETRY: Duration = Duration::from_secs(30);

pub const MESSAGE: usize = 16 << 20;
/// A message may hold this many JSON values. Parsed, each takes far more room than its text.
pub const VALUES: usize = 200_000;
/// At most this many messages wait for a server to read them.
pub const UNREAD: usize = 1024;
/// An error quotes this much of what a server said, such as the end of its standard error.
pub const ERROR_TEXT: usize = 1000;

pub const PAGES: usize = 100;
pub const TOOLS: usize = 2000;
/// The descriptions and schemas of one server's tools may take this much together.
pub const LIST: usize = 4 << 20;
pub const TOOL_NAME: usize = 128;
pub const DESCRIPTION: usize = 4000;
pub const INSTRUCTIONS: usize = 4000;
pub const SCHEMA: usize = 32 << 10;
pub const SCHEMA_DEPTH: usize = 32;

/// A call gives the model at most this much text.
pub const RESULT: usize = 50_000;
/// A result may have this many images. Together they may be as large as one image that is attached to a prompt.
pub const IMAGES: usize = 8;

pub const PROMPTS: usize = 200;
/// A server's tools wait at most this long for its list of prompts.
pub const PROMPT_LIST: Duration = Duration::from_secs(3);
/// A server has this long to start and to give a prompt that a person has called.
pub const PROMPT: Duration = Duration::from_secs(30);
pub const RESOURCES: usize = 5000;

/// One call may put this many questions to a person.
pub const QUESTIONS: usize = 100;
/// One form may have this many fields.
pub const FIELDS: usize = 30;
pub const QUESTION: usize = 4096;
/// A server may answer a request this many times by asking for input.
pub const ROUNDS: usize = 10;

pub const CONNECT: Duration = Duration::from_secs(30);
/// A service waits this long for another to renew a login that both use.
pub const RENEWAL: Duration = Duration::from_mins(2);
/// A person has this long to log in.
pub const LOGIN: Duration = Duration::from_mins(10);
pub const METADATA: usize = 1 << 20;
pub const ENV_FILE: u64 = 256 << 10;
