//! Which MCP servers a session has, and what its decisions know of their tools.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{Intent, McpServer, McpTool, ToolOutcome};
use sidekeep_engine::{Input, Job, Session, Work};
use sidekeep_journal::Journal;
use sidekeep_mcp::Server;
use sidekeep_protocol::facts::Access;
use sidekeep_protocol::methods::{ClientMcpServer, SetMcpServers};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::Writer;
use crate::secrets::Secrets;
use crate::workers::{Assignment, Report};

/// OpenAI takes 128 tools in a request, and some are our own.
const OFFERED_TOOLS: usize = 112;

/// Servers, whether or not they run.
#[derive(Default)]
pub struct Servers(Vec<Arc<Server>>);

impl Servers {
    /// A server whose settings and workspace have not changed runs on. Any other ends once its calls have.
    pub fn follow(&mut self, wanted: &[McpServer], root: &Path) {
        let server = |settings: &McpServer| {
            let kept =
                self.0.iter().find(|server| server.settings == *settings && server.root == root).cloned();
            kept.unwrap_or_else(|| Arc::new(Server::new(settings.clone(), root)))
        };
        self.0 = wanted.iter().map(server).collect();
    }
}

#[derive(Default)]
pub struct SessionMcp {
    /// For a root: its client's.
    own: Servers,
    /// They change only just before a request. They begin as the last epoch's, so a restart changes no request.
    tools: Option<Vec<McpTool>>,
    /// What its clients have been told, and still holds.
    told: Vec<String>,
}

impl SessionMcp {
    /// A blob that cannot be read is reported by the request that needs it.
    pub fn load(&mut self, journal: &Journal, session: &Session) {
        let blob = || journal.blob(&session.epoch()?.1.tools).ok();
        self.tools.get_or_insert_with(|| McpTool::listed_in(&blob().unwrap_or_default()));
    }

    pub fn tools(&self) -> &[McpTool] {
        self.tools.as_deref().unwrap_or_default()
    }
}

impl Writer {
    pub(super) fn set_mcp_servers(&mut self, SetMcpServers { session_id, servers }: SetMcpServers) -> Answer {
        let invalid = |message| Refusal::new(ErrorCode::InvalidParams, message).with("field", "servers");
        if servers.len() > McpServer::MOST {
            return Err(invalid(format!("a session may have {} servers of its own", McpServer::MOST)));
        }
        let mut wanted: Vec<McpServer> = Vec::new();
        for (index, ClientMcpServer { name, command, env }) in servers.into_iter().enumerate() {
            let server = match wanted.iter().any(|server| server.name == name) {
                true => Err("has the name of an earlier one"),
                false => McpServer::new(&name, command, env.into_iter().flatten().collect()),
            };
            let server = server.map_err(|problem| invalid(format!("servers[{index}] {problem}")))?;
            wanted.push(McpServer { cwd: self.settings.config.is_trusted.then(PathBuf::new), ..server });
        }
        let root = self.root.clone();
        let live = self.live(&session_id)?;
        live.session.check_root("given MCP servers")?;
        live.mcp.own.follow(&wanted, &root);
        Ok(to_raw(&()))
    }

    /// Takes on work that needs a server, and gives back any other.
    pub(super) fn start_mcp_work(&mut self, assignment: Assignment, work: &Work) -> Option<Assignment> {
        let id = assignment.ticket.session.clone();
        match work {
            Work::Reply { .. } => return self.ready_tools(&id, assignment),
            Work::Examine { job, .. } if McpTool::is_name(&job.name) => {
                let examined = self.examine_mcp_call(&id, job);
                self.take_report(&assignment.ticket, Report::Done(examined));
            }
            Work::Perform { job, started, .. } => {
                let Access::Mcp { server: name, tool, .. } = &started.access else { return Some(assignment) };
                let server = self.servers_of(&id).into_iter().find(|server| server.settings.name == *name);
                let server = server.ok_or_else(|| format!("the MCP server {name} is no longer set up"));
                let spool = self.spool(&id, job.sequence);
                self.workers.call_server(assignment, job.clone(), (server, tool.clone()), spool);
            }
            _ => return Some(assignment),
        }
        None
    }

    /// A client's server hides a configured one of the same name.
    fn servers_of(&self, id: &SessionId) -> Vec<Arc<Server>> {
        let root = self.sessions.get(self.sessions[id].session.root());
        let own = root.map_or(&[][..], |root| &root.mcp.own.0);
        let is_hidden = |server: &Server| own.iter().any(|own| own.settings.name == server.settings.name);
        self.mcp_servers.0.iter().filter(|server| !is_hidden(server)).chain(own).cloned().collect()
    }

    /// Gives the assignment back if the model can be asked now. Else the work ends in `Input::ToolsListed`,
    /// and since a reply is then still wanted, it comes here again.
    fn ready_tools(&mut self, id: &SessionId, assignment: Assignment) -> Option<Assignment> {
        let (live, mut servers) = (&self.sessions[id], self.servers_of(id));
        let known = live.mcp.tools();
        if servers.is_empty() && known.is_empty() {
            return Some(assignment);
        }
        let Ok((_, _, model)) = self.epoch(live) else { return Some(assignment) };
        servers.retain(|server| live.session.may_use_mcp_server(&model, &server.settings.name));
        self.workers.wake_servers(&assignment, &servers);
        let is_known = |server: &Server| known.iter().any(|tool| tool.server == server.settings.name);
        let awaited = servers.iter().filter(|server| !is_known(server) && server.patience().is_some());
        let awaited: Vec<_> = awaited.cloned().collect();
        if !awaited.is_empty() {
            self.workers.await_servers(assignment, awaited);
            return None;
        }

        let (tools, troubles) = survey(&servers, known);
        let has_changed = tools != known;
        self.tell_troubles(id, troubles, &self.workers.secrets_of(&assignment));
        if !has_changed {
            return Some(assignment);
        }
        self.sessions.get_mut(id)?.mcp.tools = Some(tools);
        self.take_report(&assignment.ticket, Report::Done(Input::ToolsListed));
        None
    }

    fn tell_troubles(&mut self, id: &SessionId, troubles: Vec<String>, secrets: &Secrets) {
        let live = &self.sessions[id];
        for mut message in troubles.iter().filter(|trouble| !live.mcp.told.contains(trouble)).cloned() {
            secrets.redact(&mut message);
            self.tell_audience(id, ErrorCode::McpUnavailable, &message);
        }
        self.sessions.entry(id.clone()).and_modify(|live| live.mcp.told = troubles);
    }

    fn examine_mcp_call(&self, id: &SessionId, job: &Job) -> Input {
        let call = job.call_id.clone();
        let Some(found) = self.sessions[id].mcp.tools().iter().find(|tool| tool.spec.name == job.name) else {
            return Input::Finished { call, outcome: ToolOutcome::error("this tool is no longer on offer") };
        };
        let (server, tool, arguments) = (found.server.clone(), found.tool.clone(), job.params.clone());
        let access = Access::Mcp { server, tool, arguments };
        Input::Examined { call, intent: Intent { access, change: None, problem: None } }
    }
}

/// The tools to offer, and what the user should know. A server that has listed none yet keeps the `known` ones.
fn survey(servers: &[Arc<Server>], known: &[McpTool]) -> (Vec<McpTool>, Vec<String>) {
    let (mut tools, mut troubles) = (Vec::new(), Vec::new());
    for server in servers {
        let name = &server.settings.name;
        let earlier = || Some(known.iter().filter(|tool| tool.server == *name).cloned().collect());
        let listed = server.tools().or_else(|| earlier().filter(|tools: &Vec<_>| !tools.is_empty()));
        let trouble = match &listed {
            None => server
                .trouble()
                .or(Some("is still starting. Its tools are offered once it is ready".to_owned())),
            Some(listed) if tools.len() + listed.len() > OFFERED_TOOLS => {
                Some(format!("has tools that are left out, since a model is offered {OFFERED_TOOLS} at most"))
            }
            Some(_) => server.trouble(),
        };
        troubles.extend(trouble.map(|trouble| format!("the MCP server {name} {trouble}")));
        tools.extend(listed.into_iter().flatten().take(OFFERED_TOOLS - tools.len()));
    }
    (tools, troubles)
}
