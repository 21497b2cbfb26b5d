//! Projects whose commands run in the sandbox, and their processes as seen from outside it.

use std::sync::LazyLock;

use serde_json::Value;

use super::inspect::arguments;
use super::{Project, parent_of};

/// Makes two tests of each function, which takes its project.
macro_rules! with_and_without_the_sandbox {
    ($($test:ident),* $(,)?) => {
        mod sandboxed {
            $(#[test] fn $test() { super::$test(crate::harness::Project::sandboxed()) })*
        }
        mod unsandboxed {
            $(#[test] fn $test() { super::$test(crate::harness::Project::new()) })*
        }
    };
}
pub(crate) use with_and_without_the_sandbox;

impl Project {
    /// Like [`Project::new`], but with the sandbox.
    #[track_caller]
    pub fn sandboxed() -> Self {
        let project = Self::new();
        project.use_the_sandbox();
        project
    }

    /// Fails where none works, or a test could pass without one.
    #[track_caller]
    pub fn use_the_sandbox(&self) {
        static FINDING: LazyLock<Value> = LazyLock::new(doctors_finding_on_the_sandbox);
        let found = FINDING["message"].as_str().unwrap_or_default();
        assert!(found.starts_with("commands run in "), "this test needs the sandbox, but {found}");
        self.unset("sandbox.enabled");
        self.set("sandbox.writable", vec![self.latches().to_str().unwrap()]);
    }

    /// The ids of the project's living processes that run `program`.
    pub fn running(&self, program: &str) -> Vec<u32> {
        let runs_it = |pid: &u32| arguments(*pid).split(' ').next() == Some(program);
        self.processes().into_iter().filter(runs_it).collect()
    }
}

fn doctors_finding_on_the_sandbox() -> Value {
    let project = Project::new();
    project.unset("sandbox.enabled");
    project.model.intercept(|_| Some(super::Reply::http(200, r#"{"data": [{"id": "scripted"}]}"#)));
    let report = project.run(&["doctor", "--json"]).json();
    report["checks"].as_array().unwrap().iter().find(|found| found["check"] == "sandbox").unwrap().clone()
}

#[track_caller]
pub fn runner_of(pid: u32) -> u32 {
    let mut ancestors = std::iter::successors(Some(pid), |pid| parent_of(*pid));
    ancestors.find(|pid| arguments(*pid).starts_with("sidekeep __runner")).expect("it has no runner")
}
