//! When to compact, and how hard.

use sidekeep_protocol::facts::CompactionCause;

use super::Plan;
use crate::Conversation;
use crate::state::Progress;

/// Sessions of format 1 may have no window on record. Twice this bounds the memory that a conversation takes.
const LARGEST_WINDOW: u64 = 1_000_000;
const SUMMARY_BYTES: u64 = 8000;

/// Sizes are in tokens, as we estimate them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pressure {
    pub cause: CompactionCause,
    /// The size that the conversation should come down to.
    pub goal: u64,
    window: u64,
    /// The size of the system prompt and the tools.
    frame: u64,
    /// A bound on what even the work in progress may keep.
    ceiling: u64,
}

impl Pressure {
    /// The compaction that must come before the open turn's next request, if any.
    pub fn plan<'a>(progress: &Progress, conversation: &'a Conversation) -> Option<Plan<'a>> {
        let turn = progress.turn.as_ref()?;
        let (base, size) = (Self::utmost(progress), conversation.estimated_tokens());
        let plan = |pressure| Plan::new(conversation, pressure);
        if turn.is_compaction {
            return Some(plan(Self { ceiling: u64::MAX, ..base }));
        }
        if turn.has_compacted {
            return None;
        }
        if turn.overflows > 0 {
            // The first attempt spares the work in progress, the second halves it, and the last drops it.
            // One that frees little would only be refused again.
            let attempt =
                |ceiling| plan(Self { cause: CompactionCause::Overflow, goal: size / 2, ceiling, ..base });
            let mut milder = [u64::MAX, size / 2].into_iter().skip(turn.overflows - 1).map(attempt);
            let found =
                milder.find(Plan::is_worthwhile).or_else(|| Some(attempt(0)).filter(Plan::is_worthwhile));
            // What must survive can be more than half, and then only leaving out all the rest may help.
            return Some(found.unwrap_or_else(|| plan(Self { cause: CompactionCause::Overflow, ..base })));
        }

        // Where the density is known, the window is in our own estimate's units, and so must the count be.
        let counted = progress.density.estimate_for(conversation.counted_tokens().unwrap_or(0));
        let estimated = base.frame + size;
        let request = estimated.max(counted);
        if request < base.window / 5 * 4 {
            return None;
        }
        let cause = if counted >= estimated { CompactionCause::Usage } else { CompactionCause::Estimate };
        let goal = size.saturating_mul(base.window / 2) / request.max(1);
        // A compaction that frees little would be due again at the next step.
        Some(plan(Self { cause, goal, ceiling: u64::MAX, ..base })).filter(Plan::is_worthwhile)
    }

    /// Keeps nothing but what must survive.
    pub fn utmost(progress: &Progress) -> Self {
        let window = progress.rules.as_ref().and_then(|rules| rules.context_window);
        let window = progress.density.estimate_for(window.unwrap_or(LARGEST_WINDOW).min(2 * LARGEST_WINDOW));
        let frame = progress.epoch.as_ref().map_or(0, |(_, epoch)| epoch.estimated_tokens.min(window));
        Self { cause: CompactionCause::Request, goal: 0, window, frame, ceiling: 0 }
    }

    /// Returns the room for the requests and the work in progress together. The latest step may have nearly all
    /// there is.
    pub(super) fn room(&self, for_latest_step: bool) -> u64 {
        let share = self.window / 10 * if for_latest_step { 9 } else { 7 };
        share.saturating_sub(self.frame).min(self.ceiling)
    }

    pub(super) fn is_last_resort(&self) -> bool {
        self.ceiling == 0
    }

    pub(super) fn summary_bytes(&self) -> usize {
        (self.window / 2).min(SUMMARY_BYTES) as usize
    }

    /// Returns the room for the text to be summarised. Dense text has a token in every three bytes, so this is half
    /// the window.
    pub(super) fn transcript_bytes(&self) -> usize {
        let window = match self.cause {
            CompactionCause::Overflow => self.window.min(self.frame + 2 * self.goal).max(1000),
            _ => self.window,
        };
        (window / 2 * 3) as usize
    }
}
