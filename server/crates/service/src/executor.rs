//! The interface between the writer and whatever does its slow work.
//!
//! The service's [`Executor`] is `Workers`, and the simulation has a fake one. No method waits for the work
//! that it starts: results come back as messages in the writer's inbox.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use sidekeep_assist::{Advice, Wanted};
use sidekeep_config::Config;
use sidekeep_domain::{Environment, McpTool, Model, ModelFacts, Reply};
use sidekeep_engine::{Clearance, Input, Job, Standing};
use sidekeep_mcp::Server;
use sidekeep_models::{Progress, Request};
use sidekeep_network::Mailbox;
use sidekeep_protocol::facts::{Reverted, ToolStarted, Usage};
use sidekeep_protocol::methods::ModelList;
use sidekeep_protocol::notifications::LiveOutput;
use sidekeep_protocol::{Digest, ErrorCode, EventId, Refusal, Sequence, SessionId, TurnId};
use sidekeep_recorder::Recording;
use sidekeep_runner::{BackgroundCommand, Scratch};
use sidekeep_secrets::Redactor;
use sidekeep_undo::OpenTurn;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::buffers::{Loss, Scene};
use crate::inbox::Message;
use crate::loopbacks::Loopbacks;
use crate::reader::Reader;
use crate::secrets::Secrets;
use crate::writer::FetchedPrompt;

pub trait Executor {
    /// Starts a task, whose reports bear the assignment's ticket.
    fn start(&self, assignment: Assignment, task: Task);

    /// Starts a task that belongs to no job.
    fn run_errand(&self, errand: Errand);

    /// Starts those of the servers that do not run yet.
    fn start_mcp_servers(&self, assignment: &Assignment, servers: &[Arc<Server>]);

    /// The keys that must not leave the service, for a client with this environment.
    fn secrets(&self, config: &Config, environment: &Environment) -> Secrets;

    /// Hides all that would be hidden in a call's result. Making it reads the files that hold secrets.
    fn redactor(&self, root: &Path, config: &Config, environment: &Environment) -> Redactor;

    /// The changes of a session that a save in an editor has overwritten, if its model has yet to hear of any.
    fn overwritten_changes(&self, scene: Scene) -> Option<Loss>;
}

/// A piece of the engine's `Work`, with all that is needed to carry it out.
pub enum Task {
    Reply {
        model: Model,
        request: Request,
    },
    /// Asks the model's server what it knows of it. This ends in `Report::Facts`.
    AskAboutModel(Model),
    Summarise {
        model: Model,
        request: Request,
    },
    Examine {
        job: Job,
        mcp: Option<McpTarget>,
        clearance: Clearance,
    },
    Perform {
        job: Job,
        mcp: Option<McpTarget>,
        started: Arc<ToolStarted>,
        spool: PathBuf,
        /// The answers to the call's questions come here.
        standing: watch::Receiver<Standing>,
    },
    /// This ends in `Input::ToolsListed`.
    AwaitMcpServers(Vec<Arc<Server>>),
    Restore {
        revert: EventId,
        reverted: Arc<Reverted>,
    },
    /// This ends in `Message::Assisted`, even if it is stopped.
    Assist(AssistTask),
}

/// The tool of an MCP server that a call is for.
#[derive(Clone)]
pub struct McpTarget {
    pub tool: McpTool,
    /// The server may no longer be set up.
    pub server: Option<Arc<Server>>,
}

/// A request for the text of a server's prompt, which a person has called as a command.
pub struct PromptFetch {
    pub server: Arc<Server>,
    pub command: String,
    /// What follows the command.
    pub line: String,
    pub config: Arc<Config>,
    pub environment: Arc<Environment>,
    pub then: Box<dyn FnOnce(Result<String, String>) -> FetchedPrompt + Send>,
}

/// A command in the background, with what it takes to let its git sign and use SSH.
pub struct CommandWatch {
    pub session: SessionId,
    pub id: String,
    pub command: BackgroundCommand,
    pub recording: Recording,
    pub pause: Duration,
    pub stop: CancellationToken,
    pub root: PathBuf,
    pub config: Arc<Config>,
    pub environment: Arc<Environment>,
    pub mailbox: Mailbox,
}

/// Work that no turn waits for.
pub enum Errand {
    /// Waits for `pause` and then for the command's end, and sends `Message::CommandEnded`.
    WatchCommand(CommandWatch),
    /// This ends in `Message::PromptFetched`.
    FetchMcpPrompt(PromptFetch),
    /// Reads what would hold up the writer, and sends the message that comes of it.
    Read(Box<dyn FnOnce(&Reader) -> Message + Send>),
    /// Removes a spool or a scratch folder.
    Discard(PathBuf),
    /// Lets undo evict what it kept in a turn that has ended.
    CloseTurn {
        root: SessionId,
        turn: TurnId,
    },
    /// Waits for the recordings in a folder to make the batches that are due, and sends `Message::Recorded`.
    AwaitCuts(PathBuf),
    /// Frees what sessions that have left the journal kept in other files, and erases their remnants.
    ForgetSessions {
        sessions: Vec<SessionId>,
        then: Box<dyn FnOnce() + Send>,
    },
    /// Runs the user's `notify` command.
    Notify {
        command: Vec<String>,
        folder: PathBuf,
        environment: Environment,
        news: Value,
    },
    ListModels {
        config: Arc<Config>,
        environment: Arc<Environment>,
        then: Box<dyn FnOnce(ModelList) + Send>,
    },
}

/// Names one start of one piece of work, so that a late report of abandoned work is known for what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub session: SessionId,
    pub number: u64,
}

pub enum Report {
    Progress(Progress),
    Output(LiveOutput),
    Replied {
        request_hash: Digest,
        reply: Reply,
    },
    /// A started call has a question, which is an `Input::Ask`, and runs on.
    Asks(Input),
    /// The facts are absent if the server did not answer.
    Facts {
        model: Box<Model>,
        facts: Option<ModelFacts>,
    },
    Done(Input),
}

/// What a task may use.
#[derive(Clone)]
pub struct Assignment {
    pub ticket: Ticket,
    /// The session's open turn, by which the simulation tells one reply from another.
    #[cfg(test)]
    pub turn: Option<TurnId>,
    pub root: PathBuf,
    pub config: Arc<Config>,
    /// The environment of the client that asked for the turn.
    pub environment: Arc<Environment>,
    pub commands: CommandContext,
    pub stop: CancellationToken,
}

impl Assignment {
    pub fn scene(&self) -> Scene<'_> {
        Scene { session: &self.ticket.session, root: &self.root }
    }
}

/// What a session's commands need to know of it.
#[derive(Clone)]
pub struct CommandContext {
    pub scratch: Scratch,
    pub loopbacks: Loopbacks,
    /// A child may write only below these paths, which are its scope up to the first wildcards.
    pub scope: Option<Vec<String>>,
    pub deadline: Option<SystemTime>,
    /// How many of the session's commands run in the background.
    pub in_background: usize,
    /// The folder for the recordings of those.
    pub recordings: PathBuf,
    pub roots_turn: Option<OpenTurn>,
}

/// Asks for a recap and a suggestion.
pub struct AssistTask {
    /// The session's last event.
    pub through: Sequence,
    pub wanted: Wanted,
    pub requested_model: Option<String>,
    pub session_model: String,
}

/// What an [`AssistTask`] made.
pub struct Generated {
    pub advice: Advice,
    pub asked: Wanted,
    pub model: String,
    pub usage: Option<Usage>,
}

pub fn assist_unavailable(why: impl Display) -> Refusal {
    Refusal::new(ErrorCode::AssistUnavailable, format!("no recap could be made: {why}"))
}
