//! The promises that no kill may break.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;
use sidekeep_host::os::BackEnds;

use super::client::Heard;
use super::workload::{self, BULK, DENIED_HOST, FOLDERS, Files, Hosts, LEDGER, LINKED, TURNS};
use crate::harness::{Project, kind, payloads, sequences, tool_results, wait_until};

#[derive(Clone, Copy)]
pub enum Check {
    Events,
    Commands,
    Requests,
    Files,
    Turns,
    Processes,
    Reverts,
    Waits,
    Hosts,
}

impl Check {
    fn name(self) -> &'static str {
        match self {
            Self::Events => "no acknowledged event is lost or doubled",
            Self::Commands => "no command runs twice",
            Self::Requests => "no request is malformed",
            Self::Files => "no file is torn",
            Self::Turns => "every turn ends",
            Self::Processes => "no process is left",
            Self::Reverts => "a revert is whole",
            Self::Waits => "a wait is kept",
            Self::Hosts => "a host follows its answer",
        }
    }
}

/// One fault can break several promises, so a failed check does not keep the others from running.
#[derive(Default)]
pub struct Verdict(RefCell<Vec<String>>);

impl Verdict {
    /// Says whether `assertions` held.
    pub fn judge(&self, check: Check, assertions: impl FnOnce()) -> bool {
        let Err(panic) = catch_unwind(AssertUnwindSafe(assertions)) else { return true };
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        self.0.borrow_mut().push(format!("FAILED \"{}\": {:.2000}", check.name(), cause.unwrap_or_default()));
        false
    }

    pub fn outcome(&self) -> Result<(), String> {
        let failures = self.0.borrow();
        if failures.is_empty() { Ok(()) } else { Err(failures.join("\n")) }
    }
}

/// `journals` are in the order of `heard.events`.
pub fn what_was_heard_is_stored(heard: &Heard, journals: &[Vec<Value>]) {
    for ((_, events), journal) in heard.events.iter().zip(journals) {
        assert!(sequences(journal).into_iter().eq(1..=journal.len() as u64), "the journal has a gap");
        for (place, event) in events.iter().enumerate() {
            let stored = journal.get(place).unwrap_or(&Value::Null);
            assert!(event == stored, "the client heard {event}\nwhere the journal has {stored}");
        }
        let calls: Vec<_> = tool_results(journal).into_iter().map(|result| result.call_id).collect();
        assert_eq!(repeated(&calls), None, "a call has two results");
    }
    let inputs = payloads(&journals[0], "UserInput");
    assert_eq!(repeated(inputs.iter().map(|input| input["content"].as_str())), None, "an input came twice");
    for request in &heard.requests {
        let (method, results) = (&request.method, &request.results);
        let Some(result) = results.first() else { continue };
        assert!(results.iter().all(|again| again == result), "one {method} had the results {results:?}");
        let stored = journals[0].iter().find(|event| event["sequence"] == result["sequence"]);
        let is_stored = match method.as_str() {
            "prompt" => stored.is_some_and(|event| event["payload"]["content"] == request.params["text"]),
            "compact" => stored.is_some_and(|event| kind(event) == "CompactionRequested"),
            _ => true,
        };
        assert!(is_stored, "a {method} was accepted as {result}, but the journal has {stored:?}");
    }
}

pub fn no_command_ran_twice(project: &Project) {
    assert_eq!(repeated(workload::commands_that_ran(project)), None, "it is in the log twice");
}

pub fn requests_make_sense(project: &Project) {
    for request in project.model.requests() {
        assert_ne!(request.last_role(), "assistant", "request {} asks nothing", request.number);
        assert_eq!(repeated(workload::steps(&request)), None, "request {} has a reply twice", request.number);
    }
}

pub fn is_a_version(what: &str, text: &str) {
    let is_whole = (0..=TURNS).any(|turns| text == workload::ledger(turns));
    assert!(is_whole, "{what} is no version that was written: {} bytes, from {text:.60?}", text.len());
}

/// At any moment.
pub fn files_are_whole(project: &Project) {
    is_a_version(LEDGER, &project.read(LEDGER));
    for (path, content) in notes().filter(|(path, _)| project.exists(path)) {
        assert!(project.read(&path) == content, "{path} is half written");
    }
}

/// An overwrite in place is finished by a process that outlives the service, so it is whole only in the end.
pub fn files_are_whole_at_rest(project: &Project) {
    files_are_whole(project);
    is_a_version(LINKED, &project.read(LINKED));
}

/// A sandbox keeps placeholders in the workspace while its command runs.
pub fn no_file_is_left_behind(project: &Project) {
    let names = [LEDGER, LINKED, BULK].into_iter().chain(FOLDERS).map(str::to_owned);
    let names = names.chain(FOLDERS.map(workload::command_log)).chain(notes().map(|(path, _)| path));
    let known: BTreeSet<_> = names.map(|name| project.path(name)).collect();
    for folder in FOLDERS.into_iter().chain([""]) {
        for path in fs::read_dir(project.path(folder)).unwrap().map(|entry| entry.unwrap().path()) {
            assert!(known.contains(&path), "{} was left behind", path.display());
        }
    }
}

/// Runners are never killed here, so each turn must end as it would have with no kill.
pub fn all_work_is_done(project: &Project, journals: &[Vec<Value>]) {
    for journal in journals {
        let ends = payloads(journal, "turn_ended");
        assert_eq!(ends.len(), payloads(journal, "turn_started").len());
        assert!(ends.iter().all(|end| end["outcome"] == "succeeded"), "the turns ended as {ends:?}");
        for result in tool_results(journal) {
            result.ok();
        }
    }
    let reports = payloads(&journals[0], "UserInput").into_iter().filter(|input| input["origin"] == "report");
    assert_eq!(reports.count(), TURNS as usize, "each child reports once");
    assert!(!payloads(&journals[0], "Compacted").is_empty(), "nothing was compacted");
    assert_eq!(workload::commands_that_ran(project), workload::all_commands(), "the commands that ran");
    assert!(notes().all(|(path, _)| project.exists(path)), "a file was never written");
    for path in [LEDGER, LINKED] {
        assert!(project.read(path) == workload::ledger(TURNS), "{path} lacks an edit");
    }
}

pub fn files_are_back(project: &Project, expected: &Files, result: &Value) {
    let found = workload::files(project);
    let differing: BTreeSet<_> =
        expected.keys().chain(found.keys()).filter(|path| expected.get(*path) != found.get(*path)).collect();
    assert!(differing.is_empty(), "{} files are not back, such as {:?}", differing.len(), differing.first());
    assert!(result["conflicts"] == Value::Array(Vec::new()) && result["incomplete"] != true, "{result}");
}

pub fn each_revert_is_recorded_once(root: &[Value]) {
    let steps: Vec<_> =
        root.iter().map(kind).filter(|kind| ["Reverted", "FilesRestored"].contains(kind)).collect();
    assert_eq!(steps, ["Reverted", "FilesRestored"].repeat(2));
}

pub fn waits_are_kept(root: &[Value]) {
    let delay = root.iter().position(|event| kind(event) == "delayed").expect("the turn never waited");
    // A person who resumes a paused turn wants it tried at once.
    let is_next = |event: &&Value| match kind(event) {
        "resumed" | "retrying" | "ModelReply" => {
            kind(event) != "resumed" || was_paused(&root[delay..], event)
        }
        _ => false,
    };
    let next = root[delay..].iter().find(is_next).unwrap();
    let (due, time) =
        (root[delay]["payload"]["retry_at"].as_u64().unwrap(), next["timestamp"].as_u64().unwrap());
    assert!(time >= due || kind(next) == "resumed", "the provider was asked {} ms too soon", due - time);

    let results = tool_results(root);
    let waited =
        results.iter().find(|result| result.tool_name == "background").expect("no command was awaited");
    assert!(waited.output.contains("ready now"), "a wait for a command ended with {waited:?}");
}

fn was_paused(events: &[Value], until: &Value) -> bool {
    events.iter().take_while(|event| *event != until).any(|event| kind(event) == "paused")
}

/// Each host is asked about once. One that is allowed is reached once, and one that is denied never.
pub fn hosts_follow_their_answers(hosts: &Hosts, root: &[Value]) {
    let questions = payloads(root, "ApprovalRequested");
    let summaries = questions.iter().map(|question| question["summary"].as_str().unwrap());
    let (asked, others): (Vec<_>, Vec<_>) = summaries.partition(|summary| summary.starts_with("Connect to "));
    // With the portable back ends, each of the two commands in the background asks too.
    assert_eq!(others.len(), if BackEnds::current() == BackEnds::Portable { 2 } else { 0 }, "{others:?}");
    let wanted: Vec<_> = (1..=TURNS).flat_map(workload::hosts).collect();
    assert_eq!(asked, wanted.iter().map(|host| format!("Connect to {host}")).collect::<Vec<_>>());
    let allowed: Vec<_> = wanted.into_iter().filter(|host| host != DENIED_HOST).collect();
    assert_eq!(hosts.reached(), allowed, "the hosts that were reached");
}

pub fn no_process_is_left(project: &Project) {
    let describe = |pid| Some(fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?.replace('\0', " "));
    let waited =
        catch_unwind(AssertUnwindSafe(|| wait_until("their end", || project.processes().is_empty())));
    let left: Vec<_> = project.processes().into_iter().filter_map(describe).collect();
    assert!(waited.is_ok(), "these still run: {left:?}");
}

fn notes() -> impl Iterator<Item = (String, String)> {
    (1..=TURNS).flat_map(|turn| FOLDERS.map(|folder| workload::note(folder, turn)))
}

fn repeated<T: Ord>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().find_map(|item| seen.replace(item))
}
