use super::*;
use crate::Source;

fn copy(to: &mut Journal, name: &str, source: Source, events: &[Event]) -> Result<()> {
    let summary = summary(&answers(name, 1..=1)[0]);
    to.commit(&Commit { copy: Some(source), ..Commit::new(&summary, events) })
}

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

        let source = Source { journal: None, session: &"a".into(), through: Sequence(through) };
        copy(&mut scratch.journal, "b", source, &answers("b", through + 1..=through + 1)).unwrap();
        scratch.journal.delete(&["a".into()], None).unwrap();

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
    let commits = summaries.each_ref().map(|summary| Commit {
        copy: Some(Source { journal: Some(&staged.journal), session: &summary.session_id, through: END }),
        ..Commit::new(summary, &[])
    });
    scratch.journal.commit_all(&commits).unwrap();
    scratch.append(&answers("b", 2..=2));

    let numbers = |session| scratch.stored(session).unwrap().iter().map(|row| row.0).collect::<Vec<_>>();
    assert_eq!((numbers("a"), numbers("b")), (vec![2, 2, 4], vec![3, 6]));
    let blobs = scratch.journal.blobs(&"a".into()).unwrap();
    assert_eq!(scratch.journal.blob(&blobs[0]).unwrap(), b"prompt");
}

#[test]
fn a_copy_of_a_damaged_session_or_onto_an_existing_one_leaves_nothing() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("a", 1..=3));
    scratch.append(&answers("b", 1..=1));
    let source = Source { journal: None, session: &"a".into(), through: END };
    assert!(matches!(copy(&mut scratch.journal, "b", source, &[]), Err(Error::OutOfOrder { .. })));

    scratch.tamper("DELETE FROM events WHERE event_id = 'a-3'");
    assert!(matches!(copy(&mut scratch.journal, "c", source, &[]), Err(Error::Damaged(_))));
    assert_eq!(
        (scratch.journal.sessions().unwrap().len(), scratch.number("SELECT count(*) FROM events")),
        (2, 3)
    );
}
