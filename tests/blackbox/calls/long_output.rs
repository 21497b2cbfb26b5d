//! The output that a result has no room for.

use serde_json::json;

use crate::harness::{KEY, Project, assert_contains};

/// The path that a result's last note names.
fn kept_path(output: &str) -> &str {
    output.rsplit_once("with the path ").expect("the note names a path").1.trim_end_matches(".]\n")
}

#[test]
fn the_middle_of_long_output_can_be_read_and_searched_but_no_key_in_it() {
    let project = Project::sandboxed();
    project.write("key", format!("{KEY}\n"));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let command = "seq 15000; echo FAILED; cat key; seq 15000; exit 1";
    let [long, short] = project.run_tools_in(
        &mut rpc,
        &session,
        [("shell", json!({ "command": command })), ("shell", json!({ "command": "echo a" }))],
    );
    assert!(!long.output.contains("FAILED") && short.ok() == "a\n");
    let path = kept_path(&long.output);
    let [found, read, guessed] = project.run_tools_in(
        &mut rpc,
        &session,
        [
            ("grep", json!({ "pattern": "FAILED", "path": path })),
            ("read", json!({ "path": path, "offset": 15001, "limit": 2 })),
            ("grep", json!({ "pattern": KEY[..KEY.len() - 1], "path": path })),
        ],
    );
    assert_eq!(found.ok(), format!("{path}:15001:FAILED\n"));
    assert!(read.ok().starts_with("15001\tFAILED\n15002\t[redacted"), "{read:?}");
    assert_contains(read.ok(), "of 30002.");
    assert_eq!(guessed.ok(), "[No matches.]\n");
    assert_contains(project.run_tool("read", json!({ "path": path })).failure(), "is not kept");
}

#[test]
fn kept_output_is_bounded_in_size_and_in_number() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let [huge] = project.run_tools_in(&mut rpc, &session, [("shell", json!({ "command": "seq 1500000" }))]);
    let search =
        ("grep", json!({ "pattern": "were kept|^1500000$|^1400000$", "path": kept_path(huge.ok()) }));
    let [found] = project.run_tools_in(&mut rpc, &session, [search.clone()]);
    assert_contains(found.ok(), "[Of 10888896 bytes, only the first 83886");
    assert!(found.ok().ends_with(":1500000\n") && !found.ok().contains(":1400000"));

    let later: [_; 16] = std::array::from_fn(|n| ("shell", json!({ "command": format!("seq {n} 9000") })));
    project.run_tools_in(&mut rpc, &session, later);
    assert_contains(project.run_tools_in(&mut rpc, &session, [search])[0].failure(), "is not kept");
}

#[test]
fn a_background_commands_earlier_output_can_be_read() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let call = json!({ "command": "seq 20000; sleep 600", "background": true });
    project.run_tools_in(&mut rpc, &session, [("shell", call)]);
    let id = rpc.state(&session)["background"][0]["id"].take();
    let wait = json!({ "id": id, "until": "^20000$", "stop": true });
    let [look] = project.run_tools_in(&mut rpc, &session, [("background", wait)]);
    let read = json!({ "path": kept_path(look.ok()), "offset": 9000, "limit": 1 });
    assert!(project.run_tools_in(&mut rpc, &session, [("read", read)])[0].ok().starts_with("9000\t9000\n"));
}
