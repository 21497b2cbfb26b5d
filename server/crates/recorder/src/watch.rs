//! The service's side: one interface to both ways of learning what a call changed.

use std::path::PathBuf;
use std::{fs, io};

use sidekeep_host::random_id;
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::{Changes, PathChange};
use sidekeep_undo::{Holder, Versions};
use tokio_util::sync::CancellationToken;

use crate::touches::Touches;
use crate::{Batch, Order, Recording};

/// The number of a batch that no recorder made.
const LAST_BATCH: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackEnd {
    /// The runner sees each change before it happens.
    Recording,
    /// The workspace before the call is compared with the workspace after it.
    Comparing,
}

/// Watches one call. Each method is safe to repeat after a crash, whichever back end began.
#[derive(Clone)]
pub struct Watch {
    pub versions: Versions,
    pub holder: Holder,
    pub root: PathBuf,
    /// The places in the workspace that the call cannot change, as relative paths. A comparison does not read them.
    pub out_of_reach: Vec<PathBuf>,
    pub recording: Recording,
    /// The sequence of the call's `AgentAction`.
    pub call: Sequence,
}

impl Watch {
    /// Comes before the call. If it gives an order, the call's runner must carry that out.
    pub fn begin(&self, back_end: BackEnd, is_background: bool, cancel: &CancellationToken) -> Option<Order> {
        let Self { versions, holder, root, out_of_reach, recording, call } = self.clone();
        if back_end == BackEnd::Recording {
            let (store, quota) = (versions.folder().to_owned(), versions.quota());
            return Some(Order { root, recording, store, quota, holder, is_background });
        }
        if !recording.has_begun() {
            // The comparison afterwards tells the user that undo lacks these changes.
            let taken = versions.take_baseline(&holder.session, call, &root, &out_of_reach, cancel);
            taken.unwrap_or_else(|error| tracing::warn!(%error, "cannot take a baseline"));
        }
        None
    }

    /// Comes after a call that was started. A comparison leaves out each change that `is_someone_elses`.
    pub fn finish(&self, is_someone_elses: impl Fn(&PathChange) -> bool) -> Changes {
        let Self { versions, holder, root, out_of_reach, recording, call } = self;
        if recording.is_live() {
            return incomplete("the command has not ended".to_owned());
        }
        let unstored = if recording.has_begun() {
            recording.recover()
        } else {
            let changes = versions.compare(holder, *call, root, out_of_reach, is_someone_elses);
            let unstored = recording.add_last_batch(changes);
            versions.drop_baseline(&holder.session, *call);
            unstored
        };
        unstored.or_else(|| Some(recording.batches().pop()?.changes)).unwrap_or_default()
    }
}

impl Recording {
    /// Makes the last batch for a recorder that was killed, or that failed to. It does nothing for any other.
    /// It gives the changes if it could not store them as a batch.
    pub fn recover(&self) -> Option<Changes> {
        // The log is made only once the bell is held, so this order cannot mistake a recorder that is starting.
        if !self.open_folder().exists() || self.is_live() || self.has_ended() {
            return None;
        }
        let seal = || {
            let Some((order, mut touches)) = Touches::recover(&self.open_folder())? else {
                return Ok(Changes::default());
            };
            // Someone else may have changed the same files since the command did.
            Ok::<_, io::Error>(Changes { uncertain: true, ..touches.seal(&order.versions(), &order.holder)? })
        };
        self.add_last_batch(seal().unwrap_or_else(|error| incomplete(format!("{error}{}", self.rescue()))))
    }

    fn add_last_batch(&self, changes: Changes) -> Option<Changes> {
        let batch = Batch { number: LAST_BATCH, before: None, changes };
        self.add_batch(&batch).and_then(|()| self.end()).is_err().then_some(batch.changes)
    }

    /// Moves the kept files to where nothing removes them, and gives a sentence that says so.
    fn rescue(&self) -> String {
        let has_kept_files = self.open_folder().read_dir().is_ok_and(|entries| entries.count() > 1);
        let store = Touches::recover(&self.open_folder()).ok().flatten().map(|(order, _)| order.store);
        let place = store.map(|store| store.with_file_name(format!("rescued-{}", random_id(8))));
        match place.filter(|place| has_kept_files && fs::rename(self.open_folder(), place).is_ok()) {
            Some(place) => {
                format!(". The files that it replaced are in {}, named in its `log`", place.display())
            }
            None => String::new(),
        }
    }
}

fn incomplete(cause: String) -> Changes {
    Changes { incomplete: Some(cause), ..Changes::default() }
}
