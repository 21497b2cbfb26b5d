//! What clients are shown of a session.

use sidekeep_protocol::facts::{Ending, Outcome, Reason, SessionEvent};
use sidekeep_protocol::methods::Waited;
use sidekeep_protocol::{
    Activity, Approval, ApprovalId, Assist, Draft, ErrorCode, Fact, Question, QueuedPrompt, Record, Refusal,
    SessionId, SessionState, SessionSummary, Status, TokenTotals, TurnId, WindowUse,
};

use crate::Session;
use crate::state::{Hold, OpenQuestion, Progress, Turn};

const TITLE_CHARACTERS: usize = 60;
const DETAIL_CHARACTERS: usize = 300;

impl Session {
    pub fn state(&self, draft: Option<Draft>) -> SessionState {
        let SessionSummary { title, status, detail, model, node, .. } = self.summary();
        let queue = self.progress.queue.iter();
        SessionState {
            title,
            status,
            detail,
            model,
            turn_id: self.open_turn().cloned(),
            activity: self.progress.turn.as_ref().and_then(activity),
            mode: self.progress.mode,
            effort: self.progress.effort,
            usage: self.progress.usage,
            turn_usage: self.progress.turn_usage,
            window: self
                .progress
                .window_used
                .zip(self.progress.rules.as_ref().and_then(|rules| rules.context_window))
                .map(|(used, size)| WindowUse::new(used, size)),
            verify: self.progress.verify.clone(),
            todos: self.progress.todos.to_vec(),
            background: self.background().to_vec(),
            questions: questions(&self.progress),
            approvals: approvals(&self.progress),
            queued: queue.map(|q| QueuedPrompt { turn_id: q.turn.clone(), title: q.title.clone() }).collect(),
            pins: self.progress.pins.to_vec(),
            draft,
            assist: self.assist(),
            node,
        }
    }

    /// What `always` would save, for an approval that is waiting.
    pub fn rules_on_offer(&self, id: &ApprovalId) -> &[String] {
        self.progress.approval_asked(id).map_or(&[], |asked| &asked.rules)
    }

    pub fn usage(&self) -> TokenTotals {
        self.progress.usage
    }

    /// The recap and the suggestion, as long as nothing has followed the answer that they speak of.
    pub fn assist(&self) -> Option<Assist> {
        self.progress.recap.view(self.id())
    }

    /// Refuses if the session is a child. `done` is what was to be done to it, such as "deleted".
    pub fn check_root(&self, done: &str) -> Result<(), Refusal> {
        self.progress.check_root(done)
    }

    /// Refuses while the session's children run. `done` is what was to be done to it, such as "forked".
    pub fn check_settled(&self, done: &str) -> Result<(), Refusal> {
        self.tree().running().next().map_or(Ok(()), |_| Err(self.progress.busy(done)))
    }

    pub fn summary(&self) -> SessionSummary {
        self.progress.summary(self.id())
    }

    /// Refuses while the session is at work. `done` is what was to be done to it, such as "deleted".
    pub fn check_at_rest(&self, done: &str) -> Result<(), Refusal> {
        if self.is_busy() { Err(self.progress.busy(done)) } else { Ok(()) }
    }

    /// The turn that `wait` means by default.
    pub fn latest_turn(&self) -> Option<&TurnId> {
        let Progress { last, later_compaction, .. } = &self.progress;
        self.unfinished_turns()
            .last()
            .or(later_compaction.as_ref())
            .or(last.as_ref().map(|last| &last.turn_id))
    }

    /// The answer to `wait`, if state alone has one: the turn was the last to end, or a person is needed
    /// before it can.
    pub fn settled(&self, turn_id: &TurnId) -> Option<Waited> {
        if !self.unfinished_turns().any(|unfinished| unfinished == turn_id) {
            return self.progress.last.as_deref().filter(|last| last.turn_id == *turn_id).cloned();
        }
        let open = self.progress.turn.as_ref()?;
        let (outcome, reason, message) = match (&open.hold, self.progress.open_questions().next()) {
            (Some(Hold::Paused { reason, message }), _) => (Outcome::Interrupted, Some(*reason), message),
            (_, Some(question)) => (Outcome::Waiting, None, question.summary()),
            _ => return None,
        };
        let (turn_id, message) = (turn_id.clone(), Some(message.clone()));
        Some(Waited {
            outcome,
            turn_id,
            text: None,
            verified: None,
            reason,
            message,
            approvals: approvals(&self.progress),
            questions: questions(&self.progress),
        })
    }
}

impl Progress {
    pub fn summary(&self, id: &SessionId) -> SessionSummary {
        let (status, detail) = self.status();
        let wait = self.turn.as_ref().and_then(|turn| {
            Some(format!("waiting for {}: {}", awaited_model(turn)?, turn.outage.as_ref()?.message))
        });
        let detail = wait.as_deref().or(detail).map(|detail| first_line(detail, DETAIL_CHARACTERS));
        let is_suspended = self.turn.as_ref().is_some_and(|turn| turn.hold == Some(Hold::Suspended));
        SessionSummary {
            session_id: id.clone(),
            title: self.title.clone().unwrap_or_default(),
            status,
            detail: detail.or_else(|| self.blocked().filter(|_| status == Status::Idle)),
            retry_at: self.turn.as_ref().and_then(Turn::retry_at),
            model: self.model.clone().or_else(|| self.epoch.as_ref().map(|(_, epoch)| epoch.model.clone())),
            archived: self.archived,
            background: self.background.running().to_vec(),
            recap: self.recap.view(id).map(|assist| assist.recap).filter(|recap| !recap.is_empty()),
            node: self.member.as_ref().map(|member| member.summary(self.usage, is_suspended)),
            halt: self
                .attention
                .halt(self.turn.as_ref(), &self.tree, self.hosts.question.as_ref())
                .filter(|_| self.member.is_none()),
            changed_at: self.attention.changed_at,
            sequence: self.sequence,
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }

    /// `done` is what was to be done to the session, such as "reverted".
    pub fn busy(&self, done: &str) -> Refusal {
        if self.tree.is_running() {
            let message = format!(
                "a session cannot be {done} while its subsessions run; interrupt it, or wait for them"
            );
            return Refusal::new(ErrorCode::ChildrenLive, message);
        }
        let advice = if self.turn.is_some() { "interrupt its turn, or wait for it" } else { "try again" };
        Refusal::new(
            ErrorCode::SessionBusy,
            format!("a session cannot be {done} while it is at work; {advice}"),
        )
    }

    pub fn check_root(&self, done: &str) -> Result<(), Refusal> {
        let Some(member) = &self.member else { return Ok(()) };
        member.check_open()?;
        let message =
            format!("a subsession cannot be {done}; its root is session {}", member.briefed.root_id);
        Err(Refusal::new(ErrorCode::SessionBusy, message))
    }

    fn blocked(&self) -> Option<String> {
        match self.tree.blocked().count() {
            0 => None,
            1 => Some("a subsession is blocked; `sidekeep tree` shows how to go on".to_owned()),
            count => Some(format!("{count} subsessions are blocked; `sidekeep tree` shows how to go on")),
        }
    }

    fn status(&self) -> (Status, Option<&str>) {
        match (&self.turn, self.last.as_deref()) {
            (Some(Turn { hold: Some(Hold::Paused { message, .. }), .. }), _) => {
                (Status::Interrupted, Some(message))
            }
            _ if let Some(open) = self.open_questions().next() => (Status::Waiting, Some(open.summary())),
            (Some(turn), _) => (Status::Running, turn.is_awaiting.then_some("waiting for its subsessions")),
            (None, _) if self.restoring.is_some() => (Status::Running, Some("restoring files")),
            (None, Some(last))
                if last.outcome == Outcome::Interrupted
                    && last.reason != Some(Reason::Copied)
                    && self.member.is_none() =>
            {
                (Status::Interrupted, last.message.as_deref())
            }
            (None, last) => (Status::Idle, last.and_then(|last| last.message.as_deref())),
        }
    }
}

/// The answer to `wait` that a `turn_ended` event stands for.
pub fn ended_turn(record: &Record, answer: Option<&str>) -> Option<Waited> {
    let Fact::SessionEvent(SessionEvent::TurnEnded(Ending { outcome, reason, message })) = &record.fact
    else {
        return None;
    };
    Some(Waited {
        outcome: *outcome,
        turn_id: record.turn.clone()?,
        text: answer.map(str::to_owned),
        reason: *reason,
        verified: match reason {
            Some(Reason::Verified) => Some(true),
            Some(Reason::Unverified) => Some(false),
            _ => None,
        },
        message: message.clone(),
        approvals: Vec::new(),
        questions: Vec::new(),
    })
}

fn activity(turn: &Turn) -> Option<Activity> {
    if let Some(awaited) = awaited_model(turn) {
        let verb = format!("Waiting for {awaited}");
        return Some(Activity { verb, started_at: turn.started_at, retry_at: turn.retry_at() });
    }
    let verb = if turn.is_ending() {
        "Stopping"
    } else if turn.hold.is_some() || turn.question.is_some() {
        return None;
    } else if turn.is_compaction {
        "Compacting"
    } else if turn.is_awaiting {
        "Waiting for subsessions"
    } else if turn.started_call().is_some() {
        "Running"
    } else if turn.calls.is_empty() {
        "Thinking"
    } else {
        "Working"
    };
    Some(Activity { verb: verb.to_owned(), started_at: turn.started_at, retry_at: None })
}

/// The model that a turn waits for, and until when. State does not change as time passes, so it names a time of
/// day, and the engine knows no time zone.
fn awaited_model(turn: &Turn) -> Option<String> {
    let second = turn.retry_at()?.0.div_euclid(1000).rem_euclid(24 * 3600);
    let model = &turn.outage.as_ref()?.model;
    Some(format!("{model} until {:02}:{:02}:{:02} UTC", second / 3600, second / 60 % 60, second % 60))
}

fn questions(progress: &Progress) -> Vec<Question> {
    progress.open_questions().map(OpenQuestion::for_clients).collect()
}

fn approvals(progress: &Progress) -> Vec<Approval> {
    progress
        .open_questions()
        .filter_map(OpenQuestion::permission)
        .map(|asked| asked.as_ref().clone().into())
        .collect()
}

pub(crate) fn title(text: &str) -> String {
    first_line(text, TITLE_CHARACTERS)
}

fn first_line(text: &str, characters: usize) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default().trim_end();
    match line.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}
