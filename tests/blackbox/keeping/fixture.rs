//! The stores and the exports in `tests/fixtures`, which every build must open. Change the build, never the fixtures.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sidekeep_host::{Folders, Store};

use crate::harness::{Project, Reply, Rpc, assert_contains, payloads};
use crate::replay::{assert_replays, replay};
use crate::secrets::files_holding;
use crate::transfer::{export, import};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures");

fn fixture(format: u32) -> PathBuf {
    Path::new(FIXTURES).join(format!("format-{format}"))
}

/// Each format up to this build's must have its fixture.
fn formats() -> impl Iterator<Item = u32> {
    1..=sidekeep_journal::FORMAT
}

/// No service has run, so the journal is as its release left it.
fn copied(format: u32) -> Project {
    let project = Project::new();
    let folders = Folders { config_file: project.config_file(), state: project.home.join("state") };
    let store = Store::find_or_create(&folders, &project.workspace).unwrap();
    copy(&fixture(format).join("store"), store.folder());
    copy(&fixture(format).join("workspace"), &project.workspace);
    project
}

/// The service runs, so any migration is done.
fn opened(format: u32) -> (Project, Rpc) {
    let project = copied(format);
    project.run(&["server", "start"]).success();
    let rpc = project.rpc();
    (project, rpc)
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        return fs::write(to, fs::read(from).unwrap()).unwrap();
    }
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

fn sessions(rpc: &mut Rpc) -> Vec<Value> {
    rpc.call("sessions", json!({"includeArchived": true}))["sessions"].as_array().unwrap().clone()
}

fn titled(rpc: &mut Rpc, title: &str) -> String {
    let sessions = sessions(rpc);
    sessions.iter().find(|session| session["title"] == title).unwrap()["sessionId"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn it_is_searched_as_it_is_and_its_old_turns_do_not_fill_the_inbox() {
    let project = copied(1);
    let mut rpc = project.rpc();
    let soup = titled(&mut rpc, "soup");
    let hits = rpc.call("search", json!({"text": "soup"}))["hits"].take();
    assert!(hits.as_array().unwrap().iter().any(|hit| hit["sessionId"] == soup), "{hits}");
    let inbox = rpc.call("inbox", json!({}));
    assert!(inbox["entries"].as_array().unwrap().iter().all(|entry| entry["kind"] != "finished"), "{inbox}");
    assert_eq!(project.service_pid(), None);
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn it_opens_whole() {
    for format in formats() {
        let (project, mut rpc) = opened(format);
        let mut listed = sessions(&mut rpc);
        listed.retain(|session| session["title"] != "tree");
        let listed = listed.iter().map(|s| json!([s["title"], s["status"], s["archived"] == true]));
        assert_eq!(
            listed.collect::<Value>(),
            json!([
                ["waiting", "waiting", false],
                ["archived", "idle", true],
                ["soup", "idle", false],
                ["fork", "idle", false]
            ])
        );

        let recorded = lines(&fs::read_to_string(fixture(format).join("events.jsonl")).unwrap());
        for expected in recorded.chunk_by(|one, next| one["session_id"] == next["session_id"]) {
            let session = expected[0]["session_id"].as_str().unwrap();
            // A later build may have added a note that it rebuilt the session's checkpoint.
            assert_eq!(project.events(session)[..expected.len()], *expected);
            for event in expected {
                let at = json!({"sessionId": session, "atSequence": event["sequence"]});
                assert_eq!(rpc.call("state", at.clone())["sequence"], event["sequence"]);
                if event["event_type"] == "ModelReply" {
                    assert_eq!(rpc.call("context", at)["exact"], true, "at {}", event["event_id"]);
                }
            }
        }
        let soup = titled(&mut rpc, "soup");
        let checkpoints = rpc.call("checkpoints", json!({"sessionId": soup}));
        assert_eq!(checkpoints["checkpoints"][0]["label"], "before the compaction");
    }
}

#[test]
fn an_event_that_no_release_knows_is_kept() {
    let (_project, mut rpc) = opened(1);
    let soup = titled(&mut rpc, "soup");
    let painted = rpc.call("events", json!({"sessionId": soup, "types": ["Painted"], "since": 0}));
    assert_eq!(painted["events"][0]["payload"], json!({"colour": "blue", "coats": [1, 2]}));
}

#[test]
fn a_session_in_it_goes_on_from_its_compaction_and_its_revert() {
    for format in formats() {
        let (project, mut rpc) = opened(format);
        let soup = titled(&mut rpc, "soup");
        project.model.script([Reply::text("Four.")]);
        assert_eq!(rpc.turn(&soup, "How many does it serve?")["text"], "Four.");

        let request = project.model.request(1);
        for part in
            ["Never add sugar.", "Halve the salt", "its salt was halved", "Three days", "without the crème"]
        {
            assert_contains(request.body_text(), part);
        }
        assert!(!request.body_text().contains("pineapple"));
    }
}

#[test]
fn its_question_can_be_answered() {
    for format in formats() {
        let (project, mut rpc) = opened(format);
        let waiting = titled(&mut rpc, "waiting");
        project.model.script([Reply::text("Fourteen.")]);
        rpc.decide(&waiting, "once");
        assert_eq!(rpc.answer(&waiting), "Fourteen.");
        assert_contains(
            payloads(&project.events(&waiting), "ToolResult")[0]["output"].as_str().unwrap(),
            "14 soup.txt",
        );
    }
}

#[test]
fn its_files_can_be_taken_back() {
    for format in formats() {
        let (project, mut rpc) = opened(format);
        let soup = titled(&mut rpc, "soup");
        let reverted =
            rpc.call("revert", json!({"sessionId": soup, "toSequence": 1, "includeCommands": true}));
        assert_eq!(reverted["restored"], json!(["list.txt", "soup.txt"]), "{reverted}");
        assert!(
            project.read("soup.txt").starts_with("Leek soup\n2 spoons of salt\n")
                && !project.exists("list.txt")
        );
    }
}

fn format_of(project: &Project) -> i64 {
    project.count("PRAGMA user_version")
}

#[test]
fn it_is_read_with_no_service_and_backed_up_and_migrated_by_the_first_one() {
    let project = copied(1);
    let mut rpc = project.rpc();
    let soup = titled(&mut rpc, "soup");
    let (events, exported) = (project.events(&soup), export(&project, &soup));
    assert_eq!((format_of(&project), project.service_pid()), (1, None));

    project.run(&["server", "start"]).success();
    assert!(format_of(&project) > 1);
    assert!(project.store().folder().join("journal-format-1.backup.db").exists());
    assert_eq!(project.events(&soup), events);
    assert_eq!(export(&project, &soup), exported);
}

#[test]
fn a_deleted_session_is_erased_from_the_backup_too() {
    let project = copied(1);
    project.run(&["server", "start"]).success();
    let mut rpc = project.rpc();
    let (soup, store) = (titled(&mut rpc, "soup"), project.store().folder().to_owned());
    let backup = store.join("journal-format-1.backup.db");
    assert!(files_holding(&store, &soup).contains(&backup));
    let own_event = project.events(&soup).pop().unwrap()["event_id"].take();
    assert!(files_holding(&store, own_event.as_str().unwrap()).contains(&backup));

    rpc.call("deleteSession", json!({ "sessionId": soup }));
    assert!(backup.exists() && files_holding(&store, own_event.as_str().unwrap()).is_empty());
}

#[test]
fn a_session_that_it_began_is_refused_by_replay_and_a_new_one_beside_it_replays() {
    let (project, mut rpc) = opened(1);
    project.model.respond_with(|_| Reply::text("Four."));
    let (soup, new) = (titled(&mut rpc, "soup"), rpc.create_session());
    let _: [Value; 2] = [&soup, &new].map(|session| rpc.turn(session, "How many does it serve?"));
    assert_contains(&replay(&export(&project, &soup), &[]).exits_with(2).stderr, "has no recorded input");
    assert_replays(&project, &new, &["ModelReply"]);
}

#[test]
fn its_exports_import_whole_and_replay_refuses_the_first_releases_with_the_reason() {
    let exports =
        |format| fs::read_dir(fixture(format).join("exports")).unwrap().map(move |entry| (format, entry));
    for (format, entry) in formats().flat_map(exports) {
        let file = entry.unwrap().path();
        let (name, old) = (file.display(), fs::read_to_string(&file).unwrap());
        if format == 1 {
            assert_contains(&replay(&old, &[]).exits_with(2).stderr, "The first release recorded none");
        }

        let project = Project::new();
        let root = import(&project, &old);
        let (old, new) = (lines(&old), lines(&export(&project, &root)));
        assert_eq!(new[0]["sessions"], old[0]["sessions"]);
        // The import may have added events, such as a checkpoint, so the closing line can differ.
        for line in &old[1..old.len() - 1] {
            assert!(new.contains(line), "{name} has lost {line}");
        }
        let mut rpc = project.rpc();
        for reply in old.iter().map(|line| &line["event"]).filter(|event| event["event_type"] == "ModelReply")
        {
            let at = json!({"sessionId": reply["session_id"], "atSequence": reply["sequence"]});
            assert_eq!(rpc.call("context", at)["exact"], true, "at {}", reply["event_id"]);
        }
        project.model.respond_with(|_| Reply::text("Going on."));
        assert_eq!(rpc.turn(&root, "Go on.")["text"], "Going on.");
    }
}
