//! What another thread reads of a session, so that the writer need not.

use sidekeep_engine::Conversation;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::{Sequence, SessionId};

use super::{LoadedSession, Sessions};
use crate::past::{self, Loaded};
use crate::writer::context::Context;

pub struct Wanted {
    id: SessionId,
    state: bool,
    conversation: bool,
}

pub struct Preload {
    id: SessionId,
    through: Sequence,
    state: Option<Loaded>,
    conversation: Option<Conversation>,
}

impl Preload {
    pub fn read(journal: &Journal, Wanted { id, state, conversation }: Wanted) -> Result<Self, Error> {
        let through = journal.last_sequence(&id)?;
        let state = state.then(|| past::load(journal, &id, through)).transpose()?;
        let conversation = conversation.then(|| past::conversation(journal, &id, through)).transpose()?;
        Ok(Self { id, through, state, conversation })
    }
}

impl Sessions {
    /// Says what of a session is neither in memory nor quick to read, if anything.
    pub fn slow_to_load(&self, id: &SessionId, with_conversation: bool) -> Option<Wanted> {
        let loaded = self.loaded.get(id);
        let state = loaded.is_none() && past::is_slow_to_load(&self.journal, id, Sequence(u64::MAX));
        let conversation = with_conversation && !loaded.is_some_and(LoadedSession::has_its_conversation);
        (state || conversation).then(|| Wanted { id: id.clone(), state, conversation })
    }

    /// Asks for the conversation of a loaded session that lacks it, if that is slow to read.
    pub fn slow_conversation(&self, id: &SessionId) -> Option<Wanted> {
        let lacks_it = !self.loaded.get(id)?.has_its_conversation();
        (lacks_it && past::is_conversation_slow_to_load(&self.journal, id)).then(|| Wanted {
            id: id.clone(),
            state: false,
            conversation: true,
        })
    }

    /// It is of no use if the session has been loaded and unloaded meanwhile, or has moved on.
    pub fn take_preload(&mut self, Preload { id, through, state, conversation }: Preload, context: &Context) {
        if self.journal.last_sequence(&id).ok() != Some(through) {
            return;
        }
        if let Some(state) = state.filter(|_| !self.loaded.contains_key(&id)) {
            self.keep_loaded(state).ok();
        }
        if let Some(mut conversation) = conversation
            && self.load(&id).is_ok()
            && let Some(loaded) = self.loaded.get_mut(&id).filter(|loaded| !loaded.has_its_conversation())
            // Loading may have added a report and a checkpoint.
            && self.journal.each(&id, through, Sequence(u64::MAX), |record| conversation.apply(record)).is_ok()
        {
            loaded.keep_conversation(conversation, &self.journal, context);
        }
    }
}
