//! A decision's only way to the world, so that it cannot read a value without recording it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sidekeep_domain::Catalog;
use sidekeep_protocol::{Record, Refusal, SessionId, Timestamp, TurnId};

use super::Reading;
use crate::context::ModelProfile;
use crate::{Session, World};

/// What a replay knows of a decision that was made before.
pub trait Recording {
    /// The outside value that the decision consulted under this name.
    fn value(&self, name: &str) -> Option<&Value>;

    /// Reports that the recording has no usable value of this name, so that the `World`'s is used.
    fn report_missing(&self, name: &str);

    /// Gives the recorded event if `decided` is the same but for its wording, and else `decided`. The rest of
    /// the decision then compares and counts the words of the time.
    fn in_recorded_words(&self, decided: Record) -> Record;
}

pub(crate) struct Outside<'a> {
    pub now: Timestamp,
    /// A child's root. Its state is a fold of events, so it needs no recording.
    pub root: Option<&'a Session>,
    /// What the tools do is part of the release, as the engine's own rules are, so it is not recorded.
    pub tools: Catalog,
    world: &'a World<'a>,
    recording: Option<&'a dyn Recording>,
    consulted: RefCell<BTreeMap<String, Value>>,
    /// A decision asks for its model several times, and working one out is much of its cost.
    models: RefCell<BTreeMap<String, Result<ModelProfile, Refusal>>>,
    /// The turn for which a model was first looked up.
    first_turn: OnceCell<TurnId>,
}

impl<'a> Outside<'a> {
    pub fn new(world: &'a World<'a>, recording: Option<&'a dyn Recording>) -> Self {
        let (consulted, models, first_turn) = Default::default();
        Self {
            now: world.now,
            root: world.root,
            tools: world.tools,
            world,
            recording,
            consulted,
            models,
            first_turn,
        }
    }

    /// Reads an outside value and records it under `name`. In a replay it gives the recorded value.
    ///
    /// Within one decision a name must stand for one value. A key, an environment and the settings as a whole
    /// cannot be serialized, so they cannot be read this way.
    pub fn consult<T: Serialize + DeserializeOwned>(&self, name: &str, read: impl FnOnce(&World) -> T) -> T {
        let recorded = self.recording.and_then(|recording| {
            let recorded = recording.value(name).and_then(|value| T::deserialize(value).ok());
            if recorded.is_none() {
                recording.report_missing(name);
            }
            recorded
        });
        let value = recorded.unwrap_or_else(|| read(self.world));
        let as_json = || serde_json::to_value(&value).expect("an outside value is plain JSON");
        self.consulted.borrow_mut().entry(name.to_owned()).or_insert_with(as_json);
        value
    }

    /// The git branch that the workspace is on.
    pub fn branch(&self) -> Option<String> {
        self.consult("branch", |world| world.branch.map(str::to_owned))
    }

    /// Looks up a model, or the default one, with the keys of the client that asked for `turn`.
    pub fn model(&self, wanted: Option<&str>, turn: &TurnId) -> Result<ModelProfile, Refusal> {
        let mut name = wanted.map_or_else(|| "model".to_owned(), |wanted| format!("model {wanted}"));
        // Most decisions concern one turn. Without its id, their values are the same and are stored once.
        if self.first_turn.get_or_init(|| turn.clone()) != turn {
            name = format!("{name} for {turn}");
        }
        let read =
            |world: &World| (world.model)(wanted, turn).map(|model| ModelProfile::of(&model, world.tools));
        self.models.borrow_mut().entry(name).or_insert_with_key(|name| self.consult(name, read)).clone()
    }

    /// Outside a replay, this gives `decided` back.
    pub fn in_recorded_words(&self, decided: Record) -> Record {
        match self.recording {
            Some(recording) => recording.in_recorded_words(decided),
            None => decided,
        }
    }

    pub fn into_reading(self, session: &SessionId) -> Reading {
        Reading { session: session.clone(), now: self.now, values: self.consulted.into_inner() }
    }
}
