//! Sees to it that the text of deleted sessions leaves the journal.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use sidekeep_journal::Eraser;
use tracing::warn;

/// The pause after a try that a long read was in the way of. It grows by a quarter each time.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long the answer to a deletion waits for the erasing.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Erasing(Arc<Mutex<Eraser>>);

impl Erasing {
    pub fn new(eraser: Eraser) -> Self {
        Self(Arc::new(Mutex::new(eraser)))
    }

    /// The channel closes when it is over. After a failure, the next deletion or the next service tries again.
    fn start(&self) -> mpsc::Receiver<()> {
        let eraser = self.0.clone();
        let (running, ended) = mpsc::channel();
        let erase = move || {
            let _running = running;
            let mut pause = FIRST_PAUSE;
            let failed = |error: &_| warn!(%error, "cannot erase deleted sessions from the journal");
            let try_once = || eraser.lock().erase();
            while try_once().inspect_err(failed).is_ok_and(|is_erased| !is_erased) {
                thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 5 / 4);
            }
        };
        // A thread of the runtime's would keep the service from exiting.
        thread::Builder::new().name("eraser".into()).spawn(erase).ok();
        ended
    }

    pub fn wait_a_while(&self) {
        self.start().recv_timeout(PATIENCE).ok();
    }
}
