//! Takes a file's steps out of what it holds now, and leaves what others did between and after them.

use sidekeep_files::merge::carry_bytes;
use sidekeep_files::text;
use sidekeep_protocol::Sequence;

use super::steps::{Author, Step, Stretch, stretches};
use crate::content;
use crate::state::{Content, Hash, State};

const UNKNOWN_BEFORE: &str = "its earlier content was not kept";
const UNKNOWN_AFTER: &str = "it is not known what the command left in it";
const CHANGED: &str = "someone else changed it too";

/// Gives a version's bytes, or why they cannot be had.
pub type Read<'a> = &'a dyn Fn(Hash) -> Result<Vec<u8>, String>;

pub struct Rewound {
    pub state: State,
    /// The bytes of a version that a merge made.
    pub merged: Option<Vec<u8>>,
    /// Some of what it takes out may be someone else's.
    pub is_uncertain: bool,
}

/// Without a way to `read`, nothing is merged. The error is the cause of a conflict.
pub fn rewind(steps: &[Step], now: State, read: Option<Read>) -> Result<Rewound, String> {
    let mut file = Rewound { state: now, merged: None, is_uncertain: false };
    let mut overwritten_at = None;
    for stretch in stretches(steps).rev() {
        let is_merged = file.take_out(stretch, read).map_err(|cause| match overwritten_at {
            Some(event) => format!("{cause}. Their version comes back with `revert --to {event}`"),
            None => cause,
        })?;
        let began = stretch.0[0].at.sequence;
        let is_own_work = stretch.0[0].author != Author::Revert && began != Sequence(0);
        overwritten_at =
            (is_own_work && !is_merged && file.state.content != now.content).then(|| began.previous());
    }
    Ok(file)
}

impl Rewound {
    /// Says whether that took a merge.
    fn take_out(&mut self, stretch: Stretch, read: Option<Read>) -> Result<bool, String> {
        let (before, after) = (stretch.before(), stretch.after());
        if before.content == Content::Unknown {
            return Err(UNKNOWN_BEFORE.to_owned());
        }
        if self.state.content == before.content || (stretch.is_round_trip() && !self.is_within(stretch)) {
            self.rewind_mode(stretch, false);
            return Ok(false);
        }
        let is_within = self.is_within(stretch);
        self.rewind_mode(stretch, is_within);
        if is_within {
            self.is_uncertain |= stretch.is_uncertain(self.state.content) == Some(true);
            self.state = State { mode: self.state.mode.filter(|_| has_mode(before)), ..before };
            self.merged = None;
            return Ok(false);
        }
        self.is_uncertain |= stretch.is_uncertain(after.content) == Some(true);
        self.merge(after.content, before.content, read.ok_or(CHANGED)?).map(|()| true)
    }

    fn is_within(&self, stretch: Stretch) -> bool {
        stretch.0.iter().any(|step| step.after.content == self.state.content)
    }

    /// A mode that someone else has set stays. If `is_replaced`, the file goes back to what the stretch began with.
    fn rewind_mode(&mut self, stretch: Stretch, is_replaced: bool) {
        let (mut mode, mut is_uncertain) = (self.state.mode, false);
        let gets_it_back =
            is_replaced || (stretch.is_round_trip() && self.state.content == stretch.after().content);
        for step in stretch.0.iter().rev().filter(|step| step.before.mode.is_some()) {
            let was_lost = gets_it_back && (mode.is_none() || step.after.mode.is_none());
            if mode != step.before.mode && (was_lost || (mode.is_some() && mode == step.after.mode)) {
                mode = step.before.mode;
                is_uncertain |= step.author == Author::Command && step.before.content == step.after.content;
            }
        }
        self.is_uncertain |= is_uncertain && mode != self.state.mode;
        self.state.mode = mode;
    }

    /// Carries the change from `base` to `changed` into the file.
    pub fn merge(&mut self, base: Content, changed: Content, read: Read) -> Result<(), String> {
        let (base, changed, own) = match (base, changed, self.state.content) {
            (Content::Version(base), Content::Version(changed), Content::Version(own)) => {
                (base, changed, own)
            }
            (Content::Unknown, ..) => return Err(UNKNOWN_AFTER.to_owned()),
            (.., Content::Absent) => return Err("someone else has deleted it".to_owned()),
            (Content::Absent, ..) => return Err("someone else has made a new one".to_owned()),
            _ => return Err(CHANGED.to_owned()),
        };
        let as_text = |bytes: Result<Vec<u8>, String>| {
            let bytes = bytes.map_err(|cause| format!("{CHANGED}, and it cannot be merged: {cause}"))?;
            let is_text = content::link_target(&bytes).is_none() && text::other_than_text(&bytes).is_none();
            is_text.then_some(bytes).ok_or_else(|| format!("{CHANGED}, and it is not text"))
        };
        let own = as_text(self.merged.take().map_or_else(|| read(own), Ok))?;
        let merged = carry_bytes(&as_text(read(base))?, &as_text(read(changed))?, &own)
            .ok_or("someone else changed the same lines")?;
        self.state.content = Content::Version(Hash::of(&merged));
        self.merged = Some(merged);
        Ok(())
    }
}

fn has_mode(state: State) -> bool {
    state.content != Content::Absent && !state.is_link
}

#[cfg(test)]
mod tests {
    use super::super::steps::tests::{state, steps};
    use super::*;

    fn rewound(history: &str, now: &str) -> Result<(State, bool), String> {
        let words = history.split([' ', ',', ':']).chain(now.split(':'));
        let texts: Vec<_> = words.map(|word| word.replace('/', "\n").into_bytes()).collect();
        let read = |hash| texts.iter().find(|text| Hash::of(text) == hash).cloned().ok_or_else(String::new);
        rewind(&steps(history), state(now), Some(&read)).map(|file| (file.state, file.is_uncertain))
    }

    #[test]
    fn the_sessions_steps_go_and_the_work_of_others_stays() {
        for (history, now, expected, case) in [
            ("a e b, b x c", "c", "a", "nobody else"),
            ("a e b, b x c", "b", "a", "someone took back the last step"),
            ("a e b, a e c", "c", "a", "someone took back the first step"),
            ("a/b/ e A/b/", "A/B/", "a/B/", "a change after"),
            ("a/b/c/ e A/b/c/, A/B/c/ e A/B/C/", "A/B/C/", "a/B/c/", "a change between"),
            ("a/b/ e A/b/, A/B/ x a/b/", "a/b/", "a/B/", "a change that a checkout overwrote"),
            ("a/b/ e A/b/, A/B/ r a/B/", "a/B/", "a/B/", "a merged revert, repeated"),
            ("a e b, b r a", "mine", "mine", "a change after a revert"),
            ("- e a, a x -", "mine", "mine", "a new file of the same name"),
            ("a:755 x -, - e b", "b:644", "a:755", "a mode that went with its file"),
            ("a:755 x -, - e a", "a:644", "a:755", "the same, with the same content"),
            ("a:644 x a:755", "mine:755", "mine:644", "a mode under someone's text"),
            ("a:644 x b:644", "b:700", "a:700", "someone's mode"),
            ("a:644 x b:755", "b:700", "a:700", "someone's mode over the session's"),
            ("a:755 x -", "a:600", "a:600", "someone put it back"),
            ("- x a:644", "a:644", "-", "a new file"),
        ] {
            assert_eq!(rewound(history, now), Ok((state(expected), false)), "{case}");
        }
    }

    #[test]
    fn what_a_comparison_found_is_uncertain_until_it_is_gone() {
        for (history, now, expected) in [
            ("a c b", "b", true),
            ("a/b/ c A/b/", "A/B/", true),
            ("a:644 c a:755", "a:755", true),
            ("a:644 c a:755, a:755 r a:644, a:644 e b:644", "b:644", false),
            ("a c b, b r a, a e c", "c", false),
        ] {
            assert_eq!(rewound(history, now).unwrap().1, expected, "{history}");
        }
    }

    #[test]
    fn a_conflict_has_its_cause() {
        for (history, now, cause) in [
            ("a e b", "mine", "the same lines"),
            ("- e a/", "a/mine/", CHANGED),
            ("a e b", "-", "deleted it"),
            ("a x -", "mine", "a new one"),
            ("\0/a/ x \0/b/", "mine/\0/b/", "not text"),
            ("? x a", "a", UNKNOWN_BEFORE),
            ("? c ?", "a", UNKNOWN_BEFORE),
            ("- c ?", "a", UNKNOWN_AFTER),
        ] {
            assert!(rewound(history, now).unwrap_err().contains(cause), "{history}");
        }
    }
}
