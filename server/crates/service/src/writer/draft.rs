//! The reply that is arriving. It is saved as it grows, so that a crash leaves its text readable.

use std::time::{Duration, Instant};

use sidekeep_host::random_id;
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{Draft, ReplyId, SessionId};
use tracing::debug;

use super::Writer;

/// The first words are saved at once, and later ones at most this often.
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Drafting {
    pub draft: Option<Draft>,
    saved_at: Option<Instant>,
    /// Set while there is text that is not saved.
    pub save_at: Option<Instant>,
}

impl Drafting {
    pub fn extend(&mut self, kind: DeltaKind, text: &str) {
        match kind {
            DeltaKind::Reasoning => self.begin().reasoning.push_str(text),
            DeltaKind::Text => {
                self.begin().text.push_str(text);
                self.save_at = Some(self.saved_at.map_or_else(Instant::now, |saved| saved + SAVE_INTERVAL));
            }
        }
    }

    pub fn id(&mut self) -> ReplyId {
        self.begin().reply_id.clone()
    }

    pub fn end(&mut self) {
        *self = Self::default();
    }

    fn begin(&mut self) -> &mut Draft {
        let empty =
            || Draft { reply_id: ReplyId(random_id(12)), text: String::new(), reasoning: String::new() };
        self.draft.get_or_insert_with(empty)
    }
}

impl Writer {
    pub(super) fn save_draft_if_due(&mut self, id: &SessionId) {
        let Some(drafting) = self.sessions.get_mut(id).map(|live| &mut live.drafting) else { return };
        let now = Instant::now();
        if let (Some(_), Some(draft)) = (drafting.save_at.take_if(|due| *due <= now), &drafting.draft) {
            drafting.saved_at = Some(now);
            // The reply's own commit will report a journal that cannot be written.
            self.journal.save_draft(id, draft).unwrap_or_else(|error| debug!(%error, "cannot save a draft"));
        }
    }
}
