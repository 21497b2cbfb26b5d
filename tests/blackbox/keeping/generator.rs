//! Makes the fixture of a program's format. `scripts/generate-fixture` runs it, and `fixture` opens what it makes.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::PACKED;
use super::fixture::{FIXTURES, copy};
use crate::harness::{Project, Reply, Rpc, brief, reply_done, reply_spawn, wait_until};
use crate::transfer::export;

#[test]
#[ignore = "run scripts/generate-fixture"]
fn generate() {
    let project = Project::new();
    if let Some(program) = std::env::var_os("SIDEKEEP_BIN").filter(|program| !program.is_empty()) {
        project.launch_with([program]);
    }
    project.set("permissions.shell", "ask");
    project.set("journal.event_retention", 12);
    let mut rpc = project.rpc();
    let [soup, fork] = soup_and_its_fork(&project, &mut rpc);
    let [tree, child] = tree(&project, &mut rpc);
    let sessions = [soup, fork, tree, child, archived(&project, &mut rpc), waiting(&project, &mut rpc)];
    wait_until("events to be compressed", || project.count(PACKED) > 0);
    drop(rpc);
    project.stop_service();

    let fixture = Path::new(FIXTURES).join(format!("format-{}", project.count("PRAGMA user_version")));
    fs::create_dir(&fixture).unwrap_or_else(|error| panic!("cannot make {}: {error}", fixture.display()));
    // Reading can make files of its own in the store, so that is copied first.
    for entry in fs::read_dir(project.store().folder()).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name == "versions" || name.starts_with("journal.") {
            fs::create_dir_all(fixture.join("store")).unwrap();
            copy(&entry.path(), &fixture.join("store").join(name));
        }
    }
    copy(&project.workspace, &fixture.join("workspace"));
    let dump = |session: &String| project.run(&["events", "dump", "--session", session]).success().stdout;
    fs::write(fixture.join("events.jsonl"), sessions.iter().map(dump).collect::<String>()).unwrap();
    fs::create_dir(fixture.join("exports")).unwrap();
    for (name, session) in [("soup", &sessions[0]), ("tree", &sessions[2])] {
        fs::write(fixture.join(format!("exports/{name}.jsonl")), export(&project, session)).unwrap();
    }
    println!("made {}", fixture.display());
}

fn titled(rpc: &mut Rpc, title: &str) -> String {
    rpc.call("createSession", json!({"title": title}))["sessionId"].as_str().unwrap().to_owned()
}

fn turn(
    project: &Project,
    rpc: &mut Rpc,
    session: &str,
    prompt: &str,
    replies: impl IntoIterator<Item = Reply>,
) {
    project.model.script(replies);
    rpc.prompt(session, prompt);
    while rpc.wait(session)["outcome"] == "waiting" {
        rpc.decide(session, "once");
    }
    rpc.answer(session);
}

fn soup_and_its_fork(project: &Project, rpc: &mut Rpc) -> [String; 2] {
    let steps: String = (1..=12).map(|step| format!("Step {step}: stir.\n")).collect();
    project.write("soup.txt", format!("Leek soup\n2 spoons of salt\n{steps}"));
    let soup = titled(rpc, "soup");
    let edit = |old, new| Reply::call("edit", json!({"path": "soup.txt", "old": old, "new": new}));
    rpc.call("pin", json!({"sessionId": soup, "text": "Never add sugar."}));
    let replies =
        [edit("2 spoons", "1 spoon"), Reply::shell("echo leeks > list.txt"), Reply::text("Halved.")];
    turn(project, rpc, &soup, "Halve the salt, and make a list.", replies);
    rpc.call("createCheckpoint", json!({"sessionId": soup, "label": "before the compaction"}));
    let at = rpc.sequence(&soup);
    let fork = rpc.call("fork", json!({"sessionId": soup, "atSequence": at, "title": "fork"}));

    turn(project, rpc, &soup, "Tell its story.", [Reply::text("A long story of leeks. ".repeat(600))]);
    turn(project, rpc, &soup, "Is that all?", [Reply::text("That is all.")]);
    project.model.script([Reply::text("The recipe is in soup.txt, and its salt was halved.")]);
    rpc.compact(&soup);
    turn(project, rpc, &soup, "How long does it keep?", [Reply::text("Three days, without the crème.")]);
    let before = rpc.sequence(&soup);
    turn(
        project,
        rpc,
        &soup,
        "Add pineapple.",
        [edit("Leek soup", "Leek and pineapple soup"), Reply::text("Added.")],
    );
    rpc.call("revert", json!({"sessionId": soup, "toSequence": before}));
    rpc.call("createCheckpoint", json!({"sessionId": soup}));
    [soup, fork["sessionId"].as_str().unwrap().to_owned()]
}

fn tree(project: &Project, rpc: &mut Rpc) -> [String; 2] {
    let tree = titled(rpc, "tree");
    project.model.script_for("Taste it", [reply_done("It is good.")]);
    project.model.respond_with(|_| Reply::text("It has been tasted."));
    turn(project, rpc, &tree, "Have it tasted.", [reply_spawn([brief("Taste it", "notes/**")])]);
    let child = rpc.nodes(&tree)[0]["nodeId"].as_str().unwrap().to_owned();
    [tree, child]
}

fn archived(project: &Project, rpc: &mut Rpc) -> String {
    let session = titled(rpc, "archived");
    turn(project, rpc, &session, "Hello.", [Reply::text("Hello.")]);
    rpc.call("archiveSession", json!({"sessionId": session}));
    session
}

fn waiting(project: &Project, rpc: &mut Rpc) -> String {
    let session = titled(rpc, "waiting");
    project.model.script([Reply::shell("wc -l soup.txt; rm -f nothing")]);
    rpc.prompt(&session, "Count its lines.");
    rpc.question(&session);
    session
}
