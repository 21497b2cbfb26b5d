//! Carries out what Session Assist's schedule says is due, and commits what comes of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sidekeep_assist::{Job, Schedule, Skip, Step, Wanted};
use sidekeep_domain::Environment;
use sidekeep_engine::Chore;
use sidekeep_protocol::facts::AssistGenerated;
use sidekeep_protocol::methods::GenerateAssist;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, EventId, Record, Refusal, SessionId, limits};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{debug, info};

use super::Writer;
use super::clients::Caller;
use super::commit::{Entry, now};
use super::live::Live;
use crate::workers::Ticket;
use crate::workers::assist::{Commission, Generated, unavailable};

/// Unanswered `generateAssist` requests for one session.
const REQUESTS: usize = 16;

#[derive(Default)]
pub struct Assisting {
    schedule: Schedule<Arc<Environment>, Asker>,
    /// The number of the run's ticket, and what stops the run when it is dropped.
    run: Option<(u64, Option<DropGuard>)>,
}

/// A request, and its repeats.
struct Asker {
    receipt: Option<String>,
    callers: Vec<Caller>,
}

impl Asker {
    fn answer(&mut self, answer: &Answer) {
        self.callers.drain(..).for_each(|caller| caller.answer(answer));
    }
}

impl Assisting {
    pub fn is_pending(&self) -> bool {
        self.schedule.is_pending()
    }

    /// For a session that is gone.
    pub fn abandon(mut self) {
        let gone = Err(Refusal::new(ErrorCode::SessionNotFound, "the session was deleted meanwhile"));
        self.schedule.askers().for_each(|asker| asker.answer(&gone));
    }
}

impl Live {
    /// Comes while the environment of a turn that `records` end is still at hand.
    pub fn schedule_assist(&mut self, records: &[Record]) {
        let keys = |turn: Option<&_>| self.environments.of(turn).clone();
        self.assisting.schedule.observe(&self.session, records, keys, Instant::now());
    }
}

impl Writer {
    pub(super) fn time_to_assist(&self, live: &Live) -> Option<Duration> {
        live.assisting.schedule.time_to_step(&self.settings.config.settings.assist, Instant::now())
    }

    pub(super) fn step_assist(&mut self, id: &SessionId) {
        self.refresh_settings();
        let Some(Live { assisting, .. }) = self.sessions.get_mut(id) else { return };
        match assisting.schedule.step(&self.settings.config.settings.assist, Instant::now()) {
            Some(Step::Start(job, wanted)) => self.start_assist(id, job, wanted),
            Some(Step::Abort(asker, why)) => {
                info!(session = %id, "recap aborted: {why}");
                assisting.run.iter_mut().for_each(|(_, stop)| *stop = None);
                asker.into_iter().for_each(|mut asker| asker.answer(&Err(unavailable(why))));
            }
            Some(Step::Drop(asker, why)) => {
                debug!(session = %id, "no recap: {why}");
                asker.into_iter().for_each(|mut asker| asker.answer(&Err(unavailable(why))));
            }
            None => {}
        }
    }

    pub(super) fn demand_assist(
        &mut self,
        caller: Caller,
        request: GenerateAssist,
        environment: Arc<Environment>,
        receipt: Option<&str>,
    ) {
        let answer = match self.answer_to_assist(&request) {
            Ok(answer) => answer,
            Err(refusal) => return caller.answer(&Err(refusal)),
        };
        let Some(live) = self.sessions.get_mut(&request.session_id) else { return };
        let (schedule, caller) = (&mut live.assisting.schedule, caller.step_aside());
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

    pub(super) fn conclude_assist(&mut self, ticket: &Ticket, result: Result<Generated, Refusal>) {
        let id = &ticket.session;
        let Some(Live { assisting, .. }) = self.sessions.get_mut(id) else { return };
        if assisting.run.take_if(|(number, _)| *number == ticket.number).is_none() {
            return;
        }
        let (asker, answer) = assisting.schedule.finish();
        let receipt = asker.as_ref().and_then(|asker| asker.receipt.as_deref());
        let written =
            answer.map_err(unavailable).and_then(|answer| self.write_assist(id, answer, result?, receipt));
        match &written {
            Ok(_) => info!(session = %id, "recap written"),
            Err(refusal) => info!(session = %id, "{}", refusal.message),
        }
        asker.into_iter().for_each(|mut asker| asker.answer(&written));
    }

    fn answer_to_assist(&mut self, request: &GenerateAssist) -> Result<EventId, Refusal> {
        Refusal::check_size("model", request.model.as_deref().unwrap_or_default(), limits::LABEL)?;
        let answer = sidekeep_assist::last_answer(&self.live(&request.session_id)?.session);
        self.settings.fault.clone().map_or(answer.map_err(unavailable), Err)
    }

    fn start_assist(&mut self, id: &SessionId, job: Job<Arc<Environment>>, wanted: Wanted) {
        let Some(live) = self.sessions.get_mut(id) else { return };
        self.jobs_started += 1;
        let (number, stop) = (self.jobs_started, CancellationToken::new());
        live.assisting.run = Some((number, Some(stop.clone().drop_guard())));
        let commission = Commission {
            through: live.session.sequence(),
            wanted,
            requested_model: job.model,
            session_model: live.session.summary().model.unwrap_or_default(),
        };
        let assignment = self.assignment(Ticket { session: id.clone(), number }, job.keys, stop);
        self.workers.assist(assignment, commission);
    }

    /// Nothing can come between these checks and the commit, since this is the one writer.
    fn write_assist(
        &mut self,
        id: &SessionId,
        for_message_id: EventId,
        Generated { advice, asked, model, usage }: Generated,
        receipt: Option<&str>,
    ) -> Answer {
        self.refresh_settings();
        let enabled = Wanted::from(&self.settings.config.settings.assist);
        let (recap, suggestion) = advice.fields(asked, enabled).map_err(unavailable)?;
        let chore = Chore::Assist(AssistGenerated { for_message_id, recap, suggestion, model, usage });
        let mut session = self.sessions[id].session.clone();
        let decision = sidekeep_engine::keep_house(&session, chore, now())?;
        session.apply(decision.records.first().ok_or_else(|| unavailable(Skip::Overtaken))?);
        let result = to_raw(&session.assist());
        self.commit(vec![Entry::new(&decision, receipt, &result)]).map(|()| result)
    }
}
