//! What counts against a turn's limits.

use std::iter::Sum;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::Usage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub dollars: f64,
    /// The tokens that were sent at no known price, or for free.
    pub unpriced_tokens: u64,
}

impl Spending {
    pub(crate) fn of(usage: Option<Usage>) -> Self {
        match usage {
            Some(Usage { cost: Some(dollars), .. }) if dollars > 0.0 => Self { dollars, unpriced_tokens: 0 },
            Some(usage) => Self { dollars: 0.0, unpriced_tokens: usage.input_tokens },
            None => Self::default(),
        }
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.dollars += more.dollars;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(more.unpriced_tokens);
    }
}

impl Sum for Spending {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum.add(part));
        sum
    }
}
