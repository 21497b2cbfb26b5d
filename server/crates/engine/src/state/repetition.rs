//! Notices a turn that goes round in circles.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{AgentAction, ToolResult};

/// The longest circle that is noticed, in steps.
const LONGEST_CYCLE: usize = 4;
/// Rounds of the same calls with the same results that stop a turn.
const FRUITLESS_ROUNDS: usize = 5;
/// Rounds of the same calls that stop it whatever their results. Polling is honest work, but a
/// timestamp in the output must not hide a loop for ever.
const ANY_ROUNDS: usize = 25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repetition {
    steps: Vec<Step>,
}

/// Sums of hashes, so the order in which parallel calls finish makes no difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Step {
    calls: u64,
    results: u64,
}

impl Repetition {
    pub fn begin_step(&mut self) {
        if self.steps.len() == LONGEST_CYCLE * ANY_ROUNDS {
            self.steps.remove(0);
        }
        self.steps.push(Step::default());
    }

    pub fn add_call(&mut self, action: &AgentAction) {
        if let Some(step) = self.steps.last_mut() {
            step.calls = step.calls.wrapping_add(hash(&action.action_type, &action.params.to_string()));
        }
    }

    pub fn add_result(&mut self, result: &ToolResult) {
        if let Some(step) = self.steps.last_mut() {
            let error = result.error.as_deref().unwrap_or_default();
            step.results = step.results.wrapping_add(hash(error, &result.output));
        }
    }

    /// How often the latest steps have come round, once that is too often.
    pub fn too_many_rounds(&self) -> Option<usize> {
        if self.circles(FRUITLESS_ROUNDS, |a, b| a == b) {
            return Some(FRUITLESS_ROUNDS);
        }
        self.circles(ANY_ROUNDS, |a, b| a.calls == b.calls).then_some(ANY_ROUNDS)
    }

    fn circles(&self, rounds: usize, same: impl Fn(&Step, &Step) -> bool) -> bool {
        (1..=LONGEST_CYCLE).any(|cycle| {
            let Some(start) = self.steps.len().checked_sub(cycle * rounds) else { return false };
            let recent = &self.steps[start..];
            recent.iter().zip(&recent[cycle..]).all(|(a, b)| same(a, b))
        })
    }
}

fn hash(kind: &str, text: &str) -> u64 {
    let mut bytes = [0; 8];
    blake3::Hasher::new().update(kind.as_bytes()).update(text.as_bytes()).finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(steps: impl Iterator<Item = (u64, u64)>) -> Option<usize> {
        Repetition { steps: steps.map(|(calls, results)| Step { calls, results }).collect() }
            .too_many_rounds()
    }

    #[test]
    fn a_cycle_of_up_to_four_steps_stops_at_its_fifth_round() {
        for cycle in 1..=4 {
            assert_eq!(verdict((1..cycle * 5).map(|n| (n % cycle, 0))), None);
            assert_eq!(verdict((0..cycle * 5).map(|n| (n % cycle, 0))), Some(5));
        }
    }

    #[test]
    fn polling_with_changing_results_gets_longer() {
        assert_eq!(verdict((0..24).map(|n| (7, n))), None);
        assert_eq!(verdict((0..25).map(|n| (7, n))), Some(25));
    }

    #[test]
    fn the_same_check_after_each_new_edit_is_not_a_loop() {
        assert_eq!(verdict((0..100).map(|n| (if n % 2 == 0 { 0 } else { n }, 0))), None);
    }
}
