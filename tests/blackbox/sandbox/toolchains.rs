//! Real build tools, with no setting of their own.

use std::path::Path;

use super::{assert_refused, run};
use crate::harness::{Project, assert_contains};

#[test]
fn cargo_test_works_and_only_cargos_caches_are_open() {
    let project = Project::sandboxed();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    project.write("Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2021\"\n");
    project.write("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }");
    assert_contains(run(&project, "cargo test && touch ~/.cargo/registry/fetched").ok(), "1 passed");
    assert_refused(&project, &["touch ~/.cargo/config.toml", "mkdir ~/.cargo/bin"]);
}

#[test]
fn npm_test_works_and_an_install_with_no_network_says_what_to_ask_for() {
    let project = Project::sandboxed();
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("a.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))");
    assert_contains(run(&project, "npm test").ok(), "pass 1");
    // With npm's own retries, this would outlast the test's patience.
    let install = format!("npm install --registry {} sample", project.model.base_url());
    assert_contains(&run(&project, &install).output, "ask with `network: true`");
}

#[test]
fn pytest_works() {
    let project = Project::sandboxed();
    let test = "import multiprocessing\ndef test_writes(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'a').touch()\n";
    project.write("test_a.py", test);
    assert_contains(run(&project, "/usr/bin/python3 -m pytest").ok(), "1 passed");
}
