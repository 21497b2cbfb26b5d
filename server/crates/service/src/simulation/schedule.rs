//! What can happen to a service, and how often.

use std::fmt;

use proptest::prelude::*;
use proptest::sample::select;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    /// A session is compacted, reverted and forked, while its settings change.
    Session,
    /// A root has subsessions and recaps.
    Tree,
}

#[derive(Clone)]
pub struct Schedule {
    pub theme: Theme,
    pub crashes_at_every_commit: bool,
    /// Each step comes with a number, which picks its session, its work and how that goes.
    pub steps: Vec<(Step, usize)>,
}

impl fmt::Debug for Schedule {
    /// A failure is printed with one line for all its steps, and not with four for each.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { theme, crashes_at_every_commit, steps } = self;
        write!(formatter, "{theme:?}, crashes at every commit: {crashes_at_every_commit}, {steps:?}")
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    // A person asks for something.
    Prompt,
    Answer,
    Interrupt,
    /// A prompt is interrupted at once, and another follows.
    StartOver,
    Resume,
    Compact,
    Checkpoint,
    TogglePin,
    Revert,
    /// The schedule goes on in the fork.
    Fork,
    Spawn,
    Succeed,
    AskForRecap,
    Dismiss,
    /// An earlier request that succeeded is sent again.
    Repeat,

    // A worker reports.
    /// A job sends its result, or a started call sends a question and runs on.
    Finish,
    Stream,
    /// An attempt at a reply fails in a way that a wait or a repair may mend.
    Retry,
    FinishRecap,
    EndBackgroundCommand,
    /// Work that was abandoned, or that has reported already, sends a result.
    FinishTooLate,
    /// All work ends, with no trouble but crashes.
    Settle,
    /// All work ends, and a recap is made with nothing in between.
    Recap,

    // The second client misbehaves, or reads at last.
    Watch,
    Clog,
    Vanish,

    // The service or its machine fails.
    Crash,
    /// The service dies before the client has read the answer to a prompt.
    LoseAnswer,
    Restart,
    /// Commits fail for the next few steps.
    FillDisk,

    // The world changes.
    TimePasses,
    /// Both clients leave, and come back after a long time.
    WalkAway,
    ToggleKey,
    SwitchBranch,
    SwitchProvider,
    SetWindow,
    EditInstructions,
    SwitchAssist,
}

pub fn any(theme: Theme) -> impl Strategy<Value = Schedule> {
    let steps = weights(theme).into_iter().flat_map(|(step, weight)| [step].repeat(weight));
    let step = (select(steps.collect::<Vec<_>>()), 0..1_000_000usize);
    let crashes = prop::bool::weighted(if theme == Theme::Tree { 0.2 } else { 0.1 });
    (crashes, prop::collection::vec(step, 1..140))
        .prop_map(move |(crashes_at_every_commit, steps)| Schedule { theme, crashes_at_every_commit, steps })
}

fn weights(theme: Theme) -> Vec<(Step, usize)> {
    use Step::*;
    let common = [
        (Finish, 100),
        (Stream, 12),
        (Retry, 6),
        (Interrupt, 3),
        (StartOver, 2),
        (Compact, 3),
        (Checkpoint, 2),
        (Repeat, 2),
        (EndBackgroundCommand, 2),
        (FinishTooLate, 4),
        (Watch, 6),
        (Clog, 3),
        (Vanish, 2),
        (Crash, 4),
        (LoseAnswer, 1),
        (Restart, 3),
        (FillDisk, 5),
        (TimePasses, 3),
        (WalkAway, 2),
        (SwitchBranch, 2),
    ];
    let own: &[_] = match theme {
        Theme::Session => &[
            (Prompt, 24),
            (Answer, 16),
            (Resume, 3),
            (Settle, 8),
            (TogglePin, 4),
            (Revert, 14),
            (Fork, 3),
            (SetWindow, 4),
            (SwitchProvider, 3),
            (EditInstructions, 3),
        ],
        Theme::Tree => &[
            (Prompt, 8),
            (Answer, 8),
            (Resume, 8),
            (Settle, 3),
            (Spawn, 16),
            (Succeed, 8),
            (ToggleKey, 3),
            (Recap, 6),
            (AskForRecap, 6),
            (FinishRecap, 8),
            (Dismiss, 2),
            (SwitchAssist, 2),
        ],
    };
    [&common, own].concat()
}
