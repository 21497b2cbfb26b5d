//! A session's past, to show on attaching. It is read from the end, so its cost does not grow with the session.

use sidekeep_protocol::methods::{self, RevertPoints, Sessions};
use sidekeep_protocol::transcript::{Item, ItemStatus, Topic};
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use crate::client::Client;
use crate::client::pages::ItemPages;
use crate::show::Transcript;

/// Reading stops at whichever of these two limits it meets first.
#[derive(Clone, Copy)]
pub struct Extent {
    prompts: usize,
    items: usize,
}

/// A terminal can be scrolled, so it gets about as much as a scrollback holds.
pub const SCROLLBACK: Extent = Extent { prompts: usize::MAX, items: 500 };
/// A script gets little of the past, since it wants to see what its own lines bring about.
pub const GLIMPSE: Extent = Extent { prompts: 3, items: 200 };
const PAGE: usize = 25;
/// Up and Ctrl-R reach the prompts of this many other sessions.
const RECALLED_SESSIONS: usize = 20;

#[derive(Default)]
pub struct History {
    /// These items were read and are not to be shown, but some may still be under way.
    pub earlier: Vec<Item>,
    pub recent: Vec<Item>,
    pub is_cut: bool,
}

impl History {
    pub async fn load(
        client: &mut Client,
        session: &SessionId,
        last: Sequence,
        extent: Extent,
    ) -> Result<Self, Refusal> {
        let mut pages = ItemPages::new(session, Some(last), PAGE);
        let has_more_prompts = |items: &[Item]| delivered_prompts(items).count() > extent.prompts;
        let mut earlier =
            pages.until(client, |items| items.len() >= extent.items || has_more_prompts(items)).await?;
        let is_cut = pages.has_more() || has_more_prompts(&earlier);
        let start = delivered_prompts(&earlier).nth_back(extent.prompts - 1).filter(|_| is_cut);
        let recent = earlier.split_off(start.unwrap_or_default());
        Ok(Self { earlier, recent, is_cut })
    }

    pub fn lacks(&self, position: Sequence) -> bool {
        self.is_cut && self.recent.first().is_none_or(|first| position < first.position)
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

/// Prints every item up to the event `last`. Pages can only be found from the end, so each is read twice, and
/// no more than one is ever held.
pub async fn print_whole(
    client: &mut Client,
    session: &SessionId,
    last: Sequence,
    transcript: &mut Transcript,
) -> Result<(), Refusal> {
    let page_before = |before_position| methods::Transcript {
        before_position,
        at_sequence: Some(last),
        ..methods::Transcript::latest(session.clone())
    };
    let (mut ends, mut end) = (Vec::new(), None);
    loop {
        ends.push(end);
        let page = client.call(&page_before(end)).await?;
        end = page.items.first().filter(|_| page.has_more).map(|first| first.position);
        if end.is_none() {
            break;
        }
    }
    for end in ends.into_iter().rev() {
        transcript.update(Sequence::default(), &client.call(&page_before(end)).await?.items, None);
        transcript.screen.draw(&[], None);
    }
    Ok(())
}

/// The prompts of the workspace's latest sessions but `known`, the oldest first.
pub async fn other_prompts(client: &mut Client, known: Option<&SessionId>) -> Result<Vec<String>, Refusal> {
    let sessions =
        client.call(&Sessions::default()).await?.sessions.into_iter().map(|session| session.session_id);
    let mut prompts = Vec::new();
    for session_id in sessions.filter(|id| Some(id) != known).take(RECALLED_SESSIONS) {
        let points = client.call(&RevertPoints { session_id }).await?.points;
        prompts.extend(points.into_iter().filter_map(|point| point.prompt));
    }
    prompts.reverse();
    Ok(prompts)
}

/// Gives the places of the prompts that the model has seen.
fn delivered_prompts(items: &[Item]) -> impl DoubleEndedIterator<Item = usize> {
    (0..items.len())
        .filter(|place| (items[*place].topic, items[*place].status) == (Topic::Prompt, ItemStatus::Done))
}
