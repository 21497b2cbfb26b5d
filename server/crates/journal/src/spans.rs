//! Finding events by time. Clocks go back, so times are in no order; each span of events has its own bounds.

use std::ops::Range;

use rusqlite::params;
use sidekeep_protocol::Event;

use crate::place::{Places, Stream, sequence};
use crate::{Error, Result};

pub(crate) const SPAN_BITS: u32 = 10;

pub(crate) fn widen(stream: &Stream, event: &Event) -> Result<()> {
    let mut upsert = stream.connection.prepare_cached(
        "INSERT INTO spans VALUES (?1, ?2, ?2)
         ON CONFLICT DO UPDATE SET earliest = min(earliest, ?2), latest = max(latest, ?2)
         WHERE ?2 NOT BETWEEN earliest AND latest",
    )?;
    upsert.execute(params![stream.place(event.sequence) >> SPAN_BITS, event.timestamp.0])?;
    Ok(())
}

/// The parts of `places` that may hold an event from these times, in order.
pub(crate) fn narrow(stream: &Stream, places: Places, times: &Range<i64>) -> Result<Vec<Places>> {
    let mut select = stream.connection.prepare_cached(
        "SELECT span, earliest, latest FROM spans WHERE span BETWEEN ? AND ? ORDER BY span",
    )?;
    let mut rows = select.query([places.first >> SPAN_BITS, places.last >> SPAN_BITS])?;
    let (mut parts, mut first) = (Vec::<Places>::new(), places.first);
    while first <= places.last {
        let span: Option<(i64, i64, i64)> = rows.next()?.map(TryInto::try_into).transpose()?;
        let Some((span, earliest, latest)) = span.filter(|(span, ..)| *span == first >> SPAN_BITS) else {
            return Err(Error::unreadable(stream.id, sequence(first), "it is not in the index of times"));
        };
        let last = places.last.min(((span + 1) << SPAN_BITS) - 1);
        if latest >= times.start && earliest < times.end {
            match parts.last_mut() {
                Some(before) if before.last + 1 == first => before.last = last,
                _ => parts.push(Places { first, last }),
            }
        }
        first = last + 1;
    }
    Ok(parts)
}
