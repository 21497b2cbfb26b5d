//! Adds up requests by day, session, turn, model and purpose.

use std::collections::{HashMap, HashSet};

use jiff::tz::TimeZone;
use sidekeep_protocol::facts::{Origin, Usage};
use sidekeep_protocol::methods::{CacheMiss, UsageReport, UsageRow};
use sidekeep_protocol::{EventId, Fact, Record, SessionId, SessionSummary, Timestamp, TurnId};
use sidekeep_view::words;

use crate::cache::CacheWatch;

pub const EVENT_TYPES: [&str; 8] = [
    "UserInput",
    "ContextEpoch",
    "ModelReply",
    "ReplyCut",
    "Compacted",
    "Reverted",
    "AssistGenerated",
    "NodeSpawned",
];

pub struct Ledger {
    since: Timestamp,
    zone: TimeZone,
    /// The report is of one tree, and so lists turns and cache misses.
    is_detailed: bool,
    /// A fork and an import hold copies of requests, which were paid for only once.
    counted: HashSet<EventId>,
    /// A subsession's requests count in the turn of its root that spawned it.
    turns_of_nodes: HashMap<SessionId, TurnId>,
    prompts: HashMap<TurnId, String>,
    total: UsageRow,
    days: Rows,
    sessions: Rows,
    turns: Rows,
    models: Rows,
    purposes: Rows,
    cache_misses: Vec<CacheMiss>,
}

/// The rows of one list, and the time of each one's first request.
#[derive(Default)]
struct Rows(HashMap<String, (Timestamp, UsageRow)>);

/// One request to a model.
struct Request<'a> {
    model: &'a str,
    purpose: &'static str,
    usage: Option<Usage>,
}

impl Ledger {
    pub fn new(since: Option<Timestamp>, zone: TimeZone, is_detailed: bool) -> Self {
        Self {
            since: since.unwrap_or(Timestamp(i64::MIN)),
            zone,
            is_detailed,
            counted: HashSet::new(),
            turns_of_nodes: HashMap::new(),
            prompts: HashMap::new(),
            total: UsageRow::default(),
            days: Rows::default(),
            sessions: Rows::default(),
            turns: Rows::default(),
            models: Rows::default(),
            purposes: Rows::default(),
            cache_misses: Vec::new(),
        }
    }

    /// Gives the function that takes one session's events. An original must come before its copies, and a root
    /// before its subsessions.
    pub fn reader<'a>(
        &'a mut self,
        session: &'a SessionSummary,
        root: &'a SessionSummary,
    ) -> impl FnMut(&Record) {
        let (mut model, mut cache) = (String::new(), CacheWatch::default());
        move |record| {
            let miss = cache.take(&session.session_id, record);
            let own_purpose = if session.node.is_some() { "subsessions" } else { "replies" };
            let request = match &record.fact {
                Fact::ContextEpoch(epoch) => return model.clone_from(&epoch.model),
                Fact::ModelReply(reply) => Request {
                    model: &model,
                    purpose: own_purpose,
                    usage: reply.usage.or(reply.estimated_usage),
                },
                Fact::ReplyCut(cut) if cut.usage.is_some() => {
                    Request { model: &model, purpose: "cut replies", usage: cut.usage }
                }
                Fact::Compacted(compacted) => match &compacted.summary {
                    Some(summary) => Request { model: &model, purpose: "summaries", usage: summary.usage },
                    None => return,
                },
                Fact::AssistGenerated(assist) => {
                    Request { model: &assist.model, purpose: "assist", usage: assist.usage }
                }
                _ => return self.note_turn(record),
            };
            if record.timestamp >= self.since && self.counted.insert(record.id.clone()) {
                self.add(record, &request, session, root);
                self.cache_misses.extend(miss.filter(|_| self.is_detailed));
            }
        }
    }

    pub fn report(mut self) -> UsageReport {
        self.cache_misses.sort_by_key(|miss| miss.time);
        UsageReport {
            total: self.total,
            days: self.days.in_order(),
            sessions: self.sessions.in_order(),
            turns: self.turns.in_order(),
            models: self.models.in_order(),
            purposes: self.purposes.in_order(),
            window: Vec::new(),
            cache_misses: self.cache_misses,
        }
    }

    fn note_turn(&mut self, record: &Record) {
        let Some(turn) = record.turn.clone().filter(|_| self.is_detailed) else { return };
        match &record.fact {
            Fact::UserInput(input) if input.origin != Origin::Report => {
                let text = if input.origin == Origin::Service { "(resumed)" } else { &input.content };
                self.prompts.entry(turn).or_insert_with(|| words::first_line(text));
            }
            Fact::NodeSpawned(spawned) => drop(self.turns_of_nodes.insert(spawned.node_id.clone(), turn)),
            _ => {}
        }
    }

    fn add(&mut self, record: &Record, request: &Request, session: &SessionSummary, root: &SessionSummary) {
        let (time, usage) = (record.timestamp, request.usage);
        let instant = jiff::Timestamp::from_millisecond(time.0).unwrap_or_default();
        add_to(&mut self.total, usage);
        self.days.add(&self.zone.to_datetime(instant).date().to_string(), "", time, usage);
        self.sessions.add(&root.session_id.0, &root.title, time, usage);
        self.models.add(request.model, "", time, usage);
        self.purposes.add(request.purpose, "", time, usage);
        let turn = self.turns_of_nodes.get(&session.session_id).or(record.turn.as_ref());
        if let Some(turn) = turn.filter(|_| self.is_detailed) {
            self.turns.add(&turn.0, self.prompts.get(turn).map_or("", String::as_str), time, usage);
        }
    }
}

impl Rows {
    fn add(&mut self, key: &str, label: &str, time: Timestamp, usage: Option<Usage>) {
        let new = || (time, UsageRow { key: key.to_owned(), label: label.to_owned(), ..UsageRow::default() });
        let (first, row) = self.0.entry(key.to_owned()).or_insert_with(new);
        *first = time.min(*first);
        add_to(row, usage);
    }

    fn in_order(self) -> Vec<UsageRow> {
        let mut rows: Vec<_> = self.0.into_values().collect();
        rows.sort_by(|(a_time, a), (b_time, b)| (a_time, &a.key).cmp(&(b_time, &b.key)));
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

fn add_to(row: &mut UsageRow, usage: Option<Usage>) {
    row.requests += 1;
    row.unpriced_requests += u64::from(usage.is_none_or(|usage| usage.cost.is_none()));
    row.usage.add(usage.unwrap_or_default());
}
