//! Turns what a person says into requests, and what the service says into the transcript.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use sidekeep_protocol::facts::{Delivery, Mode, TodoStatus};
use sidekeep_protocol::methods::{Attach, Choices, CreateSession, Detach, Interrupt, Method, Prompt};
use sidekeep_protocol::notifications::{Delta, Items};
use sidekeep_protocol::transcript::Topic;
use sidekeep_protocol::{Assist, BackgroundCommand, ErrorCode, Refusal, Sequence, SessionId, SessionSummary};

use super::commands::RunningCommand;
use super::history::{self, History};
use super::mentions;
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::Typed;
use crate::cli::input::answer::Answer;
use crate::cli::workspace::Workspace;
use crate::client::Client;
use crate::client::news::{self, News};
use crate::show::{Line, Screen, Transcript, Viewer, sessions, style, words};

/// How long leaving waits for the service to confirm what was just sent.
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Stay,
    Leave,
}

/// How much of a session's past is printed when it comes on show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Past {
    Recent,
    Whole,
}

/// A request whose answer has not come.
pub(super) enum Sent {
    /// With the attachments that waited for it.
    Prompt(String, Vec<Value>),
    Answer,
    Interrupt,
    Dismissal,
}

pub struct Chat<'a> {
    pub transcript: Transcript,
    pub client: Client,
    /// Text for the input: a prompt that the service refused, or what a command has put there.
    pub returned: Option<String>,
    /// A list for the picker.
    pub choices: Option<Choices>,
    /// How a script ends, after something was refused.
    pub last_failure: Option<Exit>,
    pub(super) workspace: &'a Workspace,
    /// A new session is made at its first prompt, so that looking in leaves nothing behind.
    pub(super) session: Option<SessionId>,
    /// The model to ask for, until a prompt has.
    pub(super) model: Option<String>,
    /// They go with the next prompt.
    pub(super) attachments: Vec<Value>,
    pub(super) assist: Option<Assist>,
    /// The commands that wait for a model or a provider. Leaving does not wait for them.
    pub(super) commands: Vec<RunningCommand>,
    sent: BTreeMap<u64, Sent>,
    seen: Sequence,
    /// The last event that an answer has told us to expect.
    pub(super) promised: Sequence,
}

impl<'a> Chat<'a> {
    pub fn new(workspace: &'a Workspace, screen: Screen, model: Option<String>) -> Self {
        Self {
            transcript: Transcript::new(screen, Viewer::Attached),
            client: workspace.worker("attach"),
            returned: None,
            choices: None,
            last_failure: None,
            workspace,
            session: None,
            model,
            attachments: Vec::new(),
            assist: None,
            commands: Vec::new(),
            sent: BTreeMap::new(),
            seen: Sequence::default(),
            promised: Sequence::default(),
        }
    }

    /// Shows where the session stands, and returns its recent prompts. `others` are active too.
    pub async fn open(
        &mut self,
        session: Option<&SessionSummary>,
        others: usize,
    ) -> Result<Vec<String>, Refusal> {
        let Some(SessionSummary { session_id: id, .. }) = session else {
            self.print_heading("new session", others);
            return Ok(Vec::new());
        };
        self.enter(id, others, Past::Recent).await?.prompts(&mut self.client, id).await
    }

    /// Shows another session from now on, beginning with its past.
    pub(super) async fn switch_to(&mut self, id: &SessionId, past: Past) -> Result<(), Refusal> {
        self.leave_session().await?;
        self.transcript.set_apart();
        // Reading the past discards what has not been drawn.
        self.transcript.screen.draw(&[], None);
        self.enter(id, 0, past).await.map(drop)
    }

    pub(super) async fn leave_session(&mut self) -> Result<(), Refusal> {
        (self.seen, self.promised) = Default::default();
        self.assist = None;
        self.transcript.start_over();
        match self.session.take() {
            Some(session_id) => self.client.call(&Detach { session_id }).await,
            None => Ok(()),
        }
    }

    async fn enter(&mut self, id: &SessionId, others: usize, past: Past) -> Result<History, Refusal> {
        let attached = self
            .client
            .call(&Attach { session_id: id.clone(), after_sequence: None, transcript: Some(true) })
            .await?;
        (self.session, self.seen) = (Some(id.clone()), attached.sequence);
        let is_live = self.transcript.screen.is_live();
        let extent = if is_live { history::SCROLLBACK } else { history::GLIMPSE };
        let history = match past {
            Past::Recent => History::load(&mut self.client, id, attached.sequence, extent).await?,
            Past::Whole => History::default(),
        };
        self.transcript.update(Sequence::default(), &history.earlier, None);
        self.transcript.screen.discard();
        let title = &attached.state.title;
        self.print_heading(if title.is_empty() { "untitled" } else { title }, others);
        if history.is_cut {
            self.transcript.note(style::DIM, "…", "/transcript prints all that came before.");
        }
        if past == Past::Whole {
            history::print_whole(&mut self.client, id, attached.sequence, &mut self.transcript).await?;
        }
        self.transcript.update(attached.sequence, &history.recent, None);
        let is_listed = history.recent.iter().any(|item| item.topic == Topic::Todos);
        if !is_listed && attached.state.todos.iter().any(|todo| todo.status != TodoStatus::Done) {
            self.transcript.print_todos(&attached.state.todos);
        }
        if !attached.state.background.is_empty() && self.transcript.question.is_none() {
            self.list_background(&attached.state.background);
        }
        self.take_assist(attached.state.assist.clone());
        self.transcript.update(attached.sequence, &[], Some(&attached.state));
        Ok(history)
    }

    fn list_background(&mut self, running: &[BackgroundCommand]) {
        self.transcript.note(style::DIM, "&", "In the background, until /stop ID:");
        let screen = &mut self.transcript.screen;
        for command in running {
            screen.print(
                &Line::of(style::PLAIN, "  ").then(sessions::background(command)).clip(screen.size().0),
            );
        }
    }

    /// The project and the session, by their names.
    pub fn place(&self) -> String {
        let title = match &self.transcript.state {
            Some(state) if state.node.is_some() => format!("subsession: {}", state.title),
            Some(state) if !state.title.is_empty() => state.title.clone(),
            _ => "new session".to_owned(),
        };
        format!("{} · {title}", self.workspace.name())
    }

    /// What bears on the next prompt, as far as it is known.
    pub fn facts(&self) -> Vec<Line> {
        let state = self.transcript.state.as_ref();
        let model = self.model.as_ref().or(state.and_then(|state| state.model.as_ref()));
        let facts = [
            state.is_some_and(|state| state.mode == Mode::Plan).then(|| Line::of(style::ACCENT, "plan mode")),
            (!self.attachments.is_empty()).then(|| Line::of(style::ACCENT, self.attached())),
            model.map(|model| Line::of(style::DIM, model)),
            state
                .and_then(|state| state.effort)
                .map(|effort| Line::of(style::DIM, format!("{} effort", effort.name()))),
        ];
        facts.into_iter().flatten().collect()
    }

    /// Counts what waits for the next prompt.
    pub(super) fn attached(&self) -> String {
        let are_images = self.attachments.iter().all(|attachment| attachment["kind"] == "image");
        words::count(self.attachments.len(), if are_images { "image" } else { "attachment" })
    }

    /// Whether there is a turn to interrupt, or one on its way.
    pub fn is_busy(&self) -> bool {
        self.transcript.is_busy() || self.expects_more()
    }

    pub fn expects_more(&self) -> bool {
        !self.sent.is_empty() || self.seen < self.promised
    }

    /// Whether `typed` is the answer to the open question. A command never is, nor a line begun before the question.
    pub fn answer_in(&self, typed: &Typed) -> Option<Answer> {
        let open = self.transcript.open_question().filter(|question| question.shown < typed.began)?;
        Answer::read(&typed.text, &open.question).filter(|_| !typed.text.trim_start().starts_with('/'))
    }

    pub async fn submit(&mut self, typed: Typed, delivery: Delivery) -> Next {
        if let Some(answer) = self.answer_in(&typed) {
            self.answer(answer).await;
            return Next::Stay;
        }
        match typed.text.trim_start().chars().next() {
            None => {}
            Some('/') => return self.run_command(typed, delivery).await,
            Some(_) => self.prompt(typed.text, delivery).await,
        }
        Next::Stay
    }

    pub async fn interrupt(&mut self) {
        if let Some(session_id) = self.session.clone() {
            self.send(&Interrupt { session_id, turn_id: None }, Sent::Interrupt).await;
        }
    }

    pub async fn hear(&mut self, news: News) -> Next {
        self.transcript.screen.touch();
        match news {
            // It was on its way when we moved to a fork.
            News::Items(Items { session_id, .. })
            | News::Delta(Delta { session_id, .. })
            | News::Assist(Assist { session_id, .. })
                if self.session.as_ref() != Some(&session_id) => {}
            News::Notice(notice) if notice.code == ErrorCode::SessionNotFound => {
                self.deleted(&notice.session_id)
            }
            News::Items(Items { sequence, items, state, .. }) => {
                // Only the state says whether there is more to wait for.
                self.seen = if state.is_some() { sequence } else { self.seen };
                self.transcript.update(sequence, &items, state.as_deref());
            }
            News::Delta(delta) => self.transcript.delta(&delta),
            News::Notice(notice) => self.transcript.note(style::WARNING, "!", &notice.message),
            News::Assist(assist) => self.take_assist(Some(assist)),
            News::Event(_)
            | News::TreeChanged
            | News::Output(_)
            | News::Inbox(_)
            | News::ReviewChanged(_) => {}
            News::Answer { ticket, answer }
                if let Some(place) = self.commands.iter().position(|command| command.ticket == ticket) =>
            {
                let command = self.commands.remove(place);
                return self.finish_command(command, answer).await;
            }
            News::Answer { ticket, answer } => match (self.sent.remove(&ticket), answer) {
                (Some(sent), Err(refusal)) => self.refused(sent, refusal),
                (Some(Sent::Prompt(..)), Ok(result)) => {
                    let accepted = news::result::<Prompt>(&result);
                    self.promised = accepted.map_or(self.promised, |accepted| accepted.sequence);
                    self.model = None;
                }
                _ => {}
            },
            News::Stopping => self.disconnected("The service was stopped."),
            News::Lost(refusal) => {
                self.disconnected(&refusal.message);
                self.last_failure = Some(Failure::from(refusal).exit);
            }
        }
        Next::Stay
    }

    /// Says what is left behind, and how to come back.
    pub async fn leave(&mut self) {
        let confirmed = async {
            while self.expects_more() {
                let news = news::next(&mut self.client).await;
                self.hear(news).await;
            }
        };
        if tokio::time::timeout(LAST_WORDS, confirmed).await.is_err() {
            self.transcript.note(
                style::WARNING,
                "!",
                "The service has not confirmed the last thing that you sent.",
            );
        }
        self.transcript.close_reply();
        if let Some(id) = &self.session {
            let state = match self.transcript.open_question() {
                Some(_) => "Detached; the question waits.",
                None if self.transcript.is_working() => "Detached; the turn goes on.",
                None => "Detached.",
            };
            let back = self.workspace.session_command("attach", id);
            self.transcript.screen.gap();
            self.transcript.screen.print(&Line::of(style::DIM, format!("{state} To return: {back}")));
        }
        self.transcript.screen.finish().ok();
    }

    pub(super) async fn prompt(&mut self, text: String, delivery: Delivery) {
        let waiting = std::mem::take(&mut self.attachments);
        let session = match self.session_for_prompt().await {
            Ok(session) => session,
            Err(refusal) => return self.refused(Sent::Prompt(text, waiting), refusal),
        };
        let attachments =
            [waiting.clone(), mentions::attachments(&self.workspace.target.workspace, &text)].concat();
        let prompt = Prompt {
            delivery: Some(delivery),
            attachments: Some(attachments).filter(|attachments| !attachments.is_empty()),
            model: self.model.clone(),
            ..Prompt::new(session, text.clone())
        };
        self.send(&prompt, Sent::Prompt(text, waiting)).await;
    }

    async fn session_for_prompt(&mut self) -> Result<SessionId, Refusal> {
        if let Some(id) = &self.session {
            return Ok(id.clone());
        }
        let create = CreateSession { title: None, model: Some(self.model.clone().unwrap_or_default()) };
        let id = self.client.call(&create).await?.session_id;
        self.move_to(&id).await?;
        self.model = None;
        Ok(id)
    }

    /// Follows another session from now on.
    pub(super) async fn move_to(&mut self, id: &SessionId) -> Result<(), Refusal> {
        let attached = self
            .client
            .call(&Attach { session_id: id.clone(), after_sequence: None, transcript: Some(true) })
            .await?;
        let left = self.session.replace(id.clone());
        (self.seen, self.promised) = (attached.sequence, attached.sequence);
        self.transcript.start_over();
        self.take_assist(attached.state.assist.clone());
        self.transcript.update(attached.sequence, &[], Some(&attached.state));
        match left {
            Some(session_id) => self.client.call(&Detach { session_id }).await,
            None => Ok(()),
        }
    }

    fn deleted(&mut self, id: &SessionId) {
        if self.session.take_if(|session| session == id).is_some() {
            (self.promised, self.assist) = (self.seen, None);
            self.transcript.start_over();
            self.transcript.note(style::WARNING, "■", &format!("Session {id} was deleted."));
            self.transcript.hint("Your next prompt begins a new one.");
        }
    }

    pub(super) async fn answer(&mut self, answer: Answer) {
        let Some((session, question)) = self.session.as_ref().zip(self.transcript.question.as_mut()) else {
            return;
        };
        question.answered = true;
        let request = answer.to(session, &question.question);
        self.send(&request, Sent::Answer).await;
    }

    pub(super) async fn send(&mut self, request: &impl Method, sent: Sent) {
        match news::start(&mut self.client, request).await {
            Ok(ticket) => drop(self.sent.insert(ticket, sent)),
            Err(refusal) => self.refused(sent, refusal),
        }
    }

    fn refused(&mut self, sent: Sent, refusal: Refusal) {
        match (sent, refusal.code) {
            // Another client was quicker, and its answer is the one on show.
            (Sent::Answer, ErrorCode::ApprovalNotFound) => {
                return self.transcript.note(style::WARNING, "!", "That question had been answered already.");
            }
            (Sent::Answer, _) => {
                self.transcript.question.iter_mut().for_each(|question| question.answered = false)
            }
            (Sent::Prompt(text, attachments), _) => {
                self.give_back(text);
                self.attachments.extend(attachments);
            }
            (Sent::Interrupt | Sent::Dismissal, _) => {}
        }
        self.fail(refusal.into());
    }

    /// Puts text in the input, after any other that is on its way there.
    pub(super) fn give_back(&mut self, text: String) {
        self.returned = Some(match self.returned.take() {
            Some(earlier) => format!("{earlier}\n\n{text}"),
            None => text,
        });
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        self.transcript.note(style::BAD, "✗", &failure.message);
        self.last_failure = Some(failure.exit);
    }

    fn disconnected(&mut self, why: &str) {
        self.promised = self.seen;
        self.transcript.cut_reply();
        self.transcript.note(style::WARNING, "■", why);
        if self.transcript.is_busy() && self.transcript.open_question().is_none() {
            self.transcript.is_disconnected = true;
            self.transcript.hint("Nothing is lost. /resume starts it again and continues the turn.");
        } else {
            self.transcript.hint("Nothing is lost. It starts again when you send something.");
        }
    }

    fn print_heading(&mut self, title: &str, others: usize) {
        let folder = self.workspace.name();
        let heading = Line::of(style::ACCENT.bold(), "Sidekeep").and(style::DIM, format!(" · {folder} · "));
        let screen = &mut self.transcript.screen;
        screen.print(&heading.and(style::PLAIN, title).clip(screen.size().0));
        if self.session.is_none() && screen.is_live() {
            screen.print(&Line::of(
                style::DIM,
                "/ for commands · @ for files · ! for your shell · Ctrl-S for sessions",
            ));
        }
        if others > 0 {
            let others = words::count(others, "other active session");
            screen.print(&Line::of(style::DIM, format!("{others}: see `{}`", self.workspace.command("ps"))));
        }
    }
}
