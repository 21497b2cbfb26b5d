mod other_words;
mod recorder;
mod records;
mod schedule;
mod stand_ins;

use std::cell::RefCell;

use other_words::OtherWords;
use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use recorder::{ROOT, Recorder};
use sidekeep_domain::ToolSpec;
use sidekeep_protocol::Fact;

use crate::{Error, Report, notes, replay};

fn replayed(export: &str) -> Report {
    replay(export.as_bytes()).unwrap()
}

/// The property says nothing of what no schedule reaches.
const MUST_HAPPEN: &[&str] = &[
    r#""state":"imported""#,
    r#""state":"forked""#,
    r#""state":"suspended""#,
    r#""state":"branch_changed""#,
    r#""reason":"branch_changed""#,
    r#""reason":"timeout""#,
    r#""reason":"no_model""#,
    r#""reason":"long_absence""#,
    r#""reason":"failed""#,
    r#""reason":"restart""#,
    r#""origin":"service""#,
    r#""delivery":"steer""#,
    r#""delivery":"queue""#,
    r#""status":"denied""#,
    r#""decision":"withdrawn""#,
    r#""cause":"overflow""#,
    r#""summary":{"#,
    "STEP_LIMIT",
    "SPENDING_LIMIT",
    r#""state":"model_chosen""#,
    r#""state":"effort_chosen""#,
    r#""state":"mode_chosen""#,
    r#""attachments":["#,
    r#""origin":"report""#,
    r#""role":"own""#,
    r#""continues":"#,
    r#""overlaps":"#,
    r#""status":"done""#,
    r#""status":"blocked""#,
    r#""status":"retired""#,
    r#""status":"orphaned""#,
    r#""outcome":"answered""#,
    r#""expires_at":"#,
    "no sign of life",
    "in subsession ",
    "approval-required: Go on",
];

/// Plays seeded schedules, checks that none differs and that together they reach every kind of event, and gives
/// each export and its report to `check`.
fn play_schedules(has_other_words: bool, check: impl Fn(&str, &Report)) {
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    // Only format 1 has that type.
    let types = Fact::TYPES
        .iter()
        .filter(|name| **name != "FilesChanged")
        .map(|name| format!(r#""event_type":"{name}""#));
    let unseen =
        RefCell::new(types.chain(MUST_HAPPEN.iter().map(|mark| (*mark).to_owned())).collect::<Vec<_>>());
    let outcome = TestRunner::new(config).run(&vec((0..schedule::KINDS, 0..100_000usize), 1..150), |steps| {
        let mut recorder = Recorder::new();
        recorder.other_words = has_other_words.then(OtherWords::default);
        steps.into_iter().for_each(|(kind, choice)| recorder.step(kind, choice));
        let export = recorder.export();
        let report = replayed(&export);
        assert!(report.difference.is_none(), "{report:#?}");
        check(&export, &report);
        unseen.borrow_mut().retain(|mark| !export.contains(mark));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(unseen.into_inner(), [""; 0]);
}

fn is_about_a_fork(note: &str) -> bool {
    [notes::ABSENT_NODES, notes::CUT_BY_A_FORK].contains(&note)
}

#[test]
fn whatever_happens_to_a_session_it_replays_the_same() {
    play_schedules(false, |export, report| {
        if report.notes.is_empty() {
            assert_eq!(report.events, export.matches(r#"{"commit":"#).count() as u64);
            // The request for a reply that was thrown away is checked too.
            let [used, cut] = ["ModelReply", "ReplyCut"]
                .map(|name| export.matches(&format!(r#""event_type":"{name}""#)).count() as u64);
            assert!((used..=used + cut).contains(&report.requests), "{report:#?}");
        } else {
            assert!(report.notes.iter().all(|note| is_about_a_fork(note)), "{report:#?}");
            assert!(export.contains("forked"));
        }
    });
}

#[test]
fn a_release_that_worded_every_sentence_and_request_differently_replays_with_notes_alone() {
    play_schedules(true, |export, report| {
        let has_note = |start: &str| report.notes.iter().any(|note| note.starts_with(start));
        assert_eq!(report.requests, 0);
        if !report.notes.iter().any(|note| is_about_a_fork(note)) {
            assert_eq!(report.events, export.matches(r#"{"commit":"#).count() as u64);
            assert_eq!(has_note("Events that are worded"), export.contains(other_words::MARK));
            assert_eq!(has_note("Requests with the same"), export.contains("ModelReply"));
        }
    });
}

/// A turn in which the model calls a tool that there is not, again and again, until the engine stops it.
fn circling(mut recorder: Recorder) -> Recorder {
    recorder.prompt(ROOT, 0);
    while recorder.root().is_busy() {
        recorder.call("juggle", "{}");
    }
    recorder
}

#[test]
fn a_loop_is_found_at_the_same_step_though_its_last_error_is_worded_differently_today() {
    let export = circling(Recorder { other_words: Some(OtherWords::default()), ..Recorder::new() }).export();
    assert_eq!((export.matches("ModelReply").count(), export.contains("LOOP_DETECTED")), (5, true));
    let report = replayed(&export);
    assert!(report.difference.is_none(), "{report:#?}");
}

#[test]
fn a_code_a_status_or_a_text_from_outside_that_differs_is_no_rewording() {
    let export = circling(Recorder::new()).export();
    for (recorded, altered, event_type) in [
        ("LOOP_DETECTED", "STEP_LIMIT", "SystemError"),
        (r#""status":"error""#, r#""status":"denied""#, "ToolResult"),
        (r#""content":"Prompt 0""#, r#""content":"Prompt 1""#, "UserInput"),
        (r#""action_type":"juggle""#, r#""action_type":"juggle more""#, "AgentAction"),
    ] {
        let difference = replayed(&export.replacen(recorded, altered, 1)).difference.expect(altered);
        assert_eq!(difference.recorded.unwrap().event_type, event_type);
    }
}

#[test]
fn a_request_with_other_messages_differs_though_one_with_other_words_does_not() {
    let mut recorder = Recorder { other_words: Some(OtherWords::default()), ..Recorder::new() };
    recorder.chat();
    let export = recorder.export();
    assert!(replayed(&export).difference.is_none());
    let difference = replayed(&export.replace(r#""outline":""#, r#""outline":"0"#)).difference.unwrap();
    assert_eq!(difference.messages.len(), 1);
}

#[test]
fn a_value_that_the_recording_lacks_gets_its_default_and_a_note() {
    let mut recorder = Recorder::new();
    recorder.chat();
    recorder.change_values(|values| values.replace(r#""max_steps""#, r#""earlier_name""#));
    let report = replayed(&recorder.export());
    assert!(report.difference.is_none(), "{report:#?}");
    assert!(matches!(&Vec::from_iter(report.notes)[..], [note] if note.contains("`max_steps`")));
}

#[test]
fn an_event_with_no_input_or_an_unknown_one_is_refused_and_not_guessed_at() {
    let mut recorder = Recorder::new();
    recorder.chat();
    let later = recorder.export().replace(r#"{"replied":"#, r#"{"mused":"#);
    assert!(
        matches!(replay(later.as_bytes()), Err(Error::UnreadableInput { cause, .. }) if cause.contains("mused"))
    );

    let (last, _) = recorder.streams[ROOT].inputs.pop_last().unwrap();
    assert!(
        matches!(replay(recorder.export().as_bytes()), Err(Error::NoInput { sequence, .. }) if sequence == last)
    );
}

#[test]
fn a_decision_that_lacks_its_last_event_differs() {
    let mut recorder = Recorder::new();
    recorder.chat();
    recorder.streams[ROOT].records.pop();
    let difference = replayed(&recorder.export()).difference.unwrap();
    assert!(difference.recorded.is_none());
    assert!(difference.decided.unwrap().payload.get().contains("turn_ended"));
}

#[test]
fn events_that_belong_together_differ_if_they_were_committed_apart() {
    let mut recorder = Recorder::new();
    recorder.chat();
    let export = recorder.export();
    let (before, last) = export.rsplit_once(r#"{"commit":3,"#).unwrap();
    let difference = replayed(&format!(r#"{before}{{"commit":4,{last}"#)).difference.unwrap();
    assert_eq!(difference.sequence, recorder.streams[ROOT].records.last().unwrap().sequence);
}

#[test]
fn another_system_prompt_is_a_note_and_its_requests_are_still_checked() {
    let mut recorder = Recorder::new();
    recorder.model.system_prompt = Some("An earlier release's prompt.".to_owned());
    recorder.chat();
    let report = replayed(&recorder.export());
    assert_eq!((report.difference.is_none(), report.requests), (true, 1));
    assert_eq!(Vec::from_iter(report.notes), [notes::OTHER_PROMPT]);
}

#[test]
fn reworded_tools_are_a_note_also_where_a_session_went_on_after_an_upgrade() {
    // A recording's values stand in for this release's, so an earlier release can be played by giving it one.
    let mut probe = Recorder::new();
    probe.chat();
    let mut specs: Vec<ToolSpec> =
        serde_json::from_slice(&probe.blobs[&probe.root().epoch().unwrap().1.tools]).unwrap();
    specs.iter_mut().find(|spec| spec.name == "read").unwrap().description = "It was worded so.".to_owned();
    let earlier = OtherWords::for_tools(serde_json::to_string(&specs).unwrap());

    let mut recorder = Recorder { other_words: Some(earlier), ..Recorder::new() };
    recorder.chat();
    recorder.chat();
    recorder.other_words = None;
    recorder.chat();

    let export = recorder.export();
    assert_eq!(export.matches("ContextEpoch").count(), 2);
    let report = replayed(&export);
    assert!(report.difference.is_none(), "{report:#?}");
    assert_eq!(report.requests, 3);
    assert_eq!(Vec::from_iter(report.notes), ["The tool `read` is described differently today."]);
}

#[test]
fn a_tree_that_was_recorded_before_a_tool_was_added_replays_the_same() {
    let mut recorder = Recorder::new();
    recorder.model.tools =
        Some(sidekeep_tools::catalog().names().filter(|name| *name != "grep").map(str::to_owned).collect());
    recorder.chat();
    // A client spawns a lead, which replies.
    [(65, 3), (30, 7)].into_iter().for_each(|(kind, choice)| recorder.step(kind, choice));

    let export = recorder.export();
    assert!(export.contains("Briefed") && !export.contains(r#""grep""#));
    let report = replayed(&export);
    assert!(report.difference.is_none() && report.notes.is_empty(), "{report:#?}");
    assert_eq!(report.requests, 2);
}

#[test]
fn a_client_can_spawn_a_worker_as_soon_as_the_root_has_left_plan_mode() {
    let mut recorder = Recorder::new();
    [(60, 2), (0, 0), (60, 3), (65, 8)].into_iter().for_each(|(kind, choice)| recorder.step(kind, choice));
    let export = recorder.export();
    assert!(export.contains(r#""planning":true"#) && export.contains("Briefed"));
    assert!(replayed(&export).difference.is_none());
}
