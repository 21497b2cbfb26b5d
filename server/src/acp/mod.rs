//! `sidekeep acp`: version 1 of the Agent Client Protocol on the standard streams. It only translates, and
//! nothing outside this module knows that protocol.
//!
//! Each open session is a task with its own connection to its workspace's service. Only `session/cancel`
//! interrupts a turn: however this process ends, the turn goes on.

mod agent;
mod calls;
mod diff;
mod folder;
mod list;
mod modes;
mod options;
mod peer;
mod prompt;
mod questions;
mod servers;
mod session;
mod transcript;
mod turns;

use std::process::ExitCode;
use std::time::Duration;

use agent_client_protocol_schema::v1 as schema;
use serde_json::Value;
use sidekeep_host::Folders;
use sidekeep_protocol::limits;
use sidekeep_protocol::lines::{Line, Lines, without_bom};
use sidekeep_protocol::rpc::{Incoming, Malformed};
use tokio::task::LocalSet;
use tokio::time::timeout;

use crate::rpc::input;
use agent::Agent;
use peer::Peer;

/// At the end of input, how long the editor has to read what is left.
const PARTING_PATIENCE: Duration = Duration::from_secs(5);

pub async fn serve(folders: Folders) -> ExitCode {
    let conversation = async {
        let (peer, writing) = Peer::new();
        let mut agent = Agent::new(peer.clone(), folders);
        let mut lines = Lines::new(input(), limits::FRAME);
        while peer.has_room_for_answers().await
            && let Ok(Some(line)) = lines.next().await
        {
            if let Err(malformed) = take(&mut agent, line).await {
                peer.refuse(&malformed.id, malformed.refusal);
            }
        }
        agent.leave().await;
        drop(peer);
        timeout(PARTING_PATIENCE, writing).await.ok();
    };
    LocalSet::new().run_until(conversation).await;
    ExitCode::SUCCESS
}

async fn take(agent: &mut Agent, line: Line) -> Result<(), Box<Malformed>> {
    let Line::Whole(line) = line else { return Err(Malformed::too_large()) };
    let message = without_bom(&line).trim_ascii();
    if message.is_empty() {
        return Ok(());
    }
    match Incoming::parse(message)? {
        Incoming::Call { id: Some(id), method, params } => {
            let outcome = agent.request(&id, &method, params).await;
            outcome.map_err(|refusal| Malformed { id, refusal })?;
        }
        Incoming::Call { id: None, method, params } => agent.notification(&method, params).await,
        Incoming::Response => {
            agent.response(serde_json::from_slice::<Value>(message).unwrap_or_default()).await;
        }
    }
    Ok(())
}
