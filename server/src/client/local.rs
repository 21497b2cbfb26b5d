//! Answers the methods that never need a service: watching the inbox, marking a session seen, and drafts.

use std::io::{self, PipeWriter};
use std::sync::Arc;

use serde_json::{Map, Value};
use sidekeep_protocol::methods::{Inbox, MarkSeen, Method, ReadDraft, SaveDraft, Watch};
use sidekeep_protocol::notifications::ReviewChanged;
use sidekeep_protocol::{Refusal, rpc};
use sidekeep_service::{Sighting, Watcher, desk};
use tokio::sync::{Mutex, mpsc};

use super::{Arrival, Client, unavailable};

pub const METHODS: [&str; 4] = [Watch::NAME, MarkSeen::NAME, SaveDraft::NAME, ReadDraft::NAME];

/// What the watcher's thread has seen. That thread waits while the front does not read, and ends with the client.
#[derive(Clone)]
pub struct Sightings {
    receiver: Arc<Mutex<mpsc::Receiver<Sighting>>>,
    /// Closing it wakes the thread.
    _stop: Arc<PipeWriter>,
}

impl Sightings {
    /// Dropping the future loses nothing.
    pub async fn next(&self) -> Sighting {
        match self.receiver.lock().await.recv().await {
            Some(sighting) => sighting,
            None => std::future::pending().await,
        }
    }
}

impl Client {
    pub(super) async fn start_local(
        &mut self,
        method: &str,
        params: Map<String, Value>,
    ) -> Result<u64, Refusal> {
        // A draft is saved before anything is waited for, since its editor may be quitting.
        let saved = (method == SaveDraft::NAME).then(|| self.save_draft(params.clone()));
        self.await_earlier_answers().await;
        let answer = match (saved, method) {
            (Some(saved), _) => saved,
            (None, Watch::NAME) => self.watch().await.map(|inbox| rpc::to_raw(&inbox)),
            (None, MarkSeen::NAME) => self.mark_seen(params),
            (None, _) => self.read_draft(params),
        };
        let ticket = self.pending.ticket();
        self.arrivals.push_back(Arrival::Answer { ticket, answer });
        Ok(ticket)
    }

    pub(super) fn announce_sighting(&mut self, Sighting { inbox, reviews }: Sighting) {
        reviews.into_iter().for_each(|session_id| self.announce(&ReviewChanged { session_id }));
        inbox.iter().for_each(|inbox| self.announce(inbox));
    }

    async fn watch(&mut self) -> Result<Inbox, Refusal> {
        let (folders, root) = (self.target.folders.clone(), self.target.workspace.clone());
        let started = tokio::task::spawn_blocking(move || Watcher::start(folders, root)).await;
        let (watcher, inbox) = started.map_err(unavailable)??;
        let (stopped, stop) = io::pipe().map_err(unavailable)?;
        let (sender, receiver) = mpsc::channel(1);
        let follow = move || {
            watcher.follow(&stopped, |sighting| {
                if sighting.inbox.is_some() || !sighting.reviews.is_empty() {
                    sender.blocking_send(sighting).ok();
                }
                !sender.is_closed()
            });
        };
        std::thread::Builder::new().name("watcher".into()).spawn(follow).map_err(unavailable)?;
        self.sightings = Some(Sightings { receiver: Arc::new(Mutex::new(receiver)), _stop: Arc::new(stop) });
        Ok(inbox)
    }

    fn mark_seen(&self, params: Map<String, Value>) -> rpc::Answer {
        let MarkSeen { session_id } = rpc::parse_params(params)?;
        desk::mark_seen(self.target.store()?, &session_id).map(|()| rpc::to_raw(&()))
    }

    /// Only a draft with something in it makes a store for a workspace that has none.
    fn save_draft(&mut self, params: Map<String, Value>) -> rpc::Answer {
        let request: SaveDraft = rpc::parse_params(params)?;
        let store = match self.target.store()? {
            None if desk::draft_in(&request).is_some() => Some(self.target.claim_store()?),
            store => store,
        };
        store.map_or(Ok(()), |store| self.drafts.save(&store, &request)).map(|()| rpc::to_raw(&()))
    }

    fn read_draft(&mut self, params: Map<String, Value>) -> rpc::Answer {
        let request: ReadDraft = rpc::parse_params(params)?;
        Ok(rpc::to_raw(
            &self.target.store()?.map(|store| self.drafts.read(&store, &request)).unwrap_or_default(),
        ))
    }
}
