//! Notices a turn that goes round in circles.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::EventId;
use sidekeep_protocol::facts::{AgentAction, ToolResult};

/// The longest circle that is noticed, in steps.
const LONGEST_CYCLE: usize = 4;
/// This many rounds of the same calls with the same results stop a turn.
const FRUITLESS_ROUNDS: usize = 5;
/// This many rounds of the same calls stop it whatever their results. Polling is honest work, but a
/// timestamp in the output must not hide a loop for ever.
const ANY_ROUNDS: usize = 25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repetition {
    steps: Vec<Step>,
    /// What the service has told the model since its last reply. Unlike a person's words, it breaks no circle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notices: Vec<EventId>,
}

/// A step holds sums of hashes, so the order in which parallel calls finish makes no difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Step {
    calls: u64,
    results: u64,
    /// It looked at a command that was running in the background. Waiting is no loop, so it does not count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    waits: bool,
}

impl Repetition {
    pub fn begin_step(&mut self) {
        self.notices.clear();
        self.steps.pop_if(|step| step.waits);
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

    pub fn add_wait(&mut self) {
        self.steps.last_mut().into_iter().for_each(|step| step.waits = true);
    }

    pub fn add_notice(&mut self, input: &EventId) {
        self.notices.push(input.clone());
    }

    /// The model has got new input, which may well break the circle.
    pub fn deliver(&mut self, input: &EventId) {
        if !self.notices.contains(input) {
            *self = Self::default();
        }
    }

    pub fn last_step_has_calls(&self) -> bool {
        self.steps.last().is_some_and(|step| step.calls != 0)
    }

    /// Whether one more round would be too many, and the model has not been told since its last reply.
    pub fn needs_warning(&self) -> bool {
        let is_near = self.circles(FRUITLESS_ROUNDS - 1, |a, b| a == b)
            || self.circles(ANY_ROUNDS - 1, |a, b| a.calls == b.calls);
        is_near && self.notices.is_empty()
    }

    /// How often the latest steps have come round, once that is too often.
    pub fn too_many_rounds(&self) -> Option<usize> {
        if self.circles(FRUITLESS_ROUNDS, |a, b| a == b) {
            return Some(FRUITLESS_ROUNDS);
        }
        self.circles(ANY_ROUNDS, |a, b| a.calls == b.calls).then_some(ANY_ROUNDS)
    }

    fn circles(&self, rounds: usize, same: impl Fn(&Step, &Step) -> bool) -> bool {
        let is_waiting = self.steps.last().is_some_and(|step| step.waits);
        !is_waiting
            && (1..=LONGEST_CYCLE).any(|cycle| {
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
        Repetition {
            steps: steps.map(|(calls, results)| Step { calls, results, waits: false }).collect(),
            notices: Vec::new(),
        }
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
