//! What a handler is given: its arguments, its front, its session and the way to the service.

use sidekeep_protocol::methods::{CommandResult, CreateSession, Front, Method, RunCommand, State};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, SessionState, Timestamp};

use crate::run::{Caller, Service};

pub type Outcome = Result<CommandResult, Refusal>;

pub struct Invocation {
    pub service: Service,
    /// The name of the command's row.
    pub name: &'static str,
    /// The text after the name, trimmed.
    pub arguments: String,
    pub front: Option<Front>,
    /// A person wrote the line where prompts are written.
    pub is_typed: bool,
    says_it_has_pickers: bool,
    /// The session on show. If a handler changes it, the front is told to show the new one.
    pub shown: Option<SessionId>,
    /// The model of a session that has to be created. An empty name means that of the settings.
    pub new_model: String,
    pub now: Timestamp,
}

impl Invocation {
    pub fn new(service: Service, command: &RunCommand, now: Timestamp) -> Self {
        Self {
            service,
            name: "",
            arguments: String::new(),
            front: command.front,
            is_typed: command.typed == Some(true),
            says_it_has_pickers: command.pickers == Some(true),
            shown: command.session_id.clone(),
            new_model: command.model.clone().unwrap_or_default(),
            now,
        }
    }

    /// The arguments, if there are any.
    pub fn given(&self) -> Option<String> {
        Some(self.arguments.clone()).filter(|arguments| !arguments.is_empty())
    }

    /// Whether the front has pickers and dialogs. A command then asks for what it was not told.
    pub fn has_dialogs(&self) -> bool {
        matches!(self.front, Some(Front::Vscode | Front::Neovim))
    }

    /// Whether the front shows a list in a picker, which can be searched.
    pub fn has_pickers(&self) -> bool {
        self.has_dialogs() || self.says_it_has_pickers
    }

    /// Whether a person can act on a row of a list without typing its command.
    pub fn has_live_lists(&self) -> bool {
        self.has_pickers() || self.front == Some(Front::Lsp)
    }

    pub fn session(&self) -> Result<SessionId, Refusal> {
        let missing = || usage(format!("/{} needs a session; your first prompt begins one.", self.name));
        self.shown.clone().ok_or_else(missing)
    }

    /// The model is checked first, so a missing key leaves no session behind.
    pub async fn session_or_new(&mut self) -> Result<SessionId, Refusal> {
        if self.shown.is_none() {
            let create = CreateSession { title: None, model: Some(self.new_model.clone()) };
            self.shown = Some(self.call(&create).await?.session_id);
        }
        self.session()
    }

    pub async fn state(&mut self) -> Result<SessionState, Refusal> {
        let session_id = self.session()?;
        Ok(self.call(&State { session_id, at_sequence: None }).await?.state)
    }

    pub async fn state_if_any(&mut self) -> Result<Option<SessionState>, Refusal> {
        if self.shown.is_some() { self.state().await.map(Some) } else { Ok(None) }
    }

    /// Makes a change that the transcript will show, so that the command has nothing to add.
    pub async fn change(&mut self, request: &impl Method) -> Outcome {
        self.call(request).await.map(|_| CommandResult::default())
    }
}

impl Caller for Invocation {
    async fn call<M: Method>(&mut self, params: &M) -> Result<M::Result, Refusal> {
        self.service.call(params).await
    }
}

/// Refuses what a person has typed.
pub fn usage(message: impl Into<String>) -> Refusal {
    Refusal::new(ErrorCode::InvalidParams, message).with("field", "text")
}

/// Splits off the first word. Both parts are trimmed.
pub fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim_start())
}
