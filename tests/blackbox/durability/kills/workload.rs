//! What the model does in each turn, and what that leaves in the workspace.
//!
//! The model remembers nothing: it takes the step after the last one that a request shows. So a step that the
//! journal loses is done again, and shows in the files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::harness::{Latch, Project, Reply, Request, brief, done_report};
use crate::network::web::Web;

pub const TURNS: u32 = 3;
/// In this turn the provider is busy until the client has heard so, and the model waits for a command.
pub const TURN_WITH_A_WAIT: u32 = 2;
pub const DENIED_HOST: &str = "denied.test";
/// The last turn fills this folder, so that a revert takes long enough to be killed.
pub const BULK: &str = "bulk";

/// Each turn edits it, by a rename.
pub const LEDGER: &str = "ledger.txt";
/// The same, but it has a second name, so it is overwritten in place.
pub const LINKED: &str = "linked.txt";
/// The root's and the children's. Each holds what they wrote, and a log of the commands that they ran.
pub const FOLDERS: [&str; 2] = ["root", "child"];

pub fn prepare(project: &Project, has_hosts: bool) {
    project.write(format!("{BULK}/0"), "");
    project.write(LEDGER, ledger(0));
    project.write(LINKED, ledger(0));
    fs::hard_link(project.path(LINKED), project.scratch().join(LINKED)).unwrap();
    FOLDERS.into_iter().for_each(|folder| project.write(command_log(folder), ""));
    project.set("providers.test.models.scripted.context_window", 7000);
    project.assist_after("1ms");
    let stage = Stage { has_hosts, has_been_busy: AtomicBool::new(false), latch: project.latch() };
    project.model.respond_with(move |request| respond(request, &stage));
}

/// What lies around the model.
struct Stage {
    has_hosts: bool,
    has_been_busy: AtomicBool,
    /// Holds the awaited command until the model waits for it.
    latch: Latch,
}

/// The hosts that commands try, behind a proxy of the test's own.
pub struct Hosts(Web);

impl Hosts {
    pub fn prepare(project: &Project) -> Self {
        let web = Web::start();
        project.unset("permissions.shell");
        project.set_env("http_proxy", web.url());
        Self(web)
    }

    pub fn reached(&self) -> Vec<String> {
        let host = |request: &String| request.split('/').nth(2).unwrap().to_owned();
        self.0.requests().iter().map(host).collect()
    }
}

/// Those that a turn tries, in order.
pub fn hosts(turn: u32) -> Vec<String> {
    match turn {
        TURN_WITH_A_WAIT => Vec::new(),
        TURNS => vec![DENIED_HOST.to_owned(), "last.test".to_owned()],
        _ => vec![format!("host{turn}.test")],
    }
}

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// All that the turns write.
pub fn files(project: &Project) -> Files {
    let folders =
        FOLDERS.into_iter().chain([BULK]).flat_map(|folder| fs::read_dir(project.path(folder)).unwrap());
    let paths =
        folders.map(|entry| entry.unwrap().path()).chain([LEDGER, LINKED].map(|name| project.path(name)));
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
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
    let in_the_background = ["1 background", "2 awaited"].map(str::to_owned);
    let mut names: Vec<_> = (1..=TURNS).flat_map(of_turn).chain(in_the_background).collect();
    names.sort();
    names
}

/// The first line of each reply in a request, which names its task and its step.
pub fn steps(request: &Request) -> Vec<&str> {
    request.texts("assistant").into_iter().filter_map(|text| text.lines().next()).collect()
}

fn respond(request: &Request, stage: &Stage) -> Reply {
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
        _ if task == prompt(TURN_WITH_A_WAIT) && !stage.has_been_busy.swap(true, Ordering::SeqCst) => {
            Reply::error(429, "Slow down.").with_header("retry-after-ms", "600")
        }
        ("Turn", turn) => root_step(reply, request, turn.parse().unwrap(), step, stage),
        (_, turn) => child_step(reply, turn.parse().unwrap(), step),
    }
}

fn stream(first_line: &str) -> Reply {
    let more =
        |reply: Reply, _| reply.and_pause(Duration::from_millis(3)).and_text("some more words ".repeat(12));
    (0..2).fold(Reply::text(format!("{first_line}\n")), more)
}

fn root_step(reply: Reply, request: &Request, turn: u32, step: u32, stage: &Stage) -> Reply {
    let edit =
        |path| json!({ "path": path, "old": "next turn\n", "new": format!("turn {turn}\nnext turn\n") });
    let command = |name: &str, rest: &str| format!("echo {turn} {name} >> {}; {rest}", command_log("root"));
    let tried = hosts(turn).into_iter().filter(|_| stage.has_hosts);
    let mut chores: String = tried.map(|host| format!("curl -so /dev/null {host}/; ")).collect();
    chores +=
        &format!("for n in $(seq {}); do echo $n > {BULK}/$n; done", if turn == TURNS { 60 } else { 0 });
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
            .and_call("shell", json!({ "command": command("quick", &chores) })),
        5 if turn == 1 => reply
            .and_call("shell", json!({ "command": command("background", "sleep 600"), "background": true })),
        5 if turn == TURN_WITH_A_WAIT => {
            let command =
                command("awaited", &format!("{}; sleep 0.2; echo ready now", stage.latch.command()));
            reply.and_call("shell", json!({ "command": command, "background": true }))
        }
        6 if turn == TURN_WITH_A_WAIT => {
            stage.latch.open();
            let (_, rest) = request.body_text().rsplit_once("in the background as ").unwrap();
            reply.and_call("background", json!({ "id": rest.split('.').next(), "until": "ready" }))
        }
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
