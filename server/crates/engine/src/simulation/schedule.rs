//! What can happen to a session, and how often.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use sidekeep_protocol::facts::Decision;

#[derive(Clone, Debug)]
pub enum Step {
    Prompt {
        queue: bool,
        timed: bool,
    },
    /// Finishes one piece of the work that is wanted. The number picks which, and how.
    Finish(usize),
    /// Finishes all the work that there is, with no trouble.
    Settle,
    Stream,
    Answer(Decision),
    Interrupt,
    Resume,
    Compact,
    /// Pins the constraint of this number, or unpins it.
    TogglePin(u8),
    Checkpoint,
    Revert {
        to: Point,
        conversation: bool,
        files: bool,
    },
    /// The schedule goes on in the fork.
    Fork(Point),
    Crash,
    Restart,
    SwitchBranch,
    SwitchProvider,
    SetWindow(Option<u64>),
    EditInstructions,
    TimePasses,
}

/// Any sequence, also one in the middle of a commit.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    Anywhere(Index),
    /// Counted from the end, so that a session can grow long.
    Back(u64),
}

impl Point {
    pub fn among(self, events: u64) -> u64 {
        match self {
            Self::Anywhere(index) => index.index(events as usize) as u64 + 1,
            Self::Back(steps) => events.saturating_sub(steps).max(1),
        }
    }
}

pub fn any_schedule() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(any_step(), 1..120)
}

fn any_step() -> impl Strategy<Value = Step> {
    use Step::*;
    let point =
        || prop_oneof![1 => any::<Index>().prop_map(Point::Anywhere), 3 => (0..16u64).prop_map(Point::Back)];
    let (mostly, seldom) = (prop::bool::weighted(0.8), prop::bool::weighted(0.3));
    prop_oneof![
        12 => (seldom, seldom).prop_map(|(queue, timed)| Prompt { queue, timed }),
        56 => (0..100_000usize).prop_map(Finish),
        3 => Just(Stream),
        8 => select(vec![Decision::Once, Decision::Always, Decision::Deny]).prop_map(Answer),
        2 => (0..3u8).prop_map(TogglePin),
        7 => (point(), mostly, seldom).prop_map(|(to, conversation, files)| Revert { to, conversation, files }),
        2 => point().prop_map(Fork),
        2 => select(vec![None, Some(1500), Some(2500), Some(6000)]).prop_map(SetWindow),
        20 => select(vec![
            Settle, Settle, Interrupt, Resume, Compact, Checkpoint, Crash, Crash, Restart, SwitchBranch,
            SwitchProvider, EditInstructions, TimePasses,
        ]),
    ]
}
