//! Finds the one input that explains what several sessions committed together.
//!
//! A commit does not say which session moved first. Each that might have is tried, and the engine's mail must
//! bring about the rest. If no input explains it all, the difference is that of the one that came nearest.

use std::cmp::Reverse;

use sidekeep_engine::{Decision, Input, Moved, Session, decide, settle};
use sidekeep_protocol::{ErrorCode, Record, Refusal, SessionId};

use crate::delegation::{self, Delegation};
use crate::tree::Tree;
use crate::{Blobs, Difference, Played, Report, cause, wording};

/// One session's events of a round. `id` is its id in the file.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub id: &'a SessionId,
    pub records: &'a [Record],
}

/// An input, and the session that it came to, by its id in the file.
pub type Cause = (SessionId, Input);

pub struct Round<'a> {
    tree: &'a Tree,
    parts: &'a [Part<'a>],
    delegation: Delegation,
}

struct Attempt<'a> {
    cause: &'a Cause,
    events: usize,
    /// For each part: where today's decision goes on beyond it.
    verdict: Played<Vec<Option<Box<Difference>>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Prompt {
    Recorded,
    BuiltIn,
}

impl<'a> Round<'a> {
    pub fn play(tree: &mut Tree, parts: &[Part], blobs: &Blobs, report: &mut Report) -> Played<()> {
        let causes = causes(tree, parts);
        for (id, input) in &causes {
            if let Input::Replied { request_hash, .. } = input {
                tree.player(id).check_request(request_hash, &recorded(parts, id)[0], blobs)?;
                report.requests += 1;
            }
        }
        let at_root = recorded(parts, &tree.names.root);
        let unmoved = causes.iter().map(|(id, _)| id).filter(|id| recorded(parts, id).is_empty());
        let involved: Vec<_> = parts.iter().map(|part| part.id).chain(unmoved).collect();
        for id in &involved {
            let player = tree.player(id);
            player.circumstances.learn(recorded(parts, id), blobs);
            player.circumstances.learn_as_child(&player.session, recorded(parts, id), at_root);
        }

        let round = Round { tree, parts, delegation: Delegation::of(parts) };
        let attempts = causes.iter().map(|cause| round.attempt(cause));
        let Some(Attempt { cause, verdict, .. }) = attempts.min_by_key(|attempt| Reverse(attempt.rank()))
        else {
            return Err(tree.players[parts[0].id].has_no_cause(&parts[0].records[0]));
        };
        round.note_wording(cause, blobs, report);
        for (Part { id, records }, unfinished) in parts.iter().zip(verdict?) {
            tree.player(id).apply(records);
            tree.player(id).unfinished = unfinished;
        }
        involved.iter().for_each(|id| tree.player(id).circumstances.move_on());
        Ok(())
    }

    fn attempt<'c>(&self, cause: &'c Cause) -> Attempt<'c> {
        let (mover, players) = (&cause.0, &self.tree.players);
        let decisions = match self.settle(cause, Prompt::Recorded) {
            Ok(decisions) => decisions,
            Err(refusal) => {
                let verdict = Err(players[mover].refused(recorded(self.parts, mover).first(), &refusal));
                return Attempt { cause, events: 0, verdict };
            }
        };
        let unrecorded = decisions.iter().map(|(id, _)| *id).filter(|id| recorded(self.parts, id).is_empty());
        let compare = |id| players[id].compare(recorded(self.parts, id), decided(&decisions, id));
        let agreements: Vec<_> =
            self.parts.iter().map(|part| part.id).chain(unrecorded).map(compare).collect();
        let events = agreements.iter().map(|agreed| agreed.events).sum();
        // What differs in the others follows from what differs in the session that moved first.
        let verdict =
            compare(mover).verdict.and(agreements.into_iter().map(|agreed| agreed.verdict).collect());
        Attempt { cause, events, verdict }
    }

    /// Each decision, with its session's id in the file.
    fn settle(&self, (mover, input): &Cause, prompt: Prompt) -> Result<Vec<(&SessionId, Decision)>, Refusal> {
        let mover = match recorded(self.parts, mover) {
            [] => self.tree.names.now(mover).unwrap_or(mover.clone()),
            _ => self.tree.players[mover].session.id().clone(),
        };
        let decisions = settle(&mover, input, |id, input, moved| self.ask(id, input, moved, prompt))?;
        decisions
            .into_iter()
            .map(|decision| Ok((self.in_file(&decision.summary.session_id)?, decision)))
            .collect()
    }

    fn ask(
        &self,
        id: &SessionId,
        input: &Input,
        moved: &Moved,
        prompt: Prompt,
    ) -> Result<(Session, Decision), Refusal> {
        let (in_file, root) = (self.in_file(id)?, &self.tree.names.root);
        let (player, recorded) = (&self.tree.players[in_file], recorded(self.parts, in_file));
        let session =
            moved.session(id).cloned().unwrap_or_else(|| player.session.clone().copied_as(id.clone()));
        let above = Some(&self.tree.players[root].session).filter(|_| in_file != root);
        let above = above.map(|root| moved.session(root.id()).unwrap_or(root));
        // The clock is read anew each time that a session is asked.
        let next = recorded.iter().find(|record| record.sequence > session.sequence());
        let now = next.unwrap_or(&self.parts[0].records[0]).timestamp;
        let built_in = (prompt == Prompt::BuiltIn).then(|| player.circumstances.with_built_in_prompt());
        let circumstances = built_in.as_ref().unwrap_or(&player.circumstances);
        circumstances.in_world(now, above, &self.delegation, |world| {
            wording::decide_as_recorded(session, recorded, |session| {
                decide(session, &player.conversation, input, world)
            })
        })
    }

    fn in_file(&self, id: &SessionId) -> Result<&SessionId, Refusal> {
        let with_part =
            self.parts.iter().map(|part| part.id).find(|own| self.tree.players[own].session.id() == id);
        let unknown =
            || Refusal::new(ErrorCode::NodeNotFound, format!("the recording has no subsession {id} here"));
        with_part.or_else(|| self.tree.names.in_file(id)).ok_or_else(unknown)
    }

    fn note_wording(&self, cause: &Cause, blobs: &Blobs, report: &mut Report) {
        for Part { id, records } in self.parts {
            let Some(epoch) = wording::last_epoch(records) else { continue };
            report.notes.extend(wording::notes_on_tools(epoch, blobs));
            let Ok(by_default) = self.settle(cause, Prompt::BuiltIn) else { continue };
            if wording::last_epoch(decided(&by_default, id)).is_none_or(|today| today.system != epoch.system)
            {
                report.notes.insert(wording::OTHER_PROMPT.to_owned());
            }
        }
    }
}

impl Attempt<'_> {
    /// Greater is nearer to the recording.
    fn rank(&self) -> (bool, bool, usize) {
        let is_exact = self.verdict.as_ref().is_ok_and(|unfinished| unfinished.iter().all(Option::is_none));
        (is_exact, self.verdict.is_ok(), self.events)
    }
}

fn causes(tree: &Tree, parts: &[Part]) -> Vec<Cause> {
    let own = |Part { id, records }: &Part| {
        let player = &tree.players[*id];
        let inputs = cause::inputs(&player.session, &player.work(), records);
        inputs.into_iter().map(|input| ((*id).clone(), input)).collect::<Vec<_>>()
    };
    let has_begun = |part: &&Part| tree.players[part.id].session.sequence().0 > 0;
    let in_tree = delegation::causes(recorded(parts, &tree.names.root), &tree.names);
    parts.iter().filter(has_begun).flat_map(own).chain(in_tree).collect()
}

fn recorded<'a>(parts: &[Part<'a>], id: &SessionId) -> &'a [Record] {
    parts.iter().find(|part| part.id == id).map_or(&[], |part| part.records)
}

fn decided<'a>(decisions: &'a [(&SessionId, Decision)], id: &SessionId) -> &'a [Record] {
    decisions.iter().find(|(own, _)| *own == id).map_or(&[], |(_, decision)| &decision.records)
}
