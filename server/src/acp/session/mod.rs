//! One open session: it carries out the editor's orders, and follows the session's items.

mod commands;
mod gauges;
mod items;

use std::rc::Rc;

use serde_json::Value;
use sidekeep_protocol::facts::Mode;
use sidekeep_protocol::methods::{Attached, ClientMcpServer, Interrupt, MarkSeen, SetMcpServers, SetMode};
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId};
use tokio::sync::mpsc;

use self::gauges::Gauges;
use super::calls::Calls;
use super::folder::Folder;
use super::modes;
use super::options::Setting;
use super::peer::Peer;
use super::questions::{Questions, Reply};
use super::schema::{
    AvailableCommand, ContentBlock, LoadSessionResponse, McpServer, NewSessionResponse, SessionInfoUpdate,
    SessionUpdate, SetSessionModeResponse,
};
use super::transcript::Transcript;
use super::turns::Turns;
use super::{prompt, servers};
use crate::client::{Client, attach_with_items, news};

pub enum Order {
    Prompt {
        id: Value,
        blocks: Vec<ContentBlock>,
    },
    SetMode {
        id: Value,
        mode: Mode,
    },
    SetOption {
        id: Value,
        setting: Setting,
    },
    Cancel,
    /// The response to a request that put a question. An error has no `result`.
    Answer {
        request: i64,
        result: Value,
    },
}

/// A `session/new` or a `session/load`.
pub struct Opening {
    pub id: Value,
    pub is_new: bool,
    pub servers: Vec<McpServer>,
}

pub struct Session {
    id: SessionId,
    peer: Rc<Peer>,
    client: Client,
    folder: Folder,
    /// This is present until the history has been replayed.
    replay: Option<Replay>,
    transcript: Transcript,
    calls: Calls,
    questions: Questions,
    turns: Turns,
    gauges: Gauges,
    servers: Vec<ClientMcpServer>,
    /// The connection over which the servers were last sent.
    servers_sent_on: u64,
    /// The commands as the editor last heard them.
    commands: Vec<AvailableCommand>,
    /// The title and the mode are as the editor last heard them.
    title: String,
    mode: Mode,
}

struct Replay {
    request: Value,
    is_new: bool,
    /// Where the history ends, and how things stood then.
    end: Attached,
    /// These warnings wait for the answer, before which an editor may not know the session.
    warnings: Vec<String>,
}

impl Session {
    pub async fn open(
        peer: Rc<Peer>,
        mut client: Client,
        folder: Folder,
        id: SessionId,
        Opening { id: request, is_new, servers }: Opening,
    ) -> Result<Self, Refusal> {
        let after_sequence = (!is_new).then_some(Sequence(0));
        let end = client.call(&attach_with_items(id.clone(), after_sequence)).await?;
        let (servers, warnings) = servers::usable_and_warnings(servers);
        Ok(Self {
            transcript: Transcript::new(peer.clone(), id.clone()),
            replay: Some(Replay { request, is_new, end, warnings }),
            calls: Calls::default(),
            questions: Questions::default(),
            turns: Turns::default(),
            gauges: Gauges::default(),
            commands: Vec::new(),
            title: String::new(),
            mode: Mode::Normal,
            servers_sent_on: 0,
            id,
            peer,
            client,
            folder,
            servers,
        })
    }

    /// Runs until there are no more orders, or the session is gone.
    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        if self.replay.as_ref().is_some_and(|replay| replay.is_new) {
            self.catch_up().await;
        }
        let parting = Refusal::new(ErrorCode::RequestCancelled, "the session was left; its turn goes on");
        let cause = loop {
            let news = async {
                self.peer.room_for_updates().await;
                news::next(&mut self.client).await
            };
            tokio::select! {
                biased;
                order = orders.recv() => match order {
                    Some(order) => self.carry_out_order(order).await,
                    None => break parting,
                },
                news = news => if let Err(gone) = self.hear(news).await {
                    break gone;
                },
            }
            if self.replay.is_none() {
                for id in self.questions.ask(&self.peer) {
                    self.transcript.remark(&format!(
                        "Answer with `/answer TEXT`, or `sidekeep answer {id} --text TEXT`."
                    ));
                }
            }
        };
        orders.close();
        while let Some(order) = orders.recv().await {
            if let Order::Prompt { id, .. } | Order::SetMode { id, .. } | Order::SetOption { id, .. } = order
            {
                self.peer.refuse(&id, cause.clone());
            }
        }
        self.questions.close_all(&self.peer);
        self.turns.give_up(&cause, &self.peer);
        if let Some(replay) = self.replay {
            self.peer.refuse(&replay.request, cause);
        }
    }

    async fn carry_out_order(&mut self, order: Order) {
        let session_id = self.id.clone();
        match order {
            Order::Prompt { id, blocks } => {
                if let Err(refusal) = self.prompt(&id, blocks).await {
                    self.peer.refuse(&id, refusal);
                }
            }
            Order::SetMode { id, mode } => match self.client.call(&SetMode { session_id, mode }).await {
                Ok(()) => self.peer.answer(&id, &SetSessionModeResponse::new()),
                Err(refusal) => self.peer.refuse(&id, refusal),
            },
            Order::SetOption { id, setting } => {
                if let Err(refusal) = self.set_option(&id, setting).await {
                    self.peer.refuse(&id, refusal);
                }
            }
            Order::Cancel => match self.client.call(&Interrupt { session_id, turn_id: None }).await {
                Ok(()) => self.turns.cancel(),
                Err(refusal) => self.warn(format!("The turn could not be interrupted: {refusal}")),
            },
            Order::Answer { request, result } => self.answer(request, result).await,
        }
    }

    async fn prompt(&mut self, request: &Value, blocks: Vec<ContentBlock>) -> Result<(), Refusal> {
        let prompt = prompt::read(&self.id, blocks, &self.folder)?;
        self.restore_servers().await;
        self.questions.renew();
        self.offer_commands().await;
        if prompt.text.trim_start().starts_with('/') {
            return self.run_command(request, prompt).await;
        }
        self.client.call(&prompt).await.map(|accepted| self.turns.add(request.clone(), accepted))
    }

    async fn answer(&mut self, request: i64, result: Value) {
        let trouble = match self.questions.take_reply(request, &result) {
            None | Some(Reply::Cancelled) => return,
            Some(Reply::Unusable) => "the editor chose none of its options".to_owned(),
            Some(Reply::Answered(answer)) => {
                self.restore_servers().await;
                match self.client.call(&answer).await {
                    Err(refusal) if refusal.code != ErrorCode::ApprovalNotFound => refusal.message,
                    _ => return,
                }
            }
        };
        self.warn(format!("The question is still open: {trouble}. Answer it in `sidekeep attach`."));
    }

    /// The history is over, so the editor gets its answer, and then how things stand.
    async fn catch_up(&mut self) {
        self.send_servers().await;
        let Some(Replay { request, is_new, end: Attached { sequence, state, .. }, warnings }) =
            self.replay.take()
        else {
            return;
        };
        self.turns.hear_through(sequence, &self.peer);
        if let Some(draft) = &state.draft {
            self.transcript.stream(&draft.reply_id, DeltaKind::Reasoning, &draft.reasoning);
            self.transcript.stream(&draft.reply_id, DeltaKind::Text, &draft.text);
        }
        self.transcript.plan(&state.todos);
        self.mode = state.mode;
        let modes = modes::offer(state.mode);
        let options = self.first_options(&state).await;
        if is_new {
            self.peer.answer(
                &request,
                &NewSessionResponse::new(self.id.0.clone()).modes(modes).config_options(options),
            );
            self.title.clone_from(&state.title);
        } else {
            self.peer.answer(&request, &LoadSessionResponse::new().modes(modes).config_options(options));
            self.retitle(state.title.clone());
            self.mark_seen().await;
        }
        self.show_gauges(&state);
        warnings.into_iter().for_each(|warning| self.warn(warning));
        self.offer_commands().await;
    }

    /// The protocol does not say what is on screen, so a session that is open counts as seen.
    async fn mark_seen(&mut self) {
        self.client.call(&MarkSeen { session_id: self.id.clone() }).await.ok();
    }

    /// A service holds the editor's MCP servers in memory only, and may have been restarted since.
    async fn restore_servers(&mut self) {
        if !self.servers.is_empty() {
            self.send_servers().await;
        }
    }

    async fn send_servers(&mut self) {
        let request = SetMcpServers { session_id: self.id.clone(), servers: self.servers.clone() };
        if let Err(refusal) = self.client.call(&request).await
            && !self.servers.is_empty()
        {
            self.warn(format!("The editor's MCP servers are left out: {refusal}"));
        }
        self.servers_sent_on = self.client.connections();
    }

    fn retitle(&mut self, title: String) {
        if title != self.title {
            self.title.clone_from(&title);
            self.transcript.update(SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(title)));
        }
    }

    fn warn(&mut self, warning: String) {
        match &mut self.replay {
            Some(replay) => replay.warnings.push(warning),
            None => self.transcript.warn(&warning),
        }
    }
}
