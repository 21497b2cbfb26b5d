//! Workers that do nothing until the schedule says so.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Reply, ToolOutcome, digest};
use sidekeep_engine::{Input, Work};
use sidekeep_mcp::Server;
use sidekeep_protocol::facts::{FilesRestored, Finish};
use sidekeep_protocol::{EventId, Sequence, SessionId};
use sidekeep_secrets::Redactor;
use tokio_util::sync::CancellationToken;

use super::history::History;
use super::schedule::Theme;
use super::{model, tools};
use crate::buffers::{Loss, Scene};
use crate::executor::{Assignment, AssistTask, Errand, Executor, Report, Task};
use crate::inbox::Message;
use crate::reader::Reader;
use crate::secrets::Secrets;

/// This is in each result that the writer must ignore.
pub const TOO_LATE: &str = "this came too late";

/// The work of one service. A crash takes all of it.
#[derive(Default)]
pub struct Workers {
    pub running: Vec<Running>,
    /// The jobs that have reported their result.
    pub finished: Vec<Running>,
    /// The jobs that the writer stopped wanting before they had one.
    pub abandoned: Vec<Running>,
    pub recaps: Vec<(Assignment, AssistTask)>,
    /// The answers that have had a recap that nobody asked for.
    pub recapped_unasked: BTreeSet<EventId>,
    pub commands: Vec<WatchedCommand>,
}

pub struct Running {
    pub assignment: Assignment,
    pub task: Task,
    /// The session's last event when the job was last checked.
    pub checked_at: Option<Sequence>,
}

pub struct WatchedCommand {
    pub session: SessionId,
    pub id: String,
    pub stop: CancellationToken,
}

type Read = Box<dyn FnOnce(&Reader) -> Message + Send>;
type Then = Box<dyn FnOnce() + Send>;

/// What the writer has started since the simulation last looked.
#[derive(Clone, Default)]
pub struct FakeExecutor {
    pub tasks: Rc<RefCell<Vec<(Assignment, Task)>>>,
    pub commands: Rc<RefCell<Vec<WatchedCommand>>>,
    pub reads: Rc<RefCell<Vec<Read>>>,
    /// These wait for deleted sessions to be erased.
    pub after_erasing: Rc<RefCell<Vec<Then>>>,
}

impl Executor for FakeExecutor {
    fn start(&self, assignment: Assignment, task: Task) {
        self.tasks.borrow_mut().push((assignment, task));
    }

    /// The other errands tidy up files that the fake tools never make, or are not asked for.
    fn run_errand(&self, errand: Errand) {
        match errand {
            Errand::WatchCommand(crate::executor::CommandWatch { session, id, stop, .. }) => {
                self.commands.borrow_mut().push(WatchedCommand { session, id, stop });
            }
            Errand::Read(read) => self.reads.borrow_mut().push(read),
            Errand::ForgetSessions { then, .. } => self.after_erasing.borrow_mut().push(then),
            _ => {}
        }
    }

    fn start_mcp_servers(&self, _: &Assignment, _: &[Arc<Server>]) {
        unreachable!("no MCP server is set up");
    }

    fn secrets(&self, config: &Config, environment: &Environment) -> Secrets {
        Secrets::of(config, environment, Vec::new())
    }

    fn redactor(&self, _: &Path, _: &Config, _: &Environment) -> Redactor {
        Redactor::new([])
    }

    fn overwritten_changes(&self, _: Scene) -> Option<Loss> {
        None
    }
}

impl Running {
    pub fn session(&self) -> &SessionId {
        &self.assignment.ticket.session
    }

    pub fn does(&self, work: &Work) -> bool {
        match (&self.task, work) {
            (Task::Reply { .. }, Work::Reply { turn })
            | (Task::Summarise { .. }, Work::Compact { turn, .. }) => {
                self.assignment.turn.as_ref() == Some(turn)
            }
            (Task::Examine { job: a, .. }, Work::Examine { job: b, .. })
            | (Task::Perform { job: a, .. }, Work::Perform { job: b, .. }) => a.sequence == b.sequence,
            (Task::Restore { .. }, Work::Restore { .. }) => true,
            _ => false,
        }
    }

    pub fn message(&self, report: Report) -> Message {
        Message::Reported(self.assignment.ticket.clone(), Box::new(report))
    }

    pub fn result(&self, history: &History, theme: Theme, choice: usize) -> Message {
        let id = self.session();
        self.message(Report::Done(match &self.task {
            Task::Reply { request, .. } => match model::reply(history, id, theme, choice) {
                Ok(reply) => {
                    return self.message(Report::Replied { request_hash: request.hash.clone(), reply });
                }
                Err(failure) => Input::ModelFailed(*failure),
            },
            Task::Summarise { .. } => model::summary(choice),
            Task::Examine { job, clearance, .. } => tools::examine(id, job, clearance, choice),
            Task::Perform { job, .. } => tools::result(id, job, choice),
            Task::Restore { .. } => Input::Restored(FilesRestored::default()),
            _ => unreachable!("no MCP server is set up"),
        }))
    }

    pub fn late_result(&self) -> Message {
        let text = TOO_LATE.to_owned();
        self.message(match &self.task {
            Task::Reply { .. } => {
                let reply = Reply {
                    text,
                    calls: Vec::new(),
                    finish: Finish::Stop,
                    usage: None,
                    opaque: Default::default(),
                };
                Report::Replied { request_hash: digest(b""), reply }
            }
            Task::Examine { job, .. } | Task::Perform { job, .. } => {
                Report::Done(Input::Finished { call: job.call_id.clone(), outcome: ToolOutcome::ok(text) })
            }
            Task::Restore { .. } => Report::Done(Input::Restored(FilesRestored::default())),
            _ => Report::Done(Input::Compacted { summary: text, usage: None }),
        })
    }
}
