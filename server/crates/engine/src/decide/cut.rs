//! Records a reply that will not be finished or used, with what it cost.

use sidekeep_domain::Reply;
use sidekeep_protocol::facts::{CutReason, ReplyCut, Usage};
use sidekeep_protocol::{ReplyId, TurnId};

use super::Decider;
use crate::context::{tokens, tokens_in};

impl Decider<'_> {
    /// Records a reply of which we know only what has been streamed.
    pub(super) fn cut_draft(&mut self, reason: CutReason) {
        self.cut_reply(reason, None, 0);
    }

    /// Records a reply that came whole but is not used.
    pub(super) fn discard_reply(&mut self, reply: &Reply) {
        // Even an empty reply shows that the request was read.
        let unreported = if reply.usage.is_none() { reply.text.len().max(1) } else { 0 };
        self.cut_reply(CutReason::Failed, reply.usage, unreported as u64);
    }

    /// `reported` is what the provider had counted, and `bytes_written` the size of the text and the calls.
    pub(super) fn cut_reply(&mut self, reason: CutReason, reported: Option<Usage>, bytes_written: u64) {
        if std::mem::replace(&mut self.draft_is_spent, true) {
            return;
        }
        let draft = self.world.consult("draft", |world| {
            world.draft.map(|draft| (draft.reply_id.clone(), draft.text.clone(), tokens(&draft.reasoning)))
        });
        let unstreamed = || (ReplyId(format!("cut{}", self.progress.sequence.next())), String::new(), 0);
        let (reply_id, text, reasoning_tokens) = draft.unwrap_or_else(unstreamed);
        let written = reasoning_tokens + tokens(&text).max(tokens_in(bytes_written as usize));
        if written == 0 && reported.is_none() {
            return;
        }
        let usage = reported.unwrap_or_else(|| self.estimated_input());
        let is_estimate = reported.is_none() || usage.output_tokens < written;
        let usage = self.priced(Usage { output_tokens: usage.output_tokens.max(written), ..usage });
        self.emit(ReplyCut { reply_id, text, reason, usage: Some(usage), is_estimate });
    }

    /// Estimates the usage of a whole reply that its provider did not count.
    pub(super) fn estimated_usage(&self, reply: &Reply) -> Usage {
        let calls: u64 = reply.calls.iter().map(|call| tokens(&call.arguments)).sum();
        let (input_tokens, output_tokens) = (self.estimated_request(), tokens(&reply.text) + calls);
        self.priced(Usage { input_tokens, output_tokens, ..Usage::default() })
    }

    /// A provider that has cached before is taken to have the last request in its cache.
    fn estimated_input(&self) -> Usage {
        let cached = self.conversation.last_count().filter(|_| self.progress.usage.cached_tokens > 0);
        Usage {
            input_tokens: self.conversation.counted_tokens().unwrap_or_else(|| self.estimated_request()),
            cached_tokens: cached.unwrap_or(0),
            ..Usage::default()
        }
    }

    /// Adds the cost at the price of the model that was asked, which a person may since have replaced.
    fn priced(&self, usage: Usage) -> Usage {
        let name = self.progress.epoch.as_ref().map(|(_, epoch)| epoch.model.as_str());
        let turn = self.turn().map_or_else(|| TurnId::from(""), |turn| turn.id.clone());
        let cost =
            self.world.consult("estimated_cost", |world| (world.model)(name, &turn).ok()?.priced(usage).cost);
        Usage { cost, ..usage }
    }
}
