//! A question, and how it was answered.

use sidekeep_domain::{call_question, permission_question};
use sidekeep_protocol::facts::{Answer, ApprovalRequested, QuestionAsked, QuestionOutcome};
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemKind, ItemStatus, Tone, Topic};
use sidekeep_protocol::{Fact, Record};

use crate::events::{Events, source_of};
use crate::step::cautions;
use crate::view::{View, new_item};

impl<E: Events> View<'_, E> {
    pub(crate) fn permission(&self, record: &Record, asked: &ApprovalRequested) -> Result<Item, E::Error> {
        let question = permission_question(asked, cautions(asked.cautions.as_deref(), &asked.access));
        let mut item = Item {
            status: ItemStatus::Waiting,
            tone: Tone::Warning,
            cautions: question.cautions.clone(),
            step_id: record.source.clone().filter(|_| asked.call_id.is_some()),
            ..new_item(record, ItemKind::Question, Topic::Other, &question.title)
        };
        item.question = Some(question);
        let answers_it = |later: &Record| source_of(later) == Some(record.sequence);
        if let Some(Record { sequence, fact: Fact::ApprovalResolved(resolved), .. }) =
            self.first_after(record, &["ApprovalResolved"], answers_it)?
        {
            let (status, tone, detail) = match resolved.decision {
                Answer::Once => (ItemStatus::Done, Tone::Good, "allowed"),
                Answer::Session => (ItemStatus::Done, Tone::Good, "allowed for the rest of the session"),
                Answer::Always if asked.rules.is_empty() => {
                    (ItemStatus::Done, Tone::Good, "allowed for the rest of the session")
                }
                Answer::Always => (ItemStatus::Done, Tone::Good, "allowed from now on"),
                Answer::Edits => (ItemStatus::Done, Tone::Good, "allowed, with all edits in this session"),
                Answer::Deny => (ItemStatus::Denied, Tone::Warning, "denied"),
                Answer::Withdrawn => (ItemStatus::Skipped, Tone::Plain, "not answered"),
            };
            item.revision = sequence;
            item.status = status;
            item.tone = tone;
            item.detail = detail.to_owned();
            item.body.extend(resolved.reason.map(|reason| Block::new(BlockKind::Text, reason)));
        }
        Ok(item)
    }

    pub(crate) fn inquiry(&self, record: &Record, asked: &QuestionAsked) -> Result<Item, E::Error> {
        let mut item = Item {
            status: ItemStatus::Waiting,
            tone: Tone::Warning,
            question: Some(call_question(asked)),
            step_id: record.source.clone(),
            ..new_item(record, ItemKind::Question, Topic::Other, &asked.inquiry.title)
        };
        let answers_it = |later: &Record| source_of(later) == Some(record.sequence);
        if let Some(Record { sequence, fact: Fact::QuestionAnswered(answered), .. }) =
            self.first_after(record, &["QuestionAnswered"], answers_it)?
        {
            let chosen = answered.option.and_then(|id| asked.inquiry.option(&id));
            let skipped = |why| (ItemStatus::Skipped, Tone::Plain, why);
            let (status, tone, detail) = match answered.outcome {
                QuestionOutcome::Answered => {
                    (ItemStatus::Done, Tone::Good, chosen.map_or("answered", |option| &option.label))
                }
                QuestionOutcome::Unattended => skipped("nobody was there to answer"),
                QuestionOutcome::Expired => skipped("not answered in time"),
                QuestionOutcome::Superseded => skipped("a prompt came instead"),
                QuestionOutcome::Withdrawn => skipped("not answered"),
            };
            item.revision = sequence;
            item.status = status;
            item.tone = tone;
            item.detail = detail.to_owned();
            item.body.extend(answered.text.map(|text| Block::new(BlockKind::Text, text)));
        }
        Ok(item)
    }
}
