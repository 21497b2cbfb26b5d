//! Does long reads on another thread. The writer takes other messages meanwhile, and goes on where it left off.

use sidekeep_protocol::link::Reattach;
use sidekeep_protocol::{Assist, Refusal, SessionId};

use super::Writer;
use super::clients::Caller;
use super::sessions::Preload;
use crate::executor::Errand;
use crate::inbox::Message;
use crate::past;
use crate::reader::Reader;
use crate::request::Call;

impl Writer {
    /// Anything may have happened between the two, so `then` must check what it relies on.
    pub(super) fn read_aside<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.context.executor.run_errand(Errand::Read(Box::new(move |reader: &Reader| {
            let result = read(reader);
            Message::Read(Box::new(move |writer: &mut Self| then(writer, result)))
        })));
    }

    /// Reads what is slow to load of the call's session first. The caller's later requests wait, and so keep their order.
    pub(super) fn load_and_answer(&mut self, caller: Caller, call: Call) {
        let wanted = |id: &SessionId| self.sessions.slow_to_load(id, call.request.needs_the_conversation());
        let Some(wanted) = call.session.as_ref().and_then(wanted) else { return self.answer(caller, call) };
        let read = move |reader: &Reader| reader.read(|journal| Preload::read(journal, wanted));
        self.read_aside(read, move |writer, preload| {
            // The request meets a failure again, and knows what to make of it.
            if let Ok(preload) = preload {
                writer.sessions.take_preload(preload, &writer.context);
            }
            writer.answer(caller, call);
        });
    }

    /// Reads the slow conversations of these loaded sessions first. If none is slow, it goes on at once.
    pub(super) fn with_conversations(
        &mut self,
        ids: &[SessionId],
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let wanted: Vec<_> = ids.iter().filter_map(|id| self.sessions.slow_conversation(id)).collect();
        if wanted.is_empty() {
            return then(self);
        }
        let read = move |reader: &Reader| {
            // The decision meets a failure again, and knows what to make of it.
            let read = |wanted| reader.read(|journal| Preload::read(journal, wanted)).ok();
            wanted.into_iter().filter_map(read).collect::<Vec<_>>()
        };
        self.read_aside(read, move |writer, preloads| {
            preloads.into_iter().for_each(|preload| writer.sessions.take_preload(preload, &writer.context));
            then(writer);
        });
    }

    /// The client's cursor may be far from any snapshot, and the state there says which recap the client shows.
    pub(super) fn reattach(&mut self, caller: Caller, reattach: Reattach) {
        let (id, cursor) = (reattach.session_id.clone(), reattach.after_sequence);
        let then = move |writer: &mut Self, shown: Result<Option<Assist>, Refusal>| {
            let Self { clients, sessions, .. } = writer;
            let answer =
                shown.and_then(|shown| clients.reattach(caller.client(), &reattach, shown, sessions));
            caller.answer(&answer);
        };
        if past::is_slow_to_load(self.sessions.journal(), &id, cursor) {
            let read = move |reader: &Reader| {
                reader.read(|journal| Ok(past::load(journal, &id, cursor)?.session.assist()))
            };
            return self.read_aside(read, then);
        }
        let loaded = past::load(self.sessions.journal(), &id, cursor);
        let shown =
            loaded.map(|loaded| loaded.session.assist()).map_err(|error| self.sessions.unreadable(error));
        then(self, shown);
    }
}
