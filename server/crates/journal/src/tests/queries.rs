use serde_json::value::RawValue;
use sidekeep_protocol::facts::{Ending, SessionEvent};
use sidekeep_protocol::limits;

use super::*;

#[test]
fn a_page_is_bounded_by_count_and_by_bytes_and_filters_apply_before_it() {
    let mut scratch = Scratch::new();
    let large = AgentAction::respond(&"x".repeat(limits::PAGE_BYTES));
    scratch.append(&answers("a", 1..=2));
    scratch.append(&[event("a", 3, large), event("a", 4, SessionEvent::Suspended)]);

    assert_eq!(scratch.page(&Events { limit: Some(2), ..all("a") }), (vec![1, 2], true));
    assert_eq!(scratch.page(&all("a")), (vec![1, 2, 3], true));
    let types = Some(vec!["SessionEvent".to_owned()]);
    assert_eq!(scratch.page(&Events { types, limit: Some(1), ..all("a") }), (vec![4], false));
}

#[test]
fn any_mix_of_filters_gives_what_a_plain_search_would_though_the_clock_goes_back() {
    const TYPES: [&str; 4] = ["Common", "Other", "Rare", "Absent"];
    let (mut scratch, mut roll, mut now) = (Scratch::new(), dice(1), 10_000);
    let mut events = Vec::new();
    for sequence in 1..=4500 {
        now += if roll(900) == 0 { -1500 } else { roll(4).cast_signed() };
        let event_type = if roll(500) == 0 { TYPES[2] } else { TYPES[roll(2) as usize] };
        let plain = custom("a", sequence, event_type, json!({ "text": format!("word{}.", roll(20)) }));
        events.push(Event { timestamp: Timestamp(now), ..plain });
    }
    scratch.append(&[custom("before", 1, "Common", json!({}))]);
    events.chunks(700).for_each(|chunk| scratch.append(chunk));
    scratch.append(&[custom("after", 1, "Common", json!({}))]);
    scratch.compress("a", 2500);

    let mut found = 0;
    for _ in 0..200 {
        let mut maybe = |bound| (roll(2) == 0).then(|| roll(bound));
        let time = |index: u64| events[index as usize].timestamp;
        let chosen =
            |bits: u64| (0..4).filter(move |bit| bits >> bit & 1 == 1).map(|bit| TYPES[bit].to_owned());
        let query = Events {
            after_sequence: maybe(4600).map(Sequence),
            before_sequence: maybe(4600).map(Sequence),
            types: maybe(16).map(|bits| chosen(bits).chain(chosen(bits & 1)).collect()),
            since: maybe(4500).map(time),
            until: maybe(4500).map(time),
            grep: maybe(20).map(|word| format!("word{word}.")),
            newest_first: maybe(3).map(|choice| choice > 0),
            limit: maybe(30).map(|limit| limit as usize),
            ..all("a")
        };
        let passes = |event: &&Event| {
            query.after_sequence.is_none_or(|after| event.sequence > after)
                && query.before_sequence.is_none_or(|before| event.sequence < before)
                && query.types.as_ref().is_none_or(|types| types.contains(&event.event_type))
                && query.since.is_none_or(|since| event.timestamp >= since)
                && query.until.is_none_or(|until| event.timestamp < until)
                && query.grep.as_ref().is_none_or(|text| event.payload.get().contains(text))
        };
        let mut expected: Vec<_> = events.iter().filter(passes).map(|event| event.sequence.0).collect();
        if query.newest_first == Some(true) {
            expected.reverse();
        }
        let limit = query.limit.unwrap_or(limits::PAGE_EVENTS);
        let has_more = expected.len() > limit;
        expected.truncate(limit);
        found += usize::from(!expected.is_empty());
        assert_eq!(scratch.page(&query), (expected, has_more), "{query:?}");
    }
    assert!(found > 80, "only {found} queries found anything");
}

#[test]
fn a_query_by_time_reads_only_the_spans_of_that_time() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=2100));
    scratch.tamper("UPDATE events SET payload = 'unread' WHERE timestamp < 2048");
    let query = Events { since: Some(Timestamp(2100)), ..all("a") };
    assert_eq!(scratch.page(&query), (vec![2100], false));

    scratch.tamper("DELETE FROM spans WHERE latest = 2100");
    assert!(matches!(scratch.journal.events(&query), Err(Error::Damaged(_))));
}

#[test]
fn grep_finds_values_in_any_case_and_neither_keys_nor_escapes() {
    let mut scratch = Scratch::new();
    let payload = r#"{"output":"Caf\u00e9 \"ΟΔΟΣ\"\nC:\\dir 100%","more":[{"exit_code":137}],"gone":null}"#;
    let payload = RawValue::from_string(payload.to_owned()).unwrap();
    scratch.append(&[Event { payload, ..custom("a", 1, "Note", json!({})) }]);

    for compressed in [0, 1] {
        scratch.compress("a", compressed);
        let finds = |text: &str| !scratch.page(&Events { grep: Some(text.into()), ..all("a") }).0.is_empty();
        for text in ["CAFÉ", "\"οδοσ\"\nc:", "οδος", r"C:\dir", "100%", "137"] {
            assert!(finds(text), "{text}");
        }
        for text in ["output", "exit_code", "u00e9", r"\n", "nC:", r"C:\\dir", "null", "1_0", "c.f", "Note"] {
            assert!(!finds(text), "{text}");
        }
    }
}

#[test]
fn the_latest_of_some_kinds_and_a_turns_end_are_found_compressed_or_not() {
    let mut scratch = Scratch::new();
    let end = |sequence, turn: &str| Event {
        turn_id: Some(turn.into()),
        ..event("a", sequence, SessionEvent::TurnEnded(Ending::SUCCESS))
    };
    let call_named_respond = AgentAction { call_id: Some("call".into()), ..AgentAction::respond("no") };
    scratch.append(&answers("a", 1..=1));
    scratch.append(&[
        end(2, "t1"),
        event("a", 3, call_named_respond),
        event("a", 4, SessionEvent::Suspended),
    ]);
    scratch.append(&[answers("a", 5..=5).remove(0), end(6, "t2")]);
    scratch.append(&answers("b", 1..=1));

    for compressed in [0, 6] {
        scratch.compress("a", compressed);
        let latest = |kinds: &[&str], through, limit| -> Vec<_> {
            let records = scratch.journal.latest(&"a".into(), kinds, Sequence(through), limit).unwrap();
            records.iter().map(|record| record.sequence.0).collect()
        };
        assert_eq!(latest(&["respond", "turn_ended"], 99, 9), [6, 5, 2, 1]);
        assert_eq!(latest(&["respond", "AgentAction"], 4, 9), [3, 1]);
        assert_eq!(latest(&["SessionEvent"], 99, 2), [6, 4]);
        assert!(latest(&["Compacted"], 99, 1).is_empty() && latest(&["respond"], 99, 0).is_empty());
        let ended =
            |session: &str, turn: &str| scratch.journal.turn_end(&session.into(), &turn.into()).unwrap();
        assert_eq!(ended("a", "t1").unwrap().sequence, Sequence(2));
        assert_eq!((ended("a", "t3"), ended("b", "t1")), (None, None));
    }
}
