use std::cell::Cell;

use serde_json::json;
use sidekeep_engine::History;
use sidekeep_protocol::{Record, Sequence};

use super::log::Log;
use crate::{Latest, Recent, Skip, read};

impl Log {
    fn read(&self) -> Result<Recent, Skip> {
        read(&self.records[..], self.last()).unwrap()
    }

    fn outline(&self) -> Vec<String> {
        let exchanges = self.read().unwrap().exchanges.into_iter().map(|exchange| {
            let said: Vec<_> = exchange.said.into_iter().map(|said| said.text).collect();
            let mark = if exchange.is_finished { "" } else { " (unfinished)" };
            format!("{} > {}{mark}", said.join(" + "), exchange.answer)
        });
        exchanges.collect()
    }
}

enum Fault {
    None,
    Fails,
    Repeats,
}

struct Watched<'a> {
    log: &'a Log,
    fault: Fault,
    pages: Cell<usize>,
}

impl Watched<'_> {
    fn read(log: &Log, fault: Fault) -> (Result<Result<Recent, Skip>, &'static str>, usize) {
        let watched = Watched { log, fault, pages: Cell::new(0) };
        (read(&watched, log.last()), watched.pages.get())
    }
}

impl History for Watched<'_> {
    type Error = &'static str;

    fn each(&self, _: Sequence, _: Sequence, _: impl FnMut(&Record)) -> Result<(), Self::Error> {
        panic!("the history was scanned")
    }

    fn last(&self, event_type: &str, through: Sequence) -> Result<Option<Record>, Self::Error> {
        Ok(History::last(&self.log.records[..], event_type, through).unwrap())
    }
}

impl Latest for Watched<'_> {
    fn latest(&self, kinds: &[&str], through: Sequence, limit: usize) -> Result<Vec<Record>, Self::Error> {
        assert!(limit == 1 || limit == 50);
        self.pages.set(self.pages.get() + usize::from(limit == 50));
        let through = match self.fault {
            Fault::Fails if self.pages.get() > 1 => return Err("the disk failed"),
            Fault::Repeats => self.log.last(),
            _ => through,
        };
        Ok(self.log.records.latest(kinds, through, limit).unwrap())
    }
}

/// The last turn has two messages for each report, and two more.
fn after_reports(reports: usize) -> Log {
    let mut log = Log::default();
    log.talk("first", "one");
    log.prompt("second");
    (0..reports).for_each(|_| log.steer("report", "service"));
    log.answer("two");
    log
}

#[test]
fn the_last_three_turns_take_one_page_however_long_the_session() {
    let mut log = Log::default();
    for n in 1..=300 {
        log.talk(&format!("q{n}"), &format!("a{n}"));
    }
    assert_eq!(log.outline(), ["q298 > a298", "q299 > a299", "q300 > a300"]);
    assert_eq!(log.read().unwrap().answer_id.0, "s-899");
    assert_eq!(Watched::read(&log, Fault::None).1, 1);
}

#[test]
fn five_hundred_narrated_calls_do_not_hide_their_request() {
    let mut log = Log::default();
    log.prompt("port it");
    for _ in 0..500 {
        log.say("Next file.");
        log.call();
    }
    log.answer("Ported.");
    assert_eq!(log.outline(), ["port it > Ported."]);
}

#[test]
fn eight_pages_give_fewer_turns_and_then_none() {
    assert_eq!(after_reports(198).outline(), ["first > one", "second > two"]);
    assert_eq!(after_reports(199).outline(), ["second > two"]);
    assert_eq!(Watched::read(&after_reports(200), Fault::None), (Ok(Err(Skip::RequestNotFound)), 8));
}

#[test]
fn a_read_that_fails_or_makes_no_progress_gives_nothing() {
    assert_eq!(Watched::read(&after_reports(30), Fault::Fails).0, Err("the disk failed"));
    assert_eq!(Watched::read(&after_reports(30), Fault::Repeats), (Ok(Err(Skip::NoProgress)), 2));
}

#[test]
fn instructions_summaries_and_a_compactions_own_turn_are_left_out() {
    let mut log = Log::default();
    log.prompt("fix it");
    log.emit("InstructionsChanged", json!({"content": "injected"}));
    log.answer("Fixed.");
    log.turn = log.add("CompactionRequested", 5, json!({}));
    let summary = json!({"text": "summary", "through": 1});
    log.emit(
        "Compacted",
        json!({"cause": "request", "kept": [], "trimmed": [], "summary": summary, "seen": []}),
    );
    log.end("succeeded");
    assert_eq!(log.outline(), ["fix it > Fixed."]);
}

#[test]
fn synthetic_messages_and_steers_stay_in_their_human_turn() {
    let mut log = Log::default();
    log.talk("a", "1");
    log.talk("b", "2");
    log.prompt("c");
    log.steer("and d", "person");
    log.steer("a child's report", "service");
    log.say("Halfway.");
    log.end("interrupted");
    log.open(json!({"content": "Continue.", "origin": "service"}));
    log.answer("3");
    assert_eq!(log.outline(), ["a > 1", "b > 2", "c + and d > 3"]);
}

#[test]
fn an_interrupted_turn_stays_with_its_last_progress() {
    let mut log = Log::default();
    log.prompt("a");
    log.say("Looking.");
    log.emit("ReplyCut", json!({"reply_id": "r", "text": "The cause is", "reason": "interrupted"}));
    log.end("interrupted");
    log.prompt("b");
    log.end("failed");
    log.talk("c", "3");
    assert_eq!(log.outline(), ["a > The cause is (unfinished)", "b >  (unfinished)", "c > 3"]);
}

#[test]
fn a_queued_prompt_counts_from_its_delivery_and_a_dropped_one_never() {
    let mut log = Log::default();
    log.prompt("a");
    let (kept, dropped) = (log.queue("b"), log.queue("never mind"));
    log.add("SessionEvent", dropped, json!({"state": "turn_ended", "outcome": "interrupted"}));
    log.answer("1");
    log.turn = kept;
    log.deliver(kept);
    log.answer("2");
    assert_eq!(log.outline(), ["a > 1", "b > 2"]);
}

#[test]
fn only_a_complete_successful_answer_with_text_is_recapped() {
    let endings: [fn(&mut Log); 4] = [
        |_| {},
        |log| _ = log.end("failed"),
        |log| _ = log.end("interrupted"),
        |log| {
            log.call();
            log.emit("ModelReply", json!({"reply_id": "r", "request_hash": "h", "finish": "stop"}));
            log.end("succeeded");
        },
    ];
    for end in endings {
        let mut log = Log::default();
        log.talk("a", "1");
        log.prompt("b");
        log.say("Looking.");
        end(&mut log);
        assert_eq!(log.read(), Err(Skip::NoAnswer));
    }
    assert_eq!(Log::default().read(), Err(Skip::NoAnswer));
}

#[test]
fn what_a_revert_took_back_is_left_out() {
    let mut log = Log::default();
    log.talk("a", "1");
    log.prompt("b");
    let midway = log.say("Looking.");
    log.answer("taken back");
    log.talk("taken back", "taken back");
    log.revert(midway, true);
    log.talk("c", "3");
    log.revert(1, false);
    assert_eq!(log.outline(), ["a > 1", "b > Looking. (unfinished)", "c > 3"]);
}

#[test]
fn the_model_is_the_one_that_gave_the_last_answer() {
    let mut log = Log::default();
    log.epoch("one/big");
    log.talk("a", "1");
    log.epoch("two/big");
    log.talk("b", "2");
    log.epoch("three/big");
    assert_eq!(log.read().unwrap().answered_by.as_deref(), Some("two/big"));
}

#[test]
fn a_turn_keeps_its_first_and_last_reports_and_what_the_agent_said_before_each() {
    let mut log = Log::default();
    log.prompt("a");
    log.say("I rewrote it.");
    for n in 1..=20 {
        log.steer(&n.to_string(), "report");
        if n == 10 {
            log.say("Halfway.");
        }
    }
    log.answer("Noted.");
    let reports = log.read().unwrap().exchanges.remove(0).reports;
    let heard: Vec<_> = reports.iter().map(|heard| format!("{}{}", heard.after, heard.report)).collect();
    assert_eq!(heard, ["I rewrote it.1", "2", "3", "4", "Halfway.17", "18", "19", "20"]);
    assert_eq!(log.outline(), ["a > Noted."]);
}
