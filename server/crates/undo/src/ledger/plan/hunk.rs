//! Takes back one hunk of a diff.

use std::sync::Arc;

use sidekeep_files::diff;
use sidekeep_protocol::facts::RevertedHunk;
use sidekeep_protocol::methods::RevertHunk;
use sidekeep_protocol::{ErrorCode, Refusal};

use super::{Plan, Planner, Verdict, unavailable};
use crate::git::GitPath;
use crate::ledger::choice::Choice;
use crate::ledger::hunk_id::HunkId;
use crate::ledger::rewind::{Rewound, rewind};
use crate::ledger::steps::{Author, Step};
use crate::ledger::{Ledger, Moment};
use crate::state::{Content, Hash, State};
use crate::{Holder, Workspace, content, limits};

impl Ledger {
    /// To choose a hunk is to have seen it, so one that a comparison found needs no other answer.
    pub fn plan_hunk(&self, workspace: &Workspace, request: &RevertHunk) -> Result<Plan, Refusal> {
        let unknown = || {
            let message =
                format!("no diff of {} in this session has the hunk {}", request.path, request.hunk);
            Refusal::new(ErrorCode::InvalidParams, message)
        };
        let file =
            self.files.get_key_value(request.path.as_str()).filter(|(name, _)| GitPath::of(name).is_none());
        let (name, steps) = file.map(|(name, file)| (&**name, file.steps())).ok_or_else(unknown)?;
        let id = HunkId::parse(&request.hunk).ok_or_else(unknown)?;
        let [before, after] = id.ends_among(&steps).ok_or_else(unknown)?;
        let read = |state: State| match state.content.digest() {
            Some(digest) => workspace.versions.require(&digest),
            None => Ok(Vec::new()),
        };
        let gone = |cause| Refusal::new(ErrorCode::VersionUnavailable, cause).with("reason", "gone");
        let (old, new) = (read(before).map_err(gone)?, read(after).map_err(gone)?);
        let has_link = [&old, &new].iter().any(|bytes| content::link_target(bytes).is_some());
        let is_whole = has_link || [before.content, after.content].contains(&Content::Absent);
        let without = if is_whole { old } else { id.lines.take_out(&old, &new).ok_or_else(unknown)? };
        let [from, to] = [&without, &new].map(|bytes| content::shown(bytes.clone()).unwrap_or_default());
        let hunk =
            RevertedHunk { path: name.to_owned(), diff: diff::patch(&from, &to, limits::TOLD_HUNK).text };

        let holder = Holder::outside_turns(&request.session_id);
        let mut planner =
            Planner::new(self, workspace, Some(&holder).filter(|_| request.dry_run != Some(true)));
        let is_witnessed = steps.iter().all(|step| step.is_witnessed);
        let step = Step {
            at: Moment::default(),
            turns: Arc::default(),
            author: Author::Edit,
            before,
            after,
            is_witnessed,
        };
        let step = [step];
        planner.consider(name, &step, |planner, now| {
            let changed = Hash::of(&without);
            let read =
                |hash| if hash == changed { Ok(without.clone()) } else { planner.read(name, now, hash) };
            let mut rewound = Rewound { state: now, merged: None, is_uncertain: false };
            match is_whole {
                true => rewound = rewind(&step, now, Some(&read))?,
                false => rewound.merge(after.content, Content::Version(changed), &read)?,
            }
            Ok(Some(Verdict { rewound, is_quiet: false }))
        })?;
        // The other hunks stay, which is no merge with someone else's work.
        planner.merged.clear();
        planner.fit_together(&Choice::new(Some(std::slice::from_ref(&request.path)), workspace.root));
        let mut plan = planner.finish().map_err(unavailable)?;
        plan.reverted.hunk = Some(hunk);
        Ok(plan)
    }
}
