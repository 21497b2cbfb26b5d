//! The ways in which a run is called off: SIGINT, SIGTERM, and a service that overstays the time-out.
//!
//! SIGHUP keeps its default, so a closed terminal ends only the front.

use std::io;
use std::time::Duration;

use sidekeep_protocol::methods::Interrupt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::cli::block_on;
use crate::cli::failure::{Exit, Failure};
use crate::client::{Client, Mode, Target};

/// How long the service gets to end a turn before we leave without its word.
const GRACE: Duration = Duration::from_secs(10);

/// A front that is still there this long after a signal may be stuck.
const STUCK: Duration = Duration::from_millis(500);

pub struct Cancel {
    interrupt: Signal,
    terminate: Signal,
    deadline: Option<Instant>,
    is_requested: bool,
}

impl Cancel {
    pub fn listen() -> io::Result<Self> {
        let (interrupt, terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(Self { interrupt, terminate, deadline: None, is_requested: false })
    }

    /// The service keeps the time-out. This deadline is for a service that hangs.
    pub fn after(&mut self, timeout: Option<Duration>) {
        self.deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(GRACE)));
    }

    pub fn was_requested(&self) -> bool {
        self.is_requested
    }

    /// Returns `Ok` at the first signal. It fails when it is time to leave without the service's word: at a second
    /// Ctrl-C, or when patience runs out. CI runners repeat SIGTERM, so that does not count twice.
    pub async fn next(&mut self) -> Result<(), Failure> {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv(), if !self.is_requested => {}
            () = sleep_until(self.deadline.unwrap_or_else(Instant::now)), if self.deadline.is_some() => self.is_requested = true,
        }
        if std::mem::replace(&mut self.is_requested, true) {
            return Err(Failure::interrupted(
                "Left before the service confirmed the turn's end; `sidekeep ps` shows it.",
            ));
        }
        self.deadline = Some(Instant::now() + GRACE);
        Ok(())
    }

    /// Runs work that a signal can simply drop.
    pub async fn unless<T>(&mut self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            _ = self.next() => Err(Failure::interrupted("Interrupted before the turn began.")),
            result = work => result,
        }
    }

    /// Runs work that begins a turn through a first signal, since only its answer tells which turn a signal must end.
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

/// A write to a pipe that nobody reads stops the main thread, so a signal needs another thread to end the turn.
pub fn interrupt_if_stuck(target: Target, interrupt: Interrupt) {
    std::thread::spawn(move || {
        block_on::<()>(async {
            Cancel::listen()?.next().await?;
            sleep(STUCK).await;
            timeout(GRACE, Client::new(target, "run", Mode::Work).call(&interrupt)).await.ok();
            sleep(GRACE).await;
            std::process::exit(Exit::Interrupted as i32)
        })
    });
}
