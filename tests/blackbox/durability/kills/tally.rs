//! Which kills count, and where they fell.

use std::collections::BTreeMap;
use std::fmt;
use std::time::SystemTime;

use serde_json::Value;

use super::client::Victim;
use crate::harness::kind;

/// It fell between two times, on the clock that stamps events.
#[derive(Debug)]
pub struct Kill {
    victim: Victim,
    from: u64,
    until: u64,
}

impl Kill {
    pub fn time(victim: Victim, kill: impl FnOnce()) -> Self {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        let from = now();
        kill();
        Self { victim, from, until: now() }
    }

    /// Whether it surely fell after an event of the first kind, and before the next of the second.
    fn is_between(&self, events: &[Value], first: &str, second: &str) -> bool {
        let mut bounds = events.iter().filter(|event| [first, second].contains(&kind(event)));
        let is_open = bounds.clone().rfind(|event| time(event) < self.from).map(kind) == Some(first);
        is_open && bounds.find(|event| time(event) >= self.from).is_some_and(|end| time(end) > self.until)
    }
}

#[derive(Default)]
pub struct Tally {
    /// The kills that fell while a turn or a revert was open.
    pub hits: u64,
    misses: u64,
    places: BTreeMap<String, u64>,
}

impl Tally {
    /// The root's journal is first.
    pub fn count(&mut self, kills: &[Kill], journals: &[Vec<Value>]) {
        let Some(root) = journals.first() else { return };
        for kill in kills {
            let is_in_a_revert = kill.is_between(root, "Reverted", "FilesRestored");
            if !is_in_a_revert && !kill.is_between(root, "turn_started", "turn_ended") {
                self.misses += 1;
                continue;
            }
            self.hits += 1;
            let of_turns = journals.iter().flatten().filter(|event| event["turn_id"].is_string());
            let last =
                of_turns.filter(|event| time(event) < kill.from).max_by_key(|event| time(event)).unwrap();
            let access = last["payload"]["access"]["kind"].as_str().map(|access| format!(" ({access})"));
            let mut places = vec![
                format!("of {:?}", kill.victim).to_lowercase(),
                format!("after {}{}", kind(last), access.unwrap_or_default()),
            ];
            let spans = [
                ("NodeSpawned", "NodeClosed", "a child"),
                ("CompactionRequested", "Compacted", "a compaction"),
                ("Reverted", "FilesRestored", "a revert"),
                ("delayed", "ModelReply", "a wait for the provider"),
                ("ApprovalRequested", "ApprovalResolved", "a question about a host"),
            ];
            let spans = spans.into_iter().filter(|(first, second, _)| kill.is_between(root, first, second));
            places.extend(spans.map(|(.., name)| format!("during {name}")));
            places.into_iter().for_each(|place| *self.places.entry(place).or_default() += 1);
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} kills during a turn or a revert, and {} others", self.hits, self.misses)?;
        self.places.iter().try_for_each(|(place, count)| write!(f, "\n{count:6} {place}"))
    }
}

fn time(event: &Value) -> u64 {
    event["timestamp"].as_u64().unwrap()
}
