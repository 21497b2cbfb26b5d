//! Answers the editor's calls, or passes them to the session that they name.

use std::collections::BTreeMap;
use std::rc::Rc;

use agent_client_protocol_schema::ProtocolVersion;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sidekeep_host::Folders;
use sidekeep_protocol::methods::{ArchiveSession, CreateSession};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, VERSION, limits, rpc};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_local};

use super::folder::Folder;
use super::peer::Peer;
use super::schema::{
    self, AgentCapabilities, CancelNotification, Implementation, InitializeRequest, InitializeResponse,
    LoadSessionRequest, NewSessionRequest, PromptCapabilities, PromptRequest, SessionCapabilities,
    SessionListCapabilities, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use super::session::{Opening, Order, Session};
use super::{list, modes, options};
use crate::client::Mode;

/// Each open session is a client of its service, which must keep room for other clients.
const MOST_SESSIONS: usize = limits::CLIENTS / 2;

pub struct Agent {
    peer: Rc<Peer>,
    folders: Folders,
    sessions: BTreeMap<SessionId, Open>,
}

struct Open {
    orders: mpsc::Sender<Order>,
    task: JoinHandle<()>,
}

impl Agent {
    pub fn new(peer: Rc<Peer>, folders: Folders) -> Self {
        Self { peer, folders, sessions: BTreeMap::new() }
    }

    /// Returns `Ok` if the request has its answer, or a session will give it.
    pub async fn request(&mut self, id: &Value, method: &str, params: Value) -> Result<(), Refusal> {
        match method {
            "initialize" => self.peer.answer(id, &self.initialize(parse(params)?)),
            "session/new" => self.create(id, parse(params)?).await?,
            "session/load" => self.load(id, parse(params)?).await?,
            "session/list" => {
                let is_open = |session: &SessionId| self.sessions.contains_key(session);
                self.peer.answer(id, &list::sessions(&self.folders, parse(params)?, &is_open).await?);
            }
            "session/prompt" => {
                let PromptRequest { session_id, prompt, .. } = parse(params)?;
                self.pass(&named(&session_id), Order::Prompt { id: id.clone(), blocks: prompt }).await?;
            }
            "session/set_mode" => {
                let SetSessionModeRequest { session_id, mode_id, .. } = parse(params)?;
                let order = Order::SetMode { id: id.clone(), mode: modes::mode(&mode_id)? };
                self.pass(&named(&session_id), order).await?;
            }
            "session/set_config_option" => {
                let request: SetSessionConfigOptionRequest = parse(params)?;
                let order = Order::SetOption { id: id.clone(), setting: options::setting(&request)? };
                self.pass(&named(&request.session_id), order).await?;
            }
            _ => {
                let shown = &method[..method.floor_char_boundary(limits::LABEL)];
                return Err(Refusal::new(ErrorCode::MethodNotFound, format!("unknown method {shown:?}")));
            }
        }
        Ok(())
    }

    /// `$/cancel_request` is not obeyed: some clients send it for each request that they drop as they close.
    pub async fn notification(&mut self, method: &str, params: Value) {
        if method == "session/cancel"
            && let Ok(CancelNotification { session_id, .. }) = parse(params)
        {
            self.pass(&named(&session_id), Order::Cancel).await.ok();
        }
    }

    pub async fn response(&mut self, mut message: Value) {
        if let Some(request) = message["id"].as_i64()
            && let Some(session) = self.peer.settle(request)
        {
            self.pass(&session, Order::Answer { request, result: message["result"].take() }).await.ok();
        }
    }

    pub async fn leave(self) {
        for session in self.sessions.into_values() {
            session.leave().await;
        }
    }

    /// A client that wants another version is told ours, and decides for itself.
    fn initialize(&self, request: InitializeRequest) -> InitializeResponse {
        let shows_notices = request.client_capabilities.session.is_some_and(|can| can.notices.is_some());
        self.peer.shows_notices.set(shows_notices);
        self.peer
            .shows_forms
            .set(request.client_capabilities.elicitation.is_some_and(|can| can.form.is_some()));
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .session_capabilities(SessionCapabilities::new().list(SessionListCapabilities::new()));
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new("sidekeep", VERSION).title("Sidekeep"))
    }

    async fn create(&mut self, id: &Value, request: NewSessionRequest) -> Result<(), Refusal> {
        self.check_room()?;
        let folder = Folder::find(&self.folders, &request.cwd)?;
        let mut client = folder.client(Mode::Work);
        // An empty name checks the default model, so a missing key is told before a prompt is typed.
        let session =
            client.call(&CreateSession { title: None, model: Some(String::new()) }).await?.session_id;
        // Editors make a session whenever their panel opens, so it stays archived until its first prompt.
        client.call(&ArchiveSession { session_id: session.clone(), archived: None }).await?;
        let opening = Opening { id: id.clone(), is_new: true, servers: request.mcp_servers };
        self.keep(session.clone(), Session::open(self.peer.clone(), client, folder, session, opening).await?);
        Ok(())
    }

    async fn load(&mut self, id: &Value, request: LoadSessionRequest) -> Result<(), Refusal> {
        let session = named(&request.session_id);
        if !self.sessions.contains_key(&session) {
            self.check_room()?;
        }
        let folder = Folder::find(&self.folders, &request.cwd)?;
        let opening = Opening { id: id.clone(), is_new: false, servers: request.mcp_servers };
        let client = folder.client(Mode::Work);
        let opened = Session::open(self.peer.clone(), client, folder, session.clone(), opening).await?;
        if let Some(earlier) = self.sessions.remove(&session) {
            earlier.leave().await;
        }
        self.keep(session, opened);
        Ok(())
    }

    fn keep(&mut self, id: SessionId, session: Session) {
        let (orders, inbox) = mpsc::channel(4);
        self.sessions.insert(id, Open { orders, task: spawn_local(session.run(inbox)) });
    }

    fn check_room(&mut self) -> Result<(), Refusal> {
        self.sessions.retain(|_, session| !session.task.is_finished());
        if self.sessions.len() < MOST_SESSIONS {
            return Ok(());
        }
        let message =
            format!("{MOST_SESSIONS} sessions are open; restart the agent, which interrupts nothing");
        Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", MOST_SESSIONS))
    }

    async fn pass(&self, session: &SessionId, order: Order) -> Result<(), Refusal> {
        if let Some(open) = self.sessions.get(session)
            && open.orders.send(order).await.is_ok()
        {
            return Ok(());
        }
        let shown = &session.0[..session.0.floor_char_boundary(limits::LABEL)];
        let message = format!("the session {shown:?} is not open here; load it, or start a new one");
        Err(Refusal::new(ErrorCode::SessionNotFound, message))
    }
}

impl Open {
    /// The session first carries out the orders that it has already received.
    async fn leave(self) {
        drop(self.orders);
        self.task.await.ok();
    }
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    rpc::parse_params(rpc::params_object(params)?)
}

fn named(session: &schema::SessionId) -> SessionId {
    SessionId::from(&*session.0)
}
