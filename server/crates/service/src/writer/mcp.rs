//! Which MCP servers a session has, and which of their tools its model is offered.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{McpRule, McpServer, McpTransport};
use sidekeep_engine::{Input, Job, Session};
use sidekeep_mcp::{Offer, Server, offer};
use sidekeep_protocol::methods::{ClientMcpServer, SetMcpServers};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::clients::Clients;
use super::context::Context;
use super::jobs::Start;
use super::sessions::{LoadedSession, Sessions};
use crate::executor::{Assignment, McpTarget, Task};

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
                false => {
                    McpServer::new(&name, McpTransport::Stdio(command), env.into_iter().flatten().collect())
                }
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
    pub fn of(&self, session: &Session) -> Vec<Arc<Server>> {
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
        let rules = session.mcp_rules(&model);
        let reaches =
            |name: &str| rules.iter().filter_map(|text| McpRule::parse(text)).any(|rule| rule.reaches(name));
        servers.retain(|server| reaches(&server.settings.name));
        context.executor.start_mcp_servers(assignment, &servers);
        let is_known = |server: &Server| known.iter().any(|tool| tool.server == server.settings.name);
        let awaited = servers.iter().filter(|server| !is_known(server) && server.patience().is_some());
        let awaited: Vec<_> = awaited.cloned().collect();
        if !awaited.is_empty() {
            return Some(Task::AwaitMcpServers(awaited).into());
        }

        let Offer { tools, troubles } = offer(&servers, known, &rules, model.window().tokens);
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
