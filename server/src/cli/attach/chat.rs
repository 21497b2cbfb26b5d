//! Turns what a person says into requests, and what the service says into the transcript.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use sidekeep_protocol::facts::{Delivery, Mode, TodoStatus};
use sidekeep_protocol::methods::{Choices, CreateSession, Detach, Inbox, Method, Prompt};
use sidekeep_protocol::notifications::{Delta, Items, LiveOutput};
use sidekeep_protocol::transcript::Topic;
use sidekeep_protocol::{Assist, BackgroundCommand, ErrorCode, Refusal, Sequence, SessionId};

use super::commands::RunningCommand;
use super::history::{self, History};
use super::mentions;
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::Typed;
use crate::cli::input::answer::Answer;
use crate::cli::workspace::Workspace;
use crate::client::news::{self, News};
use crate::client::{Client, attach_with_items};
use crate::show::{Line, Screen, Transcript, Viewer, sessions, style, words};

/// How long leaving waits for the service to confirm what was just sent.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Stay,
    Leave,
}

/// How much of a session's past is printed when it comes on show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Past {
    Hidden,
    Recent,
    /// The recent part, or the whole if that does not reach back to this item.
    Including(Sequence),
    Whole,
}

/// What the input has to do, in the order in which it came about. Plain lines have no input, and get none.
pub enum Cue {
    /// A prompt did not reach the model, or a command has text for the person to finish.
    Restore(String),
    Pick(Choices),
    Review(SessionId),
    /// Another session is on show, and what was written belongs to the last one.
    Switched {
        attachments_left: Vec<Value>,
    },
    /// The session has just been made, or deleted, so what was written stays in the input.
    Replaced,
}

/// A request whose answer has not come.
pub(super) enum Sent {
    /// A prompt's text, and the attachments that waited for it.
    Prompt(String, Vec<Value>),
    Answer,
    Dismissal,
}

pub struct Chat<'a> {
    pub transcript: Transcript,
    pub client: Client,
    pub cues: Vec<Cue>,
    pub inbox: Inbox,
    /// The exit code with which a script ends, after something was refused.
    pub last_failure: Option<Exit>,
    pub(super) workspace: &'a Workspace,
    /// A new session is made at its first prompt, so that looking in leaves nothing behind.
    pub(super) session: Option<SessionId>,
    /// The model to ask for, until a prompt has asked for it.
    pub(super) model: Option<String>,
    /// These attachments go with the next prompt.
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
            cues: Vec::new(),
            inbox: Inbox::default(),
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

    /// Shows where the session stands, and returns its recent prompts.
    pub async fn open(&mut self, session: Option<&SessionId>, past: Past) -> Result<Vec<String>, Refusal> {
        let Some(id) = session else {
            self.print_heading("new session");
            self.print_inbox();
            return Ok(Vec::new());
        };
        self.enter(id, past, past != Past::Hidden).await?.prompts(&mut self.client, id).await
    }

    /// Shows another session from now on, beginning with its past.
    pub(super) async fn switch_to(&mut self, id: &SessionId, past: Past) -> Result<(), Refusal> {
        self.leave_session().await?;
        self.transcript.set_apart();
        // Reading the past discards what has not been drawn.
        self.transcript.screen.draw(&[], None);
        self.enter(id, past, false).await.map(drop)
    }

    pub(super) async fn leave_session(&mut self) -> Result<(), Refusal> {
        self.mark_seen().await;
        self.leave_input();
        (self.seen, self.promised) = Default::default();
        self.assist = None;
        self.transcript.start_over();
        match self.session.take() {
            Some(session_id) => self.client.call(&Detach { session_id }).await,
            None => Ok(()),
        }
    }

    /// What has been written and attached stays with the session that is being left.
    pub(super) fn leave_input(&mut self) {
        if self.transcript.screen.is_live() {
            let attachments_left = std::mem::take(&mut self.attachments);
            self.cue(Cue::Switched { attachments_left });
        }
    }

    pub(super) fn cue(&mut self, cue: Cue) {
        if self.transcript.screen.is_live() {
            self.cues.push(cue);
        }
    }

    async fn enter(&mut self, id: &SessionId, past: Past, tells_of_others: bool) -> Result<History, Refusal> {
        let attached = self.client.call(&attach_with_items(id.clone(), None)).await?;
        self.session = Some(id.clone());
        self.seen = attached.sequence;
        let is_live = self.transcript.screen.is_live();
        let extent = if is_live { history::SCROLLBACK } else { history::GLIMPSE };
        let mut history = match past {
            Past::Hidden | Past::Whole => History::default(),
            _ => History::load(&mut self.client, id, attached.sequence, extent).await?,
        };
        let is_whole =
            past == Past::Whole || matches!(past, Past::Including(wanted) if history.lacks(wanted));
        if is_whole {
            history = History::default();
        }
        self.transcript.update(Sequence::default(), &history.earlier, None);
        self.transcript.screen.discard();
        let title = &attached.state.title;
        self.print_heading(if title.is_empty() { "untitled" } else { title });
        if tells_of_others {
            self.print_inbox();
        }
        if history.is_cut {
            self.transcript.note(style::DIM, "…", "/transcript prints all that came before.");
        }
        if is_whole {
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
            state.and_then(|state| state.window).map(|window| {
                let colour = if window.percent >= 80 { style::WARNING } else { style::DIM };
                Line::of(colour, words::window_percent(window))
            }),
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

    /// The prompts that had not reached the model come back to the input.
    pub async fn interrupt(&mut self) {
        if self.session.is_some() {
            self.run_built_in("/interrupt").await;
        }
    }

    /// The texts and the attachments of the prompts that the service has not yet accepted.
    pub fn unconfirmed_prompts(&self) -> (Vec<String>, Vec<Value>) {
        let (mut texts, mut attachments) = (Vec::new(), Vec::new());
        for sent in self.sent.values() {
            if let Sent::Prompt(text, attached) = sent {
                texts.push(text.clone());
                attachments.extend(attached.iter().cloned());
            }
        }
        (texts, attachments)
    }

    pub async fn hear(&mut self, news: News) -> Next {
        self.transcript.screen.touch();
        match news {
            // This news was on its way when we moved to another session.
            News::Items(Items { session_id, .. })
            | News::Delta(Delta { session_id, .. })
            | News::Output(LiveOutput { session_id, .. })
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
            News::Output(output) => self.transcript.output(output),
            News::Inbox(inbox) => self.inbox = inbox,
            News::Event(_) | News::TreeChanged | News::ReviewChanged(_) => {}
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

    /// Waits a little for the service to confirm what was just sent.
    pub async fn await_confirmations(&mut self) {
        let confirmed = async {
            while self.expects_more() {
                let news = news::next(&mut self.client).await;
                self.hear(news).await;
            }
        };
        if tokio::time::timeout(CONFIRMATION_TIMEOUT, confirmed).await.is_err() {
            self.transcript.note(
                style::WARNING,
                "!",
                "The service has not confirmed the last thing that you sent.",
            );
        }
    }

    /// Says what is left behind, and how to come back.
    pub fn leave(&mut self, has_only_reviewed: bool) {
        self.transcript.close_reply();
        if let Some(id) = &self.session {
            let state = match self.transcript.open_question() {
                _ if has_only_reviewed => "To go on in the conversation:",
                Some(_) => "Detached; the question waits. To return:",
                None if self.transcript.is_working() => "Detached; the turn goes on. To return:",
                None => "Detached. To return:",
            };
            let back = self.workspace.session_command("attach", id);
            self.transcript.screen.gap();
            self.transcript.screen.print(&Line::of(style::DIM, format!("{state} {back}")));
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
        self.cue(Cue::Replaced);
        self.model = None;
        Ok(id)
    }

    /// Follows another session from now on.
    pub(super) async fn move_to(&mut self, id: &SessionId) -> Result<(), Refusal> {
        let attached = self.client.call(&attach_with_items(id.clone(), None)).await?;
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
            self.promised = self.seen;
            self.assist = None;
            self.transcript.start_over();
            self.transcript.note(style::WARNING, "■", &format!("Session {id} was deleted."));
            self.transcript.hint("Your next prompt begins a new one.");
            self.cue(Cue::Replaced);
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
                self.cue(Cue::Restore(text));
                self.attachments.extend(attachments);
            }
            (Sent::Dismissal, _) => {}
        }
        self.fail(refusal.into());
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

    fn print_heading(&mut self, title: &str) {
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
    }
}
