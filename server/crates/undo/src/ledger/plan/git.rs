//! What goes back in git's folder, and what never does.

use std::collections::{BTreeMap, HashMap};

use super::{Below, Planner, Verdict};
use crate::git::{GitPath, Part, config, index, refs};
use crate::ledger::rewind::{Rewound, rewind};
use crate::ledger::steps::{Author, Step};
use crate::name;
use crate::state::{Content, Hash, State};

const MOVED: &str = "it no longer holds what the session left in it";
const PACKED: &str = "git has packed or moved it since";

/// Whether a change that may not be taken back is one that nobody would miss.
pub fn can_stay(name: &str, first: &Step) -> bool {
    GitPath::of(name).is_some_and(|path| match path.part {
        _ if !first.is_of_a_file() => true,
        Part::Index | Part::Scratch | Part::Reflog | Part::RemoteRef => true,
        Part::Object => first.before.content == Content::Absent,
        Part::Ref | Part::PackedRefs | Part::Setting | Part::Other => false,
    })
}

impl<'a> Planner<'a> {
    /// Nothing is merged here. The error is the cause of a conflict.
    pub(super) fn judge_in_git(
        &mut self,
        name: &'a str,
        path: GitPath<'a>,
        steps: &[Step],
        now: State,
    ) -> Result<Option<Verdict>, String> {
        let exactly = || rewind(steps, now, None);
        let told = |rewound| Some(Verdict { rewound, is_quiet: false });
        let is_in_new_repository = self.new_repositories.contains(path.top);
        if !now.content.is_file() && !steps.iter().any(Step::is_of_a_file) {
            let rewound = exactly()?;
            let goes = rewound.state.content == Content::Absent;
            if goes && name == path.top && now.content == Content::Folder {
                self.new_repositories.insert(name);
            }
            return Ok(Some(Verdict { rewound, is_quiet: goes && name != path.top }));
        }
        let verdict = match path.part {
            Part::Index => self.judge_index(name, steps, now)?,
            _ if is_in_new_repository => told(exactly()?),
            Part::Scratch => exactly().ok().map(|rewound| Verdict { rewound, is_quiet: true }),
            Part::Object | Part::Reflog | Part::RemoteRef if steps[0].before.content == Content::Absent => {
                None
            }
            Part::Object => told(exactly()?),
            Part::Reflog => self.judge_reflog(name, steps, now).and_then(told),
            Part::RemoteRef if self.remote_ref_stands(name, path, steps) => None,
            Part::RemoteRef => exactly().ok().and_then(told),
            Part::Ref => told(self.judge_ref(path, steps, now)?),
            Part::PackedRefs => told(self.with_remote_refs(name, path, exactly().map_err(|_| MOVED)?)),
            Part::Setting | Part::Other => told(exactly()?),
        };
        let Some(verdict) = verdict.filter(|verdict| verdict.rewound.state.differs_from(now)) else {
            return Ok(None);
        };
        if path.part == Part::Setting {
            self.check_setting(name, steps, now, verdict.rewound.state)?;
        }
        let lock = format!("{name}.lock");
        if self.workspace.path(&lock).exists() && self.steps(&lock).is_empty() {
            return if verdict.is_quiet {
                Ok(None)
            } else {
                Err(format!("git is at work on it, since {lock} exists"))
            };
        }
        Ok(Some(verdict))
    }

    /// Any `git status` may write the index anew, so two versions that stage the same count as one.
    fn judge_index(&self, name: &str, steps: &[Step], now: State) -> Result<Option<Verdict>, String> {
        let mut known = HashMap::new();
        let mut staged = |state: State| {
            let Some(hash) = state.content.hash() else { return state };
            let read =
                || index::staged(&self.read(name, now, hash).ok()?).map(|staged| Hash::of(staged.as_bytes()));
            State {
                content: Content::Version(*known.entry(hash).or_insert_with(|| read().unwrap_or(hash))),
                ..state
            }
        };
        if let Ok(rewound) = rewind(steps, now, None) {
            let is_quiet = !staged(rewound.state).differs_from(staged(now));
            return Ok(Some(Verdict { rewound, is_quiet }));
        }
        let alike: Vec<_> = steps
            .iter()
            .map(|step| Step { before: staged(step.before), after: staged(step.after), ..step.clone() })
            .collect();
        let mut rewound = rewind(&alike, staged(now), None).map_err(|_| MOVED)?;
        let first = alike.iter().position(|step| step.before.content == rewound.state.content);
        let Some(first) = first.filter(|_| rewound.state.content != staged(now).content) else {
            return Ok(None);
        };
        rewound.state.content = steps[first].before.content;
        Ok(Some(Verdict { rewound, is_quiet: false }))
    }

    /// A log gets back the lines that the session took from it, and loses none that tells of a later move.
    fn judge_reflog(&self, name: &str, steps: &[Step], now: State) -> Option<Rewound> {
        let exactly = rewind(steps, now, None).ok();
        if now.content == Content::Absent {
            return exactly;
        }
        let read = |state: State| self.read(name, now, state.content.hash()?).ok();
        let (earlier, present) = (read(steps[0].before)?, read(now)?);
        let left = steps.last()?.after;
        let has_lost_lines =
            left.content == Content::Absent || read(left).is_some_and(|left| !left.starts_with(&earlier));
        let joined = if has_lost_lines { refs::joined_logs(&earlier, &present) } else { present };
        let mode = exactly.map_or(now.mode, |rewound| rewound.state.mode);
        let state = State { mode, ..Content::Version(Hash::of(&joined)).into() };
        let is_uncertain = steps.iter().any(|step| step.author == Author::Command);
        Some(Rewound { state, merged: Some(joined), is_uncertain })
    }

    /// A remote ref says where the remote is, which no revert changes. It comes back only if it was lost or damaged.
    fn remote_ref_stands(&self, name: &str, path: GitPath, steps: &[Step]) -> bool {
        match self.workspace.bytes_of(name) {
            Some(loose) => {
                refs::is_well_formed(&loose)
                    && steps.iter().all(|step| step.before.content != step.after.content)
            }
            None => self.packed_now(path).is_some_and(|packed| packed != steps[0].before.content),
        }
    }

    /// Without a file of its own, a ref may have a value in `packed-refs`.
    fn judge_ref(&self, path: GitPath, steps: &[Step], now: State) -> Result<Rewound, String> {
        let Some(packed) = self.packed_now(path).filter(|_| now.content == Content::Absent) else {
            return rewind(steps, now, None).map_err(|_| MOVED.to_owned());
        };
        let last = &steps[steps.len() - 1];
        if last.after.content != Content::Absent {
            let rewound = rewind(steps, State { content: packed, ..last.after }, None).map_err(|_| MOVED)?;
            // To remove a file that is not there would leave the packed value.
            return if rewound.state.content == Content::Absent {
                Err(PACKED.to_owned())
            } else {
                Ok(rewound)
            };
        }
        let rewound = rewind(steps, now, None)?;
        let is_harmless = [Content::Absent, packed].contains(&rewound.state.content);
        // A revert that removed the file laid bare an old packed value. A later move would be the last in the log.
        let is_laid_bare = || last.author == Author::Revert && self.last_logged(path) != Some(packed);
        let may_go_back = is_harmless || self.packed_as_left(path) == Some(packed) || is_laid_bare();
        if may_go_back { Ok(rewound) } else { Err(PACKED.to_owned()) }
    }

    fn last_logged(&self, path: GitPath) -> Option<Content> {
        let log = self.workspace.bytes_of(&format!("{}/logs/{}", path.folder, path.name))?;
        refs::moves(&log).next_back().map(|[_, to]| as_a_file(to))
    }

    /// As `packed_now`, for the `packed-refs` that the session last wrote.
    fn packed_as_left(&self, path: GitPath) -> Option<Content> {
        let left =
            self.ledger.files.get(packed_refs(path).as_str())?.steps().pop()?.after.content.digest()?;
        refs::packed_value(&self.workspace.versions.require(&left).ok()?, path.name).map(as_a_file)
    }

    /// What the ref's own file would hold, if it had the value that `packed-refs` gives it now.
    fn packed_now(&self, path: GitPath) -> Option<Content> {
        refs::packed_value(&self.workspace.bytes_of(&packed_refs(path))?, path.name).map(as_a_file)
    }

    fn with_remote_refs(&self, name: &str, path: GitPath, mut rewound: Rewound) -> Rewound {
        let earlier = match rewound.state.content {
            Content::Version(hash) => self.workspace.versions.require(&hash.digest()).ok(),
            _ => Some(Vec::new()),
        };
        let is_loose = |remote: &[u8], id: &[u8]| {
            let loose = format!("{}/{}", path.folder, name::encode(remote));
            self.steps(&loose).first().is_some_and(|first| first.before.content == as_a_file(id))
        };
        let both = earlier.zip(self.workspace.bytes_of(name));
        if let Some(joined) = both.and_then(|(earlier, now)| refs::with_remote_refs(&earlier, &now, is_loose))
        {
            rewound.state.content = Content::Version(Hash::of(&joined));
            rewound.merged = Some(joined);
        }
        rewound
    }

    /// A hook or a config is written only as it was before a turn, or as someone else wrote it.
    fn check_setting(&self, name: &str, steps: &[Step], now: State, wanted: State) -> Result<(), String> {
        let Some(hash) = wanted.content.hash().filter(|_| wanted.content != now.content) else {
            return Ok(());
        };
        let turn = steps[0].turns.first().map(|turn| self.ledger.root_turn(*turn));
        let is_of_that_turn =
            |step: &Step| step.turns.iter().any(|other| Some(self.ledger.root_turn(*other)) == turn);
        let all_steps = self.ledger.files.get(name).map(|file| file.steps()).unwrap_or_default();
        let was_there = all_steps
            .into_iter()
            .find(is_of_that_turn)
            .is_some_and(|first| first.before.content == wanted.content);
        let is_plain_config = || {
            let config =
                self.workspace.versions.require(&hash.digest()).ok().filter(|_| name.ends_with("/config"));
            now.content == Content::Absent && config.is_some_and(|config| config::is_plain(&config))
        };
        let is_a_pointer = || now.content == Content::Absent && self.points_at_the_repository(name, hash);
        if was_there
            || is_plain_config()
            || is_a_pointer()
            || self.was_found_as_a_setting(name, wanted.content)
        {
            return Ok(());
        }
        Err("the session wrote that version, and a revert never brings in a hook or a config of the session's".to_owned())
    }

    /// Whether this is one of the two files by which `git worktree add` leads back to the workspace's own
    /// repository. They bring in no hook or config but those that it has already.
    fn points_at_the_repository(&self, name: &str, hash: Hash) -> bool {
        let bytes = self.workspace.versions.require(&hash.digest()).unwrap_or_default();
        let is_one_name = |name: &str| !name.contains(['/', '\n']) && !["", ".", ".."].contains(&name);
        let Some(line) = str::from_utf8(&bytes).ok().and_then(|text| text.strip_suffix('\n')) else {
            return false;
        };
        match name.strip_prefix(".git/worktrees/").and_then(|rest| rest.strip_suffix("/commondir")) {
            Some(worktree) => is_one_name(worktree) && line == "../..",
            None => {
                let own = format!("gitdir: {}/.git/worktrees/", self.workspace.root.display());
                name.ends_with("/.git") && line.strip_prefix(&own).is_some_and(is_one_name)
            }
        }
    }

    /// HEAD, its branch and the index describe one checkout. If someone has worked in that since, HEAD does not
    /// leave it, or their next commit would land on the other branch.
    pub(super) fn keep_head_with_its_branch(&mut self) {
        let heads =
            self.changes.keys().filter_map(|name| GitPath::of(name)).filter(|path| path.name == "HEAD");
        let mut staying = Vec::new();
        for head in heads {
            let within = |name: &str| format!("{}/{name}", head.folder);
            let text = String::from_utf8(self.workspace.bytes_of(&within("HEAD")).unwrap_or_default());
            let Some(branch) = text.as_deref().ok().and_then(|text| text.trim_end().strip_prefix("ref: "))
            else {
                continue;
            };
            // A linked worktree has its branches in the repository's own folder.
            let folder = head.folder.rsplit_once('/').and_then(|(above, _)| above.strip_suffix("/worktrees"));
            let folder = folder.unwrap_or(head.folder);
            let reference = format!("{folder}/{branch}");
            let exists = self.workspace.path(&reference).exists()
                || self.packed_now(GitPath { folder, name: branch, ..head }).is_some();
            let checkout = [within("HEAD"), reference, within("index")];
            if exists && checkout.iter().any(|name| self.conflicts.contains_key(name.as_str())) {
                staying.extend(checkout);
            }
        }
        let cause = "someone else has committed or staged on the branch that is checked out";
        self.drop_where(|_, name, _| staying.iter().any(|stays| stays == name).then(|| cause.to_owned()));
    }

    /// Whether the session met this version in a file of that name, here or in a repository that it then moved.
    fn was_found_as_a_setting(&self, name: &str, version: Content) -> bool {
        let inner = |name| GitPath::of(name).map(|path| path.name);
        let alike = self.ledger.files.iter().filter(|(other, _)| inner(other) == inner(name));
        alike.into_iter().any(|(_, file)| {
            let steps = file.steps();
            let first =
                steps.iter().find(|step| [step.before.content, step.after.content].contains(&version));
            first.is_some_and(|first| first.is_witnessed && first.before.content == version)
        })
    }

    /// A ref to an object that is gone would break the repository.
    pub(super) fn drop_refs_to_pruned_commits(&mut self) {
        self.drop_where(|planner, name, change| {
            let path = GitPath::of(name).filter(|path| path.part == Part::Ref)?;
            let wanted = planner.workspace.versions.require(&change.wanted.content.digest()?).ok()?;
            let id = str::from_utf8(wanted.trim_ascii()).ok().filter(|id| refs::is_id(id.as_bytes()))?;
            let is_gone = !planner.may_have_object(path, id);
            is_gone.then(|| format!("git has since pruned commit {}, which it pointed at", &id[..7]))
        });
    }

    /// Whether the repository has the object once the revert is done. In doubt, it does.
    fn may_have_object(&self, path: GitPath, id: &str) -> bool {
        let will_exist = |name: &str| self.changes.contains_key(name) || self.workspace.path(name).exists();
        let raw_id: Vec<_> =
            (0..id.len()).step_by(2).filter_map(|at| u8::from_str_radix(&id[at..at + 2], 16).ok()).collect();
        let lists_it = |index: &str| {
            self.workspace.bytes_of(index).is_none_or(|index| memchr::memmem::find(&index, &raw_id).is_some())
        };
        // A worktree has its objects in the repository's own folder.
        [path.folder, path.top].iter().any(|folder| {
            let packs = format!("{folder}/objects/pack");
            let mut indexes = self.children(&packs).unwrap_or_default().into_iter().map(|(name, _)| name);
            will_exist(&format!("{folder}/objects/{}/{}", &id[..2], &id[2..]))
                || will_exist(&format!("{folder}/objects/info/alternates"))
                || self.changes.range::<str, _>(Below::of(&packs).bounds()).next().is_some()
                || indexes.any(|name| name.ends_with(".idx") && lists_it(&name))
        })
    }

    pub(super) fn warn_of_pushed_commits(&mut self) {
        let mut remotes = HashMap::new();
        for (name, change) in &self.changes {
            let Some(path) = GitPath::of(name).filter(|path| !self.new_repositories.contains(path.top))
            else {
                continue;
            };
            let Some(branch) = path.name.strip_prefix("refs/heads/").filter(|_| path.part == Part::Ref)
            else {
                continue;
            };
            let remotes = remotes.entry(path.folder).or_insert_with(|| self.commits_on_remotes(path));
            let taken_back = self.commits_taken_back(name, path, change.wanted.content);
            if let Some((commit, remote)) = taken_back.iter().find_map(|commit| remotes.get_key_value(commit))
            {
                let commit = String::from_utf8_lossy(&commit[..7]);
                self.warnings.push(format!(
                    "Commit {commit} of {branch} has been pushed: it is on {remote}, and a revert does not change the remote"
                ));
            }
        }
    }

    /// The commits that the branch has pointed at since it held `wanted`, the latest first.
    fn commits_taken_back(&self, name: &str, path: GitPath, wanted: Content) -> Vec<Vec<u8>> {
        let read = |name: &str| self.workspace.bytes_of(name).unwrap_or_default();
        let (log_name, now) = (format!("{}/logs/{}", path.folder, path.name), read(name));
        let log = read(&log_name);
        let earlier = self.steps(&log_name).first().map(|first| first.before.content.hash());
        let known = match earlier {
            Some(Some(hash)) => {
                self.workspace.versions.require(&hash.digest()).map_or(0, |log| refs::moves(&log).count())
            }
            Some(None) => 0,
            None if log.is_empty() => {
                return Vec::from_iter(Some(now.trim_ascii().to_vec()).filter(|_| wanted.is_file()));
            }
            None => usize::MAX,
        };
        let moves: Vec<_> = refs::moves(&log).collect();
        // A branch that is merely made, or moved back, brings no commit.
        let had: Vec<_> = moves.iter().take(known).map(|[_, to]| *to).collect();
        let brings_a_commit =
            |[from, to]: &&[&[u8]; 2]| from.iter().any(|digit| *digit != b'0') && !had.contains(to);
        let later = moves.iter().skip(known).rev().filter(brings_a_commit);
        later.filter(|[_, to]| as_a_file(to) != wanted).map(|[_, to]| to.to_vec()).collect()
    }

    /// Each commit that a remote ref points at or has pointed at, with the ref's short name.
    fn commits_on_remotes(&self, path: GitPath) -> BTreeMap<Vec<u8>, String> {
        let mut commits = BTreeMap::new();
        let packed = self.workspace.bytes_of(&packed_refs(path)).unwrap_or_default();
        for (name, id) in refs::packed(&packed) {
            commits.extend(
                name.strip_prefix(refs::REMOTES.as_bytes()).map(|name| (id.to_vec(), name::encode(name))),
            );
        }
        for top in
            [format!("{}/logs/{}", path.folder, refs::REMOTES), format!("{}/{}", path.folder, refs::REMOTES)]
        {
            let mut folders = vec![top.trim_end_matches('/').to_owned()];
            while let Some(folder) = folders.pop() {
                for (child, is_folder) in self.children(&folder).unwrap_or_default() {
                    let bytes = self.workspace.bytes_of(&child).unwrap_or_default();
                    let loose = Some(bytes.trim_ascii()).filter(|_| refs::is_well_formed(&bytes));
                    let ids = refs::moves(&bytes)
                        .map(|[_, to]| to)
                        .chain(loose)
                        .filter(|_| !child.ends_with("/HEAD"));
                    commits.extend(ids.map(|id| (id.to_vec(), child[top.len()..].to_owned())));
                    folders.extend(is_folder.then_some(child));
                }
            }
        }
        commits
    }
}

fn packed_refs(path: GitPath) -> String {
    format!("{}/packed-refs", path.folder)
}

/// The content of a ref's own file.
pub(super) fn as_a_file(id: &[u8]) -> Content {
    Content::Version(Hash::of(&[id, b"\n"].concat()))
}
