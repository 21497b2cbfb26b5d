//! One input can move several sessions of a tree. Their decisions send each other mail until none is left,
//! and are then committed together or not at all.

use std::collections::VecDeque;

use sidekeep_protocol::{Refusal, SessionId};

use crate::{Decision, Input, RecordedInput, Session};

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
        so_far.append(decision);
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
    let mut recorded: Option<RecordedInput> = None;
    while let Some((session, mut decision)) = asked {
        // Mail follows from the first input, so only what its recipients read of the world is added to that.
        for (_, own) in decision.inputs.drain(..) {
            match &mut recorded {
                Some(first) => first.readings.extend(own.readings),
                None => recorded = Some(own),
            }
        }
        mail.extend(decision.mail.drain(..));
        moved.add(session, decision);
        asked = mail.pop_front().map(|(id, input)| ask(&id, &input, &moved)).transpose()?;
    }
    let mut decisions: Vec<_> = moved.0.into_iter().map(|(_, decision)| decision).collect();
    if let Some(first) = decisions.iter_mut().find(|decision| !decision.records.is_empty()) {
        first.inputs.extend(recorded.map(|recorded| (first.records[0].sequence, recorded)));
    }
    Ok(decisions)
}
