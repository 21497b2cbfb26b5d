use serde_json::value::to_raw_value;

use super::*;

fn input(sequence: u64) -> String {
    format!(r#"{{"for":{sequence}}}"#)
}

/// Every third event, from the first on, has an input.
fn with_inputs(scratch: &mut Scratch, name: &str, last: u64) {
    let events = answers(name, 1..=last);
    let raw = |sequence| (Sequence(sequence), to_raw_value(&serde_json::json!({"for": sequence})).unwrap());
    let inputs: Vec<_> = (1..=last).step_by(3).map(raw).collect();
    let summary = summary(events.last().unwrap());
    scratch.journal.commit(&Commit { inputs: &inputs, ..Commit::new(&summary, &events) }).unwrap();
}

fn stored(journal: &Journal, name: &str, after: u64, through: u64) -> Vec<(u64, String)> {
    let inputs = journal.inputs(&name.into(), Sequence(after), Sequence(through)).unwrap();
    inputs.into_iter().map(|(event, input)| (event.0, input.get().to_owned())).collect()
}

fn expected(after: u64, through: u64) -> Vec<(u64, String)> {
    (1..=through).step_by(3).filter(|event| *event > after).map(|event| (event, input(event))).collect()
}

#[test]
fn any_range_of_inputs_reads_the_same_before_and_after_compression() {
    let mut scratch = Scratch::new();
    with_inputs(&mut scratch, "before", 10);
    with_inputs(&mut scratch, "a", 1200);
    for rows in [404, 4 + 3 + 16] {
        assert_eq!(scratch.number("SELECT count(*) FROM inputs"), rows);
        for (after, through) in [(0, 1200), (0, 1), (1, 3), (500, 530), (1140, 1160), (1199, 1200), (7, 7)] {
            assert_eq!(stored(&scratch.journal, "a", after, through), expected(after, through));
        }
        scratch.compress("a", 1151);
    }
}

#[test]
fn a_fork_has_the_inputs_of_its_own_events_only_and_a_deletion_leaves_none() {
    for through in [1, 700, 1170] {
        let mut scratch = Scratch::new();
        with_inputs(&mut scratch, "a", 1200);
        scratch.compress("a", 1150);
        scratch.fork("a", Sequence(through), "b", &answers("b", through + 1..=1200)).unwrap();
        scratch.delete("a");
        assert_eq!(stored(&scratch.journal, "b", 0, 1200), expected(0, through));

        scratch.compress("b", 1200);
        assert_eq!(stored(&scratch.journal, "b", 0, 1200), expected(0, through));
        scratch.delete("b");
        assert_eq!(scratch.number("SELECT count(*) FROM inputs"), 0);
    }
}

#[test]
fn a_fork_whose_original_is_compressed_meanwhile_loses_no_input_when_its_own_turn_comes() {
    let mut scratch = Scratch::new();
    with_inputs(&mut scratch, "a", 1200);
    scratch.compress("a", 100);
    let source = Source { session: &"a".into(), through: END, owner: None };
    let mut copy = scratch.journal.begin_copies(None, &[source]).unwrap().remove(0);
    (0..2).for_each(|_| scratch.journal.copy_slice(None, &mut copy).unwrap());
    scratch.compress("a", 1200);
    while !copy.is_whole() {
        scratch.journal.copy_slice(None, &mut copy).unwrap();
    }
    let summary = summary(&answers("b", 1200..=1200)[0]);
    scratch.journal.commit(&Commit { copy: Some(&copy), ..Commit::new(&summary, &[]) }).unwrap();
    for through in [0, 700, 1200] {
        scratch.compress("b", through);
        assert_eq!(stored(&scratch.journal, "b", 0, 1200), expected(0, 1200));
        assert_eq!(scratch.stored("b").unwrap().len(), 1200);
    }
}

#[test]
fn a_damaged_input_holds_up_neither_reading_nor_compression() {
    let mut scratch = Scratch::new();
    with_inputs(&mut scratch, "a", 7);
    scratch.tamper("UPDATE inputs SET bytes = x'ff' WHERE place = (SELECT min(place) FROM inputs)");
    assert_eq!(stored(&scratch.journal, "a", 0, 7), expected(1, 7));
    scratch.compress("a", 7);
    assert_eq!(stored(&scratch.journal, "a", 0, 7), expected(1, 7));
}

#[test]
fn a_journal_of_the_first_format_is_read_as_it_is_and_gets_inputs_once_it_is_migrated() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("old", 1..=2));
    scratch.tamper("DROP TABLE inputs; PRAGMA user_version = 1");
    let path = scratch.journal.path().to_owned();
    let reader = Journal::open_for_reading(Some(&path)).unwrap();
    assert_eq!(reader.events(&all("old")).unwrap().events.len(), 2);
    assert_eq!(stored(&reader, "old", 0, 2), []);

    scratch.journal = Journal::open(&path).unwrap();
    assert!(path.with_file_name("journal-format-1.backup.db").exists());
    with_inputs(&mut scratch, "new", 4);
    assert_eq!(stored(&reader, "new", 0, 4), expected(0, 4));
    assert_eq!(reader.events(&all("old")).unwrap().events.len(), 2);
}
