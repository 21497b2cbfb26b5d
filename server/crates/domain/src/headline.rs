//! How a call of a tool reads in a transcript. Each tool words its own calls.

use serde_json::Value;
use sidekeep_protocol::facts::ToolResult;
use sidekeep_protocol::transcript::{Block, Location, Topic};

/// The part of a step that only its tool can know. The view adds the status, the cautions, the diff of a
/// change, the error of a failure and a command's exit code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Headline {
    pub topic: Topic,
    /// What is done, such as "Search".
    pub verb: String,
    /// What it is done to, such as "TODO in src".
    pub subject: String,
    /// What came of a call that succeeded, such as "3 lines".
    pub detail: String,
    pub body: Vec<Block>,
    pub location: Option<Location>,
}

/// Words a call from its tool's name, its arguments, and its result if it has one. The name may be unknown
/// and the arguments may be anything.
pub type DescribeCall = fn(&str, &Value, Option<&ToolResult>) -> Headline;
