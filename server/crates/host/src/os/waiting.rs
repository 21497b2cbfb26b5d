//! Waits for the process that reads a FIFO to go.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use tokio::io::Interest;
use tokio::net::unix::pipe;

use super::BackEnds;

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Ends once the FIFO, of which `end` is a writing end, has no reader. Epoll says so by itself. Kqueue does not,
/// so `has_reader` is then asked again and again.
pub async fn for_the_last_reader(end: File, has_reader: impl Fn() -> bool) -> io::Result<()> {
    if BackEnds::current() == BackEnds::Linux {
        return pipe::Sender::from_file(end)?.ready(Interest::ERROR).await.map(drop);
    }
    let started = Instant::now();
    while has_reader() {
        tokio::time::sleep(pause_since(started)).await;
    }
    Ok(())
}

/// A short wait is looked at often, and a long one costs little.
pub(super) fn pause_since(started: Instant) -> Duration {
    (started.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}
