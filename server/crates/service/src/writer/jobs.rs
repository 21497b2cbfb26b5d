//! The work that has been started, and the results that are not yet committed.

use std::collections::BTreeMap;

use sidekeep_engine::{Input, Standing, Work};
use sidekeep_protocol::SessionId;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::executor::{Task, Ticket};

#[derive(Default)]
pub struct Jobs {
    by_session: BTreeMap<SessionId, Vec<RunningJob>>,
    /// The number of the last ticket.
    started: u64,
}

/// A job stays listed until its result is committed, so a failed commit cannot make it run again.
struct RunningJob {
    number: u64,
    work: Work,
    stop: CancellationToken,
    /// A started call learns of its answers through this.
    standing: Option<watch::Sender<Standing>>,
    /// The call's question, until it is committed.
    ask: Option<Input>,
    result: Option<Input>,
}

/// How a piece of work begins.
pub enum Start {
    /// A worker must carry it out.
    Task(Box<Task>),
    /// It needs no worker, and this is its result.
    Done(Box<Input>),
}

impl From<Task> for Start {
    fn from(task: Task) -> Self {
        Self::Task(Box::new(task))
    }
}

impl From<Input> for Start {
    fn from(result: Input) -> Self {
        Self::Done(Box::new(result))
    }
}

impl RunningJob {
    /// Passes on to the worker what has changed about its work.
    fn follow(&self, work: Work) {
        if work.should_stop() {
            self.stop.cancel();
        }
        if let (Work::Perform { standing, .. }, Some(shared)) = (work, &self.standing)
            && *shared.borrow() != standing
        {
            shared.send_replace(standing);
        }
    }
}

impl Jobs {
    /// Lists a job that is about to start. The token tells its worker to stop.
    pub fn add(&mut self, id: &SessionId, work: Work) -> (Ticket, CancellationToken) {
        self.started += 1;
        let (number, stop) = (self.started, CancellationToken::new());
        if work.should_stop() {
            stop.cancel();
        }
        let job = RunningJob { number, work, stop: stop.clone(), standing: None, ask: None, result: None };
        self.by_session.entry(id.clone()).or_default().push(job);
        (Ticket { session: id.clone(), number }, stop)
    }

    /// Stops and forgets each job that is not among the `wanted` work.
    pub fn abandon_unwanted(&mut self, id: &SessionId, wanted: &[Work]) {
        let Some(jobs) = self.by_session.get_mut(id) else { return };
        for job in jobs.extract_if(.., |job| !wanted.iter().any(|work| work.is_same(&job.work))) {
            job.stop.cancel();
        }
    }

    /// Stops what should stop, and returns the part of the `wanted` work that has not been started.
    pub fn reconcile(&mut self, id: &SessionId, wanted: Vec<Work>) -> Vec<Work> {
        self.abandon_unwanted(id, &wanted);
        let mut missing = Vec::new();
        for work in wanted {
            match self.of(id).iter().find(|job| job.work.is_same(&work)) {
                Some(job) => job.follow(work),
                None => missing.push(work),
            }
        }
        missing
    }

    pub fn has_any(&self, id: &SessionId) -> bool {
        !self.of(id).is_empty()
    }

    pub fn has_a_reply(&self, id: &SessionId) -> bool {
        self.of(id).iter().any(|job| matches!(job.work, Work::Reply { .. }))
    }

    /// Whether the ticket's job is still wanted, and has not ended.
    pub fn is_running(&self, ticket: &Ticket) -> bool {
        self.of(&ticket.session).iter().any(|job| job.number == ticket.number && job.result.is_none())
    }

    pub fn keep_result(&mut self, ticket: &Ticket, result: Input) {
        if let Some(job) = self.get_mut(ticket) {
            job.result = Some(result);
        }
    }

    /// Gives a started call's worker its standing, which `reconcile` then keeps up to date.
    pub fn share_standing(&mut self, ticket: &Ticket, standing: Standing) -> watch::Receiver<Standing> {
        let (sender, receiver) = watch::channel(standing);
        if let Some(job) = self.get_mut(ticket) {
            job.standing = Some(sender);
        }
        receiver
    }

    pub fn keep_ask(&mut self, ticket: &Ticket, ask: Input) {
        if let Some(job) = self.get_mut(ticket) {
            job.ask = Some(ask);
        }
    }

    /// Takes the question of the session's started call. If it cannot be committed, the caller must keep it again.
    pub fn take_ask(&mut self, id: &SessionId) -> Option<(Ticket, Input)> {
        let mut jobs = self.by_session.get_mut(id)?.iter_mut();
        let (number, ask) = jobs.find_map(|job| Some((job.number, job.ask.take()?)))?;
        Some((Ticket { session: id.clone(), number }, ask))
    }

    /// Takes the first result that is not yet committed. The caller must keep it again, or remove its job.
    pub fn take_result(&mut self, id: &SessionId) -> Option<(Ticket, Input)> {
        let mut jobs = self.by_session.get_mut(id)?.iter_mut();
        let (number, result) = jobs.find_map(|job| Some((job.number, job.result.take()?)))?;
        Some((Ticket { session: id.clone(), number }, result))
    }

    pub fn remove(&mut self, ticket: &Ticket) {
        if let Some(jobs) = self.by_session.get_mut(&ticket.session) {
            jobs.retain(|job| job.number != ticket.number);
        }
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.abandon_unwanted(id, &[]);
        self.by_session.remove(id);
    }

    fn get_mut(&mut self, ticket: &Ticket) -> Option<&mut RunningJob> {
        self.by_session.get_mut(&ticket.session)?.iter_mut().find(|job| job.number == ticket.number)
    }

    fn of(&self, id: &SessionId) -> &[RunningJob] {
        self.by_session.get(id).map_or(&[], Vec::as_slice)
    }
}
