use sidekeep_protocol::Draft;

use super::*;
use crate::Receipt;

const SESSIONS: [&str; 3] = ["0123456789", "abcdefghjk", "mnpqrstvwx"];

/// Three sessions take turns, with envelopes as long as real ones. Gives the bytes of their payloads.
fn fill(scratch: &mut Scratch, events: u64, mut length: impl FnMut(u64) -> u64) -> u64 {
    let mut bytes = 0;
    for first in (1..=events).step_by(20) {
        for session in SESSIONS {
            let batch: Vec<_> = (first..first + 20)
                .map(|sequence| Event {
                    source_event_id: Some(EventId(format!("{session}-{sequence}"))),
                    turn_id: Some(format!("{session}-t{first}").as_str().into()),
                    timestamp: Timestamp(1_800_000_000_000),
                    ..custom(session, sequence, "ToolResult", json!("x".repeat(length(sequence) as usize)))
                })
                .collect();
            bytes += batch.iter().map(|event| event.payload.get().len() as u64).sum::<u64>();
            scratch.append(&batch);
        }
    }
    bytes
}

#[test]
fn the_file_is_at_most_1_3_times_its_payloads_and_200_bytes_an_event() {
    for output in [50, 200, 330, 382, 383, 700, 2100, 4200] {
        // A step of the agent: a reply, a call, and its result.
        for step in [&[170, 90, output][..], &[output]] {
            let mut scratch = Scratch::new();
            let empty = scratch.size();
            let payloads = fill(&mut scratch, 200, |sequence| step[sequence as usize % step.len()]);
            let (size, allowed) = (scratch.size() - empty, payloads * 13 / 10 + 200 * 600);
            assert!(size <= allowed, "payloads of {step:?} bytes take {size}, not {allowed}");
        }
    }
}

#[test]
fn compression_shrinks_the_file_whatever_the_size_of_the_payloads() {
    for length in [300, 5000] {
        let mut scratch = Scratch::new();
        fill(&mut scratch, 400, |_| length);
        let empty = Scratch::new().size();
        SESSIONS.iter().for_each(|session| scratch.compress(session, 400));
        let each = (scratch.size() - empty) / 1200;
        assert!(each < 150, "{each} bytes an event are left of {length}");
    }
}

#[test]
fn deleting_gives_back_all_the_space_and_leaves_the_others_whole() {
    let mut scratch = Scratch::new();
    let empty = scratch.size();
    fill(&mut scratch, 600, |_| 1000);
    let ids = SESSIONS.map(SessionId::from);
    let (shared, own) = (Blob::new("shared"), Blob::new(vec![1; 100_000]));
    scratch.append_with(&answers(SESSIONS[0], 601..=601), &[shared.clone(), own.clone()]);
    scratch.append_with(&answers(SESSIONS[1], 601..=601), std::slice::from_ref(&shared));
    scratch.checkpoint(SESSIONS[0], Trigger::Request);
    scratch.compress(SESSIONS[0], 50);
    let draft = Draft { reply_id: "r".into(), text: "so far".into(), reasoning: String::new() };
    scratch.journal.save_draft(&ids[0], &draft).unwrap();
    let (full, other) = (scratch.size(), scratch.stored(SESSIONS[1]).unwrap());

    assert!(matches!(
        scratch.journal.delete(&[ids[0].clone(), "none".into()], None),
        Err(Error::NoSession(_))
    ));
    scratch.journal.delete(&ids[..1], Some(Receipt { request: "r1", result: &to_raw(&()) })).unwrap();
    assert!(!scratch.journal.eraser().erase().unwrap(), "its rows are still there");
    scratch.sweep();
    assert!(scratch.journal.eraser().erase().unwrap());
    assert!(scratch.journal.path().metadata().unwrap().len() < full * 7 / 10);
    assert!(scratch.stored(SESSIONS[1]).unwrap() == other);
    assert!(scratch.journal.blob(&shared.digest).is_ok() && scratch.journal.blob(&own.digest).is_err());

    scratch.tamper("DELETE FROM events WHERE place % 7 = 0");
    scratch.journal.delete(&ids[1..], None).unwrap();
    scratch.sweep();
    assert!(scratch.journal.eraser().erase().unwrap());
    assert_eq!(scratch.journal.path().metadata().unwrap().len(), empty);
    assert_eq!(scratch.journal.receipt("r1").unwrap().unwrap().get(), "null");
    for table in
        ["sessions", "events", "pieces", "spans", "packs", "snapshots", "blobs", "blob_uses", "drafts"]
    {
        assert_eq!(scratch.number(&format!("SELECT count(*) FROM {table}")), 0, "{table}");
    }
}

#[test]
fn a_scratch_journals_file_is_freed_in_steps() {
    let mut journal = Journal::open_scratch().unwrap();
    let events = [custom("a", 1, "ToolResult", json!("x".repeat(6 << 20)))];
    journal.commit(&Commit::new(&summary(&events[0]), &events)).unwrap();
    let steps = std::iter::repeat_with(|| crate::file::cut(&journal.connection, 1 << 20).unwrap());
    assert!((3..10).contains(&steps.take(20).take_while(|is_left| *is_left).count()));
    journal.close_scratch();
}

#[test]
fn every_commit_succeeds_while_another_thread_erases() {
    let mut scratch = Scratch::new();
    fill(&mut scratch, 600, |_| 500);
    scratch.delete(SESSIONS[0]);
    assert!(Journal::has_remnants(scratch.journal.path()));
    let mut eraser = scratch.journal.eraser();
    let erasing = std::thread::spawn(move || while !eraser.erase().unwrap() {});
    (601..=640).for_each(|sequence| scratch.append(&answers(SESSIONS[1], sequence..=sequence)));
    erasing.join().unwrap();
    assert!(!Journal::has_remnants(scratch.journal.path()));
    assert_eq!(scratch.stored(SESSIONS[1]).unwrap().len(), 640);
}
