//! Lends one call what it needs of the service.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::future::ready;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sidekeep_domain::{Effect, Intent, McpTool, Shell, ToolOutcome};
use sidekeep_engine::{Clearance, Job};
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::facts::{
    Access, FileChange, Inquiry, Place, QuestionAnswered, QuestionOutcome, ToolStatus,
};
use sidekeep_protocol::{QuestionId, Sequence};
use sidekeep_runner::BackgroundCommand;
use sidekeep_sandbox::output_of;
use sidekeep_tools::{Call, Host, MayShow, Passage, Pending, Revision, ShowPage, Tool};

use super::asker::Asker;
use super::{Assignment, Workers};
use crate::executor::McpTarget;

#[derive(Clone)]
pub struct CallHost {
    pub workers: Workers,
    pub assignment: Assignment,
    pub job: Job,
    pub mcp: Option<McpTarget>,
    pub phase: Phase,
}

/// Only a call that the journal has announced gets the means to change anything.
#[derive(Clone)]
pub enum Phase {
    Examining(Clearance),
    Performing {
        /// The call keeps here what must survive the service.
        spool: PathBuf,
        asker: Asker,
    },
}

const NOT_STARTED: &str = "this tool tried to act before its call was allowed";

impl CallHost {
    /// A call that another release accepted may have no tool.
    pub fn tool(&self) -> Option<&dyn Tool> {
        match &self.mcp {
            Some(target) => Some(&target.tool),
            None => sidekeep_tools::named(&self.job.name),
        }
    }

    pub fn call(&self) -> Call<'_> {
        let Assignment { root, stop, .. } = &self.assignment;
        let Job { params, answers, .. } = &self.job;
        Call { root, params, answers, stop, host: self }
    }

    /// A workspace can hold the user's settings and state, as a home folder does.
    pub fn guard_own_files(&self, mut access: Access) -> Access {
        if let Access::Read { path, place } | Access::Write { path, place } = &mut access
            && *place == Place::Workspace
            && self.workers.folders.hold(&self.assignment.root.join(path))
        {
            *place = Place::Protected;
        }
        access
    }

    fn once_started<'a, F>(&'a self, act: impl FnOnce(&'a Path, &'a Asker) -> F) -> Pending<'a>
    where
        F: Future<Output = ToolOutcome> + Send + 'a,
    {
        match &self.phase {
            Phase::Performing { spool, asker } => Box::pin(act(spool, asker)),
            Phase::Examining(_) => Box::pin(ready(ToolOutcome::error(NOT_STARTED))),
        }
    }
}

impl Host for CallHost {
    fn allows(&self, access: &Access) -> bool {
        matches!(&self.phase, Phase::Examining(clearance) if clearance.allows(&self.guard_own_files(access.clone())))
    }

    fn locate(&self, path: &str) -> Result<Location, String> {
        self.locate_for_reading(path)
    }

    fn look(&self, content: Option<&Path>, look: &dyn Fn(&Unsaved, MayShow) -> ToolOutcome) -> ToolOutcome {
        let Phase::Examining(clearance) = &self.phase else {
            return ToolOutcome::error("this tool tried to read after its call had started");
        };
        let may_show = clearance.lets_search();
        self.workers.buffers.look(self.assignment.scene(), content, |unsaved| look(unsaved, &may_show))
    }

    fn tracked_but_ignored(&self) -> BTreeSet<PathBuf> {
        let Assignment { root, environment, .. } = &self.assignment;
        let git = self.assignment.reach().git(root, environment);
        let Some(mut git) = git.filter(|_| root.join(".git").exists()) else { return BTreeSet::new() };
        git.args(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
        let listing = output_of(git).unwrap_or_default();
        let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| root.join(OsStr::from_bytes(name))).collect()
    }

    fn plan_change(&self, revision: &dyn Revision) -> Result<Intent, String> {
        let replaces_all = sidekeep_tools::catalog().effect_of(&self.job.name) != Effect::EditsFile;
        if let Some(source) = revision.moved_from().filter(|source| self.own_file(source, false).is_some()) {
            return Err(format!("{source} is in the sandbox's own folders. Move it with a command"));
        }
        let redirected = self.redirect(revision);
        let mut intent = match &redirected {
            Some(redirected) => {
                <dyn Revision>::examine(redirected, &self.assignment.root, &Unsaved::default())?
            }
            None => self.workers.buffers.plan_change(self.assignment.scene(), revision, replaces_all)?,
        };
        let revision = redirected.as_ref().map_or(revision, |redirected| redirected as &dyn Revision);
        // A mark in the text to be replaced is the likely cause of a call's problem.
        let arguments = intent.problem.is_some().then(|| self.job.params.to_string());
        let is_in_the_file = |mark: &str| {
            let found = revision.locate(&self.assignment.root).and_then(|file| Version::load(&file));
            found.ok().flatten().is_some_and(|found| String::from_utf8_lossy(&found.bytes).contains(mark))
        };
        let guard = self.workers.guard(&self.assignment, Some(revision.path()));
        let refusal = guard.refuse_marks(arguments.as_deref().unwrap_or(revision.new_text()), is_in_the_file);
        intent.problem = refusal.or(intent.problem);
        Ok(intent)
    }

    fn diagnostics(&self, file: &Path) -> ToolOutcome {
        self.workers.buffers.list_problems(self.assignment.scene(), file)
    }

    fn make_changes(&self, changes: Vec<(Box<dyn Revision>, FileChange)>) -> Pending<'_> {
        self.once_started(async |spool, _| {
            let (host, spool) = (self.clone(), spool.to_owned());
            let change = move || host.change_files(&changes, &spool);
            let changed = self.workers.runtime.spawn_blocking(change).await;
            changed.unwrap_or_else(|error| ToolOutcome::not_ok(ToolStatus::Unknown, error.to_string()))
        })
    }

    fn plan_command(&self, command: &Shell) -> Intent {
        let intent = self.assignment.plan_command(command);
        let refusal = self.workers.guard(&self.assignment, None).refuse_marks(&command.command, |_| false);
        Intent { problem: refusal.or(intent.problem), ..intent }
    }

    fn run_command<'a>(&'a self, command: Shell, access: &'a Access) -> Pending<'a> {
        self.once_started(async move |spool, asker| {
            self.workers.run_command(&self.assignment, &self.job, &command, access, spool, asker).await
        })
    }

    fn background_command(&self, id: &str) -> BackgroundCommand {
        self.assignment.commands.scratch.command(id)
    }

    fn kept_output(&self, id: &str) -> Option<String> {
        let mut text = self.assignment.commands.scratch.whole_output(id)?;
        // A page or an excerpt could cut a key in two, and a search could guess at one.
        self.workers.secrets_of(&self.assignment).redact(&mut text);
        Some(text)
    }

    fn inspect_background_command(&self, id: &str, stop: bool) -> ToolOutcome {
        self.workers.runtime.block_on(self.assignment.commands.scratch.command(id).inspect(stop))
    }

    fn server_tools(&self) -> Result<Vec<McpTool>, String> {
        self.list_server_tools()
    }

    fn fetch<'a>(&'a self, url: &'a str, show: ShowPage) -> Pending<'a> {
        self.once_started(move |_, _| self.workers.fetch(&self.assignment, &self.job, url, show))
    }

    fn call_server<'a>(&'a self, server: &'a str, tool: &'a str, arguments: &'a Value) -> Pending<'a> {
        self.once_started(move |spool, asker| self.send_to_server(server, tool, arguments, spool, asker))
    }

    fn search_session(
        &self,
        text: &str,
        before: Option<Sequence>,
        visit: &mut dyn FnMut(Passage) -> bool,
    ) -> Result<(), String> {
        let session = &self.assignment.ticket.session;
        self.workers.reader.search_passages(session, self.job.sequence, text, before, visit)
    }

    fn read_session(&self, event: Sequence) -> Result<Option<Passage>, String> {
        self.workers.reader.passage(&self.assignment.ticket.session, self.job.sequence, event)
    }

    fn permit(&self, access: Access) -> Pending<'_, Result<(), String>> {
        match &self.phase {
            Phase::Performing { asker, .. } => Box::pin(asker.permit(self.guard_own_files(access))),
            Phase::Examining(_) => Box::pin(ready(Err(NOT_STARTED.to_owned()))),
        }
    }

    fn ask(&self, inquiry: Inquiry) -> Pending<'_, QuestionAnswered> {
        match &self.phase {
            Phase::Performing { asker, .. } => Box::pin(asker.ask(inquiry)),
            Phase::Examining(_) => Box::pin(ready(QuestionAnswered::without_answer(
                QuestionId::default(),
                QuestionOutcome::Withdrawn,
            ))),
        }
    }
}
