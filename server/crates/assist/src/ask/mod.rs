//! How to ask: the instructions, and as much of the recent turns as there is room for.

mod blocks;

use blocks::{Block, excerpt, fit, length, write};
use serde_json::Value;
use sidekeep_domain::{Frame, Message, Model};
use sidekeep_engine::tokens;
use sidekeep_protocol::facts::RequestShape;

use crate::language::Language;
use crate::{Exchange, Heard, Said, Skip, Wanted};

const INSTRUCTIONS: &str = include_str!("instructions.md");
const RECAP: &str = include_str!("recap.md");
const SUGGESTION: &str = include_str!("suggestion.md");
const TASK: &str = include_str!("task.md");
const OPENING: &str = "<transcript>\n";

// These limits count characters.
const PROMPT: usize = 32_000;
const USER_TEXT: usize = 8_000;
const ANSWER: usize = 16_000;
const BEFORE_REPORT: usize = 4_000;
const REPORT: usize = 1_000;
const LABEL: usize = 300;
const QUOTE: usize = 4_000;
const LANGUAGE_SAMPLE: usize = 200;
/// With less room than this for the last exchange, a recap would be a guess.
const LEAST: usize = 600;

const SPARE_TOKENS: u64 = 512;

/// A request that offers no tools, and what it takes to read the reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub frame: Frame,
    pub message: Message,
    pub(crate) wanted: Wanted,
    pub(crate) language: Option<Language>,
}

pub fn ask(exchanges: &[Exchange], wanted: Wanted, model: &Model) -> Result<Question, Skip> {
    if !wanted.any() {
        return Err(Skip::SwitchedOff);
    }
    let (system, form) = instructions(wanted);
    let language = Language::of(exchanges);
    let sample =
        language.as_ref().map(|language| Block::new("language_sample", language.sample(LANGUAGE_SAMPLE)));
    // Without the form at its very end, a small model answers in the transcript's tags.
    let ending = format!("</transcript>\n{}\n{} {form}", write(sample.as_slice()), TASK.trim_end());
    let sides: Vec<_> =
        exchanges.iter().map(|exchange| (user_side(exchange), agent_side(exchange))).collect();

    // The limits count characters and the estimate counts bytes, so text of wide characters needs less room.
    let budget = token_budget(model, &system);
    let mut room = PROMPT;
    let text = loop {
        let turns = transcript(&sides, room.saturating_sub(OPENING.len() + ending.chars().count()))?;
        let text = format!("{OPENING}{turns}{ending}");
        if tokens(&text) <= budget {
            break text;
        }
        room = (text.chars().count() as u64 * budget / tokens(&text)) as usize;
    };
    let shape =
        RequestShape { quirks: model.known.quirks.iter().copied().collect(), ..RequestShape::default() };
    let frame = Frame::outside_a_session(model, shape, system);
    Ok(Question { frame, message: Message::user(text), wanted, language })
}

/// The system prompt, and the form of the reply.
fn instructions(wanted: Wanted) -> (String, String) {
    let fields = [(wanted.recap, "recap", RECAP), (wanted.suggestion, "suggestion", SUGGESTION)];
    let (keys, rules): (Vec<_>, String) = (fields.into_iter().filter(|(is_wanted, ..)| *is_wanted))
        .map(|(_, name, rule)| (format!("{name:?}"), format!("\n{rule}")))
        .unzip();
    let noun = if keys.len() == 1 { "key" } else { "keys" };
    let form = format!("Reply with a JSON object with the {noun} {}, and nothing else.", keys.join(" and "));
    (format!("{INSTRUCTIONS}{rules}\n{form}"), form)
}

/// A server refuses a request whose input and output limit together pass its window.
fn token_budget(model: &Model, system: &str) -> u64 {
    let parameter = |name| model.settings.parameters.get(name).and_then(Value::as_u64);
    let output = parameter("max_completion_tokens").or(parameter("max_tokens")).unwrap_or(0);
    let input = model.window().tokens.saturating_sub(output);
    input.saturating_sub(tokens(system) + SPARE_TOKENS)
}

fn user_side(exchange: &Exchange) -> Vec<Block> {
    exchange
        .said
        .iter()
        .flat_map(|said| fit(&message(said), USER_TEXT + Block::new("user", "").length()))
        .collect()
}

fn message(said: &Said) -> Vec<Block> {
    let mut blocks = vec![Block::new("user", &said.text)];
    for attachment in &said.attachments {
        let label: String = attachment.title().chars().take(LABEL).collect();
        let lines = attachment.lines.map(|lines| lines.to_string()).unwrap_or_default();
        let quote =
            Block::new("attachment", &excerpt(attachment.quote.as_deref().unwrap_or_default(), QUOTE));
        blocks.push(quote.with("kind", attachment.kind.name()).with("label", &label).with("lines", &lines));
        blocks.extend(attachment.comment.iter().map(|comment| Block::new("user_comment", comment)));
    }
    blocks
}

fn agent_side(exchange: &Exchange) -> Vec<Block> {
    let status = if exchange.is_finished { "" } else { "unfinished" };
    let mut blocks = Vec::new();
    for Heard { after, report } in &exchange.reports {
        blocks.extend((!after.is_empty()).then(|| Block::new("agent", &excerpt(after, BEFORE_REPORT))));
        blocks.push(Block::new("subagent_report", &excerpt(report, REPORT)));
    }
    blocks.push(Block::new("agent", &excerpt(&exchange.answer, ANSWER)).with("status", status));
    blocks
}

/// Writes the turns in at most `room` characters. Older turns go whole, and only the last is ever cut to fit.
fn transcript(sides: &[(Vec<Block>, Vec<Block>)], mut room: usize) -> Result<String, Skip> {
    let (user, agent) = sides.last().ok_or(Skip::NoAnswer)?;
    if length(user) + length(agent) > room {
        if room < LEAST {
            return Err(Skip::NoRoom);
        }
        let user = fit(user, room.div_ceil(3).max(room.saturating_sub(length(agent))));
        let agent = fit(agent, room - length(&user));
        return Ok(write(&user) + &write(&agent));
    }
    let mut parts = Vec::new();
    for (user, agent) in sides.iter().rev() {
        let Some(left) = room.checked_sub(length(user) + length(agent)) else { break };
        room = left;
        parts.insert(0, write(user) + &write(agent));
    }
    Ok(parts.concat())
}
