//! Keeps the workspace's layer over the home folder mounted, and within its quota.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sidekeep_sandbox::{Layer, LayerHold};
use tracing::{info, warn};

use super::{Assignment, Workers};

/// Measuring lists every file of the layer, so it rests this many times as long as it took, and at least `REST`.
const REST_FACTOR: u32 = 200;
const REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct LayerCare {
    pub hold: LayerHold,
    /// It is locked while the layer is measured.
    next_measurement: Mutex<Option<Instant>>,
}

impl Workers {
    pub(super) fn layer(&self) -> Layer {
        Layer::of(self.reader.store().expect("a service has a store"))
    }

    /// This returns at once. While any command runs, nothing is cleared.
    pub(super) fn trim_layer(&self, assignment: &Assignment) {
        let is_due = |next: &Option<Instant>| next.is_none_or(|next| next <= Instant::now());
        if !self.layer.next_measurement.try_lock().is_some_and(|next| is_due(&next)) {
            return;
        }
        let (care, layer) = (self.layer.clone(), self.layer());
        let (home, quota) =
            (assignment.environment.home().to_owned(), assignment.config.settings.sandbox.layer_quota);
        // A thread of the runtime's would keep the service from exiting.
        let trim = move || {
            let Some(mut next) = care.next_measurement.try_lock() else { return };
            let began = Instant::now();
            match layer.trim(&sidekeep_host::resolved(&home), quota) {
                Ok(cleared) => cleared.iter().for_each(|part| info!(cache = %part.seen.display(), "cleared")),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => warn!(%error, "cannot clear the layer's caches"),
            }
            *next = Some(Instant::now() + REST.max(began.elapsed() * REST_FACTOR));
        };
        std::thread::Builder::new().spawn(trim).ok();
    }
}
