//! The recent part of a session, to show on attaching. It is read from the end, so its cost does not grow
//! with the session.

use sidekeep_protocol::methods::RevertPoints;
use sidekeep_protocol::transcript::{Item, ItemStatus, Topic};
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use crate::client::Client;
use crate::client::pages::ItemPages;

const PROMPTS: usize = 3;
/// Reading stops after this many items, however few prompts it has met.
const ITEMS: usize = 200;
const PAGE: usize = 25;

pub struct History {
    /// These were read and are not to be shown, but some may still be under way.
    pub earlier: Vec<Item>,
    pub recent: Vec<Item>,
    pub is_whole: bool,
}

impl History {
    pub async fn load(client: &mut Client, session: &SessionId, last: Sequence) -> Result<Self, Refusal> {
        let mut pages = ItemPages::new(session, Some(last), PAGE);
        let is_enough = |items: &[Item]| items.len() >= ITEMS || delivered_prompts(items).count() > PROMPTS;
        let mut earlier = pages.until(client, is_enough).await?;
        let has_all = !pages.has_more() && delivered_prompts(&earlier).count() <= PROMPTS;
        let start = delivered_prompts(&earlier).nth_back(PROMPTS - 1).filter(|_| !has_all);
        let recent = earlier.split_off(start.unwrap_or_default());
        Ok(Self { earlier, recent, is_whole: has_all })
    }

    /// The prompts that Up and Ctrl-R can reach, the oldest first. The revert points have the older ones.
    pub async fn prompts(&self, client: &mut Client, session: &SessionId) -> Result<Vec<String>, Refusal> {
        let items = || self.earlier.iter().chain(&self.recent);
        let first = items().next().map(|item| item.position).unwrap_or_default();
        let points = client.call(&RevertPoints { session_id: session.clone() }).await?.points;
        let older = points.into_iter().rev().filter(|point| point.sequence.next() < first);
        let newer = items().filter(|item| item.topic == Topic::Prompt).flat_map(|item| &item.body);
        Ok(older.filter_map(|point| point.prompt).chain(newer.map(|block| block.text.clone())).collect())
    }
}

/// Gives the places of the prompts that the model has seen.
fn delivered_prompts(items: &[Item]) -> impl DoubleEndedIterator<Item = usize> {
    (0..items.len())
        .filter(|place| (items[*place].topic, items[*place].status) == (Topic::Prompt, ItemStatus::Done))
}
