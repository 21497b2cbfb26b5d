//! The limits under a memory cap: just inside one works, far past it is refused, and the service lives on.

mod counts;
mod crowds;
mod editors;
mod floods;
mod looking_back;
mod messages;
mod model;
mod requests;
mod shell;
mod tools;

use std::fs::{self, File};
use std::path::Path;

use crate::harness::{Output, Project, Reply, Running};

/// For each process: the front, the service and a runner. It counts what is mapped for writing, used or not.
const CAP: usize = 256 << 20;
/// More than any of them could hold.
const FLOOD: usize = CAP + (16 << 20);

/// A project with a running service, all of whose processes are under the cap.
struct Capped {
    project: Project,
    service: u32,
}

impl Capped {
    fn new() -> Self {
        let project = Project::new();
        project.launch_with(["prlimit", &format!("--data={CAP}"), env!("CARGO_BIN_EXE_sidekeep")]);
        project.run(&["server", "start"]).success();
        let service = project.wait_for_service();
        let limits = fs::read_to_string(format!("/proc/{service}/limits")).unwrap();
        assert!(limits.contains(&CAP.to_string()), "the service is not capped:\n{limits}");
        Self { project, service }
    }

    /// Runs `sidekeep ARGUMENTS` on the output of a shell command.
    #[track_caller]
    fn pipe(&self, source: &str, arguments: &[&str]) -> Output {
        let front = self.project.command(arguments);
        let mut shell = self.project.program("sh");
        shell
            .args(["-c", &format!(r#"{source} | "$@""#), "sh"])
            .arg(front.get_program())
            .args(front.get_args());
        Running::start(&mut shell).finish()
    }

    /// A front hides a crash, so only the process id tells.
    #[track_caller]
    fn assert_lives_on(&self) {
        self.project.model.script([Reply::text("Alive.")]);
        assert_eq!(self.project.run(&["run", "Still there?"]).success().stdout, "Alive.\n");
        assert_eq!(self.project.service_pid(), Some(self.service));
    }
}

/// Makes the file 64 GiB long, with a hole that takes no room.
fn inflate(path: impl AsRef<Path>) {
    File::options().append(true).create(true).open(path).unwrap().set_len(1 << 36).unwrap();
}

/// A JSON object with this many levels.
fn nested(levels: usize) -> String {
    format!(r#"{{"a":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1))
}
