//! Plays the service, its clients, a model and a changing world, each step chosen by a number.

use std::time::Duration;

use sidekeep_domain::{
    Blob, Endpoint, Intent, Model, ModelSettings, ProposedCall, Provider, Reply, Settings, ToolCall,
    ToolOutcome,
};
use sidekeep_engine::{
    Chore, Clearance, Conversation, Decision, Input, Job, Session, Work, World, decide, frame, keep_house,
};
use sidekeep_export::Writer;
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::{self, *};
use sidekeep_protocol::{Digest, Draft, ErrorCode, Fact, Record, Refusal, Sequence, SessionId, Timestamp};

use crate::{Blobs, wording};

pub struct Recorder {
    pub records: Vec<Record>,
    /// Each record's.
    commits: Vec<u64>,
    pub blobs: Blobs,
    session: Session,
    conversation: Conversation,
    now: Timestamp,
    settings: Settings,
    pub model: ModelSettings,
    default_model: &'static str,
    has_key: bool,
    instructions: Option<String>,
    branch: Option<&'static str>,
    draft: Option<Draft>,
}

fn pick<T: Clone>(choice: usize, options: &[T]) -> T {
    options[choice % options.len()].clone()
}

impl Recorder {
    pub fn new() -> Self {
        let mut recorder = Self {
            records: Vec::new(),
            commits: Vec::new(),
            blobs: Blobs::new(),
            session: Session::new("s".into()),
            conversation: Conversation::default(),
            now: Timestamp(0),
            settings: Settings::default(),
            model: ModelSettings::default(),
            default_model: "p/m",
            has_key: true,
            instructions: None,
            branch: Some("main"),
            draft: None,
        };
        recorder.chore(Chore::Create { title: None, model: None });
        recorder
    }

    pub fn export(&self) -> String {
        let id = self.session.id();
        let mut writer = Writer::new(Vec::new(), std::slice::from_ref(id)).unwrap();
        self.blobs.values().for_each(|bytes| writer.blob(id, bytes).unwrap());
        for (record, commit) in self.records.iter().zip(&self.commits) {
            writer.event(*commit, &record.to_event(id)).unwrap();
        }
        String::from_utf8(writer.finish().unwrap().0).unwrap()
    }

    /// Changes the past, and gives each reply the hash that its request then had.
    pub fn rewrite(&mut self, change: impl Fn(&mut Record)) {
        self.session = Session::new(self.session.id().clone());
        for mut record in std::mem::take(&mut self.records) {
            change(&mut record);
            if let Fact::ModelReply(reply) = &mut record.fact {
                reply.request_hash = self.request(&self.records);
            }
            self.session.apply(&record);
            self.records.push(record);
        }
    }

    /// A prompt, and a reply that ends the turn.
    pub fn chat(&mut self) {
        self.prompt(0);
        self.finish(0);
    }

    pub fn step(&mut self, kind: usize, choice: usize) {
        self.now = self.now.plus(Duration::from_millis(1));
        let last = self.session.sequence();
        let earlier = Sequence(last.0.saturating_sub(choice as u64 % 12).max(1));
        match kind {
            0..8 => self.prompt(choice),
            8..12 => self.answer(choice),
            12..15 if matches!(self.session.work(&self.conversation)[..], [Work::Reply { .. }]) => {
                self.draft =
                    Some(Draft { reply_id: "d".into(), text: "So".into(), reasoning: String::new() });
                choice.is_multiple_of(3).then(|| self.feed(Input::Retrying));
            }
            15 => {
                let turn = self.session.unfinished_turns().nth(choice % 4).cloned();
                self.feed(Input::Interrupt { turn });
            }
            16 => self.feed(Input::Resume),
            17 => self.feed(Input::Compact),
            18 | 19 => {
                choice.is_multiple_of(3).then(|| self.feed(Input::Suspend));
                self.now = self.now.plus(Duration::from_mins(pick(choice, &[0, 0, 0, 2, 300])));
                self.feed(Input::Recover);
            }
            20 => {
                self.now = self.now.plus(Duration::from_mins(1));
                self.feed(Input::Deadline);
            }
            21 => {
                let file = FileDelta { path: "f".into(), before: Some("1".into()), after: None, mode: None };
                let files = pick(choice, &[vec![], vec![file]]);
                let reverted =
                    Reverted { to_sequence: earlier, conversation: !choice.is_multiple_of(5), files };
                self.feed(Input::Revert { reverted, planned_at: last });
            }
            22 if choice.is_multiple_of(3) => self.copy(last, SessionEvent::Imported),
            22 => self.copy(earlier, SessionEvent::Forked { from: self.session.id().clone(), at: earlier }),
            23 => self.keep_house(choice),
            24..30 => self.change_world(choice),
            _ => self.finish(choice),
        }
    }

    fn prompt(&mut self, choice: usize) {
        let options = match choice % 9 {
            1 => TurnOptions { timeout_ms: Some(90_000), ..TurnOptions::default() },
            2 => TurnOptions { model: Some("q/chosen".into()), ..TurnOptions::default() },
            3 | 4 => TurnOptions { on_approval: Some(OnApproval::Deny), ..TurnOptions::default() },
            5 => TurnOptions { on_approval: Some(OnApproval::Allow), ..TurnOptions::default() },
            _ => TurnOptions::default(),
        };
        let delivery = pick(choice, &[Delivery::Steer, Delivery::Queue]);
        self.feed(Input::Prompt {
            attachments: Vec::new(),
            text: format!("Prompt {choice}"),
            delivery,
            options,
        });
    }

    fn answer(&mut self, choice: usize) {
        let Some(approval) = self.session.state(None).approvals.pop() else { return };
        let decision = pick(choice, &[facts::Decision::Once, facts::Decision::Always, facts::Decision::Deny]);
        self.feed(Input::Approve {
            id: approval.approval_id,
            decision,
            reason: pick(choice, &[None, Some("No".into())]),
        });
    }

    fn keep_house(&mut self, choice: usize) {
        let text = pick(choice, &["One", "Two"]).to_owned();
        let chores = [
            Chore::Pin { text: text.clone() },
            Chore::Unpin { text: text.clone() },
            Chore::Rename { title: text.clone() },
            Chore::Attached { client: text },
            Chore::Archive { archived: choice.is_multiple_of(2) },
            Chore::Checkpoint { trigger: Trigger::Request, label: None },
            Chore::Report(failure(ErrorCode::CheckpointUnusable)),
        ];
        self.chore(pick(choice, &chores));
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

    fn copy(&mut self, at: Sequence, origin: SessionEvent) {
        self.session = Session::new(SessionId(format!("s{}", self.now.0)));
        self.records.truncate(at.0 as usize);
        self.commits.truncate(at.0 as usize);
        self.records.iter().for_each(|record| self.session.apply(record));
        self.draft = None;
        self.feed(Input::Copied(origin));
    }

    fn finish(&mut self, choice: usize) {
        let work = self.session.work(&self.conversation);
        let Some(work) = work.get(choice % work.len().max(1)) else { return };
        self.feed(match work {
            Work::Reply { .. } | Work::Compact { .. } if choice % 13 == 1 => Input::ModelFailed(failure(
                pick(choice, &[ErrorCode::KeyMissing, ErrorCode::ContextOverflow]),
            )),
            Work::Reply { .. } => Input::Replied {
                id: "r".into(),
                request_hash: self.request(&self.records),
                reply: reply(choice),
            },
            Work::Compact { .. } => {
                Input::Compacted { summary: " Notes.".repeat(choice % 3 * 900), usage: None }
            }
            Work::Examine { job, clearance } => examine(job, clearance, choice),
            Work::Perform { job, .. } => result(job, choice),
            Work::ActOnTheTree { job, .. } => Input::ActOnTheTree(job.call_id.clone()),
            Work::Survey { .. } => Input::Surveyed(FilesChanged {
                files: Vec::new(),
                incomplete: pick(choice, &[None, Some("Big".into())]),
            }),
            Work::Restore { .. } => Input::Restored(FilesRestored::default()),
        });
    }

    /// The hash of the request that follows `records`.
    fn request(&self, records: &[Record]) -> Digest {
        let blob = |digest: &Digest| Ok::<_, serde_json::Error>(self.blobs[digest].clone());
        let frame = frame(wording::last_epoch(records).unwrap(), blob).unwrap();
        let Ok(conversation) = Conversation::load(records, Sequence(records.len() as u64));
        RequestWriter::new(frame).request(conversation.messages()).hash
    }

    fn model(&self, wanted: Option<&str>) -> Result<Model, Refusal> {
        let (provider, name) = wanted.unwrap_or(self.default_model).split_once('/').unwrap();
        let endpoint =
            Endpoint { name: provider.into(), provider: Provider::new(Api::OpenAiChat, ""), key: None };
        let model = Model { name: name.into(), settings: self.model.clone(), endpoint };
        self.has_key.then_some(model).ok_or(Refusal::new(ErrorCode::KeyMissing, "no key"))
    }

    fn chore(&mut self, chore: Chore) {
        self.commit(keep_house(&self.session, chore, self.now));
    }

    fn feed(&mut self, input: Input) {
        let world = World {
            others_spent: 0.0,
            root: None,
            now: self.now,
            settings: &self.settings,
            instructions: self.instructions.as_deref(),
            branch: self.branch,
            draft: self.draft.as_ref(),
            model: &|wanted, _| self.model(wanted),
        };
        self.commit(decide(&self.session, &self.conversation, &input, &world));
    }

    fn commit(&mut self, decision: Result<Decision, Refusal>) {
        let Ok(Decision { records, blobs, .. }) = decision else { return };
        self.blobs.extend(blobs.into_iter().map(|Blob { digest, bytes }| (digest, bytes)));
        let number = self.records.len() as u64;
        for record in records {
            self.draft.take_if(|_| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)));
            self.session.apply(&record);
            self.records.push(record);
            self.commits.push(number);
        }
        let Ok(conversation) = Conversation::load(&self.records[..], self.session.sequence());
        self.conversation = conversation;
    }
}

fn failure(error_code: ErrorCode) -> SystemError {
    SystemError { error_code, message: "It failed".into() }
}

fn reply(choice: usize) -> Reply {
    const CALLS: [(&str, &str); 7] = [
        ("read", r#"{"path": "f"}"#),
        ("write", r#"{"path": "f", "content": "é"}"#),
        ("shell", r#"{"command": "git switch next"}"#),
        ("read", r#"{"path": "/out"}"#),
        ("shell", r#"{"command": "make", "timeout_seconds": 1e1}"#),
        ("shell", r#"{"command":"#),
        ("", ""),
    ];
    let call = |(name, arguments): &(&str, &str)| ProposedCall {
        id: "call".into(),
        name: (*name).into(),
        arguments: (*arguments).into(),
        opaque: Opaque::new(),
    };
    Reply {
        text: pick(choice, &["Done.", " ", ""]).into(),
        calls: CALLS.iter().cycle().skip(choice % 7).take(choice % 4).map(call).collect(),
        finish: if choice % 19 == 1 { Finish::Length } else { Finish::Stop },
        usage: (choice % 5 == 1).then(|| Usage { input_tokens: 3000, ..Usage::default() }),
        opaque: Opaque::from_iter([("signature".to_owned(), choice.into())]),
    }
}

fn examine(job: &Job, clearance: &Clearance, choice: usize) -> Input {
    let (access, change) = match job.call().unwrap() {
        ToolCall::Read(read) if read.path == "f" => {
            (Access::Read { path: read.path, place: Place::Workspace }, None)
        }
        ToolCall::Read(read) => (Access::Read { path: read.path, place: Place::Outside }, None),
        ToolCall::Shell(shell) => (Access::Command { command: shell.command }, None),
        _ => {
            let before = pick(choice, &[None, Some("1".into()), Some("2".into())]);
            let change = FileChange { path: "f".into(), before, after: "3".into(), diff: "+é".into() };
            (Access::Write { path: "f".into(), place: Place::Workspace }, Some(change))
        }
    };
    let problem = (choice % 11 == 1).then(|| "No such file".to_owned());
    if matches!(access, Access::Read { .. }) && clearance.allows(&access) && problem.is_none() {
        return result(job, choice);
    }
    Input::Examined { call: job.call_id.clone(), intent: Intent { access, change, problem } }
}

fn result(job: &Job, choice: usize) -> Input {
    let seen = Some(FileSeen { path: "f".into(), hash: pick(choice, &["1", "2"]).into() });
    let outcome = ToolOutcome { seen, ..ToolOutcome::ok("Output. ".repeat(choice % 3 * 200)) };
    Input::Finished { call: job.call_id.clone(), outcome }
}
