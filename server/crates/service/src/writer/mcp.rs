//! Which MCP servers a session has, and which of their tools its model is offered.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{McpServer, McpTool};
use sidekeep_engine::{Input, Job, Session};
use sidekeep_mcp::Server;
use sidekeep_protocol::methods::{ClientMcpServer, SetMcpServers};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::clients::Clients;
use super::context::Context;
use super::jobs::Start;
use super::sessions::{LoadedSession, Sessions};
use crate::executor::{Assignment, McpTarget, Task};

/// OpenAI takes 128 tools in a request, and some are our own.
const OFFERED_TOOLS: usize = 112;

/// The servers that are set up, whether or not they run.
#[derive(Default)]
pub struct McpServers {
    /// The servers named in the settings.
    configured: Vec<Arc<Server>>,
    /// The servers that a client gave to a root session.
    given: BTreeMap<SessionId, Vec<Arc<Server>>>,
    /// The troubles that each session's clients have been told of, and that still hold.
    told: BTreeMap<SessionId, Vec<String>>,
}

impl McpServers {
    pub fn follow_settings(&mut self, context: &Context) {
        replace(&mut self.configured, &context.config().settings.mcp, &context.root);
    }

    pub fn set_for_session(
        &mut self,
        request: SetMcpServers,
        sessions: &mut Sessions,
        context: &Context,
    ) -> Answer {
        let SetMcpServers { session_id, servers } = request;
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
            wanted.push(McpServer { cwd: context.config().is_trusted.then(PathBuf::new), ..server });
        }
        sessions.load(&session_id)?.session().check_root("given MCP servers")?;
        replace(self.given.entry(session_id).or_default(), &wanted, &context.root);
        Ok(to_raw(&()))
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.given.remove(id);
        self.told.remove(id);
    }

    /// Finds where a call goes, if it is that of an MCP tool which its session was offered.
    pub fn target(&mut self, job: &Job, loaded: &LoadedSession, context: &Context) -> Option<McpTarget> {
        let tool = loaded.mcp_tools().iter().find(|tool| tool.spec.name == job.name)?.clone();
        self.follow_settings(context);
        let server = self.of(loaded.session()).into_iter().find(|server| server.settings.name == tool.server);
        Some(McpTarget { tool, server })
    }

    /// A client's server hides a configured one of the same name.
    fn of(&self, session: &Session) -> Vec<Arc<Server>> {
        let given = self.given.get(session.root()).map_or(&[][..], Vec::as_slice);
        let is_hidden =
            |server: &Server| given.iter().any(|given| given.settings.name == server.settings.name);
        self.configured.iter().filter(|server| !is_hidden(server)).chain(given).cloned().collect()
    }

    /// Returns `None` if the model can be asked now. Otherwise the work ends in `Input::ToolsListed`, and
    /// since a reply is then still wanted, it comes here again.
    pub fn update_tools(
        &mut self,
        assignment: &Assignment,
        sessions: &mut Sessions,
        clients: &Clients,
        context: &Context,
    ) -> Option<Start> {
        self.follow_settings(context);
        let id = &assignment.ticket.session;
        let (session, known) = (sessions[id].session(), sessions[id].mcp_tools());
        let mut servers = self.of(session);
        if servers.is_empty() && known.is_empty() {
            return None;
        }
        let model = sessions.model(id, context).ok()?;
        servers.retain(|server| session.may_use_mcp_server(&model, &server.settings.name));
        context.executor.start_mcp_servers(assignment, &servers);
        let is_known = |server: &Server| known.iter().any(|tool| tool.server == server.settings.name);
        let awaited = servers.iter().filter(|server| !is_known(server) && server.patience().is_some());
        let awaited: Vec<_> = awaited.cloned().collect();
        if !awaited.is_empty() {
            return Some(Task::AwaitMcpServers(awaited).into());
        }

        let (tools, troubles) = tools_and_troubles(&servers, known);
        let told = self.told.entry(id.clone()).or_default();
        for mut message in troubles.iter().filter(|trouble| !told.contains(trouble)).cloned() {
            context.secrets(&assignment.environment).redact(&mut message);
            clients.tell_audience(id, ErrorCode::McpUnavailable, &message);
        }
        *told = troubles;
        if tools == known {
            return None;
        }
        sessions.get_mut(id)?.set_mcp_tools(tools);
        Some(Input::ToolsListed.into())
    }
}

/// A server whose settings and workspace have not changed runs on. Any other ends once its calls have.
fn replace(servers: &mut Vec<Arc<Server>>, wanted: &[McpServer], root: &Path) {
    let server = |settings: &McpServer| {
        let kept = servers.iter().find(|server| server.settings == *settings && server.root == root).cloned();
        kept.unwrap_or_else(|| Arc::new(Server::new(settings.clone(), root)))
    };
    *servers = wanted.iter().map(server).collect();
}

/// Returns the tools to offer, and what the user should know. A server that has listed none yet keeps the
/// `known` ones.
fn tools_and_troubles(servers: &[Arc<Server>], known: &[McpTool]) -> (Vec<McpTool>, Vec<String>) {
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
