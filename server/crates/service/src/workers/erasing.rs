//! Sees to it that the text of deleted sessions leaves the journal.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use sidekeep_journal::Eraser;
use tracing::warn;

/// The pause after a try that had to give way. It doubles each time.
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
    pub fn start(&self) -> mpsc::Receiver<()> {
        let (eraser, (running, ended)) = (self.0.clone(), mpsc::channel());
        let erase = move || {
            let (_running, mut eraser, mut pause) = (running, eraser.lock(), FIRST_PAUSE);
            let failed = |error: &_| warn!(%error, "cannot erase deleted sessions from the journal");
            while eraser.erase().inspect_err(failed).is_ok_and(|is_erased| !is_erased) {
                thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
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
