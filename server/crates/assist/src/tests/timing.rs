use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sidekeep_domain::{AssistSettings, Settings};
use sidekeep_engine::Session;
use sidekeep_protocol::{EventId, TurnId};

use super::log::Log;
use crate::{Advice, Job, Schedule, Skip, Step, Wanted, last_answer};

const RECAP_ONLY: Wanted = Wanted { recap: true, suggestion: false };
const SUGGESTION_ONLY: Wanted = Wanted { recap: false, suggestion: true };

/// A session and its schedule, with the default settings, on a clock that moves only when told to.
struct Bench {
    log: Log,
    session: Session,
    schedule: Schedule<Rc<str>, &'static str>,
    settings: AssistSettings,
    now: Instant,
    /// Those of the latest turn to be armed, which are its id.
    keys: Rc<str>,
}

impl Bench {
    fn new() -> Self {
        let (session, settings) = (Session::new("s".into()), Settings::default().assist);
        let (log, schedule) = Default::default();
        Self { log, session, schedule, settings, now: Instant::now(), keys: "".into() }
    }

    fn answered() -> Self {
        let mut bench = Self::new();
        bench.commit(turn);
        bench
    }

    fn running() -> Self {
        let mut bench = Self::answered();
        bench.starts_after(60);
        bench
    }

    fn commit(&mut self, write: impl FnOnce(&mut Log)) {
        let known = self.log.records.len();
        write(&mut self.log);
        let records = &self.log.records[known..];
        records.iter().for_each(|record| self.session.apply(record));
        let keys = |turn: Option<&TurnId>| {
            self.keys = turn.unwrap().to_string().into();
            self.keys.clone()
        };
        self.schedule.observe(&self.session, records, keys, self.now);
    }

    fn after(&mut self, seconds: u64) -> Option<Step<Rc<str>, &'static str>> {
        self.now += Duration::from_secs(seconds);
        self.schedule.step(&self.settings, self.now)
    }

    #[track_caller]
    fn starts_after(&mut self, seconds: u64) -> (Job<Rc<str>>, Wanted) {
        assert_eq!(self.due(), Some(seconds));
        let Some(Step::Start(job, wanted)) = self.after(seconds) else { panic!("nothing started") };
        (job, wanted)
    }

    fn due(&self) -> Option<u64> {
        self.schedule.time_to_step(&self.settings, self.now).map(|time| time.as_secs())
    }

    fn is_at_rest(&self) -> bool {
        self.due().is_none() && !self.schedule.is_pending()
    }

    fn answer(&self) -> EventId {
        last_answer(&self.session).unwrap()
    }

    fn demand(&mut self, asker: &'static str, model: Option<&str>) {
        let job = Job { answer: self.answer(), model: model.map(str::to_owned), keys: asker.into() };
        self.schedule.demand(asker, job);
    }

    fn write_recap(&mut self) {
        let recap = json!({"for_message_id": self.answer(), "recap": "Done.", "model": "p/m"});
        self.commit(event("AssistGenerated", recap));
    }

    fn switch_off(&mut self) {
        (self.settings.recap, self.settings.suggestion) = (false, false);
    }
}

fn begin(log: &mut Log) {
    log.prompt("Go.");
    log.emit("SessionEvent", json!({"state": "turn_started"}));
}

fn turn(log: &mut Log) {
    begin(log);
    log.answer("Done.");
}

fn event(event_type: &'static str, payload: Value) -> impl FnOnce(&mut Log) {
    move |log| _ = log.add(event_type, 0, payload)
}

fn state(name: &str) -> impl FnOnce(&mut Log) {
    event("SessionEvent", json!({"state": name}))
}

/// Something that leaves an answer behind, and why there is no recap afterwards.
type Upset = (fn(&mut Log), Skip);

fn upsets() -> [Upset; 4] {
    [
        (begin, Skip::Busy),
        (|log| state("archived")(log), Skip::Archived),
        (|log| log.revert(0, true), Skip::NoAnswer),
        (|log| log.revert(0, false), Skip::NoAnswer),
    ]
}

#[test]
fn an_answer_starts_a_run_after_sixty_seconds_with_the_keys_of_its_turn() {
    let mut bench = Bench::answered();
    assert!(bench.schedule.is_pending());
    assert_eq!(bench.after(59), None);
    let job = Job { answer: "s-3".into(), model: None, keys: "s-t1".into() };
    assert_eq!(bench.starts_after(1), (job, Wanted::BOTH));
    assert!(bench.schedule.is_pending());
    assert_eq!(bench.schedule.finish(), (None, Ok("s-3".into())));
    assert!(bench.is_at_rest());
}

#[test]
fn keys_are_let_go_when_a_window_starts_its_run_or_is_cancelled() {
    let mut bench = Bench::answered();
    assert_eq!(Rc::strong_count(&bench.keys), 2);
    bench.commit(begin);
    assert_eq!(Rc::strong_count(&bench.keys), 1);
    assert_eq!(Rc::strong_count(&Bench::running().keys), 1);
}

#[test]
fn a_session_that_was_idle_when_it_was_loaded_arms_nothing() {
    let mut bench = Bench { schedule: Schedule::default(), ..Bench::answered() };
    bench.commit(event("SessionEvent", json!({"state": "attached", "client": "lsp"})));
    assert!(bench.is_at_rest());
}

#[test]
fn a_fork_or_an_import_arms_nothing_even_if_it_winds_up_a_turn() {
    for origin in [json!({"state": "forked", "from": "other", "at": 2}), json!({"state": "imported"})] {
        let mut bench = Bench::new();
        bench.commit(begin);
        bench.commit(|log| {
            log.emit("SessionEvent", origin);
            log.answer("Done.");
        });
        assert!(last_answer(&bench.session).is_ok() && bench.is_at_rest());
    }
}

#[test]
fn only_a_successful_turn_that_ends_in_text_arms_it() {
    for (has_text, outcome) in [(true, "failed"), (true, "interrupted"), (false, "succeeded")] {
        let mut bench = Bench::answered();
        bench.commit(|log| {
            begin(log);
            has_text.then(|| log.say("Half"));
            log.end(outcome);
        });
        assert!(bench.is_at_rest(), "{outcome}");
        assert_eq!(last_answer(&bench.session), Err(Skip::NoAnswer));
    }
}

#[test]
fn a_turn_that_a_queued_one_follows_at_once_arms_nothing() {
    let mut bench = Bench::new();
    bench.commit(|log| {
        turn(log);
        begin(log);
    });
    assert!(bench.is_at_rest());
}

#[test]
fn new_work_an_archive_or_a_revert_cancels_the_window_for_good() {
    for (upset, why) in upsets() {
        let mut bench = Bench::answered();
        bench.commit(upset);
        assert_eq!(last_answer(&bench.session), Err(why));
        bench.commit(state("unarchived"));
        assert!(bench.is_at_rest());
    }
}

#[test]
fn they_abort_a_run_and_its_result_is_not_written() {
    for (upset, _) in upsets() {
        let mut bench = Bench::running();
        bench.commit(upset);
        assert_eq!(bench.after(0), Some(Step::Abort(None, Skip::Overtaken)));
        assert_eq!(bench.schedule.finish(), (None, Err(Skip::Overtaken)));

        // Its result may come before the abort does.
        let mut bench = Bench::running();
        bench.commit(upset);
        bench.commit(state("unarchived"));
        assert_eq!(bench.schedule.finish(), (None, Err(Skip::Overtaken)));
    }
}

#[test]
fn a_reverted_session_is_armed_again_by_its_next_answer() {
    let mut bench = Bench::answered();
    bench.commit(|log| log.revert(0, true));
    bench.commit(turn);
    assert_eq!(bench.starts_after(60).0.answer, bench.answer());
}

#[test]
fn housekeeping_neither_cancels_nor_rearms_a_window_or_a_run() {
    let keep_house = |bench: &mut Bench| {
        bench.commit(|_| {});
        bench.commit(event("SessionEvent", json!({"state": "attached", "client": "lsp"})));
        bench.commit(event("SessionEvent", json!({"state": "model_chosen", "model": "p/other"})));
        bench.commit(event(
            "Checkpoint",
            json!({"snapshot_id": "c", "base_sequence": 4, "trigger": "request"}),
        ));
    };
    let mut bench = Bench::answered();
    bench.after(40);
    keep_house(&mut bench);
    bench.starts_after(20);
    keep_house(&mut bench);
    assert_eq!(bench.schedule.finish(), (None, Ok(bench.answer())));
    // That run wrote nothing, and still its answer gets no other.
    keep_house(&mut bench);
    assert!(bench.is_at_rest());
}

#[test]
fn its_own_event_arms_nothing() {
    let mut bench = Bench::running();
    bench.schedule.finish().1.unwrap();
    bench.write_recap();
    assert!(bench.is_at_rest());
}

#[test]
fn a_run_is_aborted_after_two_minutes() {
    let mut bench = Bench::running();
    assert_eq!((bench.after(119), bench.due()), (None, Some(1)));
    assert_eq!(bench.after(1), Some(Step::Abort(None, Skip::TimedOut)));
    assert!(bench.schedule.finish().1.is_err() && bench.is_at_rest());
}

fn expired_behind_an_older_run() -> Bench {
    let mut bench = Bench::running();
    bench.commit(turn);
    assert_eq!(bench.after(0), Some(Step::Abort(None, Skip::Overtaken)));
    assert_eq!((bench.after(61), bench.due()), (None, None));
    bench
}

#[test]
fn a_window_that_expires_during_an_older_run_waits_for_it() {
    let mut bench = expired_behind_an_older_run();
    assert!(bench.schedule.finish().1.is_err());
    assert_eq!(bench.starts_after(0).0.answer, bench.answer());
}

#[test]
fn a_window_that_waits_can_be_cancelled_too() {
    let mut bench = expired_behind_an_older_run();
    bench.commit(begin);
    assert!(bench.schedule.finish().1.is_err() && bench.is_at_rest());
}

#[test]
fn a_changed_idle_time_counts_from_the_answer() {
    let mut bench = Bench::answered();
    bench.after(30);
    bench.settings.idle = Duration::from_secs(100);
    assert_eq!(bench.due(), Some(70));
    bench.settings.idle = Duration::from_secs(10);
    bench.starts_after(0);
}

#[test]
fn a_run_asks_for_what_is_switched_on_when_it_starts() {
    let mut bench = Bench::answered();
    bench.settings.suggestion = false;
    assert_eq!(bench.starts_after(60).1, RECAP_ONLY);
}

#[test]
fn switching_both_off_ends_the_window_but_a_request_still_gets_a_recap() {
    let mut bench = Bench::answered();
    bench.demand("first", None);
    bench.starts_after(0);
    bench.demand("second", None);
    bench.switch_off();
    assert_eq!(bench.after(0), Some(Step::Drop(None, Skip::SwitchedOff)));
    assert_eq!(bench.after(0), None);
    assert_eq!(bench.schedule.finish(), (Some("first"), Ok(bench.answer())));
    assert_eq!(bench.starts_after(0).1, RECAP_ONLY);
}

#[test]
fn switching_both_off_ends_a_run_that_nobody_asked_for() {
    let mut bench = Bench::running();
    bench.switch_off();
    assert_eq!(bench.after(0), Some(Step::Abort(None, Skip::SwitchedOff)));
    assert!(bench.schedule.finish().1.is_err() && bench.is_at_rest());
}

#[test]
fn a_field_is_written_only_if_it_was_asked_for_and_is_still_on() {
    let fields = |asked, enabled| Advice { recap: "R".into(), suggestion: "".into() }.fields(asked, enabled);
    assert_eq!(fields(Wanted::BOTH, Wanted::BOTH), Ok((Some("R".into()), Some("".into()))));
    assert_eq!(fields(Wanted::BOTH, RECAP_ONLY), Ok((Some("R".into()), None)));
    assert_eq!(fields(SUGGESTION_ONLY, Wanted::BOTH), Ok((None, Some("".into()))));
    assert_eq!(fields(RECAP_ONLY, SUGGESTION_ONLY), Err(Skip::Unusable));
    assert_eq!(fields(Wanted::BOTH, Wanted { recap: false, suggestion: false }), Err(Skip::SwitchedOff));
}

#[test]
fn a_request_runs_at_once_and_only_its_success_ends_the_window() {
    let mut bench = Bench::answered();
    bench.demand("asker", Some("p/m"));
    let job = Job { answer: bench.answer(), model: Some("p/m".into()), keys: "asker".into() };
    assert_eq!(bench.starts_after(0).0, job);
    assert_eq!(bench.schedule.finish(), (Some("asker"), Ok(bench.answer())));
    assert_eq!(bench.due(), Some(60));
    bench.write_recap();
    assert!(bench.is_at_rest());
}

#[test]
fn a_request_shares_an_automatic_run_unless_it_names_a_model() {
    let mut bench = Bench::running();
    bench.demand("particular", Some("p/m"));
    bench.demand("plain", None);
    assert_eq!(bench.after(0), None);
    assert_eq!(bench.schedule.finish().0, Some("plain"));
    bench.starts_after(0);
    assert_eq!(bench.schedule.finish().0, Some("particular"));
}

#[test]
fn a_request_does_not_share_a_run_for_an_older_answer() {
    let mut bench = expired_behind_an_older_run();
    bench.demand("asker", None);
    assert_eq!(bench.schedule.finish().0, None);
    assert_eq!(&*bench.starts_after(0).0.keys, "asker");
}

#[test]
fn new_work_refuses_every_request() {
    let mut bench = Bench::running();
    bench.demand("first", None);
    bench.demand("second", None);
    bench.commit(begin);
    assert_eq!(bench.after(0), Some(Step::Drop(Some("second"), Skip::Overtaken)));
    assert_eq!(bench.after(0), Some(Step::Abort(Some("first"), Skip::Overtaken)));
    assert_eq!(bench.schedule.askers().count(), 0);
}

fn begin_compaction(log: &mut Log) {
    log.turn = log.last().0 + 1;
    log.emit("CompactionRequested", json!({}));
    log.emit("SessionEvent", json!({"state": "turn_started"}));
}

#[test]
fn a_compaction_only_sets_a_recap_aside_however_it_ends() {
    for outcome in ["succeeded", "failed", "interrupted"] {
        let mut bench = Bench::answered();
        bench.write_recap();
        let recap = bench.session.assist().unwrap();
        bench.commit(begin_compaction);
        assert_eq!(bench.session.assist(), None);
        bench.commit(|log| _ = log.end(outcome));
        assert_eq!(bench.session.assist(), Some(recap));
        assert!(bench.is_at_rest());
    }
}

#[test]
fn a_compaction_starts_the_wait_again_unless_the_answer_has_had_its_run() {
    let mut bench = Bench::answered();
    let answer = bench.answer();
    assert_eq!(bench.after(59), None);
    bench.commit(begin_compaction);
    assert!(bench.is_at_rest());
    bench.commit(|log| _ = log.end("succeeded"));
    assert_eq!(bench.starts_after(60).0.answer, answer);
    assert_eq!(bench.schedule.finish(), (None, Ok(answer)));
    bench.commit(begin_compaction);
    bench.commit(|log| _ = log.end("succeeded"));
    assert!(bench.is_at_rest());
}

#[test]
fn a_compaction_brings_back_no_answer_from_before_a_failed_turn() {
    let mut bench = Bench::answered();
    for (begin, outcome) in [(begin as fn(&mut Log), "failed"), (begin_compaction, "succeeded")] {
        bench.commit(begin);
        bench.commit(|log| _ = log.end(outcome));
    }
    assert_eq!(last_answer(&bench.session), Err(Skip::NoAnswer));
}
