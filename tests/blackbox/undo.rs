//! `diff` and `revert`, through `sidekeep rpc`.

mod commands;
mod conversation;
mod diffs;
mod editing;
mod edits;
mod faults;
mod git;
mod leaving;
mod merging;
mod trees;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::{Value, json};

use crate::harness::{Project, Rpc};

type Call = (&'static str, Value);

const NONE: [&str; 0] = [];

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

    /// Runs a turn whose calls must all succeed, and gives the sequence from before it.
    #[track_caller]
    fn turn<const N: usize>(&mut self, calls: [Call; N]) -> u64 {
        let before = self.sequence();
        for result in self.project.run_tools_in(&mut self.rpc, &self.session, calls) {
            result.ok();
        }
        before
    }

    fn sequence(&mut self) -> u64 {
        self.call("state", json!({}))["sequence"].as_u64().unwrap()
    }

    fn journal(&mut self) -> Vec<Value> {
        self.rpc.journal(&self.session)
    }

    #[track_caller]
    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = json!(self.session);
        self.rpc.call(method, params)
    }

    #[track_caller]
    fn revert(&mut self, to: u64) -> Restoration {
        self.revert_with(to, json!({}))
    }

    #[track_caller]
    fn revert_commands(&mut self, to: u64) -> Restoration {
        self.revert_with(to, json!({"includeCommands": true}))
    }

    /// Leaves the uncertain files.
    #[track_caller]
    fn revert_the_rest(&mut self, to: u64) -> Restoration {
        self.revert_with(to, json!({"includeCommands": false}))
    }

    #[track_caller]
    fn revert_with(&mut self, to: u64, mut options: Value) -> Restoration {
        options["toSequence"] = json!(to);
        let answer = self.call("revert", options);
        let list = |name: &str| serde_json::from_value::<Option<Vec<String>>>(answer[name].clone()).unwrap();
        Restoration {
            restored: list("restored").unwrap(),
            merged: list("merged").unwrap_or_default(),
            git: list("git").unwrap_or_default(),
            conflicts: list("conflicts").unwrap(),
            uncertain: list("uncertain").unwrap(),
            warnings: list("warnings").unwrap_or_default().join("\n"),
            undo: answer["undoSequence"].as_u64(),
        }
    }
}

#[derive(Debug, PartialEq)]
struct Restoration {
    restored: Vec<String>,
    merged: Vec<String>,
    git: Vec<String>,
    conflicts: Vec<String>,
    uncertain: Vec<String>,
    warnings: String,
    undo: Option<u64>,
}

impl Restoration {
    /// Asserts that it restored these, and had nothing else to report.
    #[track_caller]
    fn cleanly<const N: usize>(self, restored: [&str; N]) -> Self {
        assert_eq!(self.restored, restored, "{self:?}");
        assert!(
            self.conflicts.is_empty() && self.uncertain.is_empty() && self.warnings.is_empty(),
            "{self:?}"
        );
        self
    }
}

fn write(path: &str, content: &str) -> Call {
    ("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Call {
    ("edit", json!({"path": path, "old": old, "new": new}))
}

fn shell(command: &str) -> Call {
    ("shell", json!({"command": command}))
}

/// Its commands run outside the sandbox, so what they change is found by comparing.
fn project_with<const N: usize>(files: [(&str, &str); N]) -> Project {
    let project = Project::new();
    files.into_iter().for_each(|(path, content)| project.write(path, content));
    project
}

fn recorded_project<const N: usize>(files: [(&str, &str); N]) -> Project {
    let project = Project::sandboxed();
    files.into_iter().for_each(|(path, content)| project.write(path, content));
    project
}

/// Runs shell code as the person would, and gives its output.
#[track_caller]
fn sh(project: &Project, code: &str) -> String {
    let ran = project.program("bash").args(["-ec", code]).output().unwrap();
    let [output, errors] =
        [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(ran.status.success(), "{code}: {output}{errors}");
    output
}

fn mode(project: &Project, path: &str) -> u32 {
    project.path(path).metadata().unwrap().mode() & 0o7777
}

fn set_mode(project: &Project, path: &str, mode: u32) {
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(mode)).unwrap();
}

/// The bytes in the store of versions.
fn stored(project: &Project) -> u64 {
    project.store().versions().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

/// Text that is the same for the same `seed`, and that compression hardly shortens.
fn noise(seed: u64, length: usize) -> String {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let states = std::iter::successors(Some(seed), next).skip(2);
    states.take(length).map(|state| char::from(b'!' + ((state >> 33) % 94) as u8)).collect()
}
