//! Gives one recorded input to today's engine, and compares what each session makes of it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;
use sidekeep_domain::Settings;
use sidekeep_engine::{
    Decision, Given, Input, Moved, Reading, RecordedInput, Recording, Session, World, decide_again,
    decide_chore, settle,
};
use sidekeep_protocol::{ErrorCode, Record, Refusal, SessionId, Timestamp};

use crate::Difference;
use crate::compare::{GivenTexts, Likeness, likeness};
use crate::names::Names;
use crate::notes::Notes;
use crate::player::Player;

/// The events that came of one input, under their sessions' ids in the file.
pub type Parts = BTreeMap<SessionId, Vec<Record>>;

pub struct Round<'a> {
    /// The sessions are under their ids in the file.
    pub players: &'a BTreeMap<SessionId, Player>,
    pub names: &'a Names,
    pub input: &'a RecordedInput,
    pub parts: &'a Parts,
    /// This is the session that was given the input, by its id in the file.
    pub mover: &'a SessionId,
    /// This is the time of the first event.
    pub now: Timestamp,
    pub may_be_cut: bool,
}

impl Round<'_> {
    pub fn check(&self, notes: &mut Notes) -> Result<(), Box<Difference>> {
        let (given, notes) = (GivenTexts::of(self.input), RefCell::new(notes));
        let decisions = self.decide(&given, &notes).map_err(|refusal| {
            let message = format!("today's engine refuses this: {refusal}");
            self.players[self.mover].difference(self.recorded(self.mover).first(), None, message)
        })?;
        // What differs in the others follows from what differs in the session that moved first.
        for id in [self.mover].into_iter().chain(self.parts.keys()).chain(decisions.keys()) {
            let decided = decisions.get(id).map_or(&[][..], Vec::as_slice);
            self.players[id].compare(self.recorded(id), decided, self.may_be_cut)?;
        }
        Ok(())
    }

    fn decide(&self, given: &GivenTexts, notes: &RefCell<&mut Notes>) -> Result<Parts, Refusal> {
        let mover = &self.players[self.mover].session;
        let decisions = match &self.input.given {
            Given::Chore(chore) => {
                let past =
                    Past { id: self.mover, reading: None, recorded: self.recorded(self.mover), given, notes };
                let mut decision = decide_chore(mover, chore.clone(), self.now)?;
                decision.records =
                    decision.records.into_iter().map(|own| past.in_recorded_words(own)).collect();
                vec![decision]
            }
            Given::Input(input) => {
                let mut unused: Vec<_> = self.input.readings.iter().collect();
                let first = unused.first().map_or(mover.id(), |reading| &reading.session).clone();
                settle(&first, input, |id, input, moved| {
                    let next = unused.iter().position(|reading| reading.session == *id);
                    let (in_file, reading) = (self.in_file(id)?, next.map(|place| unused.remove(place)));
                    let past = Past { id: in_file, reading, recorded: self.recorded(in_file), given, notes };
                    self.ask(id, input, moved, &past)
                })?
            }
        };
        let part =
            |decision: Decision| Ok((self.in_file(&decision.summary.session_id)?.clone(), decision.records));
        decisions.into_iter().map(part).collect()
    }

    /// `id` is the session's id at the time.
    fn ask(
        &self,
        id: &SessionId,
        input: &Input,
        moved: &Moved,
        past: &Past,
    ) -> Result<(Session, Decision), Refusal> {
        let player = &self.players[past.id];
        let session =
            moved.session(id).cloned().unwrap_or_else(|| player.session.clone().copied_as(id.clone()));
        let root = Some(&self.players[&self.names.root].session).filter(|_| *past.id != self.names.root);
        // Apart from the time and the root, the engine looks here only for a value that the recording lacks.
        let world = World {
            now: past.reading.map_or(self.now, |reading| reading.now),
            root: root.map(|root| moved.session(root.id()).unwrap_or(root)),
            settings: &Settings::default(),
            instructions: &|_| None,
            situation: &|| None,
            branch: None,
            tools: sidekeep_tools::catalog(),
            mcp_tools: &[],
            draft: None,
            others_spending: Default::default(),
            model: &|_, _| {
                Err(Refusal::new(ErrorCode::NoModel, "the recorded decision looked up no such model"))
            },
        };
        let decision = decide_again(&session, &player.conversation, input, &world, past)?;
        Ok((session, decision))
    }

    fn recorded(&self, in_file: &SessionId) -> &[Record] {
        self.parts.get(in_file).map_or(&[], Vec::as_slice)
    }

    fn in_file(&self, id: &SessionId) -> Result<&SessionId, Refusal> {
        in_file(id, self.parts, self.players, self.names).ok_or_else(|| {
            Refusal::new(ErrorCode::NodeNotFound, format!("the recording has no subsession {id} here"))
        })
    }
}

/// Finds the id in the file of the session that was called `id` when these `parts` were decided.
pub fn in_file<'a>(
    id: &SessionId,
    parts: &'a Parts,
    players: &BTreeMap<SessionId, Player>,
    names: &'a Names,
) -> Option<&'a SessionId> {
    parts.keys().find(|own| players[*own].session.id() == id).or_else(|| names.in_file(id))
}

/// One session's recorded decision, as the engine sees it while it decides again.
struct Past<'a, 'n> {
    /// This is the session's id in the file.
    id: &'a SessionId,
    reading: Option<&'a Reading>,
    recorded: &'a [Record],
    given: &'a GivenTexts,
    notes: &'a RefCell<&'n mut Notes>,
}

impl Recording for Past<'_, '_> {
    fn value(&self, name: &str) -> Option<&Value> {
        self.reading?.values.get(name)
    }

    fn report_missing(&self, name: &str) {
        self.notes.borrow_mut().add_missing_value(name);
    }

    fn in_recorded_words(&self, decided: Record) -> Record {
        let place = self.recorded.binary_search_by_key(&decided.sequence, |record| record.sequence);
        let Ok(recorded) = place.map(|place| &self.recorded[place]) else { return decided };
        match likeness(recorded, &decided, self.given) {
            Likeness::Different => return decided,
            Likeness::Reworded(words) => {
                self.notes.borrow_mut().add_reworded_event(self.id, recorded.sequence, &words);
            }
            Likeness::Same => {}
        }
        recorded.clone()
    }
}
