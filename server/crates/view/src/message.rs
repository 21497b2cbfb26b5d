//! Prompts and replies.

use std::ops::ControlFlow;

use sidekeep_protocol::facts::{Attachment, Delivery, ReplyCut, SessionEvent, UserInput};
use sidekeep_protocol::transcript::{
    Block, BlockKind, Item, ItemKind, ItemStatus, RevertPoint, ShownAttachment, Tone, Topic,
};
use sidekeep_protocol::{Fact, Record};

use crate::events::{Events, Order, source_of};
use crate::view::{View, new_item};
use crate::words;

impl<E: Events> View<'_, E> {
    pub(crate) fn prompt(&self, record: &Record, input: &UserInput) -> Result<Item, E::Error> {
        let mut item = new_item(record, ItemKind::Message, Topic::Prompt, "");
        item.body.extend((!input.content.is_empty()).then(|| Block::new(BlockKind::Text, &input.content)));
        item.attachments = input.attachments.iter().map(shown_attachment).collect();
        if let Some(delivery) = input.delivery {
            self.follow_waiting_prompt(record, delivery, &mut item)?;
        }
        // A steer is part of another prompt's turn, and goes back with that one.
        let began_a_turn = item.status == ItemStatus::Done && input.delivery != Some(Delivery::Steer);
        if began_a_turn && !self.is_subsession()? {
            item.revert_point = Some(point_before(&item, input));
        }
        Ok(item)
    }

    fn follow_waiting_prompt(
        &self,
        record: &Record,
        delivery: Delivery,
        item: &mut Item,
    ) -> Result<(), E::Error> {
        let ends_the_wait = |later: &Record| match &later.fact {
            Fact::InputDelivered(_) => source_of(later) == Some(record.sequence),
            Fact::SessionEvent(SessionEvent::TurnEnded(_)) => later.turn == record.turn,
            _ => false,
        };
        let Some(end) = self.first_after(record, &["InputDelivered", "SessionEvent"], ends_the_wait)? else {
            (item.status, item.detail) = match delivery {
                Delivery::Steer => (ItemStatus::Pending, "next step".to_owned()),
                Delivery::Queue => (ItemStatus::Queued, "queued".to_owned()),
            };
            return Ok(());
        };
        item.revision = end.sequence;
        if source_of(&end) == Some(record.sequence) {
            item.position = end.sequence;
        }
        if !matches!(end.fact, Fact::InputDelivered(_)) {
            item.status = ItemStatus::Skipped;
            item.detail = "dropped from the queue".to_owned();
        }
        Ok(())
    }

    /// The prompts that may still have waited when this turn ended: its own, if it was queued, and its steers.
    pub(crate) fn prompts_that_waited_for(&self, end: &Record) -> Result<Vec<Record>, E::Error> {
        let mut prompts = Vec::new();
        let asked_at = end.turn.as_ref().and_then(|turn| turn.input()).unwrap_or(end.sequence);
        self.events.scan(
            &["UserInput"],
            asked_at.previous(),
            end.sequence,
            Order::NewestFirst,
            &mut |record| {
                let waited = matches!(&record.fact, Fact::UserInput(input) if input.delivery.is_some());
                prompts.extend((waited && record.turn == end.turn).then_some(record));
                ControlFlow::Continue(())
            },
        )?;
        Ok(prompts)
    }

    pub(crate) fn reply(&self, record: &Record, text: &str) -> Result<Item, E::Error> {
        let reply_id = match self.source(record)?.map(|source| source.fact) {
            Some(Fact::ModelReply(reply)) => Some(reply.reply_id),
            _ => None,
        };
        let body = vec![Block::new(BlockKind::Markdown, text)];
        Ok(Item { body, reply_id, ..new_item(record, ItemKind::Message, Topic::Reply, "") })
    }
}

pub(crate) fn cut_reply(record: &Record, cut: &ReplyCut) -> Item {
    Item {
        detail: "reply cut off".to_owned(),
        status: ItemStatus::Interrupted,
        tone: Tone::Warning,
        body: vec![Block::new(BlockKind::Markdown, &cut.text)],
        reply_id: Some(cut.reply_id.clone()),
        ..new_item(record, ItemKind::Message, Topic::Reply, "")
    }
}

fn point_before(prompt: &Item, input: &UserInput) -> RevertPoint {
    let attached = prompt.attachments.first().map_or("", |shown| &shown.headline);
    let name = if input.content.trim().is_empty() { attached } else { &input.content };
    RevertPoint {
        sequence: prompt.position.previous(),
        topic: Topic::Prompt,
        label: format!("Before: {}", words::first_line(name)),
        time: prompt.time,
        prompt: Some(input.content.clone()),
        turn_id: prompt.turn_id.clone(),
        files_only: false,
        unfinished: None,
    }
}

fn shown_attachment(attachment: &Attachment) -> ShownAttachment {
    let attachment = Attachment { data: None, ..attachment.clone() };
    ShownAttachment { headline: words::attachment(&attachment), attachment }
}
