//! Names a hunk by its two versions and its lines, so that the name holds whatever happens to the file later.

use std::fmt;

use sidekeep_files::diff::Hunk;

use super::steps::Step;
use crate::state::{Content, State};

pub struct HunkId {
    /// The start of the digest before and after.
    ends: [String; 2],
    pub lines: Hunk,
}

impl HunkId {
    pub fn new(before: Content, after: Content, lines: Hunk) -> Self {
        Self { ends: [before, after].map(short_name), lines }
    }

    pub fn parse(id: &str) -> Option<Self> {
        let [before, after, numbers @ ..] = &id.split('-').collect::<Vec<_>>()[..] else { return None };
        let numbers: Vec<usize> = numbers.iter().map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [old_start, old_end, new_start, new_end] = numbers[..] else { return None };
        let lines = Hunk { old: old_start..old_end, new: new_start..new_end };
        Some(Self { ends: [(*before).to_owned(), (*after).to_owned()], lines })
    }

    /// `None` unless the file has had both versions.
    pub fn ends_among(&self, steps: &[Step]) -> Option<[State; 2]> {
        let states = || steps.iter().map(|step| step.before).chain(steps.iter().map(|step| step.after));
        let is_shown = |state: &State| matches!(state.content, Content::Absent | Content::Version(_));
        let find = |end: &String| states().filter(is_shown).find(|state| short_name(state.content) == *end);
        Some([find(&self.ends[0])?, find(&self.ends[1])?])
    }
}

impl fmt::Display for HunkId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let ([before, after], Hunk { old, new }) = (&self.ends, &self.lines);
        write!(formatter, "{before}-{after}-{}-{}-{}-{}", old.start, old.end, new.start, new.end)
    }
}

fn short_name(content: Content) -> String {
    content.digest().map_or_else(|| "none".to_owned(), |digest| digest.0[..12].to_owned())
}
