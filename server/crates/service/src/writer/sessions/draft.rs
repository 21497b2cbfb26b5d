//! The reply that is arriving. It is saved as it grows, so that a crash leaves its text readable.

use std::time::{Duration, Instant};

use sidekeep_host::random_id;
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{Draft, ReplyId, SessionId};
use tracing::debug;

use super::{LoadedSession, Sessions};

/// The first words are saved at once, and later ones at most this often.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Drafting {
    draft: Option<Draft>,
    saved_at: Option<Instant>,
    /// This is set while there is text that is not saved.
    save_at: Option<Instant>,
}

impl Drafting {
    /// Holds the draft that an earlier service saved.
    pub fn restored(draft: Option<Draft>) -> Self {
        Self { draft, ..Self::default() }
    }

    fn begin(&mut self) -> &mut Draft {
        let empty =
            || Draft { reply_id: ReplyId(random_id(12)), text: String::new(), reasoning: String::new() };
        self.draft.get_or_insert_with(empty)
    }
}

impl LoadedSession {
    pub fn draft(&self) -> Option<&Draft> {
        self.drafting.draft.as_ref()
    }

    pub fn extend_draft(&mut self, kind: DeltaKind, text: &str, now: Instant) {
        let drafting = &mut self.drafting;
        match kind {
            DeltaKind::Reasoning => drafting.begin().reasoning.push_str(text),
            DeltaKind::Text => {
                drafting.begin().text.push_str(text);
                drafting.save_at = Some(drafting.saved_at.map_or(now, |saved| saved + SAVE_INTERVAL));
            }
        }
    }

    /// A reply that was not streamed gets its id here.
    pub fn reply_id(&mut self) -> ReplyId {
        self.drafting.begin().reply_id.clone()
    }

    pub fn end_draft(&mut self) {
        self.drafting = Drafting::default();
    }

    pub fn save_draft_at(&self) -> Option<Instant> {
        self.drafting.save_at
    }
}

impl Sessions {
    pub fn save_draft_if_due(&mut self, id: &SessionId) {
        let Some(drafting) = self.loaded.get_mut(id).map(|loaded| &mut loaded.drafting) else { return };
        let now = self.clock.instant();
        if let (Some(_), Some(draft)) = (drafting.save_at.take_if(|due| *due <= now), &drafting.draft) {
            drafting.saved_at = Some(now);
            // The reply's own commit will report a journal that cannot be written.
            self.journal.save_draft(id, draft).unwrap_or_else(|error| debug!(%error, "cannot save a draft"));
        }
    }
}
