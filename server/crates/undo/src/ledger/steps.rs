//! One file's changes, and whose work going back over them would remove.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Moment, TurnPlace};
use crate::state::{Content, State};

#[derive(Clone)]
pub struct Step {
    pub at: Moment,
    /// An edit's turn, or each whose commands may have made it.
    pub turns: Arc<[TurnPlace]>,
    pub author: Author,
    pub before: State,
    pub after: State,
    /// It has a [witness](crate::witness), so it was not imported.
    pub is_witnessed: bool,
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

/// Steps that follow each other with nobody else's change between. It is never empty.
#[derive(Clone, Copy)]
pub struct Stretch<'a>(pub &'a [Step]);

pub fn stretches(steps: &[Step]) -> impl DoubleEndedIterator<Item = Stretch<'_>> {
    steps.chunk_by(|step, next| step.after.content == next.before.content).map(Stretch)
}

impl Step {
    /// Whether the name holds a file, a link or a FIFO at either end.
    pub fn is_of_a_file(&self) -> bool {
        self.before.content.is_file() || self.after.content.is_file()
    }
}

impl Stretch<'_> {
    pub fn before(self) -> State {
        self.0[0].before
    }

    pub fn after(self) -> State {
        self.0[self.0.len() - 1].after
    }

    /// Whether the content ends as it began, for certain.
    pub fn is_round_trip(self) -> bool {
        self.before().content == self.after().content && self.after().content != Content::Unknown
    }

    /// Whether `content` may hold someone else's work, from while commands ran. `None` if it is not of this stretch.
    ///
    /// Doubt belongs to a version: it goes when the file returns to an earlier one, and comes back when that is undone.
    pub fn is_uncertain(self, content: Content) -> Option<bool> {
        if let [step] = self.0 {
            let is_after = (content == step.after.content).then_some(step.author == Author::Command);
            return is_after.or((content == step.before.content).then_some(false));
        }
        let mut versions = HashMap::from([(self.before().content, false)]);
        for step in self.0 {
            let known = versions.get(&step.after.content).copied();
            let after = match step.author {
                Author::Edit | Author::Recorded => versions[&step.before.content],
                Author::Command => true,
                // A version that is not known here is from before these steps, so it holds none of them.
                Author::Revert => known.unwrap_or(false),
            };
            versions.insert(step.after.content, known.unwrap_or(true) && after);
        }
        versions.get(&content).copied()
    }

    /// The first and the last mode that it knows of, if they differ.
    pub fn changed_mode(self) -> Option<[u16; 2]> {
        let first = self.0.iter().find_map(|step| step.before.mode)?;
        let last = self.0.iter().rev().find_map(|step| step.after.mode)?;
        let exists_at_both_ends = self.before().content.is_file() && self.after().content.is_file();
        (first != last && exists_at_both_ends).then_some([first, last])
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::state::Hash;

    /// `-` is no file. `a:755` has a mode, and `/` in a name is a line end.
    pub fn state(text: &str) -> State {
        let (text, mode) = text.split_once(':').map_or((text, None), |(text, mode)| (text, Some(mode)));
        let content = match text {
            "-" => Content::Absent,
            "?" => Content::Unknown,
            _ => Content::Version(Hash::of(text.replace('/', "\n").as_bytes())),
        };
        State { mode: mode.map(|mode| u16::from_str_radix(mode, 8).unwrap()), ..content.into() }
    }

    /// `a e b` is an edit from `a` to `b`. `x` stands for a recorded command, `c` for a compared one and `r` for a revert.
    pub fn steps(history: &str) -> Vec<Step> {
        let step = |text: &str| {
            let [before, author, after] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
            let author = match author {
                "e" => Author::Edit,
                "x" => Author::Recorded,
                "c" => Author::Command,
                _ => Author::Revert,
            };
            let (before, after) = (state(before), state(after));
            Step { at: Moment::default(), turns: Arc::default(), author, before, after, is_witnessed: false }
        };
        history.split(", ").map(step).collect()
    }

    #[test]
    fn doubt_follows_a_version_through_edits_commands_and_reverts() {
        for (history, now, expected) in [
            ("1 e 2, 2 x 3", "3", Some(false)),
            ("1 e 2", "mine", None),
            ("1 c 2", "1", Some(false)),
            ("1 c 2, 2 e 3", "3", Some(true)),
            ("1 e 2, 2 c 3", "3", Some(true)),
            ("1 e 2, 2 c 3", "2", Some(false)),
            ("1 c 2, 2 r 1, 1 e 2", "2", Some(false)),
            ("1 c 2, 2 e 3, 3 r 1, 1 r 3", "3", Some(true)),
            ("1 c 2, 2 r 0", "0", Some(false)),
        ] {
            assert_eq!(
                Stretch(&steps(history)).is_uncertain(state(now).content),
                expected,
                "{history}; now {now}"
            );
        }
    }
}
