//! Reads the requests of a workspace, or of one tree, for a report of their usage.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use jiff::tz::TimeZone;
use sidekeep_journal::{Error, Journal, Order};
use sidekeep_protocol::methods::{GetUsage, UsageReport, WindowPart};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId};
use sidekeep_usage::{EVENT_TYPES, Ledger, window_parts};

use super::Reader;
use crate::past;

impl Reader {
    pub(super) fn usage(&self, query: &GetUsage) -> Result<UsageReport, Refusal> {
        let zone = match &query.time_zone {
            Some(name) => TimeZone::get(name).map_err(|_| {
                let message = "invalid params: timeZone must be an IANA name, such as Europe/Paris";
                Refusal::new(ErrorCode::InvalidParams, message).with("field", "timeZone")
            })?,
            None => TimeZone::system(),
        };
        let ledger = Ledger::new(query.since, zone, query.session_id.is_some());
        self.read(|journal| journal.read_consistently(|journal| report(journal, query, ledger)))
    }
}

fn report(journal: &Journal, query: &GetUsage, mut ledger: Ledger) -> Result<UsageReport, Error> {
    let chosen = query.session_id.as_ref().map(|id| journal.summary(id)).transpose()?;
    let mut sessions = journal.sessions()?;
    sessions.sort_by_key(|session| (session.node.is_some(), session.created_at));
    let by_id: BTreeMap<_, _> = sessions.iter().map(|session| (&session.session_id, session)).collect();
    for session in &sessions {
        let is_chosen = |id: &SessionId| *id == session.session_id || id == session.root();
        if chosen.as_ref().is_none_or(|chosen| is_chosen(&chosen.session_id)) {
            let mut take = ledger.reader(session, by_id.get(session.root()).copied().unwrap_or(session));
            let all = (Sequence(0), session.sequence);
            journal.scan_types(
                &session.session_id,
                &EVENT_TYPES,
                all,
                Order::OldestFirst,
                &mut |record| {
                    take(&record);
                    ControlFlow::Continue(())
                },
            )?;
        }
    }
    let window = chosen.map(|chosen| window(journal, &chosen.session_id, chosen.sequence)).transpose()?;
    Ok(UsageReport { window: window.unwrap_or_default(), ..ledger.report() })
}

fn window(journal: &Journal, id: &SessionId, last: Sequence) -> Result<Vec<WindowPart>, Error> {
    let session = past::load(journal, id, last)?.session;
    let Some((_, epoch)) = session.epoch() else { return Ok(Vec::new()) };
    let frame = sidekeep_engine::frame(epoch, |name| journal.blob(name))?;
    Ok(window_parts(&frame, past::conversation(journal, id, last)?.messages()))
}
