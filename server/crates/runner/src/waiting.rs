//! Tells a runner how long its command has waited for an answer that the service has asked for.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::spool::Spool;

/// While this lives, the time-out of the command stands still.
pub struct Waiting(Spool);

#[derive(Default, Serialize, Deserialize)]
struct Waited {
    earlier: Duration,
    since: Option<SystemTime>,
}

impl Waiting {
    pub fn begin(spool: &Path) -> Self {
        let spool = Spool::at(spool);
        save(&spool, Some(SystemTime::now()));
        Self(spool)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        save(&self.0, None);
    }
}

fn load(spool: &Spool) -> Waited {
    fs::read(spool.waited()).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
}

pub fn is_waiting(spool: &Spool) -> bool {
    load(spool).since.is_some()
}

pub fn time_waited(spool: &Spool) -> Duration {
    let Waited { earlier, since } = load(spool);
    earlier + since.and_then(|since| since.elapsed().ok()).unwrap_or_default()
}

/// If this fails, the time-out merely runs on.
fn save(spool: &Spool, since: Option<SystemTime>) {
    let text = serde_json::to_vec(&Waited { earlier: time_waited(spool), since });
    let staged = spool.waited().with_extension("new");
    fs::write(&staged, text.unwrap_or_default()).and_then(|()| fs::rename(&staged, spool.waited())).ok();
}
