//! Answers the proxies of running commands. Each verdict is in the journal before its command hears it.

use sidekeep_engine::{HostVerdict, Input};
use sidekeep_network::{Request, Slip, Wish};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Access;

use super::context::Context;
use super::sessions::Sessions;

#[derive(Default)]
pub struct HostRequests {
    waiting: Vec<Slip>,
}

impl HostRequests {
    /// Takes up all the slips in the mailbox, also those that an earlier service left.
    pub fn collect(&mut self, sessions: &mut Sessions, context: &mut Context) {
        // Until then, the sessions whose commands run have not been loaded.
        if context.reader.is_awake() {
            self.waiting = context.loopbacks.mailbox().slips();
            self.settle_where(|_| true, sessions, context);
        }
    }

    /// Answers what can be answered now that the session has changed.
    pub fn settle(&mut self, id: &SessionId, sessions: &mut Sessions, context: &mut Context) {
        self.settle_where(|request| request.session == *id, sessions, context);
    }

    fn settle_where(
        &mut self,
        is_due: impl Fn(&Request) -> bool,
        sessions: &mut Sessions,
        context: &mut Context,
    ) {
        for slip in std::mem::take(&mut self.waiting) {
            match is_due(&slip.request).then(|| answer(&slip.request, sessions, context)).flatten() {
                Some(answer) => slip.answer(&answer),
                None => self.waiting.push(slip),
            }
        }
    }
}

fn answer(request: &Request, sessions: &mut Sessions, context: &mut Context) -> Option<Result<(), String>> {
    let Request { session, id, wish } = request;
    let (access, input) = match wish.clone() {
        Wish::Host(host) => (Access::Host { host: host.clone() }, Input::Reach { id: id.clone(), host }),
        Wish::Credential(name) => {
            (Access::Credential { name: name.clone() }, Input::UseCredential { id: id.clone(), name })
        }
    };
    let judge = |sessions: &Sessions| match sessions.get(session) {
        Some(loaded) if loaded.needs_recovery() => HostVerdict::Waits,
        Some(loaded) => loaded.session().judge_wish(id, &access),
        None => HostVerdict::Moot,
    };
    if !matches!(judge(sessions), HostVerdict::Waits | HostVerdict::Moot)
        && let Err(refusal) = sessions.decide(session, &input, None, context)
    {
        return Some(Err(refusal.message));
    }
    let verdict = judge(sessions);
    // A refused host is an event, by which the engine ends the child blocked. A refused credential has none.
    if let (HostVerdict::Blocked, Wish::Credential(name)) = (&verdict, wish) {
        std::fs::write(context.scratch(session).refused_credential(), name).ok();
    }
    verdict.answer()
}
