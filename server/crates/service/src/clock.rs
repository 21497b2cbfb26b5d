//! The writer reads the time only through a [`Clock`], so that a simulation can supply its own.

use std::time::{Duration, Instant, SystemTime};

use sidekeep_protocol::Timestamp;

pub trait Clock {
    /// The time of day, which goes into events. It can jump in either direction.
    fn now(&self) -> Timestamp;

    /// A time that only moves forward, and that stands still while the machine sleeps.
    fn instant(&self) -> Instant;

    fn since(&self, moment: Instant) -> Duration {
        self.instant().saturating_duration_since(moment)
    }

    fn until(&self, moment: Instant) -> Duration {
        moment.saturating_duration_since(self.instant())
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    fn instant(&self) -> Instant {
        Instant::now()
    }
}
