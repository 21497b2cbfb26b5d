//! The `World` of a recorded decision. The engine records each change in the world as it acts on it, so the
//! latest record, the decision's own included, says how things stood.

use std::collections::BTreeMap;
use std::time::Duration;

use sidekeep_domain::{Endpoint, McpTool, Model, ModelSettings, Provider, Settings, Tool};
use sidekeep_engine::{Session, World};
use sidekeep_protocol::facts::{Access, Api, ContextEpoch, Reason, Rules, SessionEvent};
use sidekeep_protocol::{Digest, Draft, ErrorCode, Fact, Record, Refusal, Timestamp, TurnId};

use crate::Blobs;
use crate::delegation::{Delegation, paused_for};

/// What holds from one decision to the next.
#[derive(Clone, Default)]
pub struct Circumstances {
    rules: Option<Rules>,
    pub epoch: Option<ContextEpoch>,
    /// `None` is today's built-in one.
    system_prompt: Option<String>,
    instructions: Option<String>,
    mcp_tools: Vec<McpTool>,
    /// The open turn's.
    branch: Option<String>,
    steps: u32,
    moment: Moment,
}

/// What held for the latest decision alone.
#[derive(Clone, Default)]
struct Moment {
    draft: Option<Draft>,
    switched_to: Option<String>,
    /// Limits that were met before any event could record them.
    max_steps: Option<u32>,
    max_cost: Option<f64>,
    resume_within: Option<Duration>,
    started: Option<TurnId>,
    lacks_model: BTreeMap<TurnId, Refusal>,
}

impl Circumstances {
    /// Takes in the events of the next decision.
    pub fn learn(&mut self, records: &[Record], blobs: &Blobs) {
        records.iter().for_each(|record| self.learn_from(record, blobs));
    }

    /// Forgets what held for that decision alone.
    pub fn move_on(&mut self) {
        self.moment = Moment::default();
    }

    /// Why a child cannot go on is told in its root's events, and not in its `own`.
    pub fn learn_as_child(&mut self, child: &Session, own: &[Record], at_root: &[Record]) {
        let Some(turn) = child.open_turn().filter(|_| child.briefed().is_some()) else { return };
        let is_held = |record: &Record| matches!(record.fact, Fact::SessionEvent(SessionEvent::Suspended));
        // Within a step only the lack of a model holds it, and a root that is paused already says nothing.
        if own.iter().skip_while(|record| matches!(record.fact, Fact::ReplyCut(_))).skip(1).any(is_held) {
            self.moment.lacks_model.insert(turn.clone(), Refusal::new(ErrorCode::NoModel, ""));
        }
        for record in at_root {
            match &record.fact {
                Fact::SessionEvent(SessionEvent::Paused { reason, message }) => {
                    if let Some((_, message)) = paused_for(message).filter(|(id, _)| id == child.id()) {
                        let paused = SessionEvent::Paused { reason: *reason, message: message.to_owned() };
                        self.learn_from_lifecycle(
                            &Record { turn: Some(turn.clone()), ..record.clone() },
                            &paused,
                        );
                    }
                }
                Fact::NodeClosed(closed) if closed.node_id == *child.id() => {
                    let switch = closed
                        .report
                        .blockers
                        .iter()
                        .find(|text| text.contains("the git branch was switched"));
                    self.moment.switched_to =
                        switch.and_then(|text| text.rsplit(' ').next()).map(str::to_owned);
                }
                _ => {}
            }
        }
    }

    pub fn with_built_in_prompt(&self) -> Self {
        Self { system_prompt: None, ..self.clone() }
    }

    pub fn in_world<T>(
        &self,
        now: Timestamp,
        root: Option<&Session>,
        delegation: &Delegation,
        decide: impl FnOnce(&World) -> T,
    ) -> T {
        let Moment { draft, switched_to, lacks_model, .. } = &self.moment;
        let mut settings = self.settings();
        delegation.set(&mut settings);
        let model = |wanted: Option<&str>| {
            let mut model = self.model(wanted);
            if root.is_none() {
                delegation.widen(&mut model);
            }
            model
        };
        decide(&World {
            others_spent: self.moment.max_cost.unwrap_or_default(),
            now,
            settings: &settings,
            instructions: self.instructions.as_deref(),
            branch: switched_to.as_deref().or(self.branch.as_deref()),
            mcp_tools: &self.mcp_tools,
            draft: draft.as_ref(),
            root,
            model: &|wanted, turn| lacks_model.get(turn).cloned().map_or_else(|| Ok(model(wanted)), Err),
        })
    }

    fn learn_from(&mut self, record: &Record, blobs: &Blobs) {
        let text = |digest: &Digest| Some(String::from_utf8_lossy(blobs.get(digest)?).into_owned());
        match &record.fact {
            Fact::RulesChanged(rules) => self.rules = Some(rules.clone()),
            Fact::ContextEpoch(epoch) => {
                self.system_prompt = text(&epoch.system);
                self.instructions = epoch.instructions.as_ref().and_then(text);
                self.mcp_tools = McpTool::listed_in(blobs.get(&epoch.tools).map_or(&[], Vec::as_slice));
                self.epoch = Some(epoch.clone());
            }
            Fact::InstructionsChanged(changed) => {
                self.instructions = Some(changed.content.clone()).filter(|content| !content.is_empty());
            }
            Fact::ModelReply(_) => self.steps += 1,
            Fact::ReplyCut(cut) => {
                let (reply_id, text) = (cut.reply_id.clone(), cut.text.clone());
                self.moment.draft = Some(Draft { reply_id, text, reasoning: String::new() });
            }
            Fact::ApprovalRequested(asked) => {
                if let Access::Branch { to, .. } = &asked.access {
                    self.moment.switched_to = Some(to.clone());
                }
            }
            Fact::SystemError(error) if self.moment.started.is_some() => {
                self.lack_model(record, Refusal::new(error.error_code, &error.message));
            }
            Fact::SystemError(error) if error.error_code == ErrorCode::StepLimit => {
                self.moment.max_steps = Some(self.steps);
            }
            Fact::SystemError(error) if error.error_code == ErrorCode::SpendingLimit => {
                let limit = error.message.split_once('$').and_then(|(_, rest)| rest.split(' ').next());
                self.moment.max_cost = limit.and_then(|limit| limit.parse().ok());
            }
            Fact::SessionEvent(event) => self.learn_from_lifecycle(record, event),
            _ => {}
        }
    }

    fn learn_from_lifecycle(&mut self, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted { branch } => {
                (self.branch, self.steps) = (branch.clone(), 0);
                self.moment.started.clone_from(&record.turn);
                self.moment.switched_to = None;
            }
            SessionEvent::BranchChanged { branch } => self.branch.clone_from(branch),
            SessionEvent::Interrupting { reason: Reason::BranchChanged } => {
                self.moment.switched_to = Some("another branch".to_owned());
            }
            SessionEvent::Paused { reason: Reason::NoModel, message } => {
                self.lack_model(record, Refusal::new(ErrorCode::NoModel, message));
            }
            // Only the message has the setting.
            SessionEvent::Paused { reason: Reason::LongAbsence, message } => {
                let limit = message.split_once("more than ").and_then(|(_, rest)| rest.split(" (").next());
                self.moment.resume_within = limit.and_then(|limit| humantime::parse_duration(limit).ok());
            }
            _ => {}
        }
    }

    fn lack_model(&mut self, record: &Record, refusal: Refusal) {
        self.moment.lacks_model.extend(record.turn.clone().map(|turn| (turn, refusal)));
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        if let Some(Rules { permissions, max_steps, .. }) = self.rules.clone() {
            settings.permissions = permissions;
            // A turn that goes on to start here has recorded the limit itself.
            let unrecorded = self.moment.max_steps.filter(|_| !self.started_with_model());
            settings.max_steps = unrecorded.map_or(max_steps, |met| met.min(max_steps));
        }
        settings.effort = self.epoch.as_ref().and_then(|epoch| epoch.effort);
        settings.max_cost = self.moment.max_cost;
        settings.service.resume_within = self.moment.resume_within.unwrap_or(Duration::MAX);
        settings
    }

    fn started_with_model(&self) -> bool {
        self.moment.started.as_ref().is_some_and(|turn| !self.moment.lacks_model.contains_key(turn))
    }

    /// It has no address and no key, and nothing calls it.
    fn model(&self, wanted: Option<&str>) -> Model {
        let (epoch, rules) = (self.epoch.as_ref(), self.rules.as_ref());
        let full_name = wanted.filter(|name| !name.is_empty()).or(epoch.map(|epoch| epoch.model.as_str()));
        let (provider, name) = full_name.and_then(|name| name.split_once('/')).unwrap_or_default();
        let settings = ModelSettings {
            context_window: rules.and_then(|rules| rules.context_window),
            tools: rules.map(|rules| rules.tools.iter().filter_map(|name| Tool::named(name)).collect()),
            mcp_tools: None,
            system_prompt: self.system_prompt.clone(),
            parameters: epoch.map(|epoch| epoch.parameters.clone()).unwrap_or_default(),
            price: None,
        };
        let api = epoch.map_or(Api::OpenAiChat, |epoch| epoch.api);
        let endpoint = Endpoint { name: provider.to_owned(), provider: Provider::new(api, ""), key: None };
        Model { name: name.to_owned(), settings, endpoint }
    }
}
