//! How a server's counts of tokens compare with our estimates.
//!
//! It is kept only for a server that may cut a request without a word, where an estimate that is too low would
//! lose messages. Any other server refuses such a request.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::ModelReply;

/// In a shorter request, most of the count is the server's own template.
const SMALLEST_SAMPLE: u64 = 200;
/// We estimate a token for every four bytes, and the densest text has one for each.
const DENSEST: u64 = 4;

/// The count and the estimate of the last request that was large enough to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Density(Option<(u64, u64)>);

impl Density {
    pub fn apply(&mut self, reply: &ModelReply) {
        let sample = reply.usage.map(|usage| usage.input_tokens).zip(reply.estimated_tokens);
        if sample.is_none_or(|(_, estimate)| estimate >= SMALLEST_SAMPLE) {
            self.0 = sample;
        }
    }

    /// The count that the server can be expected to give for a request of this estimate.
    pub fn tokens_for(self, estimate: u64) -> u64 {
        self.plausible().map_or(estimate, |(count, sample)| estimate.saturating_mul(count) / sample)
    }

    /// The estimate at which a request fills this window. It is never more than the window itself.
    pub fn estimate_for(self, window: u64) -> u64 {
        self.plausible().map_or(window, |(count, sample)| (window.saturating_mul(sample) / count).min(window))
    }

    pub fn last_count(self) -> Option<u64> {
        self.0.map(|(count, _)| count)
    }

    fn plausible(self) -> Option<(u64, u64)> {
        self.0
            .map(|(count, estimate)| (count.clamp(estimate / 2, estimate.saturating_mul(DENSEST)), estimate))
    }
}
