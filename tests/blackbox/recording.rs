//! What a command changes is known, and what it replaces is kept.

mod accidents;
mod background;
mod comparing;
mod entangled;
mod losses;
mod operations;
mod others;
mod pictures;
mod random;
mod room;
mod worktrees;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sidekeep_protocol::facts::{Changes, PathChange};
use sidekeep_undo::Versions;

use crate::harness::{Project, Reply, Rpc, ToolResult, payloads};

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55";

/// Makes two tests of each function, which takes a project whose commands are recorded or compared.
macro_rules! with_each_back_end {
    ($($test:ident),* $(,)?) => {
        mod recorded {
            $(#[test] fn $test() { super::$test(crate::harness::Project::sandboxed()) })*
        }
        mod compared {
            $(#[test] fn $test() { super::$test(crate::recording::comparing_project()) })*
        }
    };
}
use with_each_back_end;

fn comparing_project() -> Project {
    let project = Project::sandboxed();
    project.set("sandbox.record", false);
    project
}

/// One session, and a client of it.
struct Agent<'a> {
    project: &'a Project,
    rpc: Rpc,
    session: String,
}

impl<'a> Agent<'a> {
    fn new(project: &'a Project) -> Self {
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        Self { project, rpc, session }
    }

    /// Runs a turn with one command, which must succeed. It gives the sequence from before the turn.
    #[track_caller]
    fn run(&mut self, command: &str) -> u64 {
        let before = self.sequence();
        self.call_tool("shell", json!({"command": format!("set -e; {command}")})).ok();
        before
    }

    #[track_caller]
    fn call_tool(&mut self, name: &str, arguments: Value) -> ToolResult {
        let [result] = self.project.run_tools_in(&mut self.rpc, &self.session, [(name, arguments)]);
        result
    }

    /// Starts a turn with these commands, and gives the sequence from before it.
    fn begin<const N: usize>(&mut self, commands: [&str; N]) -> u64 {
        let before = self.sequence();
        self.project.model.script(commands.map(Reply::shell));
        self.project.model.script([Reply::text("Done.")]);
        self.rpc.prompt(&self.session, "Go.");
        before
    }

    #[track_caller]
    fn finish(&mut self) {
        self.rpc.answer(&self.session);
    }

    fn sequence(&mut self) -> u64 {
        self.rpc.sequence(&self.session)
    }

    #[track_caller]
    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = json!(self.session);
        self.rpc.call(method, params)
    }

    fn last_result(&mut self) -> Value {
        (*payloads(&self.rpc.journal(&self.session), "ToolResult").last().unwrap()).clone()
    }

    fn last_changes(&mut self) -> Changes {
        serde_json::from_value::<Option<Changes>>(self.last_result()["changes"].take())
            .unwrap()
            .unwrap_or_default()
    }

    /// Every change of the last call, also those that its event has no room for.
    fn listed(&mut self) -> Vec<PathChange> {
        let mut listed = Vec::new();
        versions(self.project).each_change(&self.last_changes(), |change| listed.push(change)).unwrap();
        listed
    }

    fn listed_paths(&mut self) -> Vec<String> {
        self.listed().into_iter().map(|change| change.path).collect()
    }

    /// Each file of the session's diff, as `status path`.
    fn diff(&mut self) -> Vec<String> {
        let files = self.call("diff", json!({}))["files"].take();
        let describe =
            |file: &Value| format!("{} {}", file["status"].as_str().unwrap(), file["path"].as_str().unwrap());
        files.as_array().unwrap().iter().map(describe).collect()
    }

    /// A revert that must leave nothing undone. It gives the sequence that undoes it.
    #[track_caller]
    fn revert(&mut self, to: u64) -> u64 {
        // Recorded changes need no such consent, so it is given only where a comparison has found some.
        let is_compared = self
            .rpc
            .journal(&self.session)
            .iter()
            .any(|event| event["payload"]["changes"]["uncertain"] == true);
        let answer = self.call("revert", json!({"toSequence": to, "includeCommands": is_compared}));
        assert!(answer["conflicts"] == json!([]) && answer["uncertain"] == json!([]), "{answer}");
        answer["undoSequence"].as_u64().unwrap()
    }
}

fn versions(project: &Project) -> Versions {
    Versions::new(project.store().versions())
}

/// Runs shell code as the person would, outside any session, and gives its output.
#[track_caller]
fn by_hand(project: &Project, code: &str) -> String {
    let ran = project.program("bash").args(["-e", "-c", code]).output().unwrap();
    assert!(ran.status.success(), "{code}: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).into_owned()
}

/// Every path under `root`, relative to it. No link is followed.
fn paths_under(root: &Path) -> Vec<PathBuf> {
    let (mut paths, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir().unwrap().map(Result::unwrap) {
            paths.push(folder.join(entry.file_name()));
            folders.extend(entry.file_type().unwrap().is_dir().then(|| folder.join(entry.file_name())));
        }
    }
    paths
}
