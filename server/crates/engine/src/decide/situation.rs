//! Works out what the model should know of its surroundings.

use sidekeep_protocol::facts::Situation;

use super::Decider;
use crate::Session;
use crate::state::Queued;

impl Decider<'_> {
    /// `starting` is the prompt whose turn is about to start. A child hears of its root's person and files.
    pub(super) fn situation(&self, starting: Option<&Queued>) -> Option<Situation> {
        let found: Situation = self.world.consult("situation", |world| (world.situation)())?;
        let of_root = self.world.root.and_then(|root| root.progress.situation.as_deref());
        let options = starting.map_or(&self.progress.last_options, |queued| &queued.options);
        let folder = of_root.map_or(&options.folder, |situation| &situation.folder).clone();
        // A later list would have the session's own changes in it.
        let earlier = of_root.or(self.progress.situation.as_deref());
        let modified = earlier.map_or(&found.modified, |situation| &situation.modified).clone();
        Some(Situation { folder, modified, ..found })
    }
}

impl Session {
    /// The folders below the root that the person was in for the latest turn, and for those in the queue.
    pub fn persons_folders(&self) -> impl Iterator<Item = &str> {
        let queued = self.progress.queue.iter().map(|queued| &queued.options);
        [&self.progress.last_options]
            .into_iter()
            .chain(queued)
            .filter_map(|options| options.folder.as_deref())
    }
}
