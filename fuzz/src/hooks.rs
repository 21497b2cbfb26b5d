//! What git's hooks are found to call.

#[path = "../../server/crates/sandbox/src/hook_calls.rs"]
mod hook_calls;

use std::fs;

use self::hook_calls::HookCalls;
use crate::parts;

/// The input is a hook, a `package.json` and a Makefile. A script that the hook's first line names is always followed.
pub fn check(input: &[u8]) -> bool {
    let [hook, manifest, makefile] = parts(input);
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir_all(root.join(".git/hooks")).unwrap();
    let hooks = [root.join(".git/hooks/pre-commit")];
    fs::write(&hooks[0], format!("./check.sh\n{hook}")).unwrap();
    fs::write(root.join("package.json"), manifest).unwrap();
    fs::write(root.join("Makefile"), makefile).unwrap();
    fs::write(root.join("check.sh"), "").unwrap();
    let before = HookCalls::of(&root, &hooks);
    fs::write(root.join("check.sh"), "true\n").unwrap();
    assert!(before.changed().contains(&root.join("check.sh")));
    true
}
