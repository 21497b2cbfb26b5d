mod recorder;
mod schedule;
mod stand_ins;

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use recorder::{ROOT, Recorder};
use sidekeep_domain::{Blob, Tool};
use sidekeep_protocol::{Fact, Record};

use crate::{Report, replay, tree, wording};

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
    "no sign of life",
    "in subsession ",
    "approval-required: Go on",
];

#[test]
fn whatever_happens_to_a_session_it_replays_the_same() {
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let types = Fact::TYPES.iter().map(|name| format!(r#""event_type":"{name}""#));
    let unseen =
        RefCell::new(types.chain(MUST_HAPPEN.iter().map(|mark| (*mark).to_owned())).collect::<Vec<_>>());
    let outcome = TestRunner::new(config).run(&vec((0..schedule::KINDS, 0..100_000usize), 1..150), |steps| {
        let mut recorder = Recorder::new();
        steps.into_iter().for_each(|(kind, choice)| recorder.step(kind, choice));
        let export = recorder.export();
        let report = replayed(&export);
        assert!(report.difference.is_none(), "{report:#?}");
        if report.notes.is_empty() {
            assert_eq!(report.events, export.matches(r#"{"commit":"#).count() as u64);
        } else {
            assert!(report.notes.iter().eq([tree::ABSENT_NODES]) && export.contains("forked"), "{report:#?}");
        }
        unseen.borrow_mut().retain(|mark| !export.contains(mark));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(unseen.into_inner(), [""; 0]);
}

#[test]
fn a_git_command_that_fails_unstarted_as_the_repository_goes_is_not_taken_for_a_switch() {
    let kinds = [0, 30, 0, 24, 0, 0, 30, 30, 30, 8, 16, 30, 30, 24, 30];
    let choices = [56967, 27154, 0, 89412, 26955, 0, 24, 22039, 0, 6182, 0, 7890, 67042, 96838, 2872];
    let mut recorder = Recorder::new();
    kinds.into_iter().zip(choices).for_each(|(kind, choice)| recorder.step(kind, choice));
    assert!(replayed(&recorder.export()).difference.is_none());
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
    assert_eq!(Vec::from_iter(report.notes), [wording::OTHER_PROMPT]);
}

/// Makes the turns so far look as if a release with another description of `read` had recorded them.
fn reword_tools(recorder: &mut Recorder) {
    let today = wording::last_epoch(&recorder.streams[ROOT].records).unwrap().tools.clone();
    let specs = String::from_utf8(recorder.blobs[&today].clone()).unwrap();
    let Blob { digest, bytes } =
        Blob::new(specs.replacen(r#""description":""#, r#""description":"Old. "#, 1));
    recorder.blobs.insert(digest.clone(), bytes);
    recorder.rewrite(|record: &mut Record| {
        if let Fact::ContextEpoch(epoch) = &mut record.fact {
            (epoch.tools, epoch.estimated_tokens) = (digest.clone(), epoch.estimated_tokens + 1);
        }
    });
}

#[test]
fn reworded_tools_are_a_note_also_where_a_session_went_on_after_an_upgrade() {
    let mut recorder = Recorder::new();
    recorder.chat();
    recorder.chat();
    reword_tools(&mut recorder);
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
    let is_older = |tool: &Tool| *tool != Tool::Grep;
    recorder.model.tools = Some(Tool::ALL.into_iter().filter(is_older).collect());
    recorder.settings.subsessions.roles.values_mut().for_each(|role| role.tools.retain(is_older));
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
