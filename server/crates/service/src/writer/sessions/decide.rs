//! Gives the engine an input, and all that it may know of the world.

use std::borrow::Cow;

use serde_json::value::RawValue;
use sidekeep_domain::ToolOutcome;
use sidekeep_engine::{Chore, Conversation, Decision, Input, Moved, Session, Spending, World, settle};
use sidekeep_host::git_branch;
use sidekeep_protocol::facts::{AssistGenerated, Checkpoint};
use sidekeep_protocol::methods::{CheckpointCreated, Spawned};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{Refusal, SessionId, TurnId};

use super::commit::checkpoint;
use super::environments::Environments;
use super::{LoadedSession, Sessions};
use crate::request::PlannedRevert;
use crate::situation::situation;
use crate::writer::context::Context;
use crate::writer::settings::IfBroken;

impl Sessions {
    /// Takes an input through the engine and the journal. On a refusal nothing has changed.
    pub fn decide(
        &mut self,
        id: &SessionId,
        input: &Input,
        receipt: Option<&str>,
        context: &mut Context,
    ) -> Answer {
        let decisions = self.consider(id, input, context)?;
        let result = match (input, &decisions[0]) {
            (Input::Spawn { .. }, Decision { spawned: Some(node), .. }) => {
                to_raw(&Spawned { node_id: node.clone() })
            }
            (_, decision) => to_raw(&decision.accepted),
        };
        self.commit_round(decisions, receipt, &result).map(|()| result)
    }

    pub fn revert(&mut self, planned: PlannedRevert, receipt: Option<&str>, context: &mut Context) -> Answer {
        let PlannedRevert { session, reverted, planned_at, mut restoration } = planned;
        let decisions = self.consider(&session, &Input::Revert { reverted, planned_at }, context)?;
        restoration.undo_sequence = decisions[0].records.first().map(|reverted| reverted.sequence.previous());
        let result = to_raw(&restoration);
        self.commit_round(decisions, receipt, &result).map(|()| result)
    }

    /// Records a change that belongs to no turn, in a session that is loaded. This does not count as a use
    /// of the session.
    pub fn record(&mut self, id: &SessionId, chore: Chore, receipt: Option<&str>) -> Answer {
        let decision = sidekeep_engine::decide_chore(&self.loaded[id].session, chore, self.clock.now())?;
        let result = match checkpoint(&decision.records) {
            Some(Checkpoint { snapshot_id, base_sequence, .. }) => {
                to_raw(&CheckpointCreated { snapshot_id: snapshot_id.clone(), base_sequence: *base_sequence })
            }
            None => to_raw(&()),
        };
        self.commit_round(vec![decision], receipt, &result).map(|()| result)
    }

    /// Returns the recap as clients see it, or `None` if the session has moved past the answer that it is for.
    pub fn record_assist(
        &mut self,
        id: &SessionId,
        generated: AssistGenerated,
        receipt: Option<&str>,
    ) -> Result<Option<Box<RawValue>>, Refusal> {
        let mut session = self.loaded[id].session.clone();
        let decision = sidekeep_engine::decide_chore(&session, Chore::Assist(generated), self.clock.now())?;
        let Some(record) = decision.records.first() else { return Ok(None) };
        session.apply(record);
        let result = to_raw(&session.assist());
        self.commit_round(vec![decision], receipt, &result).map(|()| Some(result))
    }

    /// Returns one decision for each session that the input moves, the first being for `id`.
    fn consider(
        &mut self,
        id: &SessionId,
        input: &Input,
        context: &mut Context,
    ) -> Result<Vec<Decision>, Refusal> {
        let root = self.load(id)?.session.root().clone();
        if let (Input::Finished { outcome: ToolOutcome { seen: Some(seen), .. }, .. }, Some(loaded)) =
            (input, self.loaded.get_mut(id))
        {
            loaded.nested.notice(&context.root, context.config(), &seen.path);
        }
        if let (Input::Prompt { options, .. }, Some(loaded)) = (input, self.loaded.get_mut(id)) {
            options.folder.iter().for_each(|folder| loaded.nested.notice_folder(&context.root, folder));
        }
        self.load(&root)?;
        context.refresh_settings();
        let if_broken = match input {
            Input::Prompt { .. }
            | Input::Resume
            | Input::Compact
            | Input::Recover
            | Input::Choose(_)
            | Input::Spawn { .. } => IfBroken::Refuse,
            _ => IfBroken::UseLastGood,
        };
        settle(id, input, |id, input, moved| {
            if moved.session(id).is_none() && !input.begins_a_session() {
                self.load(id)?;
                let loading =
                    self.loaded.get_mut(id).map(|loaded| loaded.load_conversation(&self.journal, context));
                loading.transpose().map_err(|error| self.unreadable(error))?;
            }
            let session = self.as_moved(id, moved).cloned().unwrap_or_else(|| Session::new(id.clone()));
            let above = self.as_moved(&root, moved).filter(|_| *id != root);
            let decision = self.ask_engine(&session, above, input, if_broken, context)?;
            Ok((session, decision))
        })
    }

    /// `session` need not be loaded. A child uses its root's environment.
    pub(super) fn ask_engine(
        &self,
        session: &Session,
        root: Option<&Session>,
        input: &Input,
        if_broken: IfBroken,
        context: &Context,
    ) -> Result<Decision, Refusal> {
        let (settings, loaded) = (&context.settings, self.loaded.get(session.id()));
        let none = Environments::default();
        let environments =
            self.loaded.get(root.unwrap_or(session).id()).map_or(&none, |loaded| &loaded.environments);
        let redact = context.redaction(environments.distinct());
        let instructions = |window| {
            let mut nested = loaded.map(|loaded| loaded.nested.clone()).unwrap_or_default();
            for folder in root.iter().flat_map(|root| root.persons_folders()) {
                nested.notice_folder(&context.root, folder);
            }
            let written = nested.text(&context.root, settings.config(), window);
            (!written.is_empty()).then(|| environments.redacted.instructions(written, &redact))
        };
        let redacted = environments.redacted.settings(settings.config(), &redact);
        let branch = git_branch(&context.root);
        let world = World {
            now: self.clock.now(),
            settings: redacted.as_deref().unwrap_or(&settings.config().settings),
            instructions: &instructions,
            branch: branch.as_deref(),
            situation: &|| {
                let environment = environments.all().next()?;
                let modified = loaded.and_then(|loaded| loaded.modified_before.as_ref());
                Some(situation(&context.root, self.clock.now(), environment, branch.as_deref(), modified))
            },
            tools: sidekeep_tools::catalog(),
            mcp_tools: loaded.map_or(&[], |loaded| loaded.mcp_tools()),
            draft: loaded.and_then(LoadedSession::draft),
            root,
            others_spending: self.others_spending(session, root.unwrap_or(session)),
            model: &|wanted, turn: &TurnId| {
                let turn = root.map_or(Some(turn), Session::open_turn);
                settings.model(wanted, environments.of(turn), if_broken)
            },
        };
        let conversation: Cow<Conversation> = loaded.map(LoadedSession::conversation).unwrap_or_default();
        sidekeep_engine::decide(session, &conversation, input, &world)
    }

    fn others_spending(&self, session: &Session, root: &Session) -> Spending {
        let others = root.tree().running().filter(|node| node.id() != session.id());
        others.filter_map(|node| Some(self.loaded.get(node.id())?.session.turn_spending())).sum()
    }

    fn as_moved<'a>(&'a self, id: &SessionId, moved: &'a Moved) -> Option<&'a Session> {
        moved.session(id).or(self.loaded.get(id).map(|loaded| &loaded.session))
    }
}
