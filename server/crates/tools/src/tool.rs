//! The interface that every tool has.

use sidekeep_domain::Headline;

use crate::headline::Recorded;

pub trait Tool: Sync {
    fn name(&self) -> &'static str;

    /// Says how a call reads in a transcript.
    fn headline(&self, call: Recorded) -> Headline;
}
