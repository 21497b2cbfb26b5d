//! `ask` puts a question to the person. The agent can always go on without the answer, so a needless question
//! costs a session that was left alone one wait at most.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, ToolOutcome};
use sidekeep_protocol::QuestionOption;
use sidekeep_protocol::facts::{Inquiry, QuestionAnswered, QuestionOutcome};
use sidekeep_protocol::transcript::{Tone, Topic};

use crate::headline::{Recorded, headline};
use crate::tool::{Call, Step, Tool};

const QUESTION_BYTES: usize = 4096;
/// Each option has one digit, so one key chooses it.
const OPTIONS: usize = 9;
const OPTION_BYTES: usize = 500;

const DECIDE: &str = "Decide for yourself, and say in your answer what you assumed. If no choice is safe, \
    stop and say what you need.";

pub struct Ask;

#[derive(Deserialize)]
struct Arguments {
    question: String,
    options: Option<Vec<Offered>>,
}

/// Models that know other agents send an object for each option.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an option must be a string")]
enum Offered {
    Label(String),
    Described { label: String, description: Option<String> },
}

impl Tool for Ask {
    fn descriptor(&self) -> Descriptor {
        let description = "Ask the user something that you cannot find out and should not guess. They may be \
            away, and then you must decide. Do not use it to ask for permission.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "question": { "type": "string" },
                "options": {
                    "type": "array",
                    "items": { "type": "string" },
                    "description": "Short answers to choose from. The user can also write their own",
                },
            },
            "required": ["question"],
        });
        Descriptor {
            effect: Effect::AddressesPerson,
            ..Descriptor::new::<Arguments>("ask", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        Headline { body: call.folded_output(), ..headline(Topic::Other, "Ask", call.text("/question")) }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        Ok(call.ask(inquiry(call.arguments()?)?, |inquiry, answer| ToolOutcome::ok(told(inquiry, answer))))
    }
}

fn inquiry(Arguments { question, options }: Arguments) -> Result<Inquiry, String> {
    let (title, detail) = question.trim().split_once('\n').unwrap_or((question.trim(), ""));
    if title.is_empty() || question.len() > QUESTION_BYTES {
        return Err(format!("the question must have from 1 to {QUESTION_BYTES} bytes"));
    }
    let options = options.into_iter().flatten().map(|offered| match offered {
        Offered::Label(label) => (label, None),
        Offered::Described { label, description } => (label, description),
    });
    // Some models fill every optional list with one empty string.
    let options = options.filter(|(label, _)| !label.trim().is_empty()).zip(1..);
    let options: Vec<_> = options
        .map(|((label, description), number): (_, usize)| QuestionOption {
            id: number.to_string(),
            label: label.split_whitespace().collect::<Vec<_>>().join(" "),
            description,
            tone: Tone::Plain,
        })
        .collect();
    let bytes =
        |option: &QuestionOption| option.label.len() + option.description.as_ref().map_or(0, String::len);
    if options.len() > OPTIONS || options.iter().any(|option| bytes(option) > OPTION_BYTES) {
        return Err(format!("there may be {OPTIONS} options, of {OPTION_BYTES} bytes each"));
    }
    Ok(Inquiry {
        key: "question".to_owned(),
        title: title.trim_end().to_owned(),
        detail: Some(detail.trim().to_owned()).filter(|detail| !detail.is_empty()),
        options,
        takes_text: true,
        is_optional: true,
    })
}

fn told(inquiry: &Inquiry, answer: &QuestionAnswered) -> String {
    match answer.outcome {
        QuestionOutcome::Answered => {
            let chosen = answer.option.as_deref().and_then(|id| inquiry.option(id));
            let chose = chosen.map(|option| format!("The user chose: {}", option.label));
            let wrote = answer.text.as_ref().map(|text| format!("The user wrote: {text}"));
            chose.into_iter().chain(wrote).collect::<Vec<_>>().join("\n")
        }
        QuestionOutcome::Superseded => "The user sent a message instead, which follows.".to_owned(),
        QuestionOutcome::Expired => format!("The user did not answer in time. {DECIDE}"),
        QuestionOutcome::Unattended | QuestionOutcome::Withdrawn => {
            format!("Nobody is there to answer. {DECIDE}")
        }
    }
}
