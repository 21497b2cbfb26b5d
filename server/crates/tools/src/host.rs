//! What the service lends to a call.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sidekeep_domain::{Intent, McpTool, Shell, ToolOutcome};
use sidekeep_files::location::Location;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_network::Download;
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::{Access, FileChange, Inquiry, QuestionAnswered};
use sidekeep_runner::BackgroundCommand;

use crate::revision::Revision;
use crate::tool::Pending;

/// Whether a search may show a file that it comes upon, by its name in the workspace.
pub type MayShow<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// Makes a call's result of a download. It may block. It is lent a function that keeps a text for `read` and `grep`,
/// and gives its id.
pub type ShowPage = fn(Download, &dyn Fn(&str) -> Option<String>) -> ToolOutcome;

/// The service puts permissions, editors' buffers, undo, the sandbox and the redaction of keys behind these
/// methods, so no tool can forget them. Those that give no `Pending` block, and are for `Tool::examine`.
pub trait Host: Send + Sync {
    /// Whether the call may have this access without a question.
    fn allows(&self, access: &Access) -> bool;

    /// Says where a path to be read leads. Outside the workspace, that is the file that a command would see.
    fn locate(&self, path: &str) -> Result<Location, String>;

    /// Runs `look` with the editors' unsaved text of the file or folder `content`.
    fn look(&self, content: Option<&Path>, look: &dyn Fn(&Unsaved, MayShow) -> ToolOutcome) -> ToolOutcome;

    /// The absolute paths of the files that git tracks although its ignore files name them.
    fn tracked_but_ignored(&self) -> BTreeSet<PathBuf>;

    /// Works out what the revision makes of its file, and changes nothing.
    fn plan_change(&self, revision: &dyn Revision) -> Result<Intent, String>;

    /// Keeps the files for undo, and makes each change unless it has been made.
    fn make_changes(&self, changes: Vec<(Box<dyn Revision>, FileChange)>) -> Pending<'_>;

    /// Asks the person's editors what is wrong with a file.
    fn diagnostics(&self, file: &Path) -> ToolOutcome;

    /// Works out how the command would be confined.
    fn plan_command(&self, command: &Shell) -> Intent;

    /// Runs the command as `access` allowed it, or adopts its runner if it has one.
    fn run_command<'a>(&'a self, command: Shell, access: &'a Access) -> Pending<'a>;

    /// Gives a view of one of the session's background commands, which need not exist.
    fn background_command(&self, id: &str) -> BackgroundCommand;

    /// Gives all that is kept of the output of one of the session's commands, with keys redacted.
    fn kept_output(&self, id: &str) -> Option<String>;

    /// Gives the latest output of one of the session's background commands, after it stops it if told to.
    fn inspect_background_command(&self, id: &str, stop: bool) -> ToolOutcome;

    /// Gives all the tools of the MCP server that the call is for.
    fn server_tools(&self) -> Result<Vec<McpTool>, String>;

    /// Downloads a page under the same rules for hosts as commands have.
    fn fetch<'a>(&'a self, url: &'a str, show: ShowPage) -> Pending<'a>;

    /// Calls a tool of an MCP server, at most once.
    fn call_server<'a>(&'a self, server: &'a str, tool: &'a str, arguments: &'a Value) -> Pending<'a>;

    /// Visits the passages that hold `text` in any case, from before the event `before` or else the call, the
    /// newest first, for as long as `visit` gives true.
    fn search_session(
        &self,
        text: &str,
        before: Option<Sequence>,
        visit: &mut dyn FnMut(Passage) -> bool,
    ) -> Result<(), String>;

    /// Gives the passage of one earlier event, if it has one.
    fn read_session(&self, event: Sequence) -> Result<Option<Passage>, String>;

    /// With this, `Tool::perform` waits for permission to do more than the call's start announced. The error is for the
    /// model.
    fn permit(&self, access: Access) -> Pending<'_, Result<(), String>>;

    /// With this, `Tool::perform` asks a person while the call runs on.
    fn ask(&self, inquiry: Inquiry) -> Pending<'_, QuestionAnswered>;
}

/// Something that the model has heard or said in its session, and that no revert has taken back.
pub struct Passage {
    pub event: Sequence,
    pub speaker: Speaker,
    pub text: String,
}

pub enum Speaker {
    User,
    Model,
    /// The model called the tool of this name.
    Call(String),
    /// The tool of this name answered.
    Result(String),
    Summary,
}
