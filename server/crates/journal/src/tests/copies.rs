use super::*;

#[test]
fn a_fork_at_any_point_holds_what_came_before_and_outlives_the_original() {
    let blob = [Blob::new("prompt")];
    for (through, bases) in
        [(1, vec![]), (700, vec![]), (701, vec![700]), (1100, vec![700]), (1200, vec![700])]
    {
        let mut scratch = Scratch::new();
        scratch.append_with(&answers("a", 1..=700), &blob);
        scratch.checkpoint("a", Trigger::Request);
        scratch.append(&answers("a", 702..=1200));
        scratch.compress("a", 1150);
        let mut expected = scratch.stored("a").unwrap();
        expected.truncate(through as usize);
        expected
            .iter_mut()
            .for_each(|row| row.1 = row.1.replace(r#""session_id":"a""#, r#""session_id":"b""#));

        scratch.fork("a", Sequence(through), "b", &answers("b", through + 1..=through + 1)).unwrap();
        scratch.delete("a");

        let mut copied = scratch.stored("b").unwrap();
        assert_eq!(copied.pop().unwrap().0, 4, "its own first event has the next commit number");
        assert!(copied == expected);
        assert_eq!(
            scratch.number("SELECT count(*) FROM events WHERE pack IS NOT NULL"),
            through.min(1150) as i64
        );
        assert_eq!(scratch.page(&Events { until: Some(Timestamp(2)), ..all("b") }), (vec![1], false));
        assert_eq!(scratch.journal.blob(&blob[0].digest).unwrap(), b"prompt");
        assert_eq!(scratch.bases("b"), bases);
        for base in bases {
            assert_eq!(scratch.journal.snapshot(&"b".into(), Sequence(base)).unwrap().bytes, b"state at 700");
        }
    }
}

#[test]
fn an_import_keeps_the_groups_and_the_order_of_commits_across_sessions() {
    let (mut staged, mut scratch) = (Scratch::new(), Scratch::new());
    staged.append_with(&answers("a", 1..=2), &[Blob::new("prompt")]);
    staged.append(&answers("b", 1..=1));
    staged.append(&answers("a", 3..=3));
    scratch.append(&answers("own", 1..=1));

    let summaries = ["a", "b"].map(|name| summary(&answers(name, 1..=1)[0]));
    let sources = summaries.each_ref().map(|summary| Source {
        session: &summary.session_id,
        through: END,
        owner: None,
    });
    let mut copies = scratch.journal.begin_copies(Some(&staged.journal), &sources).unwrap();
    scratch.append(&answers("own", 2..=2));
    copies.iter_mut().for_each(|copy| scratch.journal.copy_slice(Some(&staged.journal), copy).unwrap());
    let commits = [0, 1].map(|n| Commit { copy: Some(&copies[n]), ..Commit::new(&summaries[n], &[]) });
    scratch.journal.commit_all(&commits).unwrap();
    scratch.append(&answers("b", 2..=2));

    let numbers = |session| scratch.stored(session).unwrap().iter().map(|row| row.0).collect::<Vec<_>>();
    assert_eq!((numbers("a"), numbers("b")), (vec![2, 2, 4], vec![3, 7]));
    assert_eq!(numbers("own"), [1, 5], "a commit during the import is in none of its groups");
    let blobs = scratch.journal.blobs(&"a".into()).unwrap();
    assert_eq!(scratch.journal.blob(&blobs[0]).unwrap(), b"prompt");
}

#[test]
fn a_copy_of_a_damaged_session_or_onto_an_existing_one_leaves_nothing() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=3));
    scratch.append(&answers("b", 1..=1));
    assert!(scratch.fork("a", END, "b", &[]).is_err());

    scratch.tamper("DELETE FROM events WHERE event_id = 'a-3'");
    assert!(matches!(scratch.fork("a", END, "c", &[]), Err(Error::Damaged(_))));
    scratch.sweep();
    assert_eq!(
        (scratch.journal.sessions().unwrap().len(), scratch.number("SELECT count(*) FROM events")),
        (2, 3)
    );
}

#[test]
fn no_reader_finds_an_unfinished_copy_and_it_is_swept_only_once_it_is_given_up() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=3000));
    let source = Source { session: &"a".into(), through: END, owner: Some(&"b".into()) };
    let mut copy = scratch.journal.begin_copies(None, &[source]).unwrap().remove(0);
    (0..5).for_each(|_| scratch.journal.copy_slice(None, &mut copy).unwrap());
    scratch.append(&answers("later", 1..=1));
    assert_eq!(scratch.journal.sessions().unwrap().len(), 2);
    for id in ["b", "#2"] {
        assert!(matches!(scratch.journal.summary(&id.into()), Err(Error::NoSession(_))));
        assert!(matches!(scratch.stored(id), Err(Error::NoSession(_))));
    }
    assert_eq!(scratch.journal.sweep().unwrap(), Swept::Nothing);

    drop(copy);
    let sweeps = [(); 4].map(|()| scratch.journal.sweep().unwrap());
    assert_eq!(sweeps, [Swept::Part, Swept::Part, Swept::Session(Some("b".into())), Swept::Nothing]);
    assert_eq!(scratch.number("SELECT count(*) FROM events"), 3001);
}
