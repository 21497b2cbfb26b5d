//! Carries out what Session Assist's schedule says is due, and commits what comes of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use sidekeep_assist::{Job, Schedule, Skip, Step, Wanted};
use sidekeep_domain::Environment;
use sidekeep_protocol::facts::AssistGenerated;
use sidekeep_protocol::methods::GenerateAssist;
use sidekeep_protocol::rpc::Answer;
use sidekeep_protocol::{ErrorCode, EventId, Refusal, SessionId, limits};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{debug, info};

use super::assignment::assignment;
use super::clients::Caller;
use super::context::Context;
use super::sessions::{Committed, Sessions};
use crate::executor::{AssistTask, Generated, Task, Ticket, assist_unavailable};

/// The most unanswered `generateAssist` requests that one session may have.
const REQUESTS: usize = 16;

/// The recaps that are being made or are due, in the loaded sessions.
#[derive(Default)]
pub struct AssistRuns {
    by_session: BTreeMap<SessionId, SessionAssist>,
    /// The number of the last ticket.
    started: u64,
}

#[derive(Default)]
struct SessionAssist {
    schedule: Schedule<Arc<Environment>, Asker>,
    run: Option<Run>,
}

struct Run {
    number: u64,
    /// Dropping this stops the run.
    stop: Option<DropGuard>,
}

/// Whoever waits for the answer to one request, which may have been sent several times.
struct Asker {
    receipt: Option<String>,
    callers: Vec<Caller>,
}

impl Asker {
    fn answer(&mut self, answer: &Answer) {
        self.callers.drain(..).for_each(|caller| caller.answer(answer));
    }
}

impl AssistRuns {
    /// Whether the session must stay loaded for a recap.
    pub fn is_pending(&self, id: &SessionId) -> bool {
        self.by_session.get(id).is_some_and(|assist| assist.schedule.is_pending())
    }

    pub fn is_any_pending(&self) -> bool {
        self.by_session.values().any(|assist| assist.schedule.is_pending())
    }

    pub fn observe(&mut self, commit: &Committed, context: &Context) {
        let schedule = &mut self.by_session.entry(commit.session.id().clone()).or_default().schedule;
        let keys = |turn: Option<&_>| commit.environment(turn).clone();
        schedule.observe(&commit.session, &commit.records, keys, context.clock.instant());
    }

    /// Only a deleted session can still have requests, since another stays loaded for them.
    pub fn forget(&mut self, id: &SessionId) {
        let Some(mut assist) = self.by_session.remove(id) else { return };
        let gone = Err(Refusal::new(ErrorCode::SessionNotFound, "the session was deleted meanwhile"));
        assist.schedule.askers().for_each(|asker| asker.answer(&gone));
    }

    pub fn time_to_step(&self, id: &SessionId, context: &Context) -> Option<Duration> {
        self.by_session
            .get(id)?
            .schedule
            .time_to_step(&context.config().settings.assist, context.clock.instant())
    }

    pub fn step(&mut self, id: &SessionId, sessions: &Sessions, context: &mut Context) {
        context.refresh_settings();
        let Some(assist) = self.by_session.get_mut(id) else { return };
        match assist.schedule.step(&context.config().settings.assist, context.clock.instant()) {
            Some(Step::Start(job, wanted)) => {
                self.started += 1;
                let (number, stop) = (self.started, CancellationToken::new());
                assist.run = Some(Run { number, stop: Some(stop.clone().drop_guard()) });
                let session = sessions[id].session();
                let task = AssistTask {
                    through: session.sequence(),
                    wanted,
                    requested_model: job.model,
                    session_model: session.summary().model.unwrap_or_default(),
                };
                let ticket = Ticket { session: id.clone(), number };
                context
                    .executor
                    .start(assignment(ticket, job.keys, stop, sessions, context), Task::Assist(task));
            }
            Some(Step::Abort(asker, why)) => {
                info!(session = %id, "recap aborted: {why}");
                assist.run.iter_mut().for_each(|run| drop(run.stop.take()));
                asker.into_iter().for_each(|mut asker| asker.answer(&Err(assist_unavailable(why))));
            }
            Some(Step::Drop(asker, why)) => {
                debug!(session = %id, "no recap: {why}");
                asker.into_iter().for_each(|mut asker| asker.answer(&Err(assist_unavailable(why))));
            }
            None => {}
        }
    }

    /// Takes a `generateAssist` request, which is answered when its run ends.
    pub fn demand(
        &mut self,
        caller: Caller,
        request: GenerateAssist,
        environment: Arc<Environment>,
        receipt: Option<&str>,
        sessions: &mut Sessions,
        context: &Context,
    ) {
        let answer = match answer_to_recap(&request, sessions, context) {
            Ok(answer) => answer,
            Err(refusal) => return caller.answer(&Err(refusal)),
        };
        let schedule = &mut self.by_session.entry(request.session_id).or_default().schedule;
        let caller = caller.unblock();
        if schedule.askers().map(|asker| asker.callers.len()).sum::<usize>() >= REQUESTS {
            let message = format!("this session already has {REQUESTS} unanswered requests for a recap");
            return caller
                .answer(&Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", REQUESTS)));
        }
        let is_repeated = |asker: &&mut Asker| receipt.is_some() && asker.receipt.as_deref() == receipt;
        if let Some(first) = schedule.askers().find(is_repeated) {
            return first.callers.push(caller);
        }
        let asker = Asker { receipt: receipt.map(str::to_owned), callers: vec![caller] };
        schedule.demand(asker, Job { answer, model: request.model, keys: environment });
    }

    pub fn finish(
        &mut self,
        ticket: &Ticket,
        result: Result<Generated, Refusal>,
        sessions: &mut Sessions,
        context: &mut Context,
    ) {
        let id = &ticket.session;
        let Some(assist) = self.by_session.get_mut(id) else { return };
        if assist.run.take_if(|run| run.number == ticket.number).is_none() {
            return;
        }
        let (asker, answer) = assist.schedule.finish();
        let receipt = asker.as_ref().and_then(|asker| asker.receipt.as_deref());
        // Nothing can come between these checks and the commit, since this is the one writer.
        let written = answer.map_err(assist_unavailable).and_then(|for_message_id| {
            let Generated { advice, asked, model, usage } = result?;
            context.refresh_settings();
            let enabled = Wanted::from(&context.config().settings.assist);
            let enabled = if asker.is_some() { enabled.when_asked() } else { enabled };
            let (recap, suggestion) = advice.fields(asked, enabled).map_err(assist_unavailable)?;
            let generated = AssistGenerated { for_message_id, recap, suggestion, model, usage };
            sessions.record_assist(id, generated, receipt)?.ok_or_else(|| assist_unavailable(Skip::Overtaken))
        });
        match &written {
            Ok(_) => info!(session = %id, "recap written"),
            Err(refusal) => info!(session = %id, "{}", refusal.message),
        }
        asker.into_iter().for_each(|mut asker| asker.answer(&written));
    }
}

/// Finds the model's answer that the requested recap is to speak of.
fn answer_to_recap(
    request: &GenerateAssist,
    sessions: &mut Sessions,
    context: &Context,
) -> Result<EventId, Refusal> {
    Refusal::check_size("model", request.model.as_deref().unwrap_or_default(), limits::LABEL)?;
    let answer = sidekeep_assist::last_answer(sessions.load(&request.session_id)?.session());
    context.settings.check().and(answer.map_err(assist_unavailable))
}
