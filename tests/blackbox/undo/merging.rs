//! A revert leaves the lines that others have changed, and can take back a single hunk.

use super::conversation::next_request;
use super::*;
use crate::harness::{Reply, assert_contains};

/// Forty lines such as `<7>`.
fn numbered() -> String {
    (1..=40).map(|number| format!("<{number}>\n")).collect()
}

fn by_hand(project: &Project, path: &str, old: &str, new: &str) {
    assert_contains(&project.read(path), old);
    project.write(path, project.read(path).replace(old, new));
}

#[test]
fn the_persons_lines_stay_whether_they_came_between_or_after_and_even_next_to_the_sessions() {
    let project = recorded_project([("a", &numbered())]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "<5>", "five")]);
    by_hand(&project, "a", "<6>", "between");
    let middle = agent.turn([shell("sed -i '/<20>/d; s/<30>/thirty/' a")]);
    by_hand(&project, "a", "<29>", "after\nand more");
    let (later, mine) =
        (project.read("a"), numbered().replace("<6>", "between").replace("<29>", "after\nand more"));

    let undo = agent.revert(middle).cleanly(["a"]).undo.unwrap();
    assert_eq!(project.read("a"), mine.replace("<5>", "five"));
    assert_eq!(agent.revert(start).cleanly(["a"]).merged, ["a"]);
    assert_eq!(project.read("a"), mine);
    agent.revert(start).cleanly([]);
    agent.revert(undo).cleanly(["a"]);
    assert_eq!(project.read("a"), later);
}

#[test]
fn one_overlap_leaves_the_whole_file_and_a_new_file_with_the_persons_lines_is_not_deleted() {
    let project = project_with([("a", &numbered())]);
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "<5>", "five"), edit("a", "<30>", "thirty"), write("new", "made\n")]);
    by_hand(&project, "a", "five", "five, and mine");
    project.write("new", "made\nmine\n");
    let before = project.read("a");

    let reverted = agent.revert(start);
    assert_eq!((reverted.conflicts, reverted.restored), (vec!["a".to_owned(), "new".to_owned()], vec![]));
    assert_contains(&reverted.warnings, "a is left as it is: someone else changed the same lines");
    assert_eq!([project.read("a"), project.read("new")], [before.as_str(), "made\nmine\n"]);
}

#[test]
fn what_the_person_saved_on_top_of_an_edit_comes_back_after_a_command_overwrote_it() {
    let project = recorded_project([("a", &numbered()), ("copy", &numbered())]);
    let mut agent = Agent::new(&project);
    let (start, latch) = (agent.sequence(), project.latch());
    let overwrite = Reply::shell(format!("{}; cp copy a", latch.command()));
    project.model.script([Reply::call("edit", edit("a", "<5>", "five").1), overwrite, Reply::text("Done.")]);
    agent.rpc.prompt(&agent.session, "Try it.");
    latch.wait_until_reached();
    by_hand(&project, "a", "<30>", "mine");
    latch.open();
    agent.rpc.answer(&agent.session);

    agent.revert(start).cleanly(["a"]);
    assert_eq!(project.read("a"), numbered().replace("<30>", "mine"));
}

#[test]
fn a_merge_keeps_bytes_that_are_not_utf8_and_the_persons_mode() {
    let project = Project::new();
    project.write("a", b"caf\xe9\r\none\r\ntwo\r\n");
    let mut agent = Agent::new(&project);
    let start = agent.turn([edit("a", "one", "1")]);
    project.write("a", b"th\xe9\r\n1\r\ntwo\r\n");
    set_mode(&project, "a", 0o600);

    agent.revert(start).cleanly(["a"]);
    assert_eq!(
        (fs::read(project.path("a")).unwrap(), mode(&project, "a")),
        (b"th\xe9\r\none\r\ntwo\r\n".to_vec(), 0o600)
    );
}

fn hunks(agent: &mut Agent, path: &str) -> Vec<Value> {
    let file = agent.call("diff", json!({"paths": [path]}))["files"][0].take();
    let hunks = file["hunks"].as_array().cloned().unwrap_or_default();
    assert_eq!(hunks.len(), file["diff"].as_str().unwrap_or_default().matches("\n@@ ").count());
    hunks
}

#[test]
fn one_hunk_goes_back_and_the_model_is_told_which() {
    let project = project_with([("a", &numbered())]);
    let mut agent = Agent::new(&project);
    agent.turn([
        edit("a", "<5>", "five\nand a half"),
        edit("a", "<20>", "twenty"),
        shell("sed -i 's/<35>/x/' a"),
    ]);
    let [first, second, third] = hunks(&mut agent, "a").try_into().unwrap();
    let changed = project.read("a");

    let foretold = agent.call("revertHunk", json!({"path": "a", "hunk": second, "dryRun": true}));
    assert_eq!((&foretold["restored"], project.read("a")), (&json!(["a"]), changed.clone()));
    let undo =
        agent.call("revertHunk", json!({"path": "a", "hunk": second}))["undoSequence"].as_u64().unwrap();
    assert_eq!(project.read("a"), changed.replace("twenty", "<20>"));
    assert_eq!(hunks(&mut agent, "a").len(), 2);
    assert_eq!(agent.call("revertHunk", json!({"path": "a", "hunk": second}))["restored"], json!([]));
    let items = agent.call("transcript", json!({}))["items"].take();
    assert_contains(&items.as_array().unwrap().last().unwrap().to_string(), "a hunk of a");

    let told = next_request(&mut agent).into_iter().map(|message| message["content"].to_string());
    let told: Vec<_> =
        told.filter(|text| text.contains("took back this hunk of your changes to a")).collect();
    assert!(told.len() == 1 && told[0].contains(r"-<20>\n+twenty") && !told[0].contains("five"), "{told:?}");

    // The other ids still hold, though their lines have moved.
    project.write("a", format!("mine\n{}", project.read("a")));
    for hunk in [first, third] {
        assert_eq!(agent.call("revertHunk", json!({"path": "a", "hunk": hunk}))["restored"], json!(["a"]));
    }
    assert_eq!(project.read("a"), format!("mine\n{}", numbered()));
    agent.revert_with(undo, json!({"filesOnly": true})).cleanly(["a"]);
    assert_eq!(project.read("a"), format!("mine\n{changed}"));
}

#[test]
fn a_hunk_can_be_a_whole_file_and_one_that_is_overlapped_or_made_up_changes_nothing() {
    let project = project_with([("a", &numbered()), ("gone", "old\n")]);
    let mut agent = Agent::new(&project);
    agent.turn([edit("a", "<5>", "five"), write("new", "new\n"), shell("rm gone")]);
    let [a, new, gone] = ["a", "new", "gone"].map(|path| hunks(&mut agent, path).remove(0));
    by_hand(&project, "a", "five", "mine");

    assert_eq!(agent.call("revertHunk", json!({"path": "a", "hunk": a}))["conflicts"], json!(["a"]));
    let too_long = format!("{}000", a.as_str().unwrap());
    for (path, hunk) in [("a", &new), ("nothing", &a), ("a", &json!("1")), ("a", &json!(too_long))] {
        agent.rpc.refused(
            "revertHunk",
            json!({"sessionId": agent.session, "path": path, "hunk": hunk}),
            "INVALID_PARAMS",
        );
    }
    assert_eq!(project.read("a"), numbered().replace("<5>", "mine"));

    assert_eq!(agent.call("revertHunk", json!({"path": "new", "hunk": new}))["deleted"], json!(["new"]));
    agent.call("revertHunk", json!({"path": "gone", "hunk": gone}));
    assert_eq!((project.exists("new"), project.read("gone").as_str()), (false, "old\n"));
}
