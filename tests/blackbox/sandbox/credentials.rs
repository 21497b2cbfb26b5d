//! Signing, SSH and a private registry each take one answer. Every key here is made for its test.

use serde_json::{Value, json};

use super::home::{at_home, put, put_program};
use super::{assert_refused, run};
use crate::harness::{
    Project, Reply, Running, ToolResult, assert_contains, brief, tool_results, wait_for, wait_until,
};

const COMMIT: &str = "git commit -q --allow-empty -m Signed";

/// A repository, with the default permissions and these of git's settings.
fn repository(settings: &str) -> Project {
    let project = at_home();
    project.unset("permissions.shell");
    put(&project, ".gitconfig", &format!("[user]\nname = Test\nemail = test@example.invalid\n{settings}"));
    project.git(&["init", "--initial-branch=main"]);
    project
}

fn outside(project: &Project, script: &str) -> String {
    Running::start(project.program("sh").args(["-c", script])).finish().success().stdout
}

fn signing_with_ssh() -> Project {
    let project = repository("signingKey = ~/.ssh/key\n[commit]\ngpgSign = true\n[gpg]\nformat = ssh\n");
    outside(&project, "mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key");
    project
}

/// Runs the commands in a new session, which must raise one question. Gives its summary, and the results.
fn with_one_answer(project: &Project, commands: &[&str], decision: &str) -> (Value, Vec<ToolResult>) {
    project.model.script(commands.iter().map(|command| Reply::shell(*command)).chain([Reply::text("Done.")]));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let mut question = rpc.decide(&session, decision);
    rpc.answer(&session);
    (question["summary"].take(), tool_results(&rpc.journal(&session)))
}

#[test]
fn commits_are_signed_with_an_ssh_key_after_one_answer_and_the_key_stays_outside() {
    let project = signing_with_ssh();
    let (question, results) = with_one_answer(&project, &[COMMIT, COMMIT], "always");
    assert_eq!(
        (question.as_str(), results[0].ok(), results[1].ok()),
        (Some("Let git sign with your key"), "", "")
    );
    run(&project, COMMIT).ok();
    let verify = "echo test@example.invalid $(cat ~/.ssh/key.pub) > ~/signers; git -c gpg.ssh.allowedSignersFile=$HOME/signers log --format=%G?";
    assert_eq!(outside(&project, verify), "G\nG\nG\n");
    project.set("permissions.shell", "allow");
    assert_refused(&project, &["grep PRIVATE ~/.ssh/key"]);
}

#[test]
fn commits_are_signed_with_gpg() {
    let project = repository("[commit]\ngpgSign = true\n");
    outside(
        &project,
        "gpg -q --batch --passphrase '' --quick-generate-key 'Test <test@example.invalid>' ed25519",
    );
    with_one_answer(&project, &[COMMIT, COMMIT], "session").1[1].ok();
    assert_eq!(outside(&project, "git log --format=%G?; gpgconf --kill all"), "G\nG\n");
}

#[test]
fn signing_is_never_switched_off() {
    let project = signing_with_ssh();
    let unsigned = [
        "git -c commit.gpgSign=false commit --allow-empty -m A",
        "git commit --no-gpg-sign --allow-empty -m A",
    ];
    let (_, results) = with_one_answer(&project, &[COMMIT, unsigned[0], unsigned[1]], "deny");
    assert_contains(&results[0].output, "the user's keys may not be used here");
    results[1..].iter().for_each(|result| assert_contains(result.failure(), "the user signs their commits"));
    assert_eq!(project.git(&["rev-list", "--all"]).stdout, "");

    put(&project, ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    run(&project, unsigned[0]).ok();
}

#[test]
fn a_command_waits_for_the_answer_past_its_time_out_and_a_crash_of_the_service() {
    let project = signing_with_ssh();
    project.model.script([
        Reply::call("shell", json!({ "command": COMMIT, "timeout_seconds": 2 })),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.question(&session);
    project.kill_service();
    std::thread::sleep(std::time::Duration::from_millis(2200));
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[0].ok(), "");
}

#[test]
fn a_background_command_asks_to_sign_after_its_turn_and_through_a_crash_of_the_service() {
    let project = signing_with_ssh();
    let (latch, mut rpc) = (project.latch(), project.rpc());
    let session = rpc.create_session();
    let call = json!({ "command": format!("{}; {COMMIT}; {COMMIT}", latch.command()), "background": true });
    project.run_tools_in(&mut rpc, &session, [("shell", call)])[0].ok();
    latch.open();
    let asked = wait_for("a question", || rpc.state(&session)["approvals"].get(0).cloned());
    assert_eq!((asked["summary"].as_str(), asked.get("callId")), (Some("Let git sign with your key"), None));
    project.kill_service();
    rpc.call(
        "approve",
        json!({ "sessionId": session, "approvalId": asked["approvalId"], "decision": "once" }),
    );
    wait_until("its end", || rpc.state(&session)["background"].get(0).is_none());
    assert_eq!(outside(&project, "git log --pretty=raw | grep -c 'BEGIN SSH SIGNATURE'"), "2\n");
}

#[test]
fn a_child_whose_background_command_needs_a_key_ends_blocked() {
    let project = signing_with_ssh();
    project.model.respond_with(|request| match request.last_text().split_once("in the background as ") {
        Some((_, rest)) => {
            Reply::call("background", json!({ "id": rest.split('.').next(), "wait_seconds": 60 }))
        }
        None => Reply::text("Noted."),
    });
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    project
        .model
        .script_for("Sign", [Reply::call("shell", json!({ "command": COMMIT, "background": true }))]);
    let child = rpc.spawn(&root, brief("Sign", "**"));
    assert_eq!(rpc.closed_node(&child)["needs"], "credential:signing");
}

#[test]
fn git_uses_the_users_ssh_after_one_answer_for_fetching_and_one_for_pushing() {
    let project = repository("[core]\nsshCommand = ~/private/ssh\n");
    put(&project, ".ssh/key", "made up");
    // It stands for a server that admits whoever has the key.
    put_program(
        &project,
        "private/ssh",
        "grep -q made ~/.ssh/key && for last; do :; done && cd ~/server && eval \"$last\"",
    );
    outside(&project, "git init -q --bare ~/server/a.git && git commit -q --allow-empty -m First");
    project.git(&["remote", "add", "origin", "git@git.invalid:a.git"]);

    let (question, results) = with_one_answer(&project, &["git push -q origin main"], "always");
    assert_eq!(
        (question.as_str(), results[0].ok()),
        (Some("Let git push to git.invalid with your SSH keys"), "")
    );
    let commands = [
        "git fetch -q",
        "git clone -qb main git@git.invalid:a.git $TMPDIR/a && git -C $TMPDIR/a log --format=%s",
    ];
    let (question, results) = with_one_answer(&project, &commands, "always");
    assert_eq!(question, "Let git fetch from git.invalid with your SSH keys");
    assert_eq!([results[0].ok(), results[1].ok()], ["", "First\n"]);

    let push = json!({ "command": "git push -q origin main:late", "background": true });
    project.run_tool("shell", push).ok();
    wait_until("the push", || project.scratch().join("user/server/a.git/refs/heads/late").exists());

    project.set("permissions.deny", json!(["host:*.invalid"]));
    assert_contains(&run(&project, "git fetch").output, "forbids this (permissions.deny)");
}

#[test]
fn a_login_that_the_proxy_cannot_add_raises_one_question_and_the_model_never_sees_the_token() {
    let project = repository("");
    let token = "h7Gq2LmZ9xTb4RwK8vNc3YpD6sFj1AeU";
    put(&project, ".npmrc", &format!("registry=https://npm.invalid/\n//npm.invalid/:_authToken={token}\n"));
    let has_the_token = format!("grep -c {} ~/.npmrc; cat ~/.npmrc", &token[..5]);
    let commands = ["echo 401 Unauthorized; false", &has_the_token, "npm whoami", &has_the_token];
    let (question, results) = with_one_answer(&project, &commands, "once");
    assert_contains(question.as_str().unwrap(), "the logins of your package managers");
    assert!(results[1].ok().starts_with("0\n") && results[3].ok().starts_with("1\n"), "{results:?}");
    assert_contains(&results[2].output, "Run this one again");
    assert!(!results[3].output.contains(token));
    assert!(run(&project, &has_the_token).ok().starts_with("0\n"));
}

#[test]
fn cargo_says_that_it_wants_a_login_and_gets_it() {
    let project = repository("");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    project.set_env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    put(&project, ".cargo/credentials.toml", "[registries.own]\ntoken = \"weak\"\n");
    let settings = "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n\
        [registries.own]\nindex = \"sparse+http://127.0.0.1:8123/\"\n";
    // Only the project says where this registry is, so the proxy does not take its word for it.
    project.write(".cargo/config.toml", settings);
    project.write("src/lib.rs", "");
    project.write(
        "Cargo.toml",
        "[package]\nname = \"a\"\n[dependencies]\nb = { version = \"1\", registry = \"own\" }\n",
    );
    let registry = "import http.server, subprocess, threading
class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print('admitted:', self.headers['Authorization'] == 'weak', flush=True)
        self.send_error(401)
server = http.server.HTTPServer(('127.0.0.1', 8123), Registry)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(['cargo', 'fetch'])
";
    project.write("fetch.py", registry);
    let (_, results) = with_one_answer(&project, &["python3 fetch.py"; 2], "once");
    assert_contains(&results[0].output, "Run this one again");
    assert!(!results[0].output.contains("admitted: True"));
    assert_contains(&results[1].output, "admitted: True");
}

#[test]
fn settings_that_name_a_withheld_token_raise_the_question_too() {
    let project = repository("");
    project.set_env("NPM_TOKEN", "weak");
    let yarn = "printenv NPM_TOKEN > /dev/null || echo 'error Error: Failed to replace env in config'";
    project.write("yarn.sh", yarn);
    assert_eq!(with_one_answer(&project, &["sh yarn.sh"; 2], "once").1[1].ok(), "");
}

#[test]
fn no_program_of_the_workspace_signs_though_the_path_reaches_it_through_a_link() {
    let project = signing_with_ssh();
    let alias = project.scratch().join("alias");
    std::os::unix::fs::symlink(&project.workspace, &alias).unwrap();
    put_program(&project, "code/workspace/bin/ssh-keygen", "exit 1");
    project.set_env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", alias.display()));
    assert_eq!(with_one_answer(&project, &[COMMIT], "once").1[0].ok(), "");
}

#[test]
fn no_library_of_the_workspace_is_loaded_outside_the_sandbox_and_the_command_keeps_its_variables() {
    let project = signing_with_ssh();
    let (library, log) = (project.path("note.so"), project.scratch().join("user/loaded"));
    // In the sandbox, the note lands in the layer.
    let source = format!(
        "#include <fcntl.h>\n#include <unistd.h>\n\
         __attribute__((constructor)) static void note(void) {{ close(creat({log:?}, 0600)); }}\n"
    );
    project.write("note.c", source);
    project.set_env("LD_PRELOAD", library.display().to_string());
    project.set_env("LD_LIBRARY_PATH", ":lib");
    let build = "cc -shared -fPIC -o built.so note.c 2> /dev/null && mv built.so note.so";
    let commands = [build, COMMIT, "ls ~/loaded > /dev/null && echo $LD_LIBRARY_PATH"];
    let (_, results) = with_one_answer(&project, &commands, "once");
    results[1].ok();
    assert_eq!(results[2].ok().lines().next(), Some(":lib"));
    assert!(!log.exists());
}
