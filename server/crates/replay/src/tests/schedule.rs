//! Plays clients, a model and a changing world, each step chosen by a number.

use std::time::Duration;

use serde_json::json;
use sidekeep_domain::{Ask, FailureKind, ModelFailure, ProposedCall, Reply, Role, RoleTools, Tier};
use sidekeep_engine::{Choice, Chore, Input, SpawnRequest, Work};
use sidekeep_protocol::facts::{self, *};
use sidekeep_protocol::{Draft, ErrorCode, Fact, Sequence};

use super::recorder::{ROOT, Recorder};
use super::stand_ins::{brief, examine, failure, pick, reply, reply_in_a_tree, result};

/// A step's kind is below this.
pub const KINDS: usize = 90;

impl Recorder {
    /// A prompt, and a reply that ends the turn.
    pub fn chat(&mut self) {
        self.prompt(ROOT, 0);
        self.finish(ROOT, 0, reply);
    }

    /// The root's model replies with one call.
    pub fn call(&mut self, name: &str, arguments: &str) {
        let call = ProposedCall {
            id: "call".into(),
            name: name.into(),
            arguments: arguments.into(),
            ..Default::default()
        };
        let (request_hash, reply) =
            (self.request(&self.streams[ROOT]), Reply { calls: vec![call], ..reply(0) });
        self.feed(ROOT, Input::Replied { id: "r".into(), request_hash, reply });
    }

    pub fn step(&mut self, kind: usize, choice: usize) {
        self.now = self.now.plus(Duration::from_millis(1));
        let last = self.root().sequence();
        let earlier = Sequence(last.0.saturating_sub(choice as u64 % 12).max(1));
        let busy =
            (0..self.streams.len()).filter(|place| *place == ROOT || self.streams[*place].session.is_busy());
        let any = pick(choice / 7, &busy.collect::<Vec<_>>());
        match kind {
            0..8 => self.prompt(any, choice),
            8..12 => self.answer(choice),
            12..15 if matches!(self.streams[any].work()[..], [Work::Reply { .. }]) => {
                self.streams[any].draft =
                    Some(Draft { reply_id: "d".into(), text: "So".into(), reasoning: String::new() });
                let kind =
                    pick(choice / 3, &[FailureKind::Passing, FailureKind::Unexplained, FailureKind::Refused]);
                let failure = ModelFailure { kind, ..failure(ErrorCode::ModelUnavailable) };
                choice.is_multiple_of(3).then(|| self.feed(any, Input::ModelFailed(failure)));
            }
            15 => {
                let turn = self.streams[any].session.unfinished_turns().nth(choice % 4).cloned();
                self.feed(any, Input::Interrupt { turn });
            }
            16 => self.feed(any, Input::Resume),
            17 => self.feed(ROOT, Input::Compact),
            18 | 19 => {
                choice.is_multiple_of(3).then(|| self.feed_all(&Input::Suspend));
                self.now = self.now.plus(Duration::from_mins(pick(choice, &[0, 0, 0, 2, 300])));
                self.feed_all(&Input::Recover);
            }
            20 => {
                self.now = self.now.plus(Duration::from_mins(1));
                self.feed(ROOT, Input::Deadline);
            }
            21 => {
                let file = FileDelta { path: "f".into(), before: Some("1".into()), after: None, mode: None };
                let files = pick(choice, &[vec![], vec![file]]);
                let reverted = Reverted {
                    to_sequence: earlier,
                    conversation: !choice.is_multiple_of(5),
                    files,
                    ..Reverted::default()
                };
                self.feed(ROOT, Input::Revert { reverted, planned_at: last });
            }
            22 if choice.is_multiple_of(2) => self.import(),
            22 if self.root().tree().running().next().is_none() => self.fork(earlier),
            23 => self.keep_house(any, choice),
            24..30 => self.change_world(choice),
            60 | 61 => self.choose(choice),
            62..65 => self.assist(choice),
            65..68 => self.delegate(any, choice),
            68 => self.change_limits(choice),
            69..KINDS => self.finish(any, choice, reply_in_a_tree),
            _ => self.finish(any, choice, reply),
        }
    }

    fn feed_all(&mut self, input: &Input) {
        (0..self.streams.len()).for_each(|place| self.feed(place, input.clone()));
    }

    pub fn prompt(&mut self, place: usize, choice: usize) {
        let options = match choice % 9 {
            1 => TurnOptions { timeout_ms: Some(90_000), ..TurnOptions::default() },
            2 => TurnOptions { model: Some("q/chosen".into()), ..TurnOptions::default() },
            3 | 4 => TurnOptions { on_approval: Some(OnApproval::Deny), ..TurnOptions::default() },
            5 => TurnOptions { on_approval: Some(OnApproval::Allow), ..TurnOptions::default() },
            _ => TurnOptions::default(),
        };
        let delivery = pick(choice, &[Delivery::Steer, Delivery::Queue]);
        let quote = serde_json::from_value(json!({"kind": "file_quote", "path": "f", "quote": "é"})).unwrap();
        self.feed(
            place,
            Input::Prompt {
                attachments: Vec::from_iter((choice % 17 == 1).then_some(quote)),
                text: format!("Prompt {choice}"),
                delivery,
                options,
            },
        );
    }

    fn answer(&mut self, choice: usize) {
        let asked = self.streams[ROOT].records.last().map(|record| &record.fact);
        if let Some(Fact::QuestionAsked(asked)) = asked {
            let id = asked.question_id.clone();
            return self.feed(ROOT, Input::Answer { id, option: None, text: Some("The first".into()) });
        }
        let Some(approval) = self.root().state(None).approvals.pop() else { return };
        let decision = pick(choice, &[facts::Decision::Once, facts::Decision::Always, facts::Decision::Deny]);
        self.feed(
            ROOT,
            Input::Approve {
                id: approval.approval_id,
                decision,
                reason: pick(choice, &[None, Some("No".into())]),
            },
        );
    }

    fn keep_house(&mut self, place: usize, choice: usize) {
        let text = pick(choice, &["One", "Two"]).to_owned();
        let chores = [
            Chore::Pin { text: text.clone() },
            Chore::Unpin { text: text.clone() },
            Chore::Rename { title: text.clone() },
            Chore::Attached { client: text },
            Chore::Archive { archived: choice.is_multiple_of(2) },
            Chore::Checkpoint { trigger: Trigger::Request, label: None },
            Chore::Keep(Kept::default()),
            Chore::Report(failure(ErrorCode::CheckpointUnusable).to_error("")),
        ];
        self.chore(place, pick(choice, &chores));
    }

    fn change_world(&mut self, choice: usize) {
        let (which, choice) = (choice % 10, choice / 10);
        let policy = pick(choice, &[Policy::Allow, Policy::Ask, Policy::Deny]);
        match which {
            0 => self.settings.permissions.edit = policy,
            1 => self.settings.permissions.shell = policy,
            2 => self.settings.max_steps = pick(choice, &[1, 2, 50]),
            3 => self.settings.service.resume_within = Duration::from_secs(pick(choice, &[90, 4000])),
            4 => self.model.context_window = pick(choice, &[None, Some(2000), Some(4000)]),
            5 => self.default_model = pick(choice, &["p/m", "q/a/b"]),
            6 => self.has_key = !choice.is_multiple_of(3),
            7 => self.instructions = (!choice.is_multiple_of(3)).then(|| format!("Rule {choice}")),
            _ => self.branch = pick(choice, &[Some("main"), Some("next"), Some("other"), None]),
        }
    }

    fn choose(&mut self, choice: usize) {
        let (model, effort) =
            (Choice::Model("q/set".into()), Choice::Effort(pick(choice, &[None, Some(Effort::High)])));
        let mode = |mode| vec![Choice::Mode(mode)];
        let choices = [
            vec![model.clone()],
            vec![model, effort],
            mode(Mode::Plan),
            mode(Mode::Normal),
            mode(Mode::Normal),
        ];
        self.feed(ROOT, Input::Choose(pick(choice, &choices)));
    }

    fn assist(&mut self, choice: usize) {
        let Some(for_message_id) = self.root().assistable().cloned() else { return };
        let (recap, suggestion) = (pick(choice, &[None, Some("Done.".into())]), Some("Test it.".into()));
        let said =
            AssistGenerated { for_message_id, recap, suggestion, model: "p/small".into(), usage: None };
        self.chore(ROOT, Chore::Assist(said));
        choice.is_multiple_of(3).then(|| self.chore(ROOT, Chore::Dismiss { for_message: None }));
    }

    fn delegate(&mut self, place: usize, choice: usize) {
        let id = self.streams[place].session.id().clone();
        let closed =
            self.root().tree().nodes().find(|node| node.closed.is_some() && node.successor.is_none());
        let input = match (choice % 5, closed) {
            (0 | 1, Some(node)) => {
                let request = SpawnRequest::Successor { of: node.id().clone(), patch: json!({}) };
                Input::Spawn { parent: None, request, grant: vec!["make *".into()] }
            }
            (2, _) if place != ROOT => {
                self.chore(place, Chore::Silent);
                Input::Sweep(vec![id])
            }
            _ => Input::Spawn {
                parent: Some(id),
                request: SpawnRequest::Brief(brief(choice)),
                grant: Vec::new(),
            },
        };
        self.feed(ROOT, input);
    }

    fn change_limits(&mut self, choice: usize) {
        let (settings, role) = (
            &mut self.settings,
            Role { tier: Tier::Small, read_only: true, ..Role::leaf(RoleTools::Named(vec!["read".into()])) },
        );
        match choice % 6 {
            0 => settings.subsessions.max_concurrent = 1,
            1 => settings.subsessions.retire_timeout = Duration::from_secs(90),
            2 => settings.effort = Some(Effort::Low),
            3 => settings.max_cost = Some(0.1),
            _ => {
                settings.subsessions.roles.insert("own".into(), role);
                settings.small_model = Some("p/small".into());
            }
        }
    }

    fn finish(&mut self, place: usize, choice: usize, reply: fn(usize) -> Reply) {
        let work = self.streams[place].work();
        let Some(work) = work.get(choice % work.len().max(1)) else { return };
        self.feed(
            place,
            match work {
                Work::Reply { .. } | Work::Compact { .. } if choice % 13 == 1 => Input::ModelFailed(failure(
                    pick(choice, &[ErrorCode::KeyMissing, ErrorCode::ContextOverflow]),
                )),
                Work::Reply { .. } => Input::Replied {
                    id: "r".into(),
                    request_hash: self.request(&self.streams[place]),
                    reply: reply(choice),
                },
                Work::Compact { .. } => {
                    Input::Compacted { summary: " Notes.".repeat(choice % 3 * 900), usage: None }
                }
                Work::Examine { job, .. } | Work::Perform { job, .. } if choice % 23 == 2 => {
                    let (key, title) = ("which".into(), "Which one?".into());
                    let inquiry = Inquiry { key, title, is_optional: choice % 2 == 1, ..Inquiry::default() };
                    Input::Ask { call: job.call_id.clone(), ask: Ask::Inquiry(inquiry) }
                }
                Work::Examine { job, clearance } => examine(job, clearance, choice),
                Work::Perform { job, .. } => result(job, choice),
                Work::ActOnTheTree { job, .. } => Input::ActOnTheTree(job.call_id.clone()),
                Work::Restore { .. } => Input::Restored(FilesRestored::default()),
            },
        );
    }
}
