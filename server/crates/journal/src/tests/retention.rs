use serde_json::value::RawValue;

use super::*;

#[test]
fn compression_changes_nothing_that_can_be_read() {
    let mut scratch = Scratch::new();
    let spaced =
        RawValue::from_string("{ \"colour\":\n\"bl\\u0000üe\", \"n\": 1.000e400 }".to_owned()).unwrap();
    let unknown =
        Event { payload: spaced.clone(), schema_version: 9, ..custom("a", 1, "Painted", json!({})) };
    let caused = Event {
        source_event_id: Some("a-1".into()),
        turn_id: Some("t".into()),
        ..answers("a", 2..=2).remove(0)
    };
    scratch.append(&[unknown, caused, event("a", 3, AgentAction::respond(&"long ".repeat(100_000)))]);
    scratch.append(&answers("a", 4..=1500));
    scratch.append(&answers("b", 1..=5));
    let before = scratch.stored("a").unwrap();

    for through in [1, 700, 1400] {
        scratch.compress("a", through);
        assert!(scratch.stored("a").unwrap() == before);
        assert_eq!(
            scratch.number("SELECT count(*) FROM events WHERE pack IS NOT NULL"),
            through.cast_signed()
        );
    }
    assert_eq!(scratch.journal.events(&all("a")).unwrap().events[0].payload.get(), spaced.get());
    assert_eq!(scratch.journal.record(&"a".into(), Sequence(1)).unwrap().unwrap().fact, Fact::Unknown);
}

#[test]
fn compression_goes_in_batches_and_with_nothing_to_do_needs_no_write() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=600));
    assert!(scratch.journal.compress(&"a".into(), END).unwrap());
    assert!(!scratch.journal.compress(&"a".into(), END).unwrap());

    let mut reader = Journal::open_for_reading(Some(scratch.journal.path())).unwrap();
    assert!(!reader.compress(&"a".into(), END).unwrap());
}

#[test]
fn a_damaged_pack_is_an_error_and_later_events_still_read() {
    for damage in [
        "DELETE FROM packs WHERE place = (SELECT min(place) FROM packs)",
        "DELETE FROM packs",
        "UPDATE packs SET bytes = (SELECT bytes FROM packs ORDER BY place DESC)",
        "UPDATE packs SET bytes = substr(bytes, 1, length(bytes) - 1)",
        "UPDATE packs SET bytes = unhex(hex(substr(bytes, 1, length(bytes) - 4)) || '00000000')",
    ] {
        let mut scratch = Scratch::new();
        scratch.append(&answers("a", 1..=5));
        scratch.compress("a", 2);
        scratch.compress("a", 4);
        scratch.tamper(damage);

        let error = scratch.stored("a").unwrap_err().to_string();
        assert!(error.starts_with("it is damaged: event 1 of session a cannot be read"), "{damage}: {error}");
        assert_eq!(scratch.page(&Events::after("a".into(), Sequence(4))), (vec![5], false));
    }
}

#[test]
fn a_query_by_type_decompresses_no_other_type() {
    let mut scratch = Scratch::new();
    scratch.append(
        &[answers("a", 1..=1), vec![custom("a", 2, "Rare", json!({}))], answers("a", 3..=3)].concat(),
    );
    scratch.compress("a", 3);
    scratch.tamper("UPDATE packs SET bytes = x'00' WHERE place = (SELECT min(place) FROM packs)");
    assert_eq!(scratch.page(&Events { types: Some(vec!["Rare".into()]), ..all("a") }), (vec![2], false));
}
