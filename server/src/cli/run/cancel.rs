//! The ways in which a run is called off: SIGINT, SIGTERM, and a service that overstays the time-out.
//!
//! SIGHUP keeps its default, so a closed terminal ends only the front.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use crate::cli::failure::Failure;

/// How long the service gets to end a turn before we leave without its word.
const GRACE: Duration = Duration::from_secs(10);

pub struct Cancel {
    interrupt: Signal,
    terminate: Signal,
    deadline: Option<Instant>,
    come: bool,
}

impl Cancel {
    pub fn listen() -> io::Result<Self> {
        let (interrupt, terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(Self { interrupt, terminate, deadline: None, come: false })
    }

    /// The service keeps the time-out. This one is for a service that hangs.
    pub fn after(&mut self, timeout: Option<Duration>) {
        self.deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(GRACE)));
    }

    pub fn has_come(&self) -> bool {
        self.come
    }

    /// `Ok` at the first signal. An error when it is time to leave without the service's word: at a second
    /// Ctrl-C, or when patience runs out. CI runners repeat SIGTERM, so that does not count twice.
    pub async fn next(&mut self) -> Result<(), Failure> {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv(), if !self.come => {}
            () = sleep_until(self.deadline.unwrap_or_else(Instant::now)), if self.deadline.is_some() => self.come = true,
        }
        if std::mem::replace(&mut self.come, true) {
            return Err(Failure::interrupted(
                "Left before the service confirmed the turn's end; `sidekeep ps` shows it.",
            ));
        }
        self.deadline = Some(Instant::now() + GRACE);
        Ok(())
    }

    /// For work that a signal can simply drop.
    pub async fn unless<T>(&mut self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            _ = self.next() => Err(Failure::interrupted("Interrupted before the turn began.")),
            result = work => result,
        }
    }

    /// For work that begins a turn: only its answer tells which turn a signal must end.
    pub async fn despite<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                signal = self.next() => signal?,
                result = &mut work => return Ok(result),
            }
        }
    }
}
