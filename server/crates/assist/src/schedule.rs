//! When to run: one session's quiet window, the requests that wait, and its one run.
//!
//! What is due is read off this state and the settings as they are, so nothing has to be cancelled.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sidekeep_domain::AssistSettings;
use sidekeep_engine::Session;
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{EventId, Fact, Record, TurnId};

use crate::{Skip, Wanted};

const RUN_LIMIT: Duration = Duration::from_mins(2);

/// `K` is a client's keys, which are held only until their run starts. `A` is whoever asked for a run.
pub struct Schedule<K, A> {
    window: Option<Window<K>>,
    demands: VecDeque<Demand<K, A>>,
    run: Option<Run<A>>,
    /// The last answer that had its automatic run.
    served: Option<EventId>,
}

struct Window<K> {
    since: Instant,
    job: Job<K>,
}

struct Demand<K, A> {
    asker: A,
    job: Job<K>,
    is_overtaken: bool,
}

struct Run<A> {
    since: Instant,
    answer: EventId,
    asker: Option<A>,
    state: RunState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunState {
    Wanted,
    Overtaken,
    /// It keeps its place until it has stopped.
    Aborted,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Job<K> {
    pub answer: EventId,
    /// The model that the request names, if it names one.
    pub model: Option<String>,
    pub keys: K,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step<K, A> {
    /// Call [`Schedule::finish`] when it has ended, however it did.
    Start(Job<K>, Wanted),
    /// Stop the run, and tell whoever asked for it.
    Abort(Option<A>, Skip),
    /// Tell whoever asked that there will be no run.
    Drop(Option<A>, Skip),
}

enum Next {
    Abort(Skip),
    DropWindow,
    DropDemand(usize, Skip),
    StartDemand,
    StartWindow,
}

impl<K, A> Default for Schedule<K, A> {
    fn default() -> Self {
        Self { window: None, demands: VecDeque::new(), run: None, served: None }
    }
}

impl<K, A> Schedule<K, A> {
    /// Call this for each commit, once `session` has applied its `records`. `keys` gives those of a turn.
    pub fn observe(
        &mut self,
        session: &Session,
        records: &[Record],
        keys: impl FnOnce(Option<&TurnId>) -> K,
        now: Instant,
    ) {
        let is_past = |answer: &EventId| session.assistable() != Some(answer);
        self.window.take_if(|window| is_past(&window.job.answer) || session.assist().is_some());
        self.demands.iter_mut().for_each(|demand| demand.is_overtaken |= is_past(&demand.job.answer));
        if let Some(run) =
            self.run.as_mut().filter(|run| run.state == RunState::Wanted && is_past(&run.answer))
        {
            run.state = RunState::Overtaken;
        }
        let is_owed = |answer: &&EventId| session.assist().is_none() && self.served.as_ref() != Some(answer);
        if let Some((answer, end)) = session.assistable().filter(is_owed).zip(own_turn_end(records)) {
            let job = Job { answer: answer.clone(), model: None, keys: keys(end.turn.as_ref()) };
            self.window = Some(Window { since: now, job });
        }
    }

    /// A request for no particular model shares an automatic run that is under way.
    pub fn demand(&mut self, asker: A, job: Job<K>) {
        let can_share =
            |run: &&mut Run<A>| run.state == RunState::Wanted && run.asker.is_none() && job.model.is_none();
        match self.run.as_mut().filter(can_share) {
            Some(run) => run.asker = Some(asker),
            None => self.demands.push_back(Demand { asker, job, is_overtaken: false }),
        }
    }

    /// Those who are still to be answered.
    pub fn askers(&mut self) -> impl Iterator<Item = &mut A> {
        let running = self.run.iter_mut().flat_map(|run| &mut run.asker);
        running.chain(self.demands.iter_mut().map(|demand| &mut demand.asker))
    }

    /// Whether the session must stay loaded, and the service up.
    pub fn is_pending(&self) -> bool {
        self.window.is_some() || !self.demands.is_empty() || self.run.is_some()
    }

    /// The time until [`Schedule::step`] has something to do.
    pub fn time_to_step(&self, settings: &AssistSettings, now: Instant) -> Option<Duration> {
        self.next(settings, now).map(|(remaining, _)| remaining)
    }

    pub fn step(&mut self, settings: &AssistSettings, now: Instant) -> Option<Step<K, A>> {
        let (_, next) = self.next(settings, now).filter(|(remaining, _)| remaining.is_zero())?;
        let (asker, job) = match next {
            Next::Abort(why) => {
                let run = self.run.as_mut()?;
                run.state = RunState::Aborted;
                return Some(Step::Abort(run.asker.take(), why));
            }
            Next::DropWindow => return self.window.take().map(|_| Step::Drop(None, Skip::SwitchedOff)),
            Next::DropDemand(place, why) => {
                return self.demands.remove(place).map(|demand| Step::Drop(Some(demand.asker), why));
            }
            Next::StartDemand => self.demands.pop_front().map(|demand| (Some(demand.asker), demand.job))?,
            Next::StartWindow => {
                let job = self.window.take()?.job;
                self.served = Some(job.answer.clone());
                (None, job)
            }
        };
        let wanted = if asker.is_some() { Wanted::from(settings).when_asked() } else { settings.into() };
        self.run = Some(Run { since: now, answer: job.answer.clone(), asker, state: RunState::Wanted });
        Some(Step::Start(job, wanted))
    }

    /// Ends the run. Gives whoever asked for it, and the answer that its result may be written for.
    pub fn finish(&mut self) -> (Option<A>, Result<EventId, Skip>) {
        match self.run.take() {
            Some(Run { asker, answer, state: RunState::Wanted, .. }) => (asker, Ok(answer)),
            run => (run.and_then(|run| run.asker), Err(Skip::Overtaken)),
        }
    }

    fn next(&self, settings: &AssistSettings, now: Instant) -> Option<(Duration, Next)> {
        let at_once = |next| Some((Duration::ZERO, next));
        let left = |time: Duration, since| time.saturating_sub(now.saturating_duration_since(since));
        let is_off = !Wanted::from(settings).any();
        if is_off && self.window.is_some() {
            return at_once(Next::DropWindow);
        }
        let is_unasked = self.run.as_ref().is_some_and(|run| run.asker.is_none());
        if let Some(place) = self.demands.iter().position(|demand| demand.is_overtaken) {
            return at_once(Next::DropDemand(place, Skip::Overtaken));
        }
        match self.run.as_ref().map(|run| (run.state, run.since)) {
            Some((RunState::Aborted, _)) => None,
            Some((RunState::Overtaken, _)) => at_once(Next::Abort(Skip::Overtaken)),
            Some((RunState::Wanted, _)) if is_off && is_unasked => at_once(Next::Abort(Skip::SwitchedOff)),
            Some((RunState::Wanted, since)) => Some((left(RUN_LIMIT, since), Next::Abort(Skip::TimedOut))),
            None if !self.demands.is_empty() => at_once(Next::StartDemand),
            None => self.window.as_ref().map(|window| (left(settings.idle, window.since), Next::StartWindow)),
        }
    }
}

/// The end of the turn that left the session idle. A copy only winds up what its original had begun.
fn own_turn_end(records: &[Record]) -> Option<&Record> {
    let is_copy = |record: &Record| {
        matches!(record.fact, Fact::SessionEvent(SessionEvent::Forked { .. } | SessionEvent::Imported))
    };
    let is_end = |record: &&Record| matches!(record.fact, Fact::SessionEvent(SessionEvent::TurnEnded(_)));
    records.iter().rfind(is_end).filter(|_| !records.iter().any(is_copy))
}
