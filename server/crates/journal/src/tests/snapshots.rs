use super::*;

#[test]
fn pruning_keeps_the_newest_three_one_in_ten_thousand_events_and_all_that_were_requested() {
    let mut scratch = Scratch::new();
    scratch.append(&answers("b", 1..=1));
    (0..2).for_each(|_| _ = scratch.checkpoint("b", Trigger::Unload));
    for round in 0..14 {
        scratch.append(&answers("a", round * 2000 + 1..=round * 2000 + 1999));
        scratch.checkpoint("a", if [2, 12].contains(&round) { Trigger::Request } else { Trigger::Events });
    }

    assert_eq!(scratch.bases("a"), [1999, 5999, 11_999, 21_999, 23_999, 25_999, 27_999]);
    assert_eq!(scratch.bases("b"), [1, 2]);
    let requested = scratch.journal.checkpoints(&"a".into()).unwrap().remove(1);
    assert_eq!((requested.trigger, requested.label.as_deref()), (Trigger::Request, Some("kept")));
    assert_eq!(scratch.journal.snapshot(&"a".into(), Sequence(5999)).unwrap().bytes, b"state at 5999");
}

#[test]
fn an_altered_or_misplaced_snapshot_is_not_served_and_can_be_replaced() {
    for (damage, base) in [("bytes = x'00'", 2), ("checksum = ''", 2), ("place = place - 1", 1)] {
        let mut scratch = Scratch::new();
        scratch.append(&answers("a", 1..=2));
        scratch.checkpoint("a", Trigger::Interval);
        scratch.tamper(&format!("UPDATE snapshots SET {damage}"));
        let (id, base) = (&"a".into(), Sequence(base));
        assert!(matches!(scratch.journal.snapshot(id, base), Err(Error::Damaged(_))), "{damage}");

        scratch.journal.keep_snapshot(id, base, "2", b"mended").unwrap();
        let mended = scratch.journal.snapshot(id, base).unwrap();
        assert_eq!((&*mended.version, &*mended.bytes), ("2", &b"mended"[..]));
    }
}
