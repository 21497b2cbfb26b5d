//! Keeps a turn, with all its subsessions, within what it may spend.

use sidekeep_domain::DEFAULT_MAX_COST;

use super::Decider;
use crate::state::Spending;

impl Decider<'_> {
    /// Why the turn may send no further request, if it may not.
    pub(super) fn spending_limit_reached(&self) -> Option<String> {
        let others = self.world.consult("others_spending", |world| world.others_spending);
        let root = self.world.root.map(|root| root.turn_spending());
        let spent: Spending = [others, self.progress.turn_spending].into_iter().chain(root).sum();
        let max_cost =
            self.world.consult("max_cost", |world| world.settings.max_cost.unwrap_or(DEFAULT_MAX_COST));
        if spent.dollars >= max_cost {
            return Some(format!("the turn reached its spending limit of ${max_cost} (turn.max_cost)"));
        }
        let max_tokens = self.world.consult("max_tokens", |world| world.settings.max_tokens);
        (spent.unpriced_tokens >= max_tokens).then(|| {
            format!(
                "the turn reached its limit of {max_tokens} tokens sent at no known price (turn.max_tokens)"
            )
        })
    }
}
