//! Sessions that the real service made. In each turn a scripted model reads parts of Sidekeep's own source.

use std::fs;
use std::path::Path;

use scripted_model::{Reply, ScriptedModel};
use serde_json::json;
use sidekeep_journal::{Commit, Journal};
use sidekeep_protocol::{Event, EventId, Sequence, SessionId, Timestamp};

use crate::Result;
use crate::bench::Bench;
use crate::home::Home;

/// A scripted model keeps each request, so a new one takes over after so many turns.
const TURNS_PER_MODEL: usize = 200;

/// The time of a repeated session's last event.
pub const REPEATS_END: i64 = 1_750_000_000_000;
/// Between two of its events, in milliseconds. A million of them span about two months.
const STEP: i64 = 5000;
/// As many as the default retention leaves uncompressed.
const BATCH: usize = 1000;

#[derive(PartialEq)]
pub enum Packing {
    Loose,
    /// All but the last events.
    Compressed,
}

/// Alone in its store. No service runs.
pub struct Session {
    pub home: Home,
    pub id: SessionId,
    /// It has a few more.
    pub events: usize,
}

impl Session {
    /// Nothing in it is compressed. It ends with the turn that takes it past `events`.
    pub fn make(bench: &Bench, events: usize) -> Result<Self> {
        let home = Home::new(bench)?;
        let mut agent = Agent { files: copy_source(&home.scratch.workspace)?, dice: 1 };
        let mut front = home.rpc()?;
        let id: SessionId =
            serde_json::from_value(front.call("createSession", json!({}))?["sessionId"].take())?;
        let mut reached = 0;
        while reached < events {
            let model = ScriptedModel::start();
            model.intercept(|request| request.wants_summary().then(|| Reply::text("It read some source.")));
            home.configure(&config(&model))?;
            for _ in 0..TURNS_PER_MODEL {
                model.script(agent.turn());
                let prompt =
                    json!({ "sessionId": id, "text": format!("What has changed since event {reached}?") });
                reached = serde_json::from_value(front.call("prompt", prompt)?["sequence"].take())?;
                let waited = front.call("wait", json!({ "sessionId": id }))?;
                if waited["outcome"] != "succeeded" {
                    return Err(format!("a turn ended with {waited}").into());
                }
                if reached >= events {
                    break;
                }
            }
        }
        drop(front);
        home.stop()?;
        Ok(Self { home, id, events })
    }

    /// Its events so many times over, with new sequences and times. That is far quicker than making them.
    /// The result can be queried and attached to, but is no conversation.
    pub fn repeat(&self, bench: &Bench, times: usize, packing: Packing) -> Result<Self> {
        let (home, id) = (Home::new(bench)?, self.id.clone());
        let mut summary = Journal::open_for_reading(Some(&self.home.store.journal()))?.summary(&id)?;
        let mut journal = Journal::open(&home.store.journal())?;
        let last = Sequence(summary.sequence.0 * times as u64);
        let (mut batch, mut sequence) = (Vec::new(), Sequence(0));
        for _ in 0..times {
            self.each(|event| {
                sequence = sequence.next();
                let timestamp = Timestamp(REPEATS_END - STEP * (last.0 - sequence.0).cast_signed());
                batch.push(Event { event_id: EventId::new(&id, sequence), sequence, timestamp, ..event });
                if batch.len() == BATCH || sequence == last {
                    summary.sequence = sequence;
                    journal.commit(&Commit::new(&summary, &std::mem::take(&mut batch)))?;
                    let old = Sequence(sequence.0 - BATCH as u64);
                    while packing == Packing::Compressed && journal.compress(&id, old)? {}
                }
                Ok(())
            })?;
        }
        Ok(Self { home, id, events: self.events * times })
    }

    /// Lets the service take a checkpoint, and compress what the default retention would have by now.
    pub fn compress(&self) -> Result<()> {
        self.home.configure("service.idle_exit = '1s'")?;
        self.home.rpc()?.call("createCheckpoint", json!({ "sessionId": self.id }))?;
        self.home.wait_for_exit()
    }

    pub fn each(&self, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
        let journal = Journal::open_for_reading(Some(&self.home.store.journal()))?;
        journal.each_stored(&self.id, Sequence(0), Sequence(u64::MAX), |_, event| visit(event))
    }
}

fn config(model: &ScriptedModel) -> String {
    format!(
        "model = 'test/scripted'
         journal.event_retention = 1000000
         providers.test.api = 'openai-chat'
         providers.test.base_url = '{}'
         providers.test.models.scripted.context_window = 32000",
        model.base_url()
    )
}

/// Gives the copies' names.
fn copy_source(workspace: &Path) -> Result<Vec<String>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../server");
    let mut names = Vec::new();
    for entry in ignore::WalkBuilder::new(source).sort_by_file_name(Ord::cmp).build() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = format!("source_{}.rs", names.len());
            fs::copy(path, workspace.join(&name))?;
            names.push(name);
        }
    }
    Ok(names)
}

struct Agent {
    files: Vec<String>,
    /// Seeded, so that each run does the same.
    dice: u64,
}

impl Agent {
    /// One to four steps of one to four reads, of up to 80 lines each, and then an answer.
    fn turn(&mut self) -> Vec<Reply> {
        let mut replies: Vec<_> = (0..=self.roll(4)).map(|_| self.step()).collect();
        replies.push(Reply::text("Nothing that needs your attention. ".repeat(1 + self.roll(30))));
        replies
    }

    fn step(&mut self) -> Reply {
        (0..=self.roll(4)).fold(Reply::empty(), |reply, _| {
            let (file, limit) = (self.roll(self.files.len()), 1 + self.roll(80));
            reply.and_call("read", json!({ "path": self.files[file], "limit": limit }))
        })
    }

    fn roll(&mut self, bound: usize) -> usize {
        self.dice = self.dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.dice >> 33) as usize % bound
    }
}
