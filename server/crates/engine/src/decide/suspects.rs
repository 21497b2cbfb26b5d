//! Says which repairs may help a request: those that touch what is new in it since the last accepted one.

use std::collections::BTreeSet;

use sidekeep_domain::{FailureKind, Image, Message, ModelFailure};
use sidekeep_protocol::facts::{Api, Quirk, Repair, WindowSource};

use super::Decider;
use crate::context::{self, ModelProfile, split_model};

impl Decider<'_> {
    /// The trials that are worth making, the most promising first. `model` has the repairs that were kept.
    pub(super) fn suspects(&self, model: &ModelProfile, failure: &ModelFailure) -> Vec<Vec<Repair>> {
        let messages = self.conversation.messages();
        let last_accepted = messages.iter().rposition(|message| is_written_by(message, model));
        let new = &messages[last_accepted.unwrap_or(0)..];
        let said = failure.message.to_lowercase();

        let mut suspects = Vec::from_iter(images_in(new, model));
        if failure.kind != FailureKind::TooLong {
            let is_unexplained = failure.kind == FailureKind::Unexplained;
            let is_window_known = model.window.source == WindowSource::Catalogue;
            let may_be_size = self.may_be_too_long() && !(is_unexplained && is_window_known);
            suspects.extend(role_order_in(new, model));
            suspects.extend(may_be_size.then_some(Repair::Quirk { quirk: Quirk::Abridged }));
            suspects.extend(self.new_tools(model, &said));
            suspects.extend(foreign_calls_in(new, model));
            // A server that dislikes a field says so with a refusal, and does so from the first request on.
            let is_first = self.progress.repairs.accepted.is_none();
            let fields = optional_fields(model).filter(|repair| is_first || is_named(repair, &said));
            suspects.extend(fields.filter(|_| !is_unexplained));
        }
        let together = all_at_once(&suspects);
        // A server may have been started again, with less sight than before.
        let old_images = images_in(messages, model).filter(|all| !suspects.contains(all));
        suspects.extend(old_images);

        suspects.sort_by_key(|repair| !is_named(repair, &said));
        let mut trials: Vec<_> = suspects.into_iter().map(|repair| vec![repair]).chain(together).collect();
        trials.sort_by_key(|trial| self.progress.repairs.tried.iter().position(|tried| tried == trial));
        trials
    }

    /// Only the tools of MCP servers have schemas that we did not write.
    fn new_tools(&self, model: &ModelProfile, said: &str) -> Vec<Repair> {
        let offered = context::mcp_tool_names(model, &self.progress, &self.world);
        let accepted = self.progress.repairs.accepted.as_ref();
        let descriptions = self.progress.epoch.as_ref().map(|(_, epoch)| &epoch.tools);
        let is_new = |name: &String| accepted.is_none_or(|accepted| !accepted.names.contains(name));
        let has_changed = accepted.map(|accepted| &accepted.descriptions) != descriptions;
        let those = |is_suspect: &dyn Fn(&String) -> bool| {
            Some(offered.iter().filter(|name| is_suspect(name)).cloned().collect::<Vec<_>>())
                .filter(|names| !names.is_empty())
        };
        let names = those(&|name| said.contains(&name.to_lowercase()))
            .or_else(|| those(&is_new))
            .or_else(|| those(&|_| has_changed));
        let Some(names) = names else { return Vec::new() };
        lacking(model, Quirk::PlainPropertyNames).into_iter().chain([Repair::Tools { names }]).collect()
    }
}

fn is_written_by(message: &Message, profile: &ModelProfile) -> bool {
    matches!(message, Message::Assistant { provider, model, .. } if (provider.as_str(), model.as_str()) == split_model(&profile.full_name))
}

fn lacking(model: &ModelProfile, quirk: Quirk) -> Option<Repair> {
    (!model.shape.has(quirk)).then_some(Repair::Quirk { quirk })
}

fn images_in(messages: &[Message], model: &ModelProfile) -> Option<Repair> {
    let digests = messages.iter().flat_map(Message::images).map(Image::digest);
    let digests: BTreeSet<_> =
        digests.filter(|digest| !model.shape.refused_images.contains(digest)).collect();
    (!digests.is_empty() && !model.shape.has(Quirk::NoImages)).then_some(Repair::Images { digests })
}

fn role_order_in(messages: &[Message], model: &ModelProfile) -> Option<Repair> {
    let is_odd = |pair: &[Message]| {
        matches!(pair, [Message::User { .. } | Message::Tool { .. }, Message::User { .. }])
    };
    // The chat API has a tool's images in a person's message.
    let ends_with_images = |message: &Message| {
        model.api == Api::OpenAiChat && matches!(message, Message::Tool { images, .. } if !images.is_empty())
    };
    let is_suspect = messages.windows(2).any(is_odd) || messages.iter().any(ends_with_images);
    (is_suspect && !model.shape.has(Quirk::ReplyBetweenPrompts)).then_some(Repair::RoleOrder)
}

/// The other two APIs have one maker each, whose demands are known.
fn foreign_calls_in(messages: &[Message], model: &ModelProfile) -> impl Iterator<Item = Repair> {
    let is_foreign = |message: &Message| {
        matches!(message, Message::Assistant { calls, .. } if !calls.is_empty())
            && !is_written_by(message, model)
    };
    let is_suspect = model.api == Api::OpenAiChat && messages.iter().any(is_foreign);
    let quirks = [Quirk::ShortCallIds, Quirk::ReasoningContent, Quirk::SignedCalls];
    quirks.into_iter().filter(move |_| is_suspect).filter_map(move |quirk| lacking(model, quirk))
}

fn optional_fields(model: &ModelProfile) -> impl Iterator<Item = Repair> {
    let has_extras = model.clone().repaired([&Repair::Extras]) != *model;
    let asks_for_counts = model.api == Api::OpenAiChat && !model.parameters.contains_key("stream_options");
    let counts = lacking(model, Quirk::NoStreamOptions).filter(|_| asks_for_counts);
    has_extras.then_some(Repair::Extras).into_iter().chain(counts)
}

/// Whether the provider's words point to a repair. They only settle the order, so a word may be missing here.
fn is_named(repair: &Repair, said: &str) -> bool {
    let words: &[&str] = match repair {
        Repair::Images { .. } => &["image", "vision", "multimodal"],
        Repair::RoleOrder => &["role", "alternate"],
        Repair::Quirk { quirk: Quirk::Abridged } => &["token", "too long", "too large", "context"],
        Repair::Quirk { quirk: Quirk::PlainPropertyNames } | Repair::Tools { .. } => {
            &["schema", "propert", "tools"]
        }
        Repair::Quirk { quirk: Quirk::ShortCallIds } => &["call id", "call_id"],
        Repair::Quirk { quirk: Quirk::ReasoningContent } => &["reasoning_content"],
        Repair::Quirk { quirk: Quirk::SignedCalls } => &["signature"],
        Repair::Quirk { quirk: Quirk::NoStreamOptions } => &["stream_options"],
        Repair::Extras => &["effort", "thinking", "cache", "eager", "max_tokens"],
        Repair::Quirk { .. } | Repair::Unknown => &[],
    };
    words.iter().any(|word| said.contains(word))
}

/// Several faults can come at once, and then no one repair works. This joins those that cannot themselves
/// make a request unacceptable, if there is more than one.
fn all_at_once(suspects: &[Repair]) -> Option<Vec<Repair>> {
    let is_safe = |repair: &&Repair| {
        !matches!(
            repair,
            Repair::Quirk { quirk: Quirk::Abridged | Quirk::ReasoningContent | Quirk::SignedCalls }
        )
    };
    Some(suspects.iter().filter(is_safe).cloned().collect::<Vec<_>>()).filter(|repairs| repairs.len() > 1)
}
