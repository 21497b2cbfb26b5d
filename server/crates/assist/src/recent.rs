//! What to read: a person's last few requests, and what came of each.
//!
//! Pages hold only requests, spawns, reports and the ends of turns. The agent's words are then looked up by
//! themselves, so no number of steps can hide a request.

use std::convert::Infallible;

use sidekeep_engine::{History, Session, lineage};
use sidekeep_protocol::facts::{Attachment, Delivery, Origin, Outcome, SessionEvent, UserInput};
use sidekeep_protocol::{EventId, Fact, Record, Sequence};

use crate::Skip;

const TURNS: usize = 3;
const PAGE: usize = 50;
const PAGES: usize = 8;
/// A recap reads this many of a turn's first reports, and as many of its last.
const REPORTS_AT_EACH_END: usize = 4;
const MESSAGES: &[&str] = &["UserInput", "InputDelivered", "NodeSpawned", "turn_ended"];
const WORDS: &[&str] = &["respond", "ReplyCut"];

/// A history that can be read backwards.
pub trait Latest: History {
    /// Returns the newest events first. A kind is an event's type, `turn_ended` or `respond`.
    fn latest(&self, kinds: &[&str], through: Sequence, limit: usize) -> Result<Vec<Record>, Self::Error>;
}

impl Latest for [Record] {
    fn latest(&self, kinds: &[&str], through: Sequence, limit: usize) -> Result<Vec<Record>, Infallible> {
        let is_wanted = |record: &&Record| {
            let finer = match &record.fact {
                Fact::SessionEvent(SessionEvent::TurnEnded(_)) => "turn_ended",
                Fact::AgentAction(action) if action.text().is_some() => "respond",
                fact => fact.event_type(),
            };
            record.sequence <= through
                && (kinds.contains(&finer) || kinds.contains(&record.fact.event_type()))
        };
        Ok(self.iter().rev().filter(is_wanted).take(limit).cloned().collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recent {
    /// The oldest exchange comes first. The last one is finished.
    pub exchanges: Vec<Exchange>,
    /// The last answer's event.
    pub answer_id: EventId,
    /// The `provider/model` that gave it.
    pub answered_by: Option<String>,
}

/// A person's turn, with any turns that the service added to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// The request, then whatever steered it.
    pub said: Vec<Said>,
    /// The oldest report comes first.
    pub reports: Vec<Heard>,
    /// The agent's last words, if it had any.
    pub answer: String,
    pub is_finished: bool,
}

/// A subsession's final report. The answer to one may be a mere "Noted", so what came before it is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    /// The agent's last words before it, if it had any since the report before.
    pub after: String,
    pub report: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// The answer that a recap would be for, or why there is none.
pub fn last_answer(session: &Session) -> Result<EventId, Skip> {
    session.assistable().cloned().ok_or_else(|| match session {
        _ if session.briefed().is_some() => Skip::Subsession,
        _ if session.summary().archived => Skip::Archived,
        _ if session.is_busy() => Skip::Busy,
        _ => Skip::NoAnswer,
    })
}

/// Reads the recent turns as of the event `through`, and leaves out what a revert took back.
pub fn read<H: Latest + ?Sized>(history: &H, through: Sequence) -> Result<Result<Recent, Skip>, H::Error> {
    let spans = lineage(history, through)?;
    let Some(messages) = page_back(history, &spans)? else { return Ok(Err(Skip::NoProgress)) };
    let (mut exchanges, mut last_answer, mut end) = (Vec::new(), None, through);
    for turn in human_turns(&messages) {
        let words = last_in(history, &spans, WORDS, turn.entered, end)?;
        // A turn that ends on an empty reply succeeds too, but its end names that reply and no text.
        let is_finished = words.as_ref().is_some_and(|words| Some(&words.id) == turn.succeeded_with);
        if exchanges.is_empty() {
            last_answer =
                words.as_ref().filter(|_| is_finished).map(|words| (words.id.clone(), words.sequence));
        }
        let answer = words.as_ref().map_or("", text).to_owned();
        let reports = heard(history, &spans, &turn, words.as_ref())?;
        let said = turn.said.into_iter().rev().collect();
        exchanges.insert(0, Exchange { said, reports, answer, is_finished });
        end = turn.entered;
    }
    let Some((answer_id, answered_at)) = last_answer else {
        let is_lost = exchanges.is_empty() && !messages.is_empty();
        return Ok(Err(if is_lost { Skip::RequestNotFound } else { Skip::NoAnswer }));
    };
    let answered_by = match last_in(history, &spans, &["ContextEpoch"], Sequence(0), answered_at)? {
        Some(Record { fact: Fact::ContextEpoch(epoch), .. }) => Some(epoch.model),
        _ => None,
    };
    Ok(Ok(Recent { exchanges, answer_id, answered_by }))
}

fn heard<H: Latest + ?Sized>(
    history: &H,
    spans: &[Span],
    turn: &HumanTurn,
    answer: Option<&Record>,
) -> Result<Vec<Heard>, H::Error> {
    let (mut heard, mut since) = (Vec::new(), turn.entered);
    for (place, &(entered, report)) in turn.reports.iter().rev().enumerate() {
        if place < REPORTS_AT_EACH_END || turn.reports.len() - place <= REPORTS_AT_EACH_END {
            let words = last_in(history, spans, WORDS, since, entered)?;
            let after = words.as_ref().filter(|words| Some(*words) != answer).map_or("", text);
            heard.push(Heard { after: after.to_owned(), report: report.to_owned() });
            since = entered;
        }
    }
    Ok(heard)
}

/// A span covers the events after the first sequence and up to the second.
type Span = (Sequence, Sequence);

/// Reads messages, the newest first, until there are enough. Returns `None` if a page does not lead further back.
fn page_back<H: Latest + ?Sized>(history: &H, spans: &[Span]) -> Result<Option<Vec<Record>>, H::Error> {
    let (mut messages, mut pages) = (Vec::new(), 0);
    for &(after, mut through) in spans {
        while through > after && pages < PAGES && human_turns(&messages).len() < TURNS {
            let page = history.latest(MESSAGES, through, PAGE)?;
            pages += 1;
            let is_last = page.len() < PAGE;
            for record in page {
                if record.sequence > through {
                    return Ok(None);
                }
                through = record.sequence.previous();
                messages.extend((record.sequence > after).then_some(record));
            }
            if is_last {
                break;
            }
        }
    }
    Ok(Some(messages))
}

struct HumanTurn<'a> {
    /// Where its request entered the conversation. One that was queued was written earlier.
    entered: Sequence,
    /// The person's messages, the newest first.
    said: Vec<Said>,
    /// The reports, each with the event at which it entered the conversation, the newest first.
    reports: Vec<(Sequence, &'a str)>,
    /// The event that it ended on, if it succeeded.
    succeeded_with: Option<&'a EventId>,
}

/// The last turns that `messages` hold whole, the newest first.
fn human_turns(messages: &[Record]) -> Vec<HumanTurn<'_>> {
    let (mut turns, mut said, mut reports, mut last_turn) = (Vec::new(), Vec::new(), Vec::new(), None);
    for message in messages {
        let written = match &message.fact {
            Fact::UserInput(input) if input.delivery.is_none() => Some(message),
            Fact::InputDelivered(delivered) => messages.iter().find(|m| m.id == delivered.input_event_id),
            // With no call for a source, it is a client's. A successor only goes on with an earlier request.
            Fact::NodeSpawned(node) if message.source.is_none() && node.brief.continues.is_none() => {
                Some(message)
            }
            _ => continue,
        };
        let Some(written) = written else { break };
        let ended_in = *last_turn.get_or_insert(&written.turn);
        let is_request = match &written.fact {
            Fact::UserInput(input) if input.origin == Origin::Person => {
                said.push(Said::from(input));
                input.delivery != Some(Delivery::Steer)
            }
            Fact::UserInput(input) if input.origin == Origin::Report => {
                reports.push((message.sequence, input.content.as_str()));
                false
            }
            Fact::NodeSpawned(node) => {
                said.push(Said { text: node.brief.mission.clone(), attachments: Vec::new() });
                written.turn.as_ref().is_some_and(|turn| turn.is_named_after(written.sequence))
            }
            _ => false,
        };
        if is_request {
            let succeeded_with = messages.iter().filter(|m| m.turn == *ended_in).find_map(successful_end);
            turns.push(HumanTurn { entered: message.sequence, said, reports, succeeded_with });
            (said, reports, last_turn) = (Vec::new(), Vec::new(), None);
        }
        if turns.len() == TURNS {
            break;
        }
    }
    turns
}

fn successful_end(record: &Record) -> Option<&EventId> {
    match &record.fact {
        Fact::SessionEvent(SessionEvent::TurnEnded(ending)) if ending.outcome == Outcome::Succeeded => {
            record.source.as_ref()
        }
        _ => None,
    }
}

fn last_in<H: Latest + ?Sized>(
    history: &H,
    spans: &[Span],
    kinds: &[&str],
    after: Sequence,
    through: Sequence,
) -> Result<Option<Record>, H::Error> {
    let overlaps = spans.iter().map(|span| (span.0.max(after), span.1.min(through)));
    for (after, through) in overlaps.filter(|(after, through)| after < through) {
        if let Some(record) = history.latest(kinds, through, 1)?.pop().filter(|last| last.sequence > after) {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

fn text(words: &Record) -> &str {
    match &words.fact {
        Fact::AgentAction(action) => action.text().unwrap_or_default(),
        Fact::ReplyCut(cut) => &cut.text,
        _ => "",
    }
}

impl From<&UserInput> for Said {
    fn from(input: &UserInput) -> Self {
        Self { text: input.content.clone(), attachments: input.attachments.clone() }
    }
}
