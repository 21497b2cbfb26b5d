//! One file's changes, and whose work going back over them would remove.

use std::collections::HashMap;

use sidekeep_protocol::Digest;

use super::{Moment, TurnPlace};

#[derive(Clone)]
pub struct Step {
    pub at: Moment,
    /// An edit's turn, or each whose commands may have made it.
    pub turns: Vec<TurnPlace>,
    pub author: Author,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    pub mode: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Edit,
    /// A command that was recorded.
    Recorded,
    /// A command, as far as a comparison can tell.
    Command,
    Revert,
}

/// Whose work lies between two versions. Each outweighs those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    Agent,
    /// Or anyone else's, while they ran.
    Commands,
    SomeoneElse,
}

/// Whose work `now` holds that the file lacked before `steps`.
///
/// Where a step does not begin as the last one ended, someone else came between. Blame belongs to a
/// version: it goes when the file returns to an earlier one, and comes back when that is undone.
pub fn blame(steps: &[&Step], now: &Option<Digest>) -> Blame {
    let Some(first) = steps.first() else { return Blame::Agent };
    let mut versions = HashMap::from([(&first.before, Blame::Agent)]);
    for step in steps {
        let before = *versions.entry(&step.before).or_insert(Blame::SomeoneElse);
        let known = versions.get(&step.after).copied();
        let after = match step.author {
            Author::Edit | Author::Recorded => before,
            Author::Command => before.max(Blame::Commands),
            // A version that is not known here is from before these steps, so it holds none of them.
            Author::Revert => known.unwrap_or(Blame::Agent),
        };
        versions.insert(&step.after, known.map_or(after, |known| known.min(after)));
    }
    versions.get(now).copied().unwrap_or(Blame::SomeoneElse)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a e b` is an edit from `a` to `b`; `c` stands for a command and `r` for a revert.
    fn blamed(steps: &str, now: &str) -> Blame {
        let step = |text: &str| {
            let [before, author, after] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
            let author = match author {
                "e" => Author::Edit,
                "c" => Author::Command,
                _ => Author::Revert,
            };
            Step {
                at: Moment::default(),
                turns: Vec::new(),
                author,
                before: Some(before.into()),
                after: Some(after.into()),
                mode: None,
            }
        };
        let steps: Vec<_> = steps.split(", ").map(step).collect();
        blame(&steps.iter().collect::<Vec<_>>(), &Some(now.into()))
    }

    #[test]
    fn blame_follows_a_version_through_edits_commands_and_reverts() {
        for (steps, now, expected) in [
            ("1 e 2, 2 e 3", "3", Blame::Agent),
            ("1 e 2, 2 e 3", "2", Blame::Agent),
            ("1 e 2", "mine", Blame::SomeoneElse),
            ("1 e 2, mine e 3", "3", Blame::SomeoneElse),
            ("1 e 2, mine c 3", "3", Blame::SomeoneElse),
            ("1 e 2, mine e 3, 3 r mine", "mine", Blame::SomeoneElse),
            ("1 e 2, 1 e 3", "3", Blame::Agent),
            ("1 c 2, 2 e 3", "3", Blame::Commands),
            ("1 e 2, 2 c 3", "3", Blame::Commands),
            ("1 c 2, 2 r 1, 1 e 2", "2", Blame::Agent),
            ("1 c 2, 2 e 3, 3 r 1, 1 r 3", "3", Blame::Commands),
            ("1 c 2, 2 r 0", "0", Blame::Agent),
        ] {
            assert_eq!(blamed(steps, now), expected, "{steps}; now {now}");
        }
    }
}
