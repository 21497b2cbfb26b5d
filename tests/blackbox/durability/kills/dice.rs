//! Numbers that depend only on a seed and a round.

use std::hash::{DefaultHasher, Hash, Hasher};

pub struct Dice(DefaultHasher);

impl Dice {
    pub fn new(seed: u64, round: u64) -> Self {
        let mut state = DefaultHasher::new();
        (seed, round).hash(&mut state);
        Self(state)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.0.write_u64(limit);
        self.0.finish() % limit
    }
}
