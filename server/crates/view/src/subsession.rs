//! Subsessions as their root sees them: a step that runs while the child does, and a note with its report.

use sidekeep_protocol::facts::{NodeClosed, NodeSpawned, NodeStatus};
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemKind, ItemStatus, Tone, Topic};
use sidekeep_protocol::{EventId, Fact, Record, Sequence};

use crate::events::{Events, Order, go_on_if, source_of};
use crate::note::action;
use crate::view::{View, new_item};
use crate::words;

impl<E: Events> View<'_, E> {
    /// A client or a child can spawn too, and the root then has no call to show the subsession on.
    pub(crate) fn spawn_without_call(
        &self,
        record: &Record,
        spawned: &NodeSpawned,
    ) -> Result<Option<Item>, E::Error> {
        if self.source(record)?.is_some_and(|source| matches!(source.fact, Fact::AgentAction(_))) {
            return Ok(None);
        }
        let mut item =
            Item { subject: name(spawned), ..new_item(record, ItemKind::Step, Topic::Subsession, "Spawn") };
        self.show_subsession(&mut item, record)?;
        Ok(Some(item))
    }

    /// The step lasts as long as the child, and its detail is the child's latest news.
    pub(crate) fn show_subsession(&self, item: &mut Item, spawn: &Record) -> Result<(), E::Error> {
        let Fact::NodeSpawned(spawned) = &spawn.fact else { return Ok(()) };
        let mut latest = None;
        let news = ["NodeReported", "NodeCheckpointed", "NodeClosed"];
        self.events.scan(&news, spawn.sequence, self.through, Order::OldestFirst, &mut |record| {
            let is_its_news = source_of(&record) == Some(spawn.sequence);
            let is_its_end = is_its_news && matches!(record.fact, Fact::NodeClosed(_));
            if is_its_news {
                latest = Some(record);
            }
            go_on_if(!is_its_end)
        })?;
        let (status, said) = match latest.as_ref().map(|record| &record.fact) {
            Some(Fact::NodeClosed(closed)) => (closed.status, closed.status.name().to_owned()),
            Some(Fact::NodeReported(node)) => (NodeStatus::Running, node.report.summary.clone()),
            Some(Fact::NodeCheckpointed(node)) => (NodeStatus::Running, format!("◆ {}", node.phase)),
            _ => (NodeStatus::Running, String::new()),
        };
        let continues = spawned.brief.continues.as_ref().map(|_| "a successor".to_owned());
        let is_nested = spawn.id != EventId::new(&spawned.parent_id, spawn.sequence);
        let parent = if is_nested { self.mission_of(&spawned.parent_id.0, spawn)? } else { None };
        let parts =
            [Some(words::first_line(&said)), continues, parent.map(|parent| format!("under {parent}"))];
        item.detail = words::joined(parts);
        (item.status, item.tone) = appearance(status);
        item.linked_session = Some(spawned.node_id.clone());
        item.body = vec![Block::new(BlockKind::Quote, &spawned.brief.mission).folded()];
        item.revision = item.revision.max(latest.map_or(spawn.sequence, |record| record.sequence));
        Ok(())
    }

    /// The start of the mission, in quotes, by which a person knows a subsession that was spawned before `record`.
    pub(crate) fn mission_of(&self, id: &str, record: &Record) -> Result<Option<String>, E::Error> {
        let mut mission = None;
        self.events.scan(
            &["NodeSpawned"],
            Sequence(0),
            record.sequence,
            Order::NewestFirst,
            &mut |earlier| {
                if let Fact::NodeSpawned(spawned) = earlier.fact
                    && spawned.node_id.0 == id
                {
                    mission = Some(words::quoted(&spawned.brief.mission));
                }
                go_on_if(mission.is_none())
            },
        )?;
        Ok(mission)
    }

    pub(crate) fn report(&self, record: &Record, closed: &NodeClosed) -> Result<Item, E::Error> {
        let detail = match self.source(record)?.map(|source| source.fact) {
            Some(Fact::NodeSpawned(spawned)) => name(&spawned),
            _ => String::new(),
        };
        let is_blocked = closed.status == NodeStatus::Blocked;
        let (status, tone) = appearance(closed.status);
        Ok(Item {
            subject: closed.status.name().to_owned(),
            detail,
            status: if status.is_final() { status } else { ItemStatus::Unknown },
            tone,
            body: vec![Block::new(BlockKind::Quote, words::report(&closed.report))],
            linked_session: Some(closed.node_id.clone()),
            actions: is_blocked.then(|| action("See what lets it go on", "/tree")).into_iter().collect(),
            ..new_item(record, ItemKind::Note, Topic::Subsession, "Subsession")
        })
    }
}

fn name(spawned: &NodeSpawned) -> String {
    format!("{}: {}", spawned.brief.role, words::first_line(&spawned.brief.mission))
}

pub(crate) fn appearance(status: NodeStatus) -> (ItemStatus, Tone) {
    match status {
        NodeStatus::Running => (ItemStatus::Running, Tone::Plain),
        NodeStatus::Done => (ItemStatus::Done, Tone::Good),
        NodeStatus::Failed => (ItemStatus::Failed, Tone::Bad),
        NodeStatus::Blocked => (ItemStatus::Denied, Tone::Warning),
        NodeStatus::Retired | NodeStatus::Orphaned => (ItemStatus::Interrupted, Tone::Plain),
    }
}
