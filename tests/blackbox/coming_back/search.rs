//! Finding words in all sessions.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, assert_contains};
use crate::secrets::files_holding;

fn found(rpc: &mut Rpc, text: &str) -> Vec<String> {
    let page = rpc.call("search", json!({"text": text}));
    let line =
        |hit: &Value| format!("{}: {}", hit["label"].as_str().unwrap(), hit["snippet"].as_str().unwrap());
    page["hits"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn prompts_replies_calls_and_output_are_found_newest_first_with_no_service() {
    let project = Project::new();
    project.write("notes.txt", "one\r\nthe parseQuasar step\r\n");
    project
        .model
        .script([Reply::shell("cat notes.txt # quasar"), Reply::text("Ein Äther-Quasar. 解析器坏了")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Find the QUASAR bug");
    rpc.answer(&session);
    drop(rpc);
    project.stop_service();

    let mut rpc = project.rpc();
    let all = [
        "Agent: Ein Äther-Quasar. 解析器坏了",
        "Output: the parseQuasar step",
        "Call: cat notes.txt # quasar",
        "You: Find the QUASAR bug",
    ];
    assert_eq!(found(&mut rpc, "quas"), all);
    for (text, hit) in [("bug quasar", 3), ("äther", 0), ("解析", 0), ("parsequasar", 1), ("notes.txt", 2)]
    {
        assert_eq!(found(&mut rpc, text), [all[hit]], "{text}");
    }
    assert_eq!(found(&mut rpc, "\"quasar bug\", find?"), [all[3]]);
    for text in ["txt.notes", "bug OR step", "\"bug* NEAR(", "析解"] {
        assert!(found(&mut rpc, text).is_empty(), "{text}");
    }
    rpc.refused("search", json!({"text": " ?! "}), "INVALID_PARAMS");
    let first = rpc.call("search", json!({"text": "quasar", "limit": 3}));
    let rest = rpc.call("search", json!({"text": "quasar", "cursor": first["cursor"]}));
    assert_eq!(
        [&rest["hits"][0]["label"], &rest["hits"][1], &rest["cursor"]],
        [&json!("You"), &Value::Null, &Value::Null]
    );

    let list = rpc.call("runCommand", json!({"text": "/search bug", "front": "neovim"}));
    let picked = rpc.call("runCommand", json!({"text": list["choices"]["options"][0]["command"]}));
    assert_eq!([&picked["sessionId"], &picked["position"]], [&json!(session), &rest["hits"][0]["position"]]);
    fs::write(project.store().folder().join("search.db"), "damaged".repeat(1000)).unwrap();
    assert_eq!(found(&mut rpc, "quasar"), all);
    assert_eq!(project.service_pid(), None);
}

#[test]
fn the_command_searches_one_workspace_or_all() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    let other = project.scratch().join("other");
    fs::create_dir(&other).unwrap();
    let other = other.to_str().unwrap();
    project.run(&["run", "Feed the wombat here"]).success();
    project.run(&["run", "Feed the wombat there", "--workspace", other]).success();
    project.run(&["server", "stop", "--workspace", other]).success();

    let here = project.run(&["session", "search", "feed", "wombat"]).success().stdout;
    assert!(here.contains("You     Feed the wombat here") && !here.contains("there"), "{here}");
    let all = project.run(&["session", "search", "wombat", "--all", "--json"]).success().json();
    assert_eq!([&all["hits"][0]["workspace"], &all["hits"][1]["snippet"]], [other, "Feed the wombat here"]);
    assert_contains(
        &project.run(&["session", "search", "wombat", "-a", "-n", "1"]).success().stdout,
        "older matches",
    );
    assert_contains(&project.run(&["session", "search", "koala"]).success().stdout, "No session has");
}

#[test]
fn later_words_are_found_and_those_of_a_deleted_session_are_in_no_file() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    let mut rpc = project.rpc();
    let mut say = |text: &str| {
        let session = rpc.start_turn(text);
        rpc.answer(&session);
        assert_eq!(found(&mut rpc, text).len(), 1);
        session
    };
    let (_, doomed, _) = (say("Keep the aardvark"), say("Forget ZEBRAFINCH"), say("Keep the yak"));
    assert_eq!(files_holding(&project.home, "zebrafinch"), [project.store().folder().join("search.db")]);
    rpc.call("deleteSession", json!({"sessionId": doomed}));
    assert!(["zebrafinch", "ZEBRAFINCH"].iter().all(|word| files_holding(&project.home, word).is_empty()));
    assert_eq!((found(&mut rpc, "zebrafinch").len(), found(&mut rpc, "keep").len()), (0, 2));
}
