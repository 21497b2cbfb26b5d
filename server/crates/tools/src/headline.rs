//! Words a call for a transcript. Nothing here fails, whatever a model has sent.

use serde_json::Value;
use sidekeep_domain::Headline;
use sidekeep_files::text::counted;
use sidekeep_protocol::facts::{ToolResult, ToolStatus};
use sidekeep_protocol::transcript::{Block, BlockKind, Location, Topic};

use crate::{builtin, mcp};

/// A call as the journal has it.
#[derive(Clone, Copy)]
pub struct Recorded<'a> {
    pub name: &'a str,
    /// They are as the model wrote them, so any of them may be missing or have the wrong type.
    pub arguments: &'a Value,
    pub result: Option<&'a ToolResult>,
}

/// Gives a call its headline. This is the `DescribeCall` of the view.
pub fn describe(name: &str, arguments: &Value, result: Option<&ToolResult>) -> Headline {
    let call = Recorded { name, arguments, result };
    let mut headline = match builtin::named(name) {
        Some(tool) => tool.headline(call),
        None => mcp::headline_by_name(call).unwrap_or_else(|| call.plain_headline()),
    };
    // The arguments are the likeliest cause of a failure, unless a command ran and failed by itself.
    let has_failed =
        result.is_some_and(|result| result.status == ToolStatus::Error && result.exit_code.is_none());
    if has_failed && !headline.body.iter().any(|block| block.kind == BlockKind::Json) {
        headline.body.splice(..0, call.arguments_block());
    }
    headline
}

pub fn headline(topic: Topic, verb: &str, subject: impl Into<String>) -> Headline {
    Headline { topic, verb: verb.to_owned(), subject: subject.into(), ..Headline::default() }
}

/// Joins the parts that are not empty.
pub fn joined(parts: &[&str], separator: &str) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Makes a block, unless the text is blank.
pub fn block(kind: BlockKind, text: &str) -> Option<Block> {
    (!text.trim().is_empty()).then(|| Block::new(kind, text))
}

impl<'a> Recorded<'a> {
    /// Gives the text at a JSON pointer into the arguments, or an empty one.
    pub fn text(self, pointer: &str) -> &'a str {
        self.arguments.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// Gives what the call answered, once it has succeeded.
    pub fn answer(self) -> Option<&'a str> {
        self.result.filter(|result| result.status == ToolStatus::Ok).map(|result| result.output.as_str())
    }

    /// Gives the call's output, however it ended.
    pub fn output(self) -> &'a str {
        self.result.map_or("", |result| &result.output)
    }

    /// Counts the lines of the answer as `noun`s. The notes that a tool adds at the end do not count.
    pub fn measure(self, noun: &str, if_none: &str) -> String {
        let is_note = |line: &&str| line.starts_with('[') && line.ends_with(".]");
        match self.answer().map(|answer| answer.lines().rev().skip_while(is_note).count()) {
            None => String::new(),
            Some(0) => if_none.to_owned(),
            Some(lines) => counted(lines as u64, noun),
        }
    }

    /// Makes a body that has the output for whoever opens the step.
    pub fn folded_output(self) -> Vec<Block> {
        block(BlockKind::Quote, self.output()).map(Block::folded).into_iter().collect()
    }

    pub fn arguments_block(self) -> Option<Block> {
        let has_any = self.arguments.as_object().is_some_and(|arguments| !arguments.is_empty());
        has_any.then(|| Block::new(BlockKind::Json, format!("{:#}", self.arguments)).folded())
    }

    /// Makes the headline of a call that is about the file in its argument `path`.
    pub fn file_headline(self, topic: Topic, verb: &str) -> Headline {
        let path = self.text("/path");
        let location = (!path.is_empty()).then(|| Location { path: path.to_owned(), line: None });
        Headline { location, ..headline(topic, verb, path) }
    }

    /// Makes a headline from the tool's name and its first text, for a tool that this release does not have.
    fn plain_headline(self) -> Headline {
        let mut values = self.arguments.as_object().into_iter().flat_map(|arguments| arguments.values());
        let subject = values.find_map(Value::as_str).unwrap_or_default();
        let body = self.arguments_block().into_iter().chain(self.folded_output()).collect();
        Headline { body, ..headline(Topic::Other, self.name, subject) }
    }
}

#[cfg(test)]
mod tests;
