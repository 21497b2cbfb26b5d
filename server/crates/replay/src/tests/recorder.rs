//! Plays the service: gives the engine inputs in a world that can be changed, and exports what comes of them.

use std::collections::BTreeMap;

use serde_json::json;
use serde_json::value::RawValue;
use sidekeep_domain::{Blob, Endpoint, Model, ModelSettings, Provider, Settings};
use sidekeep_engine::{
    Chore, Conversation, Decision, Input, PackedInputs, Packer, Session, Work, World, decide, decide_again,
    decide_chore, frame, settle,
};
use sidekeep_export::{Writer, copied_node_id};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::Situation;
use sidekeep_protocol::facts::{Api, SessionEvent};
use sidekeep_protocol::{Digest, Draft, ErrorCode, Fact, Record, Refusal, Sequence, SessionId, Timestamp};

use super::other_words::OtherWords;
use crate::Blobs;
use crate::names::renamed;

/// A place in `Recorder::streams`.
pub const ROOT: usize = 0;

const NO_KEY: &str = "no key";

pub struct Recorder {
    /// The root, and then its nodes in the order of their spawns.
    pub streams: Vec<Stream>,
    pub blobs: Blobs,
    pub commits: u64,
    pub now: Timestamp,
    pub settings: Settings,
    pub model: ModelSettings,
    pub default_model: &'static str,
    pub has_key: bool,
    pub instructions: Option<String>,
    pub branch: Option<&'static str>,
    /// With these, it plays a release that words everything differently.
    pub other_words: Option<OtherWords>,
}

pub struct Stream {
    pub records: Vec<Record>,
    /// Each record's.
    commits: Vec<u64>,
    pub inputs: BTreeMap<Sequence, Box<RawValue>>,
    pub session: Session,
    conversation: Conversation,
    pub draft: Option<Draft>,
}

impl Stream {
    fn new(id: SessionId) -> Self {
        let (records, commits, inputs, conversation, draft) = Default::default();
        Self { records, commits, inputs, session: Session::new(id), conversation, draft }
    }

    pub fn work(&self) -> Vec<Work> {
        self.session.work(&self.conversation, sidekeep_tools::catalog())
    }

    fn add(&mut self, records: impl IntoIterator<Item = (Record, u64)>) {
        for (record, commit) in records {
            self.draft.take_if(|_| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)));
            self.session.apply(&record);
            self.records.push(record);
            self.commits.push(commit);
        }
        let Ok(conversation) = Conversation::load(&self.records[..], self.session.sequence());
        self.conversation = conversation;
    }

    fn copy(&self, id: SessionId, through: Sequence, change: impl Fn(Record) -> Record) -> Self {
        let mut copy = Self::new(id);
        let records = self.records.iter().filter(|record| record.sequence <= through).cloned().map(change);
        copy.add(records.zip(self.commits.iter().copied()));
        copy.inputs = self.inputs.range(..=through).map(|(event, input)| (*event, input.clone())).collect();
        copy
    }
}

impl Recorder {
    pub fn new() -> Self {
        let mut recorder = Self {
            streams: vec![Stream::new("s".into())],
            blobs: Blobs::new(),
            commits: 0,
            now: Timestamp(0),
            settings: Settings::default(),
            model: ModelSettings::default(),
            default_model: "p/m",
            has_key: true,
            instructions: None,
            branch: Some("main"),
            other_words: None,
        };
        recorder.chore(ROOT, Chore::Create { title: None, model: None });
        recorder
    }

    pub fn root(&self) -> &Session {
        &self.streams[ROOT].session
    }

    pub fn export(&self) -> String {
        let ids: Vec<_> = self.streams.iter().map(|stream| stream.session.id().clone()).collect();
        let mut writer = Writer::new(Vec::new(), &ids).unwrap();
        self.blobs.values().for_each(|bytes| writer.blob(&ids[ROOT], bytes).unwrap());
        let mut events = Vec::new();
        for (Stream { records, commits, inputs, .. }, id) in self.streams.iter().zip(&ids) {
            events.extend(
                commits
                    .iter()
                    .zip(records.iter().map(|record| (record.to_event(id), inputs.get(&record.sequence)))),
            );
        }
        events.sort_by_key(|(commit, _)| **commit);
        events.iter().for_each(|(commit, (event, input))| {
            writer.event(**commit, event, input.map(AsRef::as_ref)).unwrap()
        });
        String::from_utf8(writer.finish().unwrap().0).unwrap()
    }

    /// Changes the JSON of the outside values that the root's inputs name.
    pub fn change_values(&mut self, change: impl Fn(&str) -> String) {
        for (digest, bytes) in self.blobs.clone() {
            let changed = Blob::new(change(str::from_utf8(&bytes).unwrap()));
            for input in self.streams[ROOT].inputs.values_mut() {
                let renamed = input
                    .get()
                    .replace(&format!(r#""$blob":"{digest}""#), &format!(r#""$blob":"{}""#, changed.digest));
                *input = RawValue::from_string(renamed).unwrap();
            }
            self.blobs.insert(changed.digest, changed.bytes);
        }
    }

    pub fn fork(&mut self, at: Sequence) {
        let from = self.root().id().clone();
        self.streams = vec![self.streams[ROOT].copy(self.new_id(), at, |record| record)];
        self.feed(ROOT, Input::Copied(SessionEvent::Forked { from, at, title: None }));
    }

    /// Beside the original.
    pub fn import(&mut self) {
        let (old_root, new_root) = (self.root().clone(), self.new_id());
        let new_id = |id: &SessionId| match old_root.tree().node(id) {
            Ok(node) => Some(copied_node_id(&new_root, &node.event)),
            Err(_) => (id == old_root.id()).then(|| new_root.clone()),
        };
        let copy = |stream: &Stream| {
            stream.copy(new_id(stream.session.id()).unwrap(), stream.session.sequence(), |record| {
                renamed(record, new_id)
            })
        };
        self.streams = self.streams.iter().map(copy).collect();
        let mark = |stream: &Stream| self.ask(&stream.session, None, &Input::Copied(SessionEvent::Imported));
        self.commit(self.streams.iter().map(mark).collect());
    }

    /// The hash of its next request.
    pub fn request(&self, stream: &Stream) -> Digest {
        let blob = |digest: &Digest| Ok::<_, serde_json::Error>(self.blobs[digest].clone());
        let mut frame = frame(stream.session.epoch().unwrap().1, blob).unwrap();
        if self.other_words.as_ref().is_some_and(OtherWords::rewords_requests) {
            frame.system.push_str(" In other words.");
        }
        RequestWriter::new(frame).request(stream.conversation.messages()).hash
    }

    pub fn chore(&mut self, place: usize, chore: Chore) {
        self.commit(
            decide_chore(&self.streams[place].session, chore, self.now).map(|decision| vec![decision]),
        );
    }

    pub fn feed(&mut self, place: usize, input: Input) {
        if let Some(words) = &mut self.other_words {
            let draft = self.streams.iter().filter_map(|stream| stream.draft.as_ref());
            words.spare(json!([input, self.instructions, draft.collect::<Vec<_>>(), NO_KEY]));
        }
        self.commit(settle(self.streams[place].session.id(), &input, |id, input, moved| {
            let find = |id: &SessionId| moved.session(id).or(self.stream(id).map(|stream| &stream.session));
            let session = find(id).cloned().unwrap_or_else(|| Session::new(id.clone()));
            let decision =
                self.ask(&session, find(self.root().id()).filter(|root| root.id() != id), input)?;
            Ok((session, decision))
        }));
    }

    fn ask(&self, session: &Session, root: Option<&Session>, input: &Input) -> Result<Decision, Refusal> {
        let (stream, none) = (self.stream(session.id()), Conversation::default());
        let world = World {
            tools: sidekeep_tools::catalog(),
            mcp_tools: &[],
            others_spending: Default::default(),
            root,
            now: self.now,
            settings: &self.settings,
            instructions: &|_| self.instructions.clone(),
            branch: self.branch,
            situation: &|| Some(Situation { branch: self.branch.map(str::to_owned), ..Situation::default() }),
            draft: stream.and_then(|stream| stream.draft.as_ref()),
            model: &|wanted, _| self.model(wanted),
        };
        let conversation = stream.map_or(&none, |stream| &stream.conversation);
        match &self.other_words {
            Some(words) => decide_again(session, conversation, input, &world, words),
            None => decide(session, conversation, input, &world),
        }
    }

    fn commit(&mut self, round: Result<Vec<Decision>, Refusal>) {
        self.commits += 1;
        let round = round.unwrap_or_default();
        let events = |Decision { records, summary, .. }: &Decision| {
            records.iter().map(|record| record.to_event(&summary.session_id)).collect::<Vec<_>>()
        };
        let packer = Packer::new(&round.iter().flat_map(events).collect::<Vec<_>>());
        for decision in round {
            let PackedInputs { inputs, blobs } = packer.pack(&decision);
            let Decision { records, summary, .. } = decision;
            self.blobs.extend(blobs.into_iter().map(|Blob { digest, bytes }| (digest, bytes)));
            if self.stream(&summary.session_id).is_none() {
                self.streams.push(Stream::new(summary.session_id.clone()));
            }
            let stream = self.streams.iter_mut().find(|stream| *stream.session.id() == summary.session_id);
            let stream = stream.unwrap();
            stream.inputs.extend(inputs);
            stream.add(records.into_iter().zip(std::iter::repeat(self.commits)));
        }
    }

    fn stream(&self, id: &SessionId) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.session.id() == id)
    }

    fn new_id(&self) -> SessionId {
        SessionId(format!("s{}", self.now.0))
    }

    fn model(&self, wanted: Option<&str>) -> Result<Model, Refusal> {
        let (provider, name) = wanted.unwrap_or(self.default_model).split_once('/').unwrap();
        let endpoint =
            Endpoint { name: provider.into(), provider: Provider::new(Api::OpenAiChat, ""), key: None };
        let model =
            Model { name: name.into(), settings: self.model.clone(), endpoint, known: Default::default() };
        self.has_key.then_some(model).ok_or(Refusal::new(ErrorCode::KeyMissing, NO_KEY))
    }
}
