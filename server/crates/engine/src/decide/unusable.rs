//! A reply that does nothing and says nothing, or that only pretends to call a tool, is never a success.

use serde_json::Value;
use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{Delivery, Finish, Origin, SystemError, UserInput};
use sidekeep_protocol::{ErrorCode, shape};

use super::Decider;

/// How often in a row the model is asked again.
const REQUESTS_FOR_A_BETTER_REPLY: u32 = 2;

/// The parameters by which a user limits a reply.
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

/// Without such a limit, a reply that has reasoned for this many tokens is taken to have met the model's own limit.
const LONG_REASONING: u64 = 8192;

/// How the chat templates of open models begin a call. A server that lacks the right parser passes them on.
const CALL_MARKS: [&str; 9] = [
    "<tool_call>",
    "<function=",
    "<function_call",
    "<invoke name=",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
];

#[derive(Clone, Copy)]
pub(super) enum Flaw {
    Empty,
    /// The output limit came before the first word.
    OnlyReasoning,
    CallAsText,
    CallLost,
}

impl Flaw {
    fn description(self) -> &'static str {
        match self {
            Self::Empty => "the model's reply was empty",
            Self::OnlyReasoning => {
                "the reply was cut short by the model's output length limit before it had any text"
            }
            Self::CallAsText => {
                "the model wrote a call as text, so it did not run. Its server may lack a parser for its calls"
            }
            Self::CallLost => "the model made a call that its provider could not pass on",
        }
    }

    fn request(self) -> &'static str {
        match self {
            Self::Empty => "Your reply was empty. Go on with the task, or say how it stands.",
            Self::OnlyReasoning => {
                "Your reply reached the output limit before it had any text or call. Think less, and take a smaller step."
            }
            Self::CallAsText => {
                "You wrote a tool call as text, so nothing ran. Make it as a real call. If it was only an example, answer without it."
            }
            Self::CallLost => "Your tool call did not arrive, so nothing ran. Make it again.",
        }
    }
}

impl Decider<'_> {
    /// Says what makes a reply with no calls unusable, if anything does.
    pub(super) fn flaw_of(&self, reply: &Reply) -> Option<Flaw> {
        let offered = self.progress.offered_tools();
        let has_more_to_come =
            self.running_below() > 0 || self.turn().is_some_and(|turn| !turn.steers.is_empty());
        match (reply.finish, reply.text.trim()) {
            (Finish::Stop, "") => (!has_more_to_come).then_some(Flaw::Empty),
            (Finish::CallLost, _) => Some(Flaw::CallLost),
            (Finish::Length, "") => Some(Flaw::OnlyReasoning),
            (Finish::Stop, text) => holds_a_call(text, offered).then_some(Flaw::CallAsText),
            _ => None,
        }
    }

    pub(super) fn ask_again_or_fail(&mut self, flaw: Flaw) {
        let error =
            SystemError { error_code: ErrorCode::ReplyIncomplete, message: flaw.description().to_owned() };
        if self.turn().is_some_and(|turn| turn.unusable_replies >= REQUESTS_FOR_A_BETTER_REPLY) {
            return self.fail_with(error);
        }
        let error = self.emit(error);
        self.emit_from(&error, UserInput::new(Origin::Service, flaw.request(), Some(Delivery::Steer)));
    }

    /// Some servers accept a request that fills the window, and then have no room for the reply.
    pub(super) fn crowded_out(&self, reply: &Reply) -> Option<SystemError> {
        let is_empty =
            reply.finish == Finish::Length && reply.text.trim().is_empty() && reply.calls.is_empty();
        let parameters = &self.progress.epoch.as_ref()?.1.parameters;
        let limit = OUTPUT_LIMITS.iter().find_map(|name| parameters.get(*name)?.as_u64());
        let is_short = reply
            .usage
            .map_or(limit.is_none(), |usage| usage.output_tokens < limit.unwrap_or(LONG_REASONING));
        (is_empty && is_short && self.may_be_too_long()).then(|| SystemError {
            error_code: ErrorCode::ContextOverflow,
            message: "the model had no room left for its reply".to_owned(),
        })
    }
}

/// An answer may well speak of such marks, so those in code or in the middle of a sentence do not count.
pub fn holds_a_call(text: &str, offered: &[String]) -> bool {
    let mut lines_of_prose = text.split("```").step_by(2).flat_map(str::lines);
    let has_mark = lines_of_prose.any(|line| CALL_MARKS.iter().any(|mark| opens_a_call(line, mark)));
    !offered.is_empty() && (has_mark || ends_with_a_call(text, offered))
}

fn opens_a_call(line: &str, mark: &str) -> bool {
    line.split_once(mark).is_some_and(|(before, after)| {
        let is_in_code = before.matches('`').count() % 2 == 1;
        let is_followed_by_a_call =
            after.trim().is_empty() || after.trim_start().starts_with(['{', '[', '<']);
        !is_in_code && (before.trim().is_empty() || is_followed_by_a_call)
    })
}

/// Whether the text is, or ends in a block of code that is, a call of one of these tools: in JSON, or with marks.
fn ends_with_a_call(text: &str, offered: &[String]) -> bool {
    let block = text.strip_suffix("```").and_then(|start| start.rsplit_once("```"));
    let last = block.map_or(text, |(_, code)| code.trim_start_matches(char::is_alphabetic)).trim();
    let is_only_code = block.is_some_and(|(before, _)| before.is_empty());
    if is_only_code && CALL_MARKS.iter().any(|mark| last.starts_with(mark)) {
        return true;
    }
    let json = shape::check(last.as_bytes()).ok().and_then(|()| serde_json::from_str::<Value>(last).ok());
    let Some(json) = json else { return false };
    let call = json.get(0).unwrap_or(&json);
    let call = call.get("function").unwrap_or(call);
    let has_arguments =
        ["arguments", "parameters", "input"].into_iter().any(|field| call.get(field).is_some());
    // The description of a tool has a name and parameters too.
    has_arguments
        && call.get("description").is_none()
        && offered.iter().any(|name| call["name"] == name.as_str())
}

#[cfg(test)]
mod tests {
    use super::holds_a_call;

    #[test]
    fn a_call_in_text_is_told_from_an_answer_that_speaks_of_one() {
        let calls = [
            r#"<tool_call>{"name": "read", "arguments": {}}</tool_call>"#,
            "I will look. <tool_call>\n{\"name\": \"look\"}",
            "<function=read>\n<parameter=path>a</parameter>",
            r#"[TOOL_CALLS][{"name": "read"}]"#,
            r#"{"name": "read", "parameters": {"path": "a"}}"#,
            "Let me see.\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```",
            "```xml\n<tool_call>{}</tool_call>\n```",
        ];
        let answers = [
            "The parser now handles `<tool_call>{…}</tool_call>`.",
            "It looks for <tool_call> in the text.",
            "The template writes:\n```\n<tool_call>{}</tool_call>\n```\nThat is all.",
            r#"{"name": "my-package", "arguments": []}"#,
            r#"{"name": "read", "description": "Reads.", "parameters": {}}"#,
            "```",
        ];
        let offered = ["read".to_owned()];
        calls.into_iter().for_each(|text| assert!(holds_a_call(text, &offered), "{text}"));
        answers.into_iter().for_each(|text| assert!(!holds_a_call(text, &offered), "{text}"));
    }
}
