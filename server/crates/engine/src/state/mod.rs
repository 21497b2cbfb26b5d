//! A session's state: a fold of its events.

mod conversation;
mod progress;
mod repetition;
mod turn;

pub(crate) use conversation::Conversation;
pub(crate) use progress::{Progress, Queued};
use sidekeep_domain::Message;
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Record, Sequence, SessionId, Timestamp, TurnId};
pub(crate) use turn::{Hold, PendingCall, Turn};

/// Two folds of the same events. A decision copies the small one and only reads the large one, so its
/// cost does not grow with the session.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub(crate) id: SessionId,
    pub(crate) progress: Progress,
    pub(crate) conversation: Conversation,
}

impl Session {
    /// The state before the first event.
    pub fn new(id: SessionId) -> Self {
        Self { id, progress: Progress::default(), conversation: Conversation::default() }
    }

    pub fn apply(&mut self, record: &Record) {
        self.progress.apply(record);
        self.conversation.apply(record);
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn sequence(&self) -> Sequence {
        self.progress.sequence
    }

    /// The current epoch, and the event that began it.
    pub fn epoch(&self) -> Option<(Sequence, &ContextEpoch)> {
        self.progress.epoch.as_ref().map(|(sequence, epoch)| (*sequence, epoch))
    }

    /// Within an epoch, these only grow.
    pub fn messages(&self) -> &[Message] {
        self.conversation.messages()
    }

    pub fn open_turn(&self) -> Option<&TurnId> {
        self.progress.turn.as_ref().map(|turn| &turn.id)
    }

    /// The open turn, then the queued ones.
    pub fn unfinished_turns(&self) -> impl Iterator<Item = &TurnId> {
        self.open_turn().into_iter().chain(self.progress.queue.iter().map(|queued| &queued.turn))
    }

    /// The id that a prompt would get now, if it made a turn of its own.
    pub fn next_turn(&self) -> TurnId {
        TurnId::new(&self.id, self.sequence().next())
    }

    pub fn is_paused(&self) -> bool {
        self.progress.turn.as_ref().is_some_and(Turn::is_paused)
    }

    /// When `Input::Deadline` is next due.
    pub fn deadline(&self) -> Option<Timestamp> {
        let open = self.progress.turn.as_ref().and_then(Turn::live_deadline);
        self.progress.queue.iter().filter_map(|queued| queued.deadline).chain(open).min()
    }
}
