//! What runs must be what the journal's state wants to run, and nothing may run twice.

use sidekeep_engine::Work;
use sidekeep_protocol::SessionId;

use super::requests::{Request, check_summary_request};
use crate::executor::{Assignment, AssistTask, Task};
use crate::simulation::driver::Simulation;
use crate::simulation::workers::Running;

impl Simulation {
    /// Takes in what the writer has started, and checks all that runs.
    pub fn check_jobs(&mut self) {
        for (assignment, task) in self.executor.tasks.take() {
            match task {
                Task::Assist(task) => self.take_recap(assignment, task),
                task => self.take_job(Running { assignment, task, checked_at: None }),
            }
        }
        self.workers.commands.extend(self.executor.commands.take());
        for mut job in std::mem::take(&mut self.workers.running) {
            let is_stopped = job.assignment.stop.is_cancelled();
            let wanted = self.history.streams[job.session()].work().into_iter().find(|work| job.does(work));
            // Only a call that has started still owes a result once it is stopped.
            if wanted.as_ref().is_some_and(|work| !is_stopped || work.should_stop()) {
                let should_stop = wanted.as_ref().is_some_and(Work::should_stop);
                assert_eq!(is_stopped, should_stop, "a call was not told to stop");
                if let (Task::Perform { standing: known, .. }, Some(Work::Perform { standing, .. })) =
                    (&job.task, &wanted)
                {
                    assert_eq!(*known.borrow(), *standing, "a running call has not heard of its answer");
                }
                self.check_model_request(&mut job);
                self.workers.running.push(job);
            } else {
                assert!(is_stopped, "work that is not wanted runs on in {}", job.session());
                self.workers.abandoned.push(job);
            }
        }
        for id in self.history.streams.keys() {
            self.check_all_wanted_work_runs(id);
            self.check_background_commands(id);
        }
    }

    fn take_job(&mut self, job: Running) {
        if let Task::Perform { job: call, .. } = &job.task {
            let is_same = |other: &Running| {
                other.session() == job.session()
                    && matches!(&other.task, Task::Perform { job: other, .. } if other.sequence == call.sequence)
            };
            assert!(!self.workers.finished.iter().any(is_same), "a call that had a result was run again");
        }
        self.workers.running.push(job);
    }

    fn take_recap(&mut self, assignment: Assignment, task: AssistTask) {
        let session = self.history.session(&assignment.ticket.session);
        assert!(session.briefed().is_none(), "a child is given a recap");
        assert!(self.workers.recaps.is_empty(), "two recaps are made at once");
        let answer = session.assistable().expect("a recap is made of no answer");
        let is_asked_for = self.person.unanswered().any(|sent| sent.method == "generateAssist");
        assert!(
            is_asked_for || self.workers.recapped_unasked.insert(answer.clone()),
            "{answer} has two automatic runs"
        );
        self.workers.recaps.push((assignment, task));
    }

    fn check_model_request(&mut self, job: &mut Running) {
        let id = &job.assignment.ticket.session;
        let stream = &self.history.streams[id];
        let checked_at = job.checked_at.replace(stream.session().sequence());
        match &job.task {
            Task::Reply { request: sent, .. } if checked_at != job.checked_at => {
                let request = Request::of(&self.history, id);
                assert_eq!(
                    sent.hash, request.hash,
                    "the model is sent another request than the journal shows"
                );
                if checked_at.is_none() {
                    request.check(self.last_requests.get(id), stream, self.machine.instructions());
                    self.last_requests.insert(id.clone(), request);
                }
            }
            Task::Summarise { request, .. } if checked_at.is_none() => {
                check_summary_request(&self.history, id, &request.hash);
            }
            _ => {}
        }
    }

    fn check_all_wanted_work_runs(&self, id: &SessionId) {
        let is_held_up = self.is_held_up(id);
        assert!(is_held_up || self.history.can_go_on(id), "{id} is stuck: {:?}", self.history.session(id));
        for work in self.history.streams[id].work() {
            let jobs =
                self.workers.running.iter().filter(|job| job.session() == id && job.does(&work)).count();
            assert!(jobs == 1 || (jobs == 0 && is_held_up), "{id} has {jobs} jobs for {work:?}");
        }
    }

    fn check_background_commands(&self, id: &SessionId) {
        let watched = self
            .workers
            .commands
            .iter()
            .filter(|command| command.session == *id && !command.stop.is_cancelled());
        let mut watched: Vec<_> = watched.map(|command| &command.id).collect();
        let mut listed: Vec<_> =
            self.history.session(id).background().iter().map(|command| &command.id).collect();
        watched.sort();
        listed.sort();
        assert!(
            watched == listed || !self.reader.is_awake(),
            "{id} lists {listed:?}, and {watched:?} are watched"
        );
    }
}
