//! Secrets that people have written into their files for an agent.

use super::{agents, assert_lacks, project, request_for, skill, write_at_home};
use crate::harness::assert_contains;

#[test]
fn a_secret_in_any_file_reaches_neither_the_model_nor_the_journal_but_what_is_typed_stays() {
    let project = project();
    let token = concat!("ghp_", "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5");
    let secrets = [token, "x7Kq-from-a-file-Zp29Lm", "v4Rt-from-a-variable-Hn83"];
    project.write(".env", format!("DB_PASSWORD={}\n", secrets[1]));
    project.set_env("DEPLOY_TOKEN", secrets[2]);
    let text = |place: &str| format!("In {place} use {} now.", secrets.join(" or "));
    write_at_home(&project, ".claude/CLAUDE.md", &text("home"));
    project.write("AGENTS.md", text("root") + " @docs/more.md");
    project.write("docs/more.md", text("import"));
    project.write("docs/notes.md", text("attachment"));
    project.write("sub/AGENTS.md", text("folder"));
    project.write(".claude/rules/always.md", text("rule"));
    project.write(".claude/commands/go.md", text("command") + " @docs/notes.md");
    project.write(".claude/skills/ship/SKILL.md", skill(&text("description"), &text("skill")));
    project.write(".claude/agents/helper.md", skill(&text("summary"), &text("role")));

    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("prompt", serde_json::json!({"sessionId": session, "text": "/go", "folder": "sub"}));
    rpc.answer(&session);
    rpc.turn(&session, "/ship");
    agents::child_request(&project, "helper");

    let sent: String =
        project.model.requests().iter().map(|request| request.body_text().to_owned()).collect();
    for place in "home root import attachment folder rule command description skill summary role".split(' ') {
        let marks = "[redacted: a token] or [redacted: DB_PASSWORD] or [redacted: DEPLOY_TOKEN]";
        assert_contains(&sent, &format!("In {place} use {marks} now."));
    }
    assert_lacks(&sent, &secrets);
    assert_lacks(&project.run(&["session", "export", "--session", &session]).success().stdout, &secrets);
    assert_contains(request_for(&project, &format!("/go {token}")).last_text(), token);
}
