//! Finds the requests that the provider's cache did not serve, and says why.
//!
//! Within an epoch each request extends the one before, so all of that one should be read from the cache.

use std::time::Duration;

use sidekeep_protocol::facts::{ContextEpoch, Usage};
use sidekeep_protocol::methods::{CacheMiss, MissCause};
use sidekeep_protocol::{Fact, Record, SessionId, Timestamp};

/// No provider keeps a prompt for less.
const SHORTEST_LIFE: Duration = Duration::from_mins(5);
/// Providers cache in blocks, and nothing below a least size, so a smaller gap is no miss.
const SMALLEST_MISS: u64 = 2048;

#[derive(Default)]
pub(crate) struct CacheWatch {
    epoch: Option<ContextEpoch>,
    /// The time and the input tokens of the request before.
    last: Option<(Timestamp, u64)>,
    /// What has changed since then.
    cause: Option<MissCause>,
    /// A provider that has never counted a cached token may have no cache, or may not speak of it.
    has_cache: bool,
}

impl CacheWatch {
    pub fn take(&mut self, session: &SessionId, record: &Record) -> Option<CacheMiss> {
        let cause = match &record.fact {
            Fact::ModelReply(reply) => return self.judge(session, record, reply.usage?),
            Fact::ContextEpoch(epoch) => {
                self.epoch.replace(epoch.clone()).and_then(|before| change(&before, epoch))
            }
            Fact::Compacted(_) => Some(MissCause::Compaction),
            Fact::Reverted(_) => Some(MissCause::Revert),
            _ => None,
        };
        self.cause = self.cause.into_iter().chain(cause).min();
        None
    }

    fn judge(&mut self, session: &SessionId, record: &Record, usage: Usage) -> Option<CacheMiss> {
        let (cause, last) = (self.cause.take(), self.last.replace((record.timestamp, usage.input_tokens)));
        let price = self.epoch.as_ref().and_then(|epoch| epoch.cache_miss_price);
        self.has_cache &= cause != Some(MissCause::Model);
        self.has_cache |= usage.cached_tokens + usage.cache_write_tokens > 0 || price.is_some();
        let (then, sent_before) = last.filter(|_| self.has_cache)?;
        let reusable = sent_before.min(usage.input_tokens);
        let tokens = reusable.saturating_sub(usage.cached_tokens);
        let has_lapsed = record.timestamp.since(then) > SHORTEST_LIFE;
        (tokens >= SMALLEST_MISS.max(reusable / 10)).then(|| CacheMiss {
            session_id: session.clone(),
            sequence: record.sequence,
            time: record.timestamp,
            cause: cause.unwrap_or(if has_lapsed { MissCause::Idle } else { MissCause::Provider }),
            tokens,
            cost: price.map(|price| price * tokens as f64 / 1e6),
        })
    }
}

fn change(before: &ContextEpoch, after: &ContextEpoch) -> Option<MissCause> {
    let instructions = |epoch: &ContextEpoch| {
        (epoch.system.clone(), epoch.instructions.clone(), epoch.pins.clone(), epoch.planning)
    };
    let changes = [
        (before.model != after.model, MissCause::Model),
        (before.tools != after.tools, MissCause::Tools),
        (instructions(before) != instructions(after), MissCause::Instructions),
        (before.effort != after.effort || before.parameters != after.parameters, MissCause::Parameters),
        (before.shape != after.shape, MissCause::Parameters),
    ];
    changes.into_iter().find(|(has_changed, _)| *has_changed).map(|(_, cause)| cause)
}
