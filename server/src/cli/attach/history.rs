//! The recent part of a session, to show on attaching. It is read from the end, so its cost does not grow
//! with the session.

use sidekeep_protocol::facts::{Origin, UserInput};
use sidekeep_protocol::{Event, Fact, Refusal, Sequence, SessionId};

use crate::client::Client;
use crate::client::pages::Pages;

const PROMPTS: usize = 3;
/// Reading stops at either of these, however few prompts it has met.
const EVENTS: usize = 400;
const BYTES: usize = 4 << 20;
const PAGE: usize = 50;
/// Prompts that Up and Ctrl-R can reach.
const RECALLED: usize = 100;

pub struct History {
    /// Read for what they say of later events, and not shown.
    pub earlier: Vec<Event>,
    pub recent: Vec<Event>,
    pub is_whole: bool,
}

impl History {
    pub async fn load(client: &mut Client, session: &SessionId, last: Sequence) -> Result<Self, Refusal> {
        let mut pages = Pages::backwards(session, Some(last), PAGE);
        let (mut earlier, mut prompts, mut bytes) = (Vec::new(), Vec::new(), 0);
        while prompts.len() <= PROMPTS
            && earlier.len() < EVENTS
            && bytes < BYTES
            && let Some(events) = pages.next(client).await?
        {
            prompts.extend(events.iter().filter(|event| prompt(event).is_some()).map(|event| event.sequence));
            bytes += events.iter().map(|event| event.payload.get().len()).sum::<usize>();
            earlier.extend(events);
        }
        earlier.reverse();
        let has_all =
            prompts.len() <= PROMPTS && earlier.first().is_some_and(|first| first.sequence == Sequence(1));
        let start = prompts.get(PROMPTS - 1).filter(|_| !has_all).copied().unwrap_or_default();
        let recent = earlier.split_off(earlier.partition_point(|event| event.sequence < start));
        let is_whole = recent.first().is_none_or(|first| first.sequence == Sequence(1));
        Ok(Self { earlier, recent, is_whole })
    }
}

/// The oldest first.
pub async fn recent_prompts(client: &mut Client, session: &SessionId) -> Result<Vec<String>, Refusal> {
    let page = Pages::backwards(session, None, RECALLED).of_types(&["UserInput"]).next(client).await?;
    Ok(page.iter().flatten().rev().filter_map(prompt).collect())
}

fn prompt(event: &Event) -> Option<String> {
    match event.fact() {
        Ok(Fact::UserInput(UserInput { content, origin: Origin::Person, .. })) => Some(content),
        _ => None,
    }
}
