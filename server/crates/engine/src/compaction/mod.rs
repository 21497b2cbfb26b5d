//! When the model's window fills, what stays in it.
//!
//! Old output goes first, since `recall` brings it back. Only if that is not enough are whole steps
//! replaced by a summary. What must survive is never left to the summary, which may be junk.

mod dependencies;
mod pressure;
mod skills;
mod summary;

pub(crate) use pressure::Pressure;
use sidekeep_domain::Message;
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::{Compacted, Summary, Usage};
pub use summary::summary_request;

use crate::conversation::{Entry, Kind, ResultMark};
use crate::{Conversation, context};

/// Output of no more bytes than this is not worth a trim.
const SHORT_OUTPUT: usize = 400;

/// A request of no more tokens than this fits any window.
const SHORT_REQUEST: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Keep,
    Trim,
    Drop,
}

struct Part<'a> {
    entry: &'a Entry,
    messages: &'a [Message],
    fate: Fate,
    /// Whether its fate is settled, so that no later pass trims or drops it.
    is_needed: bool,
    /// These results hold skills, and are not trimmed.
    skill_results: Vec<Sequence>,
}

impl Part<'_> {
    fn tokens_if(&self, fate: Fate) -> u64 {
        let saving = |(mark, output): (&ResultMark, &Message)| {
            let trimmed = Message::user(context::trimmed_text(mark.sequence));
            context::message_tokens(output).saturating_sub(context::message_tokens(&trimmed))
        };
        match fate {
            Fate::Keep => self.entry.tokens,
            Fate::Trim => self.entry.tokens - self.long_results().map(saving).sum::<u64>(),
            Fate::Drop => 0,
        }
    }

    fn tokens(&self) -> u64 {
        self.tokens_if(self.fate)
    }

    fn long_results(&self) -> impl Iterator<Item = (&ResultMark, &Message)> {
        let is_long = |message: &Message| matches!(message, Message::Tool { text, images, .. } if text.len() > SHORT_OUTPUT || !images.is_empty());
        self.entry
            .results
            .iter()
            .zip(self.messages.iter().skip(1))
            .filter(move |(mark, message)| is_long(message) && !self.skill_results.contains(&mark.sequence))
    }

    fn is_by_person(&self) -> bool {
        matches!(self.entry.kind, Kind::Request { by_person: true, .. })
    }
}

pub(crate) struct Plan<'a> {
    conversation: &'a Conversation,
    pressure: Pressure,
    parts: Vec<Part<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(conversation: &'a Conversation, pressure: Pressure) -> Self {
        let parts = conversation.entries().map(|(entry, messages)| {
            // The new epoch brings the instructions as they are now.
            let is_needed = entry.kind == Kind::Instructions;
            Part {
                entry,
                messages,
                fate: if is_needed { Fate::Drop } else { Fate::Keep },
                is_needed,
                skill_results: Vec::new(),
            }
        });
        let mut plan = Self { conversation, pressure, parts: parts.collect() };
        plan.protect_requests();
        plan.protect_work_in_progress();
        plan.protect_skills();
        if !plan.trim_old_output() {
            plan.drop_all_but_the_latest();
        }
        plan
    }

    pub fn needs_summary(&self) -> bool {
        self.summarised().next().is_some()
    }

    /// Returns the number of tokens that the plan frees.
    pub fn gain(&self) -> u64 {
        self.conversation.estimated_tokens() - self.tokens()
    }

    fn is_worthwhile(&self) -> bool {
        self.gain() > self.conversation.estimated_tokens() / 8
    }

    /// Where the model gave no summary, the earlier one goes on.
    pub fn into_event(self, summary: &str, usage: Option<Usage>) -> Compacted {
        let kept = || self.parts.iter().filter(|part| part.fate != Fate::Drop);
        let before = kept().flat_map(|part| &part.entry.results).filter(|mark| mark.is_trimmed);
        let now =
            kept().filter(|part| part.fate == Fate::Trim).flat_map(Part::long_results).map(|(mark, _)| mark);
        let mut trimmed: Vec<_> = before.chain(now).map(|mark| mark.sequence).collect();
        trimmed.sort_unstable();
        let summary =
            Some(summary.trim()).filter(|new| !new.is_empty()).unwrap_or(self.conversation.summary());
        let text = context::excerpt(summary, self.pressure.summary_bytes()).into_owned();
        Compacted {
            cause: self.pressure.cause,
            kept: self.conversation.events_of(kept().map(|part| part.entry)),
            trimmed,
            summary: self.summarised().last().map(|last| Summary {
                text,
                through: last.entry.entered,
                usage,
            }),
            seen: self.conversation.files_to_remember(),
        }
    }

    fn tokens(&self) -> u64 {
        self.parts.iter().map(Part::tokens).sum()
    }

    fn summarised(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| part.fate == Fate::Drop && part.entry.kind != Kind::Instructions)
    }

    /// Keeps the first request, and the current one with every steer that joined it. A turn can hear any number of
    /// reports, so those are safe only until the model has read them.
    fn protect_requests(&mut self) {
        let turn_of = |part: &Part<'a>| match &part.entry.kind {
            Kind::Request { turn, .. } => Some(turn),
            _ => None,
        };
        let first = self.parts.iter().position(Part::is_by_person);
        let first = first.filter(|place| !self.may_be_what_is_too_long(&self.parts[*place]));
        let by_person = self.parts.iter().rfind(|part| part.is_by_person()).and_then(turn_of);
        let latest = self.parts.iter().rev().find_map(turn_of);
        let opening = self.parts.iter().position(|part| turn_of(part) == latest);
        let replied =
            self.parts.iter().rposition(|part| matches!(part.messages, [Message::Assistant { .. }, ..]));
        for (place, part) in self.parts.iter_mut().enumerate() {
            let is_spent = !part.is_by_person() && Some(place) != opening && Some(place) < replied;
            let is_current = turn_of(part).is_some_and(|turn| [by_person, latest].contains(&Some(turn)));
            part.is_needed |= (is_current && !is_spent) || Some(place) == first;
        }
    }

    /// A first request that the model cannot take would fail every later turn, so as a last resort it is summarised.
    fn may_be_what_is_too_long(&self, first: &Part) -> bool {
        let half = self.conversation.estimated_tokens() / 2;
        self.pressure.is_last_resort() && first.tokens() > half.max(SHORT_REQUEST)
    }

    /// Keeps the steps that the work depends on as far as there is room, the most needed first.
    fn protect_work_in_progress(&mut self) {
        let mut used: u64 = self.parts.iter().filter(|part| part.is_needed).map(Part::tokens).sum();
        for (rank, place) in dependencies::of_work_in_progress(&self.parts).into_iter().enumerate() {
            let (part, room) = (&mut self.parts[place], self.pressure.room(rank == 0));
            if let Some(fate) =
                [Fate::Keep, Fate::Trim].into_iter().find(|fate| used + part.tokens_if(*fate) <= room)
            {
                part.fate = fate;
                part.is_needed = true;
                used += part.tokens();
            }
        }
    }

    /// Trims the oldest output first. Returns whether that reached the goal.
    fn trim_old_output(&mut self) -> bool {
        let mut tokens = self.tokens();
        for part in self.parts.iter_mut().filter(|part| !part.is_needed) {
            if tokens <= self.pressure.goal {
                break;
            }
            part.fate = Fate::Trim;
            tokens -= part.entry.tokens - part.tokens();
        }
        tokens <= self.pressure.goal
    }

    /// A quarter of the goal goes to the latest entries, and a quarter to a person's earlier words.
    fn drop_all_but_the_latest(&mut self) {
        let (mut for_latest, mut for_words) = (Some(self.pressure.goal / 4), self.pressure.goal / 4);
        for part in self.parts.iter_mut().rev().filter(|part| !part.is_needed) {
            for_latest = for_latest.and_then(|left| left.checked_sub(part.tokens()));
            if for_latest.is_some() && part.entry.kind != Kind::Summary {
                continue;
            }
            match for_words.checked_sub(part.tokens()).filter(|_| part.is_by_person()) {
                Some(left) => for_words = left,
                None => part.fate = Fate::Drop,
            }
        }
        // A new summary takes in the old one. With nothing new to add, the old one stays.
        if self.summarised().all(|part| part.entry.kind == Kind::Summary) {
            self.parts
                .iter_mut()
                .filter(|part| part.entry.kind == Kind::Summary)
                .for_each(|p| p.fate = Fate::Keep);
        }
    }
}
