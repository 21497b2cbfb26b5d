//! What has changed since the recording, or was left unchecked, without being a difference.

use std::collections::BTreeSet;

use sidekeep_domain::{ToolSpec, digest};
use sidekeep_engine::SYSTEM_PROMPT;
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Sequence, SessionId};

use crate::Blobs;
use crate::compare::Rewording;

pub const OTHER_PROMPT: &str = "The recorded system prompt is not today's built-in one.";
pub const LATER_RELEASE: &str = "Events from a later release were passed over.";
pub const ABSENT_NODES: &str =
    "What happened while subsessions of the session that this was forked from ran was passed over.";
pub const CUT_BY_A_FORK: &str = "A decision that a fork cut in two was passed over.";

/// A note quotes this many characters of a sentence.
const QUOTED: usize = 120;

#[derive(Default)]
pub struct Notes {
    sentences: BTreeSet<String>,
    reworded_events: Tally,
    reworded_requests: Tally,
}

/// It counts cases of one kind, and describes the first.
#[derive(Default)]
struct Tally {
    count: u64,
    first: String,
}

impl Notes {
    pub fn add(&mut self, sentence: impl Into<String>) {
        self.sentences.insert(sentence.into());
    }

    pub fn add_missing_value(&mut self, name: &str) {
        self.add(format!(
            "Today's engine consults `{name:.QUOTED$}` where the recording has none, so it got the default."
        ));
    }

    pub fn add_reworded_event(&mut self, session: &SessionId, sequence: Sequence, words: &Rewording) {
        let Rewording { recorded, today } = words;
        self.reworded_events.add(|| {
            format!(
                "event {sequence} of session {session}: \"{recorded:.QUOTED$}\" is now \"{today:.QUOTED$}\""
            )
        });
    }

    pub fn add_reworded_request(&mut self, session: &SessionId, reply: Sequence) {
        self.reworded_requests.add(|| format!("the one for event {reply} of session {session}"));
    }

    /// The recorded replies answered the recorded system prompt and descriptions, so a replay uses those. A
    /// model might reply otherwise to today's.
    pub fn add_for_epoch(&mut self, epoch: &ContextEpoch, blobs: &Blobs) {
        if epoch.system != digest(SYSTEM_PROMPT.trim_end().as_bytes()) {
            self.add(OTHER_PROMPT);
        }
        let specs =
            blobs.get(&epoch.tools).and_then(|bytes| serde_json::from_slice::<Vec<ToolSpec>>(bytes).ok());
        for recorded in specs.into_iter().flatten() {
            let Some(today) = sidekeep_tools::catalog().named(&recorded.name).map(|tool| &tool.spec) else {
                continue;
            };
            // What the engine adds from the settings, such as the roles, follows a tool's own description.
            if !recorded.description.starts_with(&today.description)
                || recorded.parameters != today.parameters
            {
                self.add(format!("The tool `{}` is described differently today.", recorded.name));
            }
        }
    }

    pub fn into_sentences(mut self) -> BTreeSet<String> {
        self.sentences.extend(self.reworded_events.sentence("Events that are worded differently today"));
        let requests = "Requests with the same messages, but other words or another encoding today";
        self.sentences.extend(self.reworded_requests.sentence(requests));
        self.sentences
    }
}

impl Tally {
    fn add(&mut self, describe: impl FnOnce() -> String) {
        if self.count == 0 {
            self.first = describe();
        }
        self.count += 1;
    }

    fn sentence(&self, subject: &str) -> Option<String> {
        (self.count > 0).then(|| format!("{subject}: {}. The first is {}.", self.count, self.first))
    }
}
