//! The events that do more than add to a conversation. Each comes with a new epoch.

use std::collections::BTreeSet;

use sidekeep_domain::Message;
use sidekeep_protocol::facts::{Compacted, ContextEpoch, FileSeen, Reverted};
use sidekeep_protocol::{Digest, Sequence};

use super::{Conversation, Entry, Kind};
use crate::context;

/// The files whose versions are remembered through a compaction.
const FILES_REMEMBERED: usize = 500;

impl Conversation {
    /// The epoch's system prompt has the instructions as they are now, so older changes would mislead.
    pub(super) fn begin_epoch(&mut self, sequence: Sequence, epoch: &ContextEpoch) {
        self.epoch = (sequence, epoch.model.clone());
        self.counted = None;
        if self.entries.iter().any(|entry| entry.kind == Kind::Instructions) {
            self.rewrite(|parts| parts.retain(|(entry, _)| entry.kind != Kind::Instructions));
        }
    }

    pub(super) fn compact(&mut self, sequence: Sequence, compacted: &Compacted) {
        let Compacted { kept, trimmed, summary, seen, .. } = compacted;
        let is_kept = |id| {
            kept.get(kept.partition_point(|(_, last)| *last < id)).is_some_and(|(first, _)| *first <= id)
        };
        self.rewrite(|parts| {
            parts.retain(|(entry, _)| is_kept(entry.id));
            parts.iter_mut().for_each(|(entry, messages)| trim(entry, messages, trimmed));
            if let Some(summary) = summary {
                let entry = Entry { entered: summary.through, ..Entry::new(Kind::Summary, sequence) };
                let place = parts.partition_point(|(entry, _)| entry.entered <= summary.through);
                parts.insert(place, (entry, vec![Message::user(context::summary_text(&summary.text))]));
            }
        });
        if let Some(summary) = summary {
            self.summary.clone_from(&summary.text);
        }
        self.files_seen =
            seen.iter().zip(0..).map(|(s, age)| (s.path.clone(), (age, s.hash.clone()))).collect();
        self.reply = None;
        self.counted = None;
    }

    pub(super) fn drop_images(&mut self, rejection: Sequence) {
        self.rewrite(|parts| {
            for (entry, messages) in parts {
                for message in messages {
                    if let Message::User { text, images } | Message::Tool { text, images, .. } = message
                        && !std::mem::take(images).is_empty()
                    {
                        text.push_str(context::IMAGE_DROPPED);
                        entry.events.push(rejection);
                    }
                }
            }
        });
    }

    /// For a revert of the conversation, `self` is the conversation at the point that it goes back to.
    pub(super) fn revert(&mut self, sequence: Sequence, reverted: &Reverted) {
        if !reverted.conversation {
            if let Some(note) = context::restored_files(reverted) {
                self.say(Entry::new(Kind::Note, sequence), note);
            }
            return;
        }
        let unanswered = self.awaited.iter().filter(|awaited| awaited.result.is_none());
        for call in unanswered.map(|awaited| awaited.call.clone()).collect::<Vec<_>>() {
            self.answer(&call, sequence, context::TAKEN_BACK.to_owned(), Vec::new(), true);
        }
        self.deliver(sequence, |input| input.direct);
        self.undelivered.clear();
        self.reply = None;
        if !reverted.left.is_empty() {
            // No file has this hash, so none of these can be overwritten before it is read again.
            let unseen = |path: &String| (path.clone(), (sequence.0, Digest::from("")));
            self.files_seen.extend(reverted.left.iter().map(unseen));
            self.say(Entry::new(Kind::Note, sequence), context::files_left(&reverted.left));
        }
    }

    /// The events that `entries` and everything still to be delivered are made of, as ranges.
    pub(crate) fn events_of<'a>(
        &self,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Vec<(Sequence, Sequence)> {
        let undelivered = self.undelivered.iter().map(|input| input.sequence);
        let events = entries.flat_map(|entry| entry.events.iter().copied()).chain(undelivered);
        let mut ranges: Vec<(Sequence, Sequence)> = Vec::new();
        for event in events.chain([self.epoch.0]).collect::<BTreeSet<_>>() {
            match ranges.last_mut() {
                Some((_, last)) if last.next() == event => *last = event,
                _ => ranges.push((event, event)),
            }
        }
        ranges
    }

    /// The oldest comes first.
    pub(crate) fn files_to_remember(&self) -> Vec<FileSeen> {
        let mut files: Vec<_> = self.files_seen.iter().collect();
        files.sort_by_key(|(_, (age, _))| *age);
        let latest = &files[files.len().saturating_sub(FILES_REMEMBERED)..];
        latest
            .iter()
            .map(|(path, (_, hash))| FileSeen { path: (*path).clone(), hash: hash.clone() })
            .collect()
    }

    fn rewrite(&mut self, change: impl FnOnce(&mut Vec<(Entry, Vec<Message>)>)) {
        let mut messages = std::mem::take(&mut self.messages).into_iter();
        let own_messages = |entry: Entry| {
            let own = messages.by_ref().take(entry.messages).collect();
            (entry, own)
        };
        let mut parts: Vec<_> = self.entries.drain(..).map(own_messages).collect();
        change(&mut parts);

        self.tokens = 0;
        self.call_ids.clear();
        for (entry, messages) in parts {
            self.entries.push(Entry { messages: 0, tokens: 0, ..entry });
            for message in messages {
                if let Message::Assistant { calls, .. } = &message {
                    self.call_ids.extend(calls.iter().map(|call| call.id.clone()));
                }
                self.add_message(message);
            }
        }
    }
}

fn trim(entry: &mut Entry, messages: &mut [Message], trimmed: &[Sequence]) {
    for (mark, message) in entry.results.iter_mut().zip(messages.iter_mut().skip(1)) {
        if let Message::Tool { text, images, .. } = message
            && trimmed.binary_search(&mark.sequence).is_ok()
        {
            mark.is_trimmed = true;
            images.clear();
            *text = context::trimmed_text(mark.sequence);
        }
    }
}
