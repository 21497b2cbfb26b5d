//! Ends a read or a search that is cancelled or takes too long.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::ToolStatus;
use tokio_util::sync::CancellationToken;

pub struct Watch<'a> {
    cancel: &'a CancellationToken,
    started: Instant,
    time: Duration,
}

impl<'a> Watch<'a> {
    pub fn new(cancel: &'a CancellationToken, time: Duration) -> Self {
        Self { cancel, started: Instant::now(), time }
    }

    pub fn is_over(&self) -> bool {
        self.cancel.is_cancelled() || self.started.elapsed() >= self.time
    }

    /// Gives the outcome that replaces a possibly incomplete one, if the call was cancelled or ran out of time.
    pub fn interruption(&self) -> Option<ToolOutcome> {
        if self.cancel.is_cancelled() {
            return Some(ToolOutcome::not_ok(ToolStatus::Interrupted, "the call was interrupted"));
        }
        let seconds = self.time.as_secs();
        let message = || format!("this took more than {seconds} s. Ask for less, or use the shell");
        self.is_over().then(|| ToolOutcome::error(message()))
    }

    /// Wraps a reader so that it fails once the call is cancelled or out of time, even in the middle of a huge file.
    pub fn over<R: Read>(&'a self, inner: R) -> impl Read {
        Watched { watch: self, inner }
    }
}

struct Watched<'a, R> {
    watch: &'a Watch<'a>,
    inner: R,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.watch.is_over() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.inner.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_read_ends_when_it_is_cancelled_or_out_of_time() {
        for (time, status) in [(Duration::MAX, ToolStatus::Interrupted), (Duration::ZERO, ToolStatus::Error)]
        {
            let cancel = CancellationToken::new();
            let watch = Watch::new(&cancel, time);
            std::thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut watch.over(io::repeat(0)), &mut io::sink()).unwrap_err());
                if status == ToolStatus::Interrupted {
                    cancel.cancel();
                }
            });
            assert_eq!(watch.interruption().unwrap().status, status);
        }
    }
}
