//! Gives the engine an input, and all that it may know of the world.

use std::borrow::Cow;

use serde_json::value::RawValue;
use sidekeep_domain::ToolOutcome;
use sidekeep_engine::{Conversation, Decision, Input, Moved, Session, World, settle};
use sidekeep_host::git_branch;
use sidekeep_protocol::methods::Spawned;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{Refusal, SessionId, TurnId};

use super::Writer;
use super::commit::{Entry, now};
use super::live::{Environments, Live};
use super::settings::IfBroken;

impl Writer {
    /// Takes an input through the engine and the journal. On a refusal nothing has changed.
    pub(super) fn decide(&mut self, id: &SessionId, input: &Input, receipt: Option<&str>) -> Answer {
        let decisions = self.consider(id, input)?;
        let result = match (input, &decisions[0]) {
            (Input::Spawn { .. }, Decision { spawned: Some(node), .. }) => {
                to_raw(&Spawned { node_id: node.clone() })
            }
            (_, decision) => to_raw(&decision.accepted),
        };
        self.commit_round(&decisions, receipt, &result).map(|()| result)
    }

    pub(super) fn commit_round(
        &mut self,
        decisions: &[Decision],
        mut receipt: Option<&str>,
        result: &RawValue,
    ) -> Result<(), Refusal> {
        self.commit(decisions.iter().map(|decision| Entry::new(decision, receipt.take(), result)).collect())
    }

    /// One decision for each session that the input moves, the first being for `id`.
    pub(super) fn consider(&mut self, id: &SessionId, input: &Input) -> Result<Vec<Decision>, Refusal> {
        let root = self.live(id)?.session.root().clone();
        if let (Input::Finished { outcome: ToolOutcome { seen: Some(seen), .. }, .. }, Some(live)) =
            (input, self.sessions.get_mut(id))
        {
            live.nested.notice(&self.root, &seen.path);
        }
        self.live(&root)?;
        self.refresh_settings();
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
                self.live(id)?;
                let loading =
                    self.sessions.get_mut(id).map(|live| live.load_conversation(&self.journal, &self.root));
                loading.transpose().map_err(|error| self.unreadable(error))?;
            }
            let session = self.as_moved(id, moved).cloned().unwrap_or_else(|| Session::new(id.clone()));
            let above = self.as_moved(&root, moved).filter(|_| *id != root);
            let decision = self.ask_engine(&session, above, input, if_broken)?;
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
    ) -> Result<Decision, Refusal> {
        let (settings, live) = (&self.settings, self.sessions.get(session.id()));
        let none = Environments::default();
        let environments =
            self.sessions.get(root.unwrap_or(session).id()).map_or(&none, |live| &live.environments);
        let mut instructions = Cow::from(&settings.config.instructions);
        for text in live.iter().flat_map(|live| live.nested.texts(&self.root)) {
            instructions = format!("{instructions}\n\n{text}").trim_start().to_owned().into();
        }
        for environment in environments.all() {
            self.workers.secrets(&settings.config, environment).redact_borrowed(&mut instructions);
        }
        let branch = git_branch(&self.root);
        let world = World {
            now: now(),
            settings: &settings.config.settings,
            instructions: Some(instructions.as_ref()).filter(|text| !text.is_empty()),
            branch: branch.as_deref(),
            mcp_tools: live.map_or(&[], |live| live.mcp.tools()),
            draft: live.and_then(|live| live.drafting.draft.as_ref()),
            root,
            others_spent: self.others_spent(session, root.unwrap_or(session)),
            model: &|wanted, turn: &TurnId| {
                let turn = root.map_or(Some(turn), Session::open_turn);
                settings.model(wanted, environments.of(turn), if_broken)
            },
        };
        let conversation: Cow<Conversation> = live.map(Live::conversation).unwrap_or_default();
        sidekeep_engine::decide(session, &conversation, input, &world)
    }

    fn others_spent(&self, session: &Session, root: &Session) -> f64 {
        let others = root.tree().running().filter(|node| node.id() != session.id());
        others.filter_map(|node| self.sessions.get(node.id())?.session.usage().cost).sum()
    }

    fn as_moved<'a>(&'a self, id: &SessionId, moved: &'a Moved) -> Option<&'a Session> {
        moved.session(id).or(self.sessions.get(id).map(|live| &live.session))
    }
}
