//! Takes a file's sessions through its commits, one recorded input at a time.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use sidekeep_engine::{Given, Input, RecordedInput, unpack};
use sidekeep_export::{Entry, rename_sessions};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Event, Fact, Record, SessionId};

use crate::error::Stop;
use crate::names::{Names, author, renamed};
use crate::notes::{ABSENT_NODES, CUT_BY_A_FORK, LATER_RELEASE, Notes};
use crate::player::Player;
use crate::requests::Match;
use crate::round::{Parts, Round, in_file};
use crate::{Blobs, Error, Report};

pub struct Tree<'a> {
    /// The sessions are under their ids in the file.
    players: BTreeMap<SessionId, Player>,
    names: Names,
    blobs: &'a Blobs,
    report: Report,
    notes: Notes,
}

/// The events that came of one input.
struct Outcome<'a> {
    /// The input is stored with this event.
    first: &'a Entry,
    parts: Parts,
}

impl<'a> Tree<'a> {
    /// The root comes first.
    pub fn new(sessions: &[SessionId], blobs: &'a Blobs) -> Self {
        let players = sessions.iter().map(|id| (id.clone(), Player::new(id.clone()))).collect();
        Self {
            players,
            names: Names::new(&sessions[0]),
            blobs,
            report: Report::default(),
            notes: Notes::default(),
        }
    }

    pub fn play(mut self, commits: Vec<Vec<Entry>>) -> Result<Report, Error> {
        let mut commits = commits.into_iter().peekable();
        while let Some(commit) = commits.next() {
            let fork_follows = commits.peek().is_some_and(|next| is_fork(&next[0].record));
            match self.play_commit(commit, fork_follows) {
                Ok(()) => {}
                Err(Stop::Fails(error)) => return Err(error),
                Err(Stop::Differs(difference)) => {
                    self.report.difference = Some(difference);
                    break;
                }
            }
        }
        Ok(Report { notes: self.notes.into_sentences(), ..self.report })
    }

    fn play_commit(&mut self, mut commit: Vec<Entry>, may_be_cut: bool) -> Result<(), Stop> {
        self.restore_names(&mut commit);
        let events: Vec<_> = commit.iter().map(|entry| as_decided(&entry.event)).collect();
        for Outcome { first, parts } in outcomes(&commit) {
            parts.iter().for_each(|(id, records)| self.player(id).take_id_from(&records[0]));
            let (session, sequence) = (first.event.session_id.clone(), first.event.sequence);
            let read = |packed: &RawValue| unpack(packed, &as_decided(&first.event), &events, self.blobs);
            match (self.reason_to_pass_over(&parts), first.input.as_deref().map(read)) {
                (Some(note), _) => self.notes.add(note),
                (None, Some(Ok(input))) => self.check(&input, first, &parts, may_be_cut)?,
                // Its input names events that the fork left behind.
                (None, Some(Err(_))) if may_be_cut => self.notes.add(CUT_BY_A_FORK),
                (None, Some(Err(cause))) => {
                    return Err(Error::UnreadableInput { session, sequence, cause }.into());
                }
                (None, None) => return Err(Error::NoInput { session, sequence }.into()),
            }
            parts.iter().for_each(|(id, records)| self.player(id).apply(records));
        }
        Ok(())
    }

    fn check(
        &mut self,
        input: &RecordedInput,
        first: &Entry,
        parts: &Parts,
        may_be_cut: bool,
    ) -> Result<(), Stop> {
        let named = input
            .readings
            .first()
            .and_then(|reading| in_file(&reading.session, parts, &self.players, &self.names));
        let mover = named.unwrap_or(&first.event.session_id).clone();
        let (blobs, own_first) = (self.blobs, parts.get(&mover).map(|records| &records[0]));
        if let Given::Input(given) = &input.given {
            self.player(&mover).check_is_awaited(given, own_first)?;
        }
        if let Given::Input(Input::Replied { request_hash, .. }) = &input.given {
            match self.player(&mover).check_request(
                (request_hash, input.outline.as_ref()),
                own_first,
                blobs,
            )? {
                Match::ByteForByte => self.report.requests += 1,
                Match::InOutline => self.notes.add_reworded_request(&mover, first.event.sequence),
            }
        }
        let (players, names, now) = (&self.players, &self.names, first.event.timestamp);
        Round { players, names, input, parts, mover: &mover, now, may_be_cut }.check(&mut self.notes)?;
        self.report.decisions += 1;
        for record in parts.values().flatten() {
            self.report.events += 1;
            if let Fact::ContextEpoch(epoch) = &record.fact {
                self.notes.add_for_epoch(epoch, blobs);
            }
        }
        Ok(())
    }

    fn player(&mut self, in_file: &SessionId) -> &mut Player {
        self.players.entry(in_file.clone()).or_insert_with(|| Player::new(in_file.clone()))
    }

    /// Gives the sessions that the commit's payloads name the ids of their time.
    fn restore_names(&mut self, commit: &mut [Entry]) {
        let (earlier, names) = (self.names.learn(commit), &self.names);
        if let Some((earlier, root)) = earlier.zip(self.players.get_mut(&names.root)) {
            root.refold(|record| renamed(record, |id| names.now(earlier.in_file(id)?)));
        }
        for Entry { event, record, .. } in commit {
            if rename_sessions(event, |id| names.now(id))
                && let Ok(of_the_time) = event.to_record()
            {
                *record = of_the_time;
            }
        }
    }

    /// A fork's file lacks its original's nodes, and so whatever they told the root.
    fn reason_to_pass_over(&self, parts: &Parts) -> Option<&'static str> {
        if parts.values().flatten().all(is_unknown) {
            return Some(LATER_RELEASE);
        }
        let records = parts.get(&self.names.root).filter(|_| parts.len() == 1)?;
        let is_absent = |node: &SessionId| self.names.in_file(node).is_none();
        let spawns_absent =
            |record: &Record| matches!(&record.fact, Fact::NodeSpawned(node) if is_absent(&node.node_id));
        let first_running = self.players[&self.names.root].session.tree().running().next();
        let lacks_nodes =
            first_running.is_some_and(|node| is_absent(node.id())) || records.iter().any(spawns_absent);
        (lacks_nodes && !is_fork(&records[0])).then_some(ABSENT_NODES)
    }
}

/// Most commits have one input, which may have moved several sessions. An import has one for each session, and
/// a fork with a title has two. So an event goes with the latest input of its session, or else with the first.
fn outcomes(commit: &[Entry]) -> Vec<Outcome<'_>> {
    let mut firsts: Vec<_> = commit.iter().filter(|entry| entry.input.is_some()).collect();
    if firsts.is_empty() {
        firsts.extend(commit.first());
    }
    let mut outcomes: Vec<_> =
        firsts.into_iter().map(|first| Outcome { first, parts: Parts::new() }).collect();
    let (mut latest, mut inputs) = (BTreeMap::new(), 0);
    for Entry { event, record, input } in commit {
        if input.is_some() {
            latest.insert(&event.session_id, inputs);
            inputs += 1;
        }
        let outcome = &mut outcomes[latest.get(&event.session_id).copied().unwrap_or(0)];
        outcome.parts.entry(event.session_id.clone()).or_default().push(record.clone());
    }
    outcomes
}

/// Gives the event the id that its session had when it was made.
fn as_decided(event: &Event) -> Event {
    Event { session_id: author(&event.event_id), ..event.clone() }
}

fn is_fork(record: &Record) -> bool {
    matches!(record.fact, Fact::SessionEvent(SessionEvent::Forked { .. }))
}

fn is_unknown(record: &Record) -> bool {
    matches!(record.fact, Fact::Unknown | Fact::SessionEvent(SessionEvent::Unknown))
}
