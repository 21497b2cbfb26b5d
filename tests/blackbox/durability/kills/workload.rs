//! What the model does in each turn, and what that leaves in the workspace.
//!
//! The model remembers nothing: it takes the step after the last one that a request shows. So a step that the
//! journal loses is done again, and shows in the files.

use std::fs::{self, File};
use std::io::Read;
use std::time::Duration;

use serde_json::json;

use crate::harness::{Project, Reply, Request, brief, done_report};

pub const TURNS: u32 = 3;

/// Each turn edits it, by a rename.
pub const LEDGER: &str = "ledger.txt";
/// The same, but it has a second name, so it is overwritten in place.
pub const LINKED: &str = "linked.txt";
/// The root's and the children's. Each holds what they wrote, and a log of the commands that they ran.
pub const FOLDERS: [&str; 2] = ["root", "child"];

pub fn prepare(project: &Project) {
    project.write(LEDGER, ledger(0));
    project.write(LINKED, ledger(0));
    fs::hard_link(project.path(LINKED), project.scratch().join(LINKED)).unwrap();
    FOLDERS.into_iter().for_each(|folder| project.write(command_log(folder), ""));
    project.set("providers.test.models.scripted.context_window", 7000);
    project.assist_after("1ms");
    project.model.respond_with(respond);
}

pub fn prompt(turn: u32) -> String {
    format!("Turn {turn}")
}

/// As it is after this many turns. The edit's new text holds its old one, so making it twice would show.
pub fn ledger(turns: u32) -> String {
    let entries = (1..=turns).map(|turn| format!("turn {turn}\n"));
    let rest = (0..2000).map(|line| format!("line {line} stays as it is\n"));
    entries.chain(["next turn\n".to_owned()]).chain(rest).collect()
}

/// The path and the content of the file that a turn creates in a folder.
pub fn note(folder: &str, turn: u32) -> (String, String) {
    (format!("{folder}/{turn}.txt"), format!("a note of turn {turn}\n").repeat(100))
}

pub fn command_log(folder: &str) -> String {
    format!("{folder}/commands.log")
}

/// Each command logs its name as it starts.
pub fn commands_that_ran(project: &Project) -> Vec<String> {
    let logs = FOLDERS.map(|folder| project.read(command_log(folder))).concat();
    let mut names: Vec<_> = logs.lines().map(str::to_owned).collect();
    names.sort();
    names
}

pub fn all_commands() -> Vec<String> {
    let of_turn = |turn| ["child", "quick", "untidy"].map(|name| format!("{turn} {name}"));
    ["1 background".to_owned()].into_iter().chain((1..=TURNS).flat_map(of_turn)).collect()
}

/// The first line of each reply in a request, which names its task and its step.
pub fn steps(request: &Request) -> Vec<&str> {
    request.texts("assistant").into_iter().filter_map(|text| text.lines().next()).collect()
}

fn respond(request: &Request) -> Reply {
    if request.json()["model"] == "small" {
        return Reply::text(json!({ "recap": "The turn is done.", "suggestion": "" }).to_string());
    }
    if request.wants_summary() {
        return stream("Notes.");
    }
    let mut first_lines = request.texts("user").into_iter().filter_map(|text| text.lines().next());
    let task = first_lines.rfind(|line| line.starts_with("Turn ") || line.starts_with("Errand ")).unwrap();
    let head = format!("{task}, step ");
    let last = steps(request).into_iter().rev().find_map(|line| line.strip_prefix(&head)?.parse().ok());
    let step = last.map_or(0, |last: u32| last + 1);
    let reply = stream(&format!("{head}{step}"));
    match task.split_once(' ').unwrap() {
        ("Turn", turn) => root_step(reply, turn.parse().unwrap(), step),
        (_, turn) => child_step(reply, turn.parse().unwrap(), step),
    }
}

fn stream(first_line: &str) -> Reply {
    let more =
        |reply: Reply, _| reply.and_pause(Duration::from_millis(3)).and_text("some more words ".repeat(12));
    (0..2).fold(Reply::text(format!("{first_line}\n")), more)
}

fn root_step(reply: Reply, turn: u32, step: u32) -> Reply {
    let edit =
        |path| json!({ "path": path, "old": "next turn\n", "new": format!("turn {turn}\nnext turn\n") });
    let command = |name, rest| format!("echo {turn} {name} >> {}; {rest}", command_log("root"));
    match step {
        0 => reply
            .and_call("read", json!({ "path": LEDGER, "limit": 80 }))
            .and_call("grep", json!({ "pattern": "next turn", "path": LINKED })),
        1 => write_a_note(reply.and_call("edit", edit(LEDGER)), "root", turn),
        2 => {
            reply.and_call("shell", json!({ "command": command("untidy", "sleep 600 & echo left running") }))
        }
        3 => reply
            .and_call("subsession_spawn", json!({ "brief": brief(&format!("Errand {turn}"), "child/**") })),
        4 => reply
            .and_call("edit", edit(LINKED))
            .and_call("shell", json!({ "command": command("quick", "true") })),
        5 if turn == 1 => reply
            .and_call("shell", json!({ "command": command("background", "sleep 600"), "background": true })),
        _ => reply,
    }
}

fn child_step(reply: Reply, turn: u32, step: u32) -> Reply {
    let command = format!("echo {turn} child >> {}; sleep 0.03", command_log("child"));
    match step {
        0 => write_a_note(reply, "child", turn).and_call("shell", json!({ "command": command })),
        _ => reply.and_call("subsession_report", done_report("Did it.")),
    }
}

fn write_a_note(reply: Reply, folder: &str, turn: u32) -> Reply {
    let (path, content) = note(folder, turn);
    reply.and_call("write", json!({ "path": path, "content": content }))
}

/// Reads half of the ledger before a turn, and the rest after it. A kill seldom falls within a write, but this
/// sees any write that a kill could tear.
pub struct SlowReader {
    file: File,
    read: Vec<u8>,
}

impl SlowReader {
    pub fn begin(project: &Project) -> Self {
        let (mut file, mut read) = (File::open(project.path(LEDGER)).unwrap(), vec![0; ledger(0).len() / 2]);
        file.read_exact(&mut read).unwrap();
        Self { file, read }
    }

    pub fn finish(mut self) -> String {
        self.file.read_to_end(&mut self.read).unwrap();
        String::from_utf8(self.read).unwrap()
    }
}
