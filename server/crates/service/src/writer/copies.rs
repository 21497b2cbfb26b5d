//! Sees forks and imports through, from the request over their slices to the answer.

use std::collections::VecDeque;

use sidekeep_journal::{Error, Journal, SessionCopy};
use sidekeep_protocol::methods::Fork;
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::Writer;
use super::clients::Caller;
use super::sessions::{Original, PreparedFork};
use crate::past;
use crate::reader::Reader;

/// The copies that are under way. They take turns, so that a short one need not wait for a long one.
pub type Copies = VecDeque<PendingCopy>;

pub struct PendingCopy {
    original: Original,
    /// There is one for each new session.
    copies: Vec<SessionCopy>,
    receipt: Option<String>,
    /// Those who repeat the request meanwhile get the same answer.
    callers: Vec<Caller>,
}

impl Writer {
    pub(super) fn fork(&mut self, caller: Caller, fork: Fork, receipt: Option<&str>) {
        let Fork { session_id: from, at_sequence, title } = fork;
        let at = match self.sessions.check_fork(&from, at_sequence) {
            Ok(at) => at,
            Err(refusal) => return caller.answer(&Err(refusal)),
        };
        let id = (self.context.new_session_id)();
        let receipt = receipt.map(str::to_owned);
        let prepare = move |reader: &Reader| -> Result<Original, Refusal> {
            let session = reader.read(|journal| past::load(journal, &from, at))?.session.copied_as(id);
            let sessions = reader.read(Journal::sessions)?;
            let titles = sessions.into_iter().map(|other| other.title).collect();
            let share =
                || reader.note_copy(session.id()).and_then(|()| reader.versions.share([&from], session.id()));
            reader.versions.folder().exists().then(share).transpose().map_err(|error| {
                reader.settle_copy(session.id());
                let message = format!("cannot share the files that undo needs: {error}");
                Refusal::new(ErrorCode::UndoUnavailable, message)
            })?;
            Ok(Original::Fork(Box::new(PreparedFork { from, title, titles, session })))
        };
        self.read_aside(prepare, move |writer, original| match original {
            Ok(original) => writer.begin_copy(caller, original, receipt.as_deref()),
            Err(refusal) => caller.answer(&Err(refusal)),
        });
    }

    pub(super) fn begin_copy(&mut self, caller: Caller, original: Original, receipt: Option<&str>) {
        let is_the_same = |copy: &&mut PendingCopy| receipt.is_some() && copy.receipt.as_deref() == receipt;
        if let Some(first) = self.copies.iter_mut().find(is_the_same) {
            first.callers.push(caller);
        } else if let Some(answer) = self.sessions.first_answer(receipt) {
            caller.answer(&answer);
        } else {
            match self.sessions.begin_copies(&original) {
                Ok(copies) => {
                    let receipt = receipt.map(str::to_owned);
                    return self.copies.push_back(PendingCopy {
                        original,
                        copies,
                        receipt,
                        callers: vec![caller],
                    });
                }
                Err(refusal) => caller.answer(&Err(refusal)),
            }
        }
        self.drop_aside(original);
    }

    pub(super) fn copy_a_slice(&mut self) {
        let Some(mut pending) = self.copies.pop_front() else { return };
        let PendingCopy { original, copies, receipt, .. } = &mut pending;
        let answer = match copies.iter_mut().find(|copy| !copy.is_whole()) {
            Some(copy) => match self.sessions.copy_slice(original, copy) {
                Ok(()) => return self.copies.push_back(pending),
                Err(refusal) => Err(refusal),
            },
            None => {
                self.context.refresh_settings();
                self.sessions.admit_copies(original, copies, receipt.as_deref(), &self.context)
            }
        };
        self.end_copy(pending, &answer);
    }

    /// An unfinished fork holds the text of its original, so it must be swept with that.
    pub(super) fn give_up_forks_of(&mut self, deleted: &SessionId) {
        let is_of_it =
            |copy: &PendingCopy| matches!(&copy.original, Original::Fork(fork) if fork.from == *deleted);
        let (given_up, others): (Copies, Copies) =
            std::mem::take(&mut self.copies).into_iter().partition(is_of_it);
        self.copies = others;
        let refusal = Err(self.sessions.unreadable(Error::NoSession(deleted.clone())));
        given_up.into_iter().for_each(|copy| self.end_copy(copy, &refusal));
    }

    fn end_copy(&mut self, PendingCopy { original, callers, .. }: PendingCopy, answer: &Answer) {
        if answer.is_err() {
            self.deletions.sweep();
        }
        callers.into_iter().for_each(|caller| caller.answer(answer));
        self.drop_aside(original);
    }

    /// Frees an import's scratch journal, and the versions of a copy that came to nothing.
    fn drop_aside(&self, original: Original) {
        let close = move |reader: &Reader| match original {
            Original::Fork(fork) => reader.settle_copy(fork.session.id()),
            Original::Import(staged) => staged.close(reader),
        };
        self.read_aside(close, |_, ()| ());
    }
}
