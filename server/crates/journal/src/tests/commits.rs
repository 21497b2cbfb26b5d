use sidekeep_protocol::Draft;

use super::*;

#[test]
fn sessions_keep_their_own_events_and_the_last_active_is_listed_first() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=1));
    scratch.append(&answers("b", 1..=3));
    scratch.append(&answers("a", 2..=2));

    let listed: Vec<_> = scratch.journal.sessions().unwrap().into_iter().map(|s| s.session_id.0).collect();
    assert_eq!(listed, ["a", "b"]);
    assert_eq!(scratch.journal.summary(&"b".into()).unwrap().sequence, Sequence(3));
    assert_eq!(scratch.page(&all("a")), (vec![1, 2], false));
    assert_eq!(scratch.page(&Events::after("a".into(), END)), (vec![], false));
    assert!(matches!(scratch.journal.events(&all("c")), Err(Error::NoSession(_))));
}

#[test]
fn several_sessions_commit_under_one_number_or_not_at_all() {
    let mut scratch = Scratch::new();
    let mut commit_both = |first: Vec<Event>, second: Vec<Event>| {
        let summaries = [summary(&first[0]), summary(&second[0])];
        scratch.journal.commit_all(&[Commit::new(&summaries[0], &first), Commit::new(&summaries[1], &second)])
    };
    commit_both(answers("a", 1..=1), answers("b", 1..=1)).unwrap();
    for wrong in [1, 3] {
        let refused = commit_both(answers("a", 2..=2), answers("b", wrong..=wrong)).unwrap_err();
        assert_eq!(refused.to_string(), format!("event {wrong} of session b cannot follow event 1"));
    }

    let numbers = |session| scratch.stored(session).unwrap().iter().map(|row| row.0).collect::<Vec<_>>();
    assert_eq!((numbers("a"), numbers("b")), (vec![1], vec![1]));
    scratch.append(&answers("a", 2..=2));
}

#[test]
fn a_missing_event_is_an_error_wherever_it_was_and_however_it_is_read() {
    for lost in 1..=3 {
        let mut scratch = Scratch::new();
        scratch.append(&answers("a", 1..=3));
        scratch.tamper(&format!("DELETE FROM events WHERE event_id = 'a-{lost}'"));
        let (journal, id) = (&mut scratch.journal, &"a".into());
        for error in [
            journal.each(id, Sequence(0), END, |_| {}).err(),
            journal.record(id, Sequence(lost)).err(),
            journal.events(&Events { newest_first: Some(true), ..all("a") }).err(),
            journal.events(&Events { grep: Some("x".into()), since: Some(Timestamp(0)), ..all("a") }).err(),
            journal.compress(id, END).err(),
        ] {
            assert_eq!(
                error.unwrap().to_string(),
                format!("it is damaged: event {lost} of session a is missing")
            );
        }
    }
}

#[test]
fn a_visitor_that_fails_ends_the_walk() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=5));
    let mut seen = Vec::new();
    let outcome = scratch.journal.each_stored(&"a".into(), Sequence(1), END, |_, event| {
        seen.push(event.sequence.0);
        if event.sequence.0 == 3 { Err(Error::Newer(3)) } else { Ok(()) }
    });
    assert!(matches!(outcome, Err(Error::Newer(3))));
    assert_eq!(seen, [2, 3]);
}

#[test]
fn a_consistent_read_sees_one_moment() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=2));
    let reader = Journal::open_for_reading(Some(scratch.journal.path())).unwrap();
    let count = |journal: &Journal| journal.events(&all("a")).map(|page| page.events.len());

    let counts = reader.read_consistently(|journal| {
        let before = count(journal)?;
        scratch.append(&answers("a", 3..=3));
        scratch.compress("a", 3);
        Ok::<_, Error>((before, count(journal)?))
    });
    assert_eq!((counts.unwrap(), count(&reader).unwrap()), ((2, 2), 3));
}

#[test]
fn a_draft_is_overwritten_and_ends_with_the_commit_that_holds_its_text() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=1));
    let draft = |text: &str| Draft { reply_id: "r".into(), text: text.into(), reasoning: String::new() };
    scratch.journal.save_draft(&"a".into(), &draft("he")).unwrap();
    scratch.journal.save_draft(&"a".into(), &draft("hello")).unwrap();
    assert_eq!(scratch.journal.draft(&"a".into()).unwrap(), Some(draft("hello")));

    let events = answers("a", 2..=2);
    scratch
        .journal
        .commit(&Commit { ends_draft: true, ..Commit::new(&summary(&events[0]), &events) })
        .unwrap();
    assert_eq!(scratch.journal.draft(&"a".into()).unwrap(), None);
    assert_eq!(
        scratch.number("PRAGMA synchronous"),
        2,
        "a commit must wait for the disk, even after a draft"
    );
}

#[test]
fn an_altered_blob_is_not_served_until_it_is_stored_again() {
    let mut scratch = Scratch::new();
    let blobs = [Blob::new("prompt")];
    scratch.append_with(&answers("a", 1..=1), &blobs);
    assert_eq!(scratch.journal.blob(&blobs[0].digest).unwrap(), b"prompt");

    scratch.tamper("UPDATE blobs SET bytes = x'00'");
    assert!(matches!(scratch.journal.blob(&blobs[0].digest), Err(Error::Damaged(_))));
    scratch.append_with(&answers("b", 1..=1), &blobs);
    assert_eq!(scratch.journal.blob(&blobs[0].digest).unwrap(), b"prompt");
}

#[test]
fn a_long_payload_reads_back_whole_or_not_at_all() {
    let mut scratch = Scratch::new();
    let long = [1, 2].map(|sequence| event("a", sequence, AgentAction::respond(&"é😀x".repeat(300))));
    scratch.append(&long);
    assert_eq!(scratch.stored("a").unwrap()[1].1, serde_json::to_string(&long[1]).unwrap());

    scratch.tamper("DELETE FROM pieces WHERE place = (SELECT min(place) + 1 FROM pieces)");
    assert!(matches!(scratch.journal.record(&"a".into(), Sequence(1)), Err(Error::Damaged(_))));
    assert!(scratch.journal.record(&"a".into(), Sequence(2)).is_ok());
}
