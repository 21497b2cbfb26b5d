//! Tells what a turn's commands may have changed from what its `write` and `edit` did.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{CommandChange, FileChange, FileDelta};
use sidekeep_protocol::{Digest, Sequence};

/// What has happened since a turn's first command began, when a baseline of the workspace was taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// The result of the latest command.
    last_command: Sequence,
    edits: Arc<Vec<Edit>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Edit {
    path: String,
    before: Option<Digest>,
    after: Digest,
    at: Sequence,
    last_command: Sequence,
}

impl Watch {
    pub(crate) fn add_result(&mut self, at: Sequence, change: Option<&FileChange>, succeeded: bool) {
        match change {
            None => self.last_command = at,
            Some(FileChange { path, before, after, .. }) if succeeded => {
                let (path, before, after) = (path.clone(), before.clone(), after.clone());
                Arc::make_mut(&mut self.edits).push(Edit {
                    path,
                    before,
                    after,
                    at,
                    last_command: self.last_command,
                });
            }
            Some(_) => {}
        }
    }

    /// A comparison must report these even if they are as in the baseline: a command may have undone an edit.
    pub fn edited(&self) -> BTreeSet<String> {
        self.edits.iter().map(|edit| edit.path.clone()).collect()
    }

    /// Of each file's way from the baseline to now, the stretches that no edit explains and in which a
    /// command ran.
    pub fn attribute(&self, since_baseline: &[FileDelta]) -> Vec<CommandChange> {
        let mut changes = Vec::new();
        for whole in since_baseline {
            let (mut known, mut known_at) = (whole.before.clone(), Sequence(0));
            let mut compare = |known: Option<Digest>, known_at, found: &Option<Digest>, at| {
                if known != *found && at > known_at {
                    let delta = FileDelta { before: known, after: found.clone(), ..whole.clone() };
                    changes.push(CommandChange { delta, at });
                }
            };
            for edit in self.edits.iter().filter(|edit| edit.path == whole.path) {
                compare(known, known_at, &edit.before, edit.last_command);
                (known, known_at) = (Some(edit.after.clone()), edit.at);
            }
            compare(known, known_at, &whole.after, self.last_command);
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a command, or an edit of `f` from one version to another.
    fn blamed_on_commands(baseline: &str, steps: &[Option<(&str, &str)>], now: &str) -> Vec<String> {
        let mut watch = Watch::default();
        for (step, at) in steps.iter().zip(1..) {
            let change = step.map(|(before, after)| FileChange {
                path: "f".into(),
                before: Some(before.into()),
                after: after.into(),
                diff: String::new(),
            });
            watch.add_result(Sequence(at), change.as_ref(), true);
        }
        let whole = FileDelta {
            path: "f".into(),
            before: Some(baseline.into()),
            after: Some(now.into()),
            mode: None,
        };
        let describe =
            |CommandChange { delta, at }| format!("{}>{}@{at}", delta.before.unwrap(), delta.after.unwrap());
        watch.attribute(&[whole]).into_iter().map(describe).collect()
    }

    #[test]
    fn only_what_no_edit_explains_and_a_command_could_have_done_is_put_down_to_commands() {
        let none: [&str; 0] = [];
        assert_eq!(blamed_on_commands("a", &[None, None], "b"), ["a>b@2"]);
        assert_eq!(blamed_on_commands("a", &[None, Some(("a", "b")), None], "b"), none);
        assert_eq!(blamed_on_commands("a", &[None, Some(("b", "c")), None], "d"), ["a>b@1", "c>d@3"]);
        assert_eq!(blamed_on_commands("a", &[None, Some(("a", "b")), None], "a"), ["b>a@3"]);
        assert_eq!(blamed_on_commands("a", &[None, Some(("a", "b"))], "by the user"), none);
    }
}
