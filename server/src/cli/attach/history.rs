//! The recent part of a session, to show on attaching.

use sidekeep_protocol::facts::{Origin, UserInput};
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Event, Fact, Refusal, Sequence, SessionId};

use crate::client::Client;

const EVENTS: u64 = 400;
const PROMPTS: usize = 3;

pub struct History {
    /// Read for what they say of later events, and not shown.
    pub earlier: Vec<Event>,
    pub recent: Vec<Event>,
    pub is_whole: bool,
}

impl History {
    pub async fn load(client: &mut Client, session: &SessionId, last: Sequence) -> Result<Self, Refusal> {
        let first = Sequence(last.0.saturating_sub(EVENTS));
        let (mut earlier, mut after) = (Vec::new(), first);
        while after < last {
            let page = client.call(&Events::after(session.clone(), after)).await?;
            after = page.events.last().map_or(last, |event| event.sequence);
            earlier.extend(page.events.into_iter().filter(|event| event.sequence <= last));
        }
        let prompts: Vec<usize> =
            (0..earlier.len()).filter(|place| prompt(&earlier[*place]).is_some()).collect();
        let start = if prompts.len() > PROMPTS { prompts[prompts.len() - PROMPTS] } else { 0 };
        let recent = earlier.split_off(start);
        Ok(Self { earlier, recent, is_whole: start == 0 && first == Sequence::default() })
    }

    pub fn prompts(&self) -> Vec<String> {
        self.earlier.iter().chain(&self.recent).filter_map(prompt).collect()
    }
}

fn prompt(event: &Event) -> Option<String> {
    match event.fact() {
        Ok(Fact::UserInput(UserInput { content, origin: Origin::Person, .. })) => Some(content),
        _ => None,
    }
}
