//! Real build tools, with no setting of their own.

use std::path::Path;

use super::run;
use crate::harness::{Project, assert_contains};

#[test]
fn cargo_test_works_from_a_folder_below_the_top_with_no_cache_yet() {
    let project = Project::sandboxed();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    project.write("backend/Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2021\"\n");
    project.write("backend/src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }");
    assert_contains(run(&project, "cd backend && cargo test && mkdir -p ~/.cargo/registry").ok(), "1 passed");
    assert!(!project.scratch().join("user/.cargo").exists());
}

#[test]
fn npm_test_works_and_an_install_from_a_server_of_the_users_says_what_to_ask_for() {
    let project = Project::sandboxed();
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("a.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))");
    assert_contains(run(&project, "npm test").ok(), "pass 1");
    let install = format!("npm install --fetch-retries 0 --registry {} sample", project.model.base_url());
    assert_contains(&run(&project, &install).output, "ask with `network: true`");
}

#[test]
fn pytest_works() {
    let project = Project::sandboxed();
    let test = "import multiprocessing\ndef test_writes(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'a').touch()\n";
    project.write("test_a.py", test);
    assert_contains(run(&project, "/usr/bin/python3 -m pytest").ok(), "1 passed");
}
