//! Opening the agent's servers to the person.

use sidekeep_protocol::methods::{OpenPort, OpenedPort};
use sidekeep_protocol::transcript::Topic;

use crate::invocation::{Invocation, Outcome, usage};
use crate::reply;
use crate::run::Caller;

pub async fn browse(call: &mut Invocation) -> Outcome {
    let port = call.given().map(|port| port.parse()).transpose();
    let port = port.map_err(|_| usage("/browse takes the number of a port, or nothing."))?;
    let opened = call.call(&OpenPort { session_id: call.session()?, port, browser: Some(true) }).await?;
    let note = |OpenedPort { port, url }| {
        reply::item(Topic::Background, format!("The agent's port {port} is at {url}"))
    };
    Ok(reply::items(opened.ports.into_iter().map(note).collect()))
}
