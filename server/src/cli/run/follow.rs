//! Follows one turn until it ends, or needs a person who is not there.

use std::io;

use sidekeep_protocol::facts::{Outcome, Reason};
use sidekeep_protocol::methods::{Interrupt, MarkSeen, Tree, Wait, Waited};
use sidekeep_protocol::notifications::Items;
use sidekeep_protocol::transcript::{Item, ItemKind, ItemStatus, Topic};
use sidekeep_protocol::{
    ErrorCode, Question, QuestionId, QuestionKind, Refusal, Sequence, SessionId, SessionState, TokenTotals,
    TurnId,
};

use super::cancel::{self, Cancel};
use super::summary::{self, Summary};
use crate::cli::arguments::Following;
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::answer::{self, Answer};
use crate::cli::input::lines;
use crate::cli::output;
use crate::cli::tree;
use crate::cli::workspace::Workspace;
use crate::client::Client;
use crate::client::news::{self, News};
use crate::show::{Line, Screen, Transcript, Viewer, style};

pub struct Plan {
    pub session: SessionId,
    pub turn: TurnId,
    /// The last event before those that will arrive, and the state then.
    pub start: Option<(Sequence, SessionState)>,
    /// The commands that were running then, whose output is still to be shown.
    pub running: Vec<Item>,
    pub following: Following,
    /// With nobody to ask, the run waits for another client's answer.
    pub stays: bool,
    /// All of the turn's events are still to arrive.
    pub is_new: bool,
}

pub struct Follower<'a> {
    workspace: &'a Workspace,
    client: Client,
    plan: Plan,
    transcript: Transcript,
    /// The ticket of the `wait` that is out.
    waiting: Option<u64>,
    /// The question that we have put to the person, or told them of.
    raised: Option<QuestionId>,
    can_ask: bool,
    interrupting: bool,
    /// The event that ended our turn. What comes after it belongs to someone else.
    end: Option<Sequence>,
    /// The conversation does not fit the model's window, which trying again cannot mend.
    has_overflowed: bool,
    /// A subsession has ended blocked, or may have before we came.
    may_have_blocked: bool,
    /// What our turn has used so far.
    usage: Option<TokenTotals>,
}

impl<'a> Follower<'a> {
    pub fn new(workspace: &'a Workspace, client: Client, mut plan: Plan) -> Self {
        let screen = Screen::new(io::stderr());
        // Events on stdout would be written across the live rows.
        let screen = if plan.following.json { screen.without_live_rows() } else { screen };
        let mut transcript = Transcript::new(screen, Viewer::Run);
        if let Some((sequence, state)) = plan.start.take() {
            if is_behind_another(&plan.turn, &state) {
                transcript.note(style::DIM, "…", "Queued behind the session's open turn");
            }
            let running = if plan.following.json { &[][..] } else { plan.running.as_slice() };
            transcript.update(sequence, running, Some(&state));
        }
        let can_ask = lines::person_is_there();
        if can_ask && transcript.question.is_some() {
            lines::discard_typed();
        }
        Self {
            may_have_blocked: !plan.is_new,
            workspace,
            client,
            plan,
            transcript,
            waiting: None,
            raised: None,
            can_ask,
            interrupting: false,
            end: None,
            has_overflowed: false,
            usage: None,
        }
    }

    pub async fn follow(mut self, mut cancel: Cancel, summary: &mut Summary) -> Result<Exit, Failure> {
        cancel::interrupt_if_stuck(self.workspace.target.clone(), self.interrupt());
        let waited = self.until_settled(&mut cancel).await;
        self.transcript.screen.gap();
        self.transcript.screen.finish().ok();
        if self.plan.following.summary {
            self.summarise(waited.as_ref().ok(), &mut cancel, summary).await;
        }
        let waited = waited?;
        let is_over = matches!(waited.outcome, Outcome::Succeeded | Outcome::Failed);
        let exit = self.conclude(waited);
        if is_over && self.may_have_blocked {
            summary.blocked = cancel.despite(self.tell_of_blocked()).await.unwrap_or_default();
        }
        // A blocked subsession still needs the person, and after a signal nobody may be looking.
        if is_over && summary.blocked.is_empty() {
            cancel.despite(self.client.call(&MarkSeen { session_id: self.plan.session.clone() })).await.ok();
        }
        exit.map(|exit| if summary.blocked.is_empty() { exit } else { Exit::Blocked })
    }

    async fn summarise(&mut self, waited: Option<&Waited>, cancel: &mut Cancel, summary: &mut Summary) {
        let Plan { session, turn, .. } = &self.plan;
        summary.session_id = Some(session.clone());
        summary.turn_id = Some(turn.clone());
        // A turn that was over before we came is the session's last, of which the state tells.
        let state = self.transcript.state.as_ref().filter(|state| !is_behind_another(turn, state));
        summary.usage = self.usage.or(state.map(|state| state.turn_usage)).unwrap_or_default();
        // Without an outcome the service is gone or hangs, and must not be waited for again.
        let Some(waited) = waited else { return };
        summary.outcome = Some(waited.outcome);
        summary.answer.clone_from(&waited.text);
        match cancel.despite(summary::changed_files(&mut self.client, session, turn)).await {
            Ok(Ok(files)) => summary.files = Some(files),
            Ok(Err(refusal)) => output::warn(&[format!("cannot tell which files were changed: {refusal}")]),
            Err(_) => {}
        }
    }

    /// Prints and gives the blocked subsessions. They come after the answer, so that they do not scroll away.
    async fn tell_of_blocked(&mut self) -> Vec<SessionId> {
        match self.client.call(&Tree { session_id: self.plan.session.clone() }).await {
            Ok(view) => {
                tree::queue(self.workspace, &view).iter().for_each(|line| self.transcript.screen.print(line));
                self.transcript.screen.finish().ok();
                view.blocked
            }
            Err(refusal) => {
                output::warn(&[format!("cannot tell which subsessions are blocked: {refusal}")]);
                Vec::new()
            }
        }
    }

    async fn until_settled(&mut self, cancel: &mut Cancel) -> Result<Waited, Failure> {
        loop {
            if cancel.was_requested() && !std::mem::replace(&mut self.interrupting, true) {
                let interrupt = self.interrupt();
                cancel.despite(self.client.call(&interrupt)).await??;
                // An answer from before the interrupt is out of date.
                (self.waiting, self.raised) = (None, None);
            }
            if self.waiting.is_none() && self.raised_question().is_none() {
                let wait =
                    Wait { session_id: self.plan.session.clone(), turn_id: Some(self.plan.turn.clone()) };
                let ticket = cancel.despite(news::start(&mut self.client, &wait)).await?;
                self.waiting = Some(ticket.map_err(|refusal| self.refused(refusal))?);
                continue;
            }
            let asking = self.can_ask && self.raised_question().is_some();
            tokio::select! {
                biased;
                signal = cancel.next() => signal?,
                () = self.transcript.screen.due(self.transcript.is_working()) => self.draw(asking),
                () = self.transcript.output_due() => self.transcript.print_output(),
                line = lines::from_terminal(), if asking => cancel.despite(self.answer(line)).await??,
                news = news::next(&mut self.client) => {
                    if let Some(waited) = self.hear(news)? {
                        return Ok(waited);
                    }
                }
            }
        }
    }

    fn interrupt(&self) -> Interrupt {
        Interrupt { session_id: self.plan.session.clone(), turn_id: Some(self.plan.turn.clone()) }
    }

    fn open_question(&self) -> Option<&Question> {
        self.transcript.open_question().map(|shown| &shown.question)
    }

    fn raised_question(&self) -> Option<&Question> {
        self.open_question().filter(|question| self.raised.as_ref() == Some(&question.question_id))
    }

    fn draw(&mut self, asking: bool) {
        let rows = match self.raised_question().filter(|_| asking) {
            Some(question) => vec![answer::choices(question), Line::of(style::WARNING.bold(), "› ")],
            None => self.transcript.rows(),
        };
        self.transcript.screen.draw(&rows, None);
    }

    fn hear(&mut self, news: News) -> Result<Option<Waited>, Failure> {
        match news {
            News::Event(event)
                if self.plan.following.json && self.end.is_none_or(|end| event.sequence <= end) =>
            {
                output::json(event)?;
            }
            News::Items(items) if self.end.is_none() => self.take_items(items),
            News::Delta(delta) if self.end.is_none() => self.transcript.delta(&delta),
            News::Output(output) if self.end.is_none() => self.transcript.output(output),
            News::Notice(notice) => self.transcript.note(style::WARNING, "!", &notice.message),
            News::Answer { ticket, answer } if self.waiting == Some(ticket) => {
                self.waiting = None;
                let waited = news::result::<Wait>(&answer.map_err(|refusal| self.refused(refusal))?)?;
                return Ok(if waited.outcome == Outcome::Waiting {
                    self.blocked(waited)
                } else {
                    Some(waited)
                });
            }
            News::Stopping => return Err(self.stopped()),
            News::Lost(refusal) => return Err(self.refused(refusal)),
            _ => {}
        }
        Ok(None)
    }

    fn take_items(&mut self, Items { sequence, mut items, mut state, .. }: Items) {
        if let Some(last) = items.iter().find(|item| ends(&self.plan.turn, item)) {
            let end = last.revision;
            self.end = Some(end);
            self.usage = Some(last.turn.as_ref().map(|turn| turn.usage).unwrap_or_default());
            self.has_overflowed = last.error_code == Some(ErrorCode::ContextOverflow);
            // A queued turn can end while the question before it stays open.
            self.raised = None;
            state = None;
            items.retain(|item| item.revision <= end);
        }
        self.may_have_blocked |=
            items.iter().any(|item| item.linked_session.is_some() && item.status == ItemStatus::Denied);
        // What was typed before a question was there to be read is no answer to it.
        if self.can_ask && items.iter().any(|item| item.question.is_some() && !item.status.is_final()) {
            lines::discard_typed();
        }
        if self.plan.following.json {
            // Beside JSON, only questions and errors are worth a second look.
            items.retain(|item| item.question.is_some() || item.topic == Topic::Error);
            state.iter_mut().for_each(|state| state.detail = None);
        }
        self.transcript.update(sequence, &items, state.as_deref());
        // A run takes no commands, so what a wait offers has to be done from elsewhere.
        let offers_to_try_now = |item: &Item| item.actions.iter().any(|action| action.command == "/resume");
        if items.iter().any(|item| item.topic == Topic::Error && offers_to_try_now(item)) {
            let [resume, attach] =
                ["resume", "attach"].map(|name| self.workspace.session_command(name, &self.plan.session));
            self.transcript.hint(&format!("To try now: {resume}"));
            self.transcript.hint(&format!("To change the model: {attach}, and then /models"));
        }
    }

    /// Gives `waited` back if nobody will answer.
    fn blocked(&mut self, waited: Waited) -> Option<Waited> {
        // The items come before this answer, so a question that is not on show has been closed since.
        let question = self.open_question()?.clone();
        if !self.can_ask && !self.plan.stays {
            return Some(waited);
        }
        self.raised = Some(question.question_id.clone());
        if self.can_ask {
            self.repeat_choices();
        } else {
            let message = self.how_to_answer("Waiting for an answer from another client.", &question);
            message.lines().for_each(|line| self.transcript.screen.print(&Line::of(style::PLAIN, line)));
        }
        None
    }

    fn repeat_choices(&mut self) {
        match self.raised_question().map(answer::choices) {
            Some(choices) if !self.transcript.screen.is_live() => self.transcript.screen.print(&choices),
            _ => self.transcript.screen.touch(),
        }
    }

    async fn answer(&mut self, line: Option<String>) -> Result<(), Refusal> {
        let Some(line) = line else {
            self.can_ask = false;
            self.raised = None;
            return Ok(());
        };
        self.transcript.screen.abandon_rows();
        let request = self
            .raised_question()
            .and_then(|question| Some(Answer::read(&line, question)?.to(&self.plan.session, question)));
        let Some(request) = request else {
            self.repeat_choices();
            return Ok(());
        };
        self.transcript.question.iter_mut().for_each(|question| question.answered = true);
        match self.client.call(&request).await {
            // Another client was quicker, and its answer is about to be shown.
            Err(refusal) if refusal.code == ErrorCode::ApprovalNotFound => Ok(()),
            answer => answer,
        }
    }

    fn conclude(&self, waited: Waited) -> Result<Exit, Failure> {
        let message = waited.message.unwrap_or_default();
        let resume = self.workspace.session_command("resume", &self.plan.session);
        match (waited.outcome, self.open_question()) {
            (Outcome::Succeeded, _) => {
                if let Some(text) =
                    waited.text.filter(|_| !self.plan.following.json && !self.plan.following.summary)
                {
                    output::answer(&text)?;
                }
                Ok(Exit::Done)
            }
            (Outcome::Waiting, Some(question)) => {
                let what =
                    if question.kind == QuestionKind::Permission { "this approval" } else { "an answer" };
                let state = self.transcript.state.as_ref();
                let (lead, more) = if state.is_some_and(|state| is_behind_another(&self.plan.turn, state)) {
                    let session = self.workspace.session_command("attach", &self.plan.session);
                    let lead = format!("Another turn waits for {what}.");
                    (
                        lead,
                        format!(
                            "Your prompt stays queued, and runs after that turn. To follow both: {session}"
                        ),
                    )
                } else {
                    let unasked = "With --yes or --on-approval deny, a run does not stop to ask.";
                    (
                        format!("The turn waits for {what}."),
                        format!("Then, for the answer: {resume}\n{unasked}"),
                    )
                };
                let how = self.how_to_answer(&lead, question);
                Err(Failure { exit: Exit::NeedsApproval, message: format!("{how}\n{more}") })
            }
            (Outcome::Interrupted, _) if waited.reason == Some(Reason::NoModel) => {
                Err(Failure::usage(format!("{message}\nThen, to continue: {resume}")))
            }
            (Outcome::Interrupted, _) if waited.reason == Some(Reason::User) => {
                Err(Failure::interrupted(format!("Interrupted. To continue: {resume}")))
            }
            (Outcome::Interrupted, _) => {
                Err(Failure::interrupted(format!("Interrupted: {message}. To continue: {resume}")))
            }
            _ if self.has_overflowed => {
                let revert = self.workspace.session_command("revert --last", &self.plan.session);
                Err(Failure::failed(format!("{message}\nTo take back the last prompt: {revert}")))
            }
            _ => Err(Failure::failed(format!("{message}\nTo try again: {resume}"))),
        }
    }

    fn how_to_answer(&self, lead: &str, question: &Question) -> String {
        lead.to_owned() + &crate::cli::answer::how_to_answer(self.workspace, question)
    }

    fn refused(&self, refusal: Refusal) -> Failure {
        if refusal.code == ErrorCode::ServiceStopped {
            return self.stopped();
        }
        if matches!(self.workspace.store(), Ok(None)) {
            return Failure::failed(refusal.message);
        }
        let resume = self.workspace.session_command("resume", &self.plan.session);
        Failure::failed(format!("{refusal}\nThe turn is kept. To follow it again: {resume}"))
    }

    fn stopped(&self) -> Failure {
        let resume = self.workspace.session_command("resume", &self.plan.session);
        Failure::interrupted(format!(
            "The service was stopped. The turn goes on at its next start, or now with: {resume}"
        ))
    }
}

fn is_behind_another(turn: &TurnId, state: &SessionState) -> bool {
    state.turn_id.as_ref().is_some_and(|open| open != turn)
}

/// A turn that never started ends with its prompt, which was dropped from the queue.
fn ends(turn: &TurnId, item: &Item) -> bool {
    let is_dropped = item.topic == Topic::Prompt && item.status == ItemStatus::Skipped;
    item.turn_id.as_ref() == Some(turn) && (item.kind == ItemKind::Turn || is_dropped)
}
