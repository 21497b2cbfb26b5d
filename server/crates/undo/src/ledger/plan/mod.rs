//! Works out what a revert would do to files. It changes none, and stores only what the revert itself will read.

mod databases;
mod fit;
mod git;
mod hunk;
mod losses;
mod moves;
mod rejection;
mod report;
mod shared_refs;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::Bound;

use sidekeep_files::areas::Areas;
use sidekeep_protocol::facts::{Area, Reverted};
use sidekeep_protocol::methods::{Restoration, Revert};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence};

use super::choice::Choice;
use super::rewind::{Rewound, rewind};
use super::steps::{Author, Step};
use super::{Ledger, Moment, Turn, at_most_a_few};
use crate::git::GitPath;
use crate::state::{Content, Hash, SET_ID, State};
use crate::{Holder, Keeper, Workspace, name};

#[derive(Debug)]
pub struct Plan {
    pub reverted: Reverted,
    pub restoration: Restoration,
}

/// What the revert is to do to one name.
#[derive(Clone, Copy)]
struct Change {
    now: State,
    wanted: State,
    /// The length of the name above this one that must go first.
    obstacle: Option<usize>,
    /// Whether the wanted content needs no other file to come from.
    is_at_hand: bool,
    /// Nobody is told of it, whether it is made or not.
    is_quiet: bool,
}

/// What a name should hold instead of what it holds now.
struct Verdict {
    rewound: Rewound,
    is_quiet: bool,
}

struct Planner<'a> {
    ledger: &'a Ledger,
    workspace: &'a Workspace<'a>,
    back_to: Moment,
    includes_commands: bool,
    /// A dry run has no keeper, since it stores nothing.
    keeper: Option<Keeper<'a>>,
    areas: Areas,
    changes: BTreeMap<Box<str>, Change>,
    merged: BTreeSet<&'a str>,
    uncertain: BTreeSet<&'a str>,
    /// The names that are left as they are, each with the cause.
    conflicts: BTreeMap<Box<str>, String>,
    /// The `.git` folders that did not exist at the point to go back to.
    new_repositories: BTreeSet<&'a str>,
    warnings: Vec<String>,
}

impl Ledger {
    /// `branch` is the git branch now, and `back_to` the moment of the request's `toSequence`.
    pub fn plan(
        &self,
        workspace: &Workspace,
        branch: Option<&str>,
        request: &Revert,
        back_to: Moment,
    ) -> Result<Plan, Refusal> {
        if request.paths.as_ref().is_some_and(|paths| paths.is_empty() || paths.contains(&String::new())) {
            let message = "paths must name files or folders. For all files, give filesOnly";
            return Err(Refusal::new(ErrorCode::InvalidParams, message));
        }
        let (to, is_dry) = (request.to_sequence, request.dry_run == Some(true));
        let choice = Choice::new(request.paths.as_deref(), workspace.root);
        let holder = Holder::outside_turns(&request.session_id);
        let mut planner = Planner::new(self, workspace, Some(&holder).filter(|_| !is_dry));
        planner.back_to = back_to;
        planner.includes_commands = request.include_commands == Some(true);
        let unmatched = planner.judge_all(&choice)?;
        planner.follow_moves()?;
        planner.keep_head_with_its_branch();
        planner.keep_branches_that_others_have_checked_out();
        planner.keep_what_holds_refs_that_stay();
        planner.fit_together(&choice);
        planner.warn_of_pushed_commits();

        let needs_answer = request.include_commands.is_none() && !planner.uncertain.is_empty();
        let gaps = self.gaps(None, back_to);
        let has_gaps = !gaps.is_empty() && request.paths.is_none();
        let unmatched =
            unmatched.iter().map(|path| format!("The session did not change {path} after that point"));
        let head = workspace.names.head().to_string_lossy().into_owned();
        let warnings = [
            Vec::from_iter(
                self.branch_warning(to, branch).filter(|_| !planner.changes.contains_key(head.as_str())),
            ),
            at_most_a_few(unmatched.collect()),
            Vec::from_iter(self.split_turn_warning(back_to).filter(|_| planner.includes_commands)),
            gaps,
        ];
        if needs_answer && !is_dry {
            planner.changes.clear();
            planner.warnings.clear();
        }
        let Plan { mut reverted, mut restoration } = planner.finish().map_err(unavailable)?;
        restoration.warnings.extend(warnings.concat());
        restoration.needs_answer = needs_answer;
        restoration.incomplete |= has_gaps;
        reverted.to_sequence = to;
        reverted.conversation = request.takes_conversation() && !needs_answer;
        reverted.incomplete = restoration.incomplete;
        Ok(Plan { reverted, restoration })
    }

    fn branch_warning(&self, to: Sequence, now: Option<&str>) -> Option<String> {
        let current = self.branches.partition_point(|(from, _)| *from <= to).saturating_sub(1);
        let now = now?;
        let other = self.branches[current..]
            .iter()
            .filter_map(|(_, branch)| branch.as_ref())
            .find(|branch| *branch != now)?;
        Some(format!(
            "This goes back across a switch of the git branch: the session worked on {other}, and the \
             workspace is now on {now}, where it stays"
        ))
    }

    fn split_turn_warning(&self, to: Moment) -> Option<String> {
        let is_split = |turn: &&Turn| {
            turn.closing.is_some()
                && turn.results.first().is_some_and(|(_, first)| *first <= to)
                && turn.last_command > Some(to)
        };
        let warning = "That point lies between two commands of one turn. Their changes are known only together, so \
             those of the earlier ones may go back too";
        self.turns.iter().find(is_split).map(|_| warning.to_owned())
    }
}

impl<'a> Planner<'a> {
    fn new(ledger: &'a Ledger, workspace: &'a Workspace<'a>, holder: Option<&'a Holder>) -> Self {
        Self {
            ledger,
            workspace,
            back_to: Moment::default(),
            includes_commands: false,
            keeper: holder.map(|holder| workspace.versions.keeper(holder)),
            areas: Areas::new(workspace.root),
            changes: BTreeMap::new(),
            merged: BTreeSet::new(),
            uncertain: BTreeSet::new(),
            conflicts: BTreeMap::new(),
            new_repositories: BTreeSet::new(),
            warnings: Vec::new(),
        }
    }

    /// Judges each chosen name by itself. It gives the chosen paths under which nothing has changed.
    fn judge_all(&mut self, choice: &Choice) -> Result<Vec<String>, Refusal> {
        let mut changed = Vec::new();
        let companions = self.companions_of(|name| choice.includes(name));
        for name in self.ledger.files.keys() {
            let is_chosen = choice.includes(name) || companions.contains(&**name);
            let steps = if is_chosen || choice.lies_below(name) { self.steps(name) } else { continue };
            let Some(first) = steps.first() else { continue };
            if is_chosen {
                changed.push(&**name);
                self.consider(name, &steps, |planner, now| planner.judge(name, &steps, now))?;
            } else if (first.before.content, first.after.content) == (Content::Absent, Content::Folder) {
                // A folder that was made for the chosen files goes with them, if it is then empty.
                let quietly = |verdict| Verdict { is_quiet: true, ..verdict };
                self.consider(name, &steps, |planner, now| {
                    Ok(planner.judge(name, &steps, now)?.map(quietly))
                })?;
                self.conflicts.remove(name);
            }
        }
        Ok(choice.unmatched(changed.into_iter()))
    }

    /// The steps to take back.
    fn steps(&self, name: &str) -> Vec<Step> {
        let mut steps = self.ledger.files.get(name).map(|file| file.steps()).unwrap_or_default();
        moves::set_carried_changes_apart(&mut steps, self.back_to);
        steps.retain(|step| step.at > self.back_to);
        steps
    }

    /// Looks at the name, and notes what `judge` makes of that. The error of `judge` is the cause of a conflict.
    fn consider(
        &mut self,
        name: &'a str,
        steps: &[Step],
        judge: impl FnOnce(&mut Self, State) -> Result<Option<Verdict>, String>,
    ) -> Result<(), Refusal> {
        let judged = self.look(name, steps).and_then(|found| {
            let Some((now, obstacle)) = found else { return Ok(None) };
            let verdict = judge(self, now)?.filter(|verdict| verdict.rewound.state.differs_from(now));
            let Some(verdict) = verdict else { return Ok(None) };
            self.workspace.check_not_held(&self.workspace.path(name))?;
            Ok(Some((now, obstacle, verdict)))
        });
        let (mut now, obstacle, Verdict { rewound, is_quiet }) = match judged {
            Ok(Some(judged)) => judged,
            Ok(None) => return Ok(()),
            Err(cause) => {
                self.conflicts.insert(name.into(), cause);
                return Ok(());
            }
        };
        if rewound.is_uncertain && !self.includes_commands {
            self.uncertain.extend(Some(name).filter(|_| !is_quiet));
            return Ok(());
        }
        let mut wanted = without_forged_bits(rewound.state, now, steps);
        let is_edited_only = steps.iter().all(|step| step.before.mode.or(step.after.mode).is_none());
        if is_edited_only && now.content.is_file() && wanted.content.is_file() {
            // With no mode, the file stays the same file, as it did for the edits.
            (now.mode, wanted.mode) = (None, None);
        }
        let is_at_hand = match (rewound.merged, wanted.content) {
            (Some(bytes), _) => self.keep_merged(name, &bytes).map(|()| true).map_err(unavailable)?,
            (None, Content::Version(hash)) if wanted.content != now.content => {
                match self.workspace.versions.has(&hash.digest()) {
                    Ok(is_stored) => is_stored,
                    Err(error) => {
                        self.conflicts.insert(name.into(), error.to_string());
                        return Ok(());
                    }
                }
            }
            _ => true,
        };
        self.changes.insert(name.into(), Change { now, wanted, obstacle, is_at_hand, is_quiet });
        Ok(())
    }

    /// What the name holds, with the length of an obstacle above it. `None` if it can be passed over unseen.
    fn look(&self, name: &str, steps: &[Step]) -> Result<Option<(State, Option<usize>)>, String> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return Ok(None) };
        let path = match self.workspace.locate(name, steps.iter().all(|step| step.is_witnessed)) {
            Err(_) if !first.before.differs_from(last.after) || git::can_stay(name, first) => {
                return Ok(None);
            }
            located => located?,
        };
        if let Some(obstacle) = self.workspace.obstacle_above(name) {
            // Behind a link, a file of that name may well be there still.
            let is_lost = last.after.content != Content::Absent
                && (first.before.content != Content::Absent || path.exists());
            return match is_lost {
                true => Err(self.workspace.in_the_way(obstacle)),
                false => Ok(Some((Content::Absent.into(), Some(obstacle.len())))),
            };
        }
        match Workspace::look(&path) {
            Ok(now) => Ok(Some((now, None))),
            // The revert opens the folder again before it looks for itself.
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied && self.has_closed_a_folder_above(name) =>
            {
                Ok(Some((last.after, None)))
            }
            Err(error) => Err(format!("it cannot be read: {error}")),
        }
    }

    fn has_closed_a_folder_above(&self, name: &str) -> bool {
        let is_closed = |change: &Change| change.now.mode.is_some_and(|mode| mode & 0o100 == 0);
        crate::workspace::folders_above(name).any(|above| self.changes.get(above).is_some_and(is_closed))
    }

    fn judge(&mut self, name: &'a str, steps: &[Step], now: State) -> Result<Option<Verdict>, String> {
        if let Some(path) = GitPath::of(name) {
            return self.judge_in_git(name, path, steps, now);
        }
        // Format 1 has no steps for folders, so one that took a file's name is not among them.
        let is_unrecorded = now.content == Content::Folder
            && steps[0].before.content.is_file()
            && steps.last().is_some_and(|last| last.after.content == Content::Absent);
        let held = if is_unrecorded { Content::Absent.into() } else { now };
        let rewound = rewind(steps, held, Some(&|hash| self.read(name, now, hash)))?;
        if is_unrecorded && rewound.state.content == Content::Absent {
            return Ok(None);
        }
        let is_made_for_an_edit =
            now.content == Content::Folder && steps[0].author == Author::Edit && !is_unrecorded;
        Ok(Some(Verdict { rewound, is_quiet: is_made_for_an_edit }))
    }

    /// A version of the file that has this name and holds `now`.
    fn read(&self, name: &str, now: State, hash: Hash) -> Result<Vec<u8>, String> {
        if now.content != Content::Version(hash) {
            return self.workspace.versions.require(&hash.digest());
        }
        let bytes =
            crate::content::read(&self.workspace.path(name)).map_err(|error| error.to_string())?.bytes;
        if Hash::of(&bytes) == hash { Ok(bytes) } else { Err("it is being changed".to_owned()) }
    }

    fn keep_merged(&mut self, name: &'a str, bytes: &[u8]) -> io::Result<()> {
        self.merged.insert(name);
        let area = self.area(name, false);
        self.keeper.as_mut().map_or(Ok(()), |keeper| keeper.keep_bytes(bytes, area).map(drop))
    }

    /// The rule that ignored a file may be among what the revert brings back, or among what it takes away.
    fn area(&mut self, name: &str, is_folder: bool) -> Area {
        let recorded = self.ledger.files.get(name).and_then(|file| file.area);
        self.areas.of(&name::decode(name), is_folder).max(recorded.unwrap_or(Area::Source))
    }
}

/// The bounds of the names in a folder, at any depth.
struct Below([String; 2]);

impl Below {
    fn of(folder: &str) -> Self {
        // '0' is the character after '/'.
        Self([format!("{folder}/"), format!("{folder}0")])
    }

    fn bounds(&self) -> (Bound<&str>, Bound<&str>) {
        (Bound::Included(&self.0[0]), Bound::Excluded(&self.0[1]))
    }
}

/// A file gets a set-id bit only where it is certain that it had one.
fn without_forged_bits(wanted: State, now: State, steps: &[Step]) -> State {
    let had_it = wanted.content == Content::Folder
        || steps.iter().any(|step| step.is_witnessed && step.before.mode == wanted.mode)
        || (wanted.mode == now.mode && steps.iter().all(|step| step.is_witnessed));
    State { mode: wanted.mode.map(|mode| if had_it { mode } else { mode & !SET_ID }), ..wanted }
}

fn unavailable(error: io::Error) -> Refusal {
    Refusal::new(ErrorCode::UndoUnavailable, error.to_string())
}
