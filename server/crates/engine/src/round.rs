//! One input can move several sessions of a tree. Their decisions send each other mail until none is left,
//! and are then committed together or not at all.

use std::collections::VecDeque;

use sidekeep_protocol::{Refusal, SessionId};

use crate::{Decision, Input, Session};

/// The sessions that a round has moved, as they will be once it is committed.
#[derive(Default)]
pub struct Moved(Vec<(Session, Decision)>);

impl Moved {
    pub fn session(&self, id: &SessionId) -> Option<&Session> {
        self.0.iter().map(|(session, _)| session).find(|session| session.id() == id)
    }

    fn add(&mut self, mut session: Session, decision: Decision) {
        decision.records.iter().for_each(|record| session.apply(record));
        let Some((known, so_far)) = self.0.iter_mut().find(|(known, _)| known.id() == session.id()) else {
            return self.0.push((session, decision));
        };
        *known = session;
        so_far.records.extend(decision.records);
        so_far.blobs.extend(decision.blobs);
        so_far.summary = decision.summary;
        so_far.spawned = so_far.spawned.take().or(decision.spawned);
    }
}

/// Gives one decision for each session that was asked, the first being that of `id`.
///
/// `ask` passes an input to `decide`, and returns the session that it used too. It must take that session,
/// and its root, from `Moved` where they are there. `Input::begins_a_session` says when one is new.
pub fn settle(
    id: &SessionId,
    input: &Input,
    mut ask: impl FnMut(&SessionId, &Input, &Moved) -> Result<(Session, Decision), Refusal>,
) -> Result<Vec<Decision>, Refusal> {
    let (mut moved, mut mail) = (Moved::default(), VecDeque::new());
    let mut asked = Some(ask(id, input, &moved)?);
    while let Some((session, mut decision)) = asked {
        mail.extend(decision.mail.drain(..));
        moved.add(session, decision);
        asked = mail.pop_front().map(|(id, input)| ask(&id, &input, &moved)).transpose()?;
    }
    Ok(moved.0.into_iter().map(|(_, decision)| decision).collect())
}
