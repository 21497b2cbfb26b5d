//! What a client hears, as types.

use serde_json::Value;
use serde_json::value::RawValue;
use sidekeep_protocol::methods::{Inbox, Method};
use sidekeep_protocol::notifications::{
    Delta, Items, LiveOutput, Notice, Notification, ReviewChanged, Stopping, TreeChanged,
};
use sidekeep_protocol::rpc::{Answer, params_object};
use sidekeep_protocol::{Assist, ErrorCode, Event, Refusal, SessionId};

use crate::client::{Arrival, Client};

pub enum News {
    Event(Event),
    Items(Items),
    Delta(Delta),
    Notice(Notice),
    Assist(Assist),
    Output(LiveOutput),
    Inbox(Inbox),
    ReviewChanged(SessionId),
    TreeChanged,
    Answer { ticket: u64, answer: Answer },
    Stopping,
    Lost(Refusal),
}

/// It is cancel-safe, and skips notifications that this release does not know.
pub async fn next(client: &mut Client) -> News {
    loop {
        let news = match client.next().await {
            Arrival::Answer { ticket, answer } => Some(News::Answer { ticket, answer }),
            Arrival::Lost(refusal) => Some(News::Lost(refusal)),
            Arrival::Notification { method, params } => match method.as_str() {
                Event::NAME => serde_json::from_str(params.get()).ok().map(News::Event),
                Items::NAME => serde_json::from_str(params.get()).ok().map(News::Items),
                Delta::NAME => serde_json::from_str(params.get()).ok().map(News::Delta),
                Notice::NAME => serde_json::from_str(params.get()).ok().map(News::Notice),
                Assist::NAME => serde_json::from_str(params.get()).ok().map(News::Assist),
                LiveOutput::NAME => serde_json::from_str(params.get()).ok().map(News::Output),
                <Inbox as Notification>::NAME => serde_json::from_str(params.get()).ok().map(News::Inbox),
                ReviewChanged::NAME => {
                    let changed = serde_json::from_str::<ReviewChanged>(params.get());
                    changed.ok().map(|changed| News::ReviewChanged(changed.session_id))
                }
                TreeChanged::NAME => Some(News::TreeChanged),
                Stopping::NAME => Some(News::Stopping),
                _ => None,
            },
        };
        if let Some(news) = news {
            return news;
        }
    }
}

/// Sends a request whose answer will come as news.
pub async fn start<M: Method>(client: &mut Client, params: &M) -> Result<u64, Refusal> {
    let params = params_object(serde_json::to_value(params).unwrap_or(Value::Null))?;
    client.start(M::NAME, params).await
}

pub fn result<M: Method>(raw: &RawValue) -> Result<M::Result, Refusal> {
    serde_json::from_str(raw.get()).map_err(|error| {
        Refusal::new(
            ErrorCode::ParseError,
            format!("cannot read the service's answer to {}: {error}", M::NAME),
        )
    })
}
