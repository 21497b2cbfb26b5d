//! Models, plan mode, images, to-dos, cost, background commands, rules and MCP calls, on the command line.

use insta::assert_snapshot;
use serde_json::json;

use super::doctor::listing;
use super::shell;
use crate::harness::{Project, Reply, assert_contains, brief, reply_done, reply_spawn, wait_until_gone};
use crate::terminal::{masked, session_ids};

const GIF: &[u8] = b"GIF89a\x01\x00\x01\x00\x00\x00";
const GIF_URL: &str = "data:image/gif;base64,R0lGODlhAQABAAAA";

/// Of each request for a reply: whether it could edit, its effort, and how many images it held.
fn asked(project: &Project) -> serde_json::Value {
    let requests = project.model.requests().into_iter().filter(|request| !request.body_text().is_empty());
    let images = |body: &str| body.matches(GIF_URL).count();
    requests
        .map(|it| {
            json!([it.tools().contains(&"edit"), it.json()["reasoning_effort"], images(it.body_text())])
        })
        .collect()
}

#[test]
fn models_gives_a_pipe_bare_names_and_says_why_a_list_is_missing() {
    let project = Project::new();
    project.model.script([listing(), Reply::error(401, "no")]);
    assert_eq!(project.run(&["models"]).success().stdout, "test/big\ntest/scripted\n");
    assert_eq!(project.service_pid(), None, "a service would resume stopped turns");
    let refused = project.run(&["models", "--json"]).success();
    assert_eq!(refused.json()["default"], "test/scripted");
    assert_contains(&refused.stderr, "401");
    project.write_config("");
    assert_contains(&project.run(&["models"]).exits_with(2).stderr, "no model is set up");
}

#[test]
fn run_takes_plan_mode_an_effort_and_images_and_the_session_keeps_them() {
    let project = Project::new();
    project.write("shots/à b.gif", GIF);
    project.model.respond_with(|_| Reply::text("Ok."));
    shell(&project, "cd shots && sidekeep run --workspace .. --plan --effort high --image 'à b.gif' Plan")
        .success();
    assert_contains(&project.run(&["run", "-c", "More"]).success().stderr, "--no-plan ends that");
    assert_contains(&project.run(&["state"]).success().stdout, "effort   high\n  mode     plan");
    project.run(&["run", "-c", "--no-plan", "--effort", "default", "Do it"]).success();
    assert_eq!(asked(&project), json!([[false, "high", 1], [false, "high", 1], [true, null, 1]]));
}

#[test]
fn a_bad_image_or_effort_is_refused_before_a_session_is_made() {
    let project = Project::new();
    project.write("notes.png", "text");
    for (flag, value, why) in [
        ("--image", "gone.png", "gone.png cannot be read"),
        ("--image", "notes.png", "PNG"),
        ("--image", ".", "not a regular file"),
        ("--effort", "lots", "xhigh"),
    ] {
        assert_contains(&project.run(&["run", flag, value, "Look"]).exits_with(2).stderr, why);
    }
    assert_eq!(session_ids(&project), [""; 0]);
}

#[test]
fn attach_chooses_a_mode_an_effort_and_images_and_shows_the_to_do_list() {
    let project = Project::new();
    project.write("a b.gif", GIF);
    let items = json!([
        {"text": "Read", "status": "done"},
        {"text": "Fix\u{1b}[2J", "status": "doing"},
        {"text": "Test", "status": "pending"},
    ]);
    project.model.script([listing(), listing(), Reply::call("todo", json!({ "items": items }))]);
    project.model.respond_with(|_| Reply::text("Ok."));
    let script = "/models\n/models BIG\n/effort\n/effort lots\n/effort low\n/image gone.gif\n/image a b.gif\n/image\n\
        /image 'a b.gif'\n/plan Look\n/plan\nDo it\n/stop\n";
    let output = project.run_with_input(&["attach"], script).exits_with(2);
    assert_snapshot!(masked(&project, &output.stdout));
    assert_eq!(asked(&project), json!([[false, "low", 1], [false, "low", 1], [true, "low", 1]]));
    assert_contains(&project.run(&["state"]).success().stdout, "to do    ○ Test");
}

#[test]
fn tokens_cache_hits_and_cost_are_shown_by_turn_session_and_tree() {
    let project = Project::new();
    for (key, dollars) in [("input", 1000), ("output", 2000), ("cache_read", 250)] {
        project.set(&format!("providers.test.models.scripted.price.{key}"), dollars);
    }
    project.model.script_for("Port it", [reply_done("Ported.").with_usage(3000, 0, 0)]);
    project.model.script([reply_spawn([brief("Port it", "src")]).with_usage(2000, 500, 1000)]);
    project.model.respond_with(|_| Reply::text("Fine."));
    let run = project.run(&["run", "Delegate"]).success();
    assert_contains(&run.stderr, "5.0k tokens in (1.0k cached), 500 out · $5.25\n");
    let tree = project.run(&["tree"]).success().stdout;
    assert_contains(&tree, " · $3.00");
    assert_contains(&tree, "In all: 5.0k tokens in (1.0k cached), 500 out · $5.25\n");

    project.model.script([Reply::text("Yes.").with_usage(4, 0, 0), Reply::text("No.").with_usage(7, 1, 0)]);
    assert_contains(
        &project.run_with_input(&["attach"], "Sure?\n").success().stdout,
        "4 tokens in, 0 out · $0.0040",
    );
    let unpriced = project.run(&["run", "-c", "--model", "test/unpriced", "Free?"]).success();
    assert_contains(&unpriced.stderr, "7 tokens in, 1 out\n");
    let state = project.run(&["state"]).success().stdout;
    assert_contains(&state, "501 out · $5.25\n           the last turn: 7 tokens in, 1 out\n");
}

#[test]
fn ps_shows_a_background_command_and_attach_stops_it() {
    let project = Project::new();
    let latch = project.latch();
    let start = Reply::call("shell", json!({"command": latch.command(), "background": true}));
    project.model.script([start, Reply::text("It runs.")]);
    project.run(&["run", "Serve"]).success();
    let pid = latch.wait_until_reached();
    let state = project.run(&["state", "--json"]).success().json();
    let id = state["state"]["background"][0]["id"].as_str().unwrap();
    assert_contains(&project.run(&["ps"]).success().stdout, &format!("& {id}  "));

    let mut attach = project.spawn(&["attach"]);
    attach.wait_for_stdout("In the background, until /stop ID:");
    attach.write("/stop\n");
    attach.wait_for_stdout(&format!("The background command {id} is over"));
    wait_until_gone(pid);
    attach.finish().success();
    assert!(!project.run(&["ps"]).success().stdout.contains('&'));
}

#[test]
fn a_question_says_that_a_command_leaves_the_sandbox_and_what_always_saves() {
    let project = Project::sandboxed();
    project.set("permissions.shell", "auto");
    let leave = Reply::call("shell", json!({"command": "touch a", "unsandboxed": true}));
    project.model.script([leave, Reply::text("Done.")]);
    let asked = project.run(&["run", "Touch"]).exits_with(3).stderr;
    assert_contains(
        &asked,
        "? Run this command?\n  $ touch a\n  ! It runs outside the sandbox.\n  Always · Saves, for this workspace: ",
    );
    assert_contains(&project.run(&["approve", "--always"]).success().stdout, "Saved for this workspace: ");
    project.run(&["resume"]).success();
    project.model.script([listing()]);
    assert_contains(&project.run(&["doctor"]).success().stdout, "`always` has saved 1 rule in ");
}

#[test]
fn an_mcp_call_is_shown_with_its_server_its_arguments_and_its_answer() {
    let project = Project::new();
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/faulty.py");
    project.set("mcp.notes.command", json!(["python3", server, project.scratch().join("log"), ""]));
    project.set("mcp.notes.wait", "2m");
    project.model.script([Reply::call("mcp__notes__echo", json!({"text": "hi"})), Reply::text("Done.")]);
    let mut attach = project.spawn(&["attach"]);
    attach.write("Echo\n");
    attach.wait_for_stdout("Allow?");
    attach.write("a\n");
    let output = attach.finish().success();
    assert_snapshot!(masked(&project, &output.stdout));
}

#[test]
fn run_and_attach_warn_once_of_the_bad_checkpoint_that_they_met() {
    for arguments in
        [&["run", "-c", "Again"][..], &["run", "-c", "--detach", "Again"], &["compact"], &["attach"]]
    {
        let project = Project::new();
        project.model.respond_with(|_| Reply::text("Ok."));
        project.run(&["run", "Hello"]).success();
        project.run(&["checkpoint", "create"]).success();
        project.stop_service();
        project.sql("UPDATE snapshots SET version = 'later'");
        let state = project.run(&["state", "--json"]).success().json();
        // A note begins it with a capital.
        let warning = &state["warnings"][0].as_str().unwrap()[1..];
        let output = project.run(arguments).success();
        assert_eq!((output.stdout + &output.stderr).matches(warning).count(), 1, "{arguments:?}");
        assert!(!project.run(&["run", "-c", "More"]).success().stderr.contains(warning));
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::new();
    let complete = "source <(sidekeep completions bash); COMP_WORDS=(sidekeep run --eff); COMP_CWORD=2; \
        _sidekeep sidekeep --eff run; echo \"${COMPREPLY[@]}\"";
    assert_eq!(shell(&project, complete).success().stdout, "--effort\n");
    shell(&project, "sidekeep completions zsh | head -1").success();
}
