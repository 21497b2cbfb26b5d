//! Keeps what runs equal to what the engine wants to run, and commits what comes of it.

use sidekeep_engine::{Input, Work};
use sidekeep_models::Progress;
use sidekeep_protocol::facts::SystemError;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};
use tracing::{error, info};

use super::Writer;
use super::assignment::assignment;
use super::jobs::Start;
use crate::buffers::Loss;
use crate::executor::{Assignment, Report, Task, Ticket};

impl Writer {
    pub(super) fn reconcile_jobs(&mut self, id: &SessionId) {
        let Some(loaded) = self.sessions.get_mut(id).filter(|loaded| !loaded.needs_recovery()) else {
            return;
        };
        let missing = self.jobs.reconcile(id, loaded.work());
        if !self.jobs.has_a_reply(id) {
            loaded.end_draft();
        }
        for work in missing {
            let (ticket, stop) = self.jobs.add(id, work.clone());
            let environment = self.sessions.environment(id).clone();
            let assignment = assignment(ticket.clone(), environment, stop, &self.sessions, &self.context);
            match self.prepare(&assignment, work).unwrap_or_else(cannot_ask_the_model) {
                Start::Task(task) => self.context.executor.start(assignment, *task),
                Start::Done(result) => self.take_report(&ticket, Report::Done(*result)),
            }
        }
    }

    /// Fails only if a request to the model cannot be written.
    fn prepare(&mut self, assignment: &Assignment, work: Work) -> Result<Start, Refusal> {
        let Self { context, sessions, clients, jobs, mcp, .. } = self;
        let id = &assignment.ticket.session;
        Ok(match work {
            Work::Reply { .. } => {
                let model = sessions.model(id, context)?;
                if context.settings.server_facts.must_ask_about(&model, context.clock.instant()) {
                    return Ok(Task::AskAboutModel(model).into());
                }
                if let Some(start) = mcp.update_tools(assignment, sessions, clients, context) {
                    return Ok(start);
                }
                let (model, request) = sessions.next_request(id, context)?;
                Task::Reply { model, request }.into()
            }
            Work::Compact { needs_summary: true, .. } => {
                let (model, request) = sessions.summary_request(id, context)?;
                Task::Summarise { model, request }.into()
            }
            Work::Compact { needs_summary: false, .. } => {
                Input::Compacted { summary: String::new(), usage: None }.into()
            }
            Work::Examine { job, clearance } => {
                Task::Examine { mcp: mcp.target(&job, &sessions[id], context), job, clearance }.into()
            }
            Work::Perform { job, started, standing, .. } => Task::Perform {
                mcp: mcp.target(&job, &sessions[id], context),
                spool: context.spool(id, job.sequence),
                standing: jobs.share_standing(&assignment.ticket, standing),
                job,
                started,
            }
            .into(),
            Work::ActOnTheTree { job, spawns } => {
                if spawns {
                    // If the journal refuses the sweep, it refuses the call too, and that is tried again.
                    sessions.sweep_tree(id, context).ok();
                }
                Input::ActOnTheTree(job.call_id).into()
            }
            Work::Restore { revert, reverted } => Task::Restore { revert, reverted }.into(),
        })
    }

    pub(super) fn take_report(&mut self, ticket: &Ticket, report: Report) {
        let (id, now) = (&ticket.session, self.context.clock.instant());
        let Some(loaded) = self.sessions.get_mut(id).filter(|_| self.jobs.is_running(ticket)) else { return };
        loaded.note_sign_of_life(now);
        let result = match report {
            // The reply to an abridged request only shows that it was accepted, and is no answer for a person.
            Report::Progress(_) if loaded.session().is_abridged() => return,
            Report::Progress(Progress::Delta { kind, text }) => {
                loaded.extend_draft(kind, &text, now);
                self.sessions.save_draft_if_due(id);
                return self.clients.publish(id, &self.sessions);
            }
            Report::Progress(Progress::Alive) => return,
            Report::Output(output) => {
                loaded.output = Some(output);
                return self.clients.publish(id, &self.sessions);
            }
            Report::Replied { request_hash, reply } => {
                Input::Replied { id: loaded.reply_id(), request_hash, reply }
            }
            Report::Asks(ask) => {
                self.jobs.keep_ask(ticket, ask);
                return self.commit_pending(id);
            }
            Report::Facts { model, facts } => {
                self.context.settings.server_facts.keep(&model, facts, now);
                Input::ToolsListed
            }
            Report::Done(result) => result,
        };
        self.jobs.keep_result(ticket, result);
        // A revert has dropped the conversation, and this is the first decision after it.
        let session = id.clone();
        self.with_conversations(std::slice::from_ref(id), move |writer| {
            if writer.sessions.get(&session).is_some() {
                writer.commit_pending(&session);
            }
        });
    }

    /// Commits what no client waits to hear of: a recovery, a deadline, the results of work. If the
    /// journal refuses, the session stalls: all of it is kept and tried again.
    pub(super) fn commit_pending(&mut self, id: &SessionId) {
        let committed = self.try_commit_pending(id);
        let Some(loaded) = self.sessions.get_mut(id) else { return };
        let was_stalled = loaded.end_stall();
        let Err(Refusal { code, mut message, .. }) = committed else {
            if was_stalled {
                info!(session = %id, "the journal can be written again");
            }
            return;
        };
        if code == ErrorCode::JournalWriteFailed {
            message += ". Nothing is lost: the turn goes on once that is mended";
        }
        loaded.stall(code, message.clone(), self.context.clock.instant());
        if !was_stalled {
            error!(session = %id, "{message}");
            self.clients.tell_audience(id, code, &message);
        }
    }

    pub(super) fn try_commit_pending(&mut self, id: &SessionId) -> Result<(), Refusal> {
        let Self { context, sessions, jobs, .. } = self;
        sessions.recover(id, context)?;
        loop {
            jobs.abandon_unwanted(id, &sessions.load(id)?.work());
            let Some((ticket, result)) = jobs.take_result(id) else { break };
            let is_of_a_call = matches!(result, Input::Finished { .. });
            let loss = is_of_a_call.then(|| context.overwritten_changes(id)).flatten();
            let noted = loss.as_ref().map(|loss| loss.added_to(&result));
            if let Err(refusal) = sessions.decide(id, noted.as_ref().unwrap_or(&result), None, context) {
                jobs.keep_result(&ticket, result);
                return Err(refusal);
            }
            jobs.remove(&ticket);
            loss.into_iter().for_each(Loss::mark_told);
        }
        if let Some((ticket, ask)) = jobs.take_ask(id)
            && let Err(refusal) = sessions.decide(id, &ask, None, context)
        {
            jobs.keep_ask(&ticket, ask);
            return Err(refusal);
        }
        if sessions.load(id)?.session().deadline().is_some_and(|deadline| deadline <= context.clock.now()) {
            sessions.decide(id, &Input::Deadline, None, context)?;
        }
        Ok(())
    }
}

fn cannot_ask_the_model(Refusal { code: error_code, message, .. }: Refusal) -> Start {
    Input::ModelFailed(SystemError { error_code, message }.into()).into()
}
