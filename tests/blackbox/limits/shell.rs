//! What the parsers of commands are given.

use serde_json::json;

use super::Capped;
use crate::harness::{Reply, assert_contains};

/// Nearly the longest command.
const LONGEST: usize = 119_000;

fn nest(open: &str, close: &str) -> String {
    let levels = LONGEST / (open.len() + close.len());
    format!("{}touch made{}", open.repeat(levels), close.repeat(levels))
}

#[test]
fn a_command_at_the_grammars_limits_follows_its_rule_and_one_far_past_them_asks() {
    let capped = Capped::new();
    let project = &capped.project;
    project.set("permissions.shell", "ask");
    project.set("permissions.allow", json!(["touch *"]));
    project.run_tool("shell", json!({"command": format!("touch{}", " inside".repeat(4990))})).ok();
    assert!(project.exists("inside"));

    let mut rpc = project.rpc();
    for command in [
        format!("touch made{}", " a".repeat(LONGEST / 2)),
        format!("touch made{}", ";a".repeat(LONGEST / 2)),
        format!("unruled {}", "{a,b}".repeat(LONGEST / 5)),
        "sh -c 'touch made';".repeat(LONGEST / 19),
        nest("touch $(", ")"),
        nest("touch \"${a:-", "}\""),
        nest("( ", " )"),
        nest("{ ", "; }"),
        nest("if a; then ", "; fi"),
        nest("a[", "]"),
        nest("$((", "))"),
        nest("! ", ""),
        nest("eval ", ""),
        nest("sudo env ", ""),
    ] {
        project.model.script([Reply::shell(&command)]);
        let session = rpc.create_session();
        assert_eq!(rpc.turn(&session, "Go.")["outcome"], "waiting", "{command:.40}");
        assert_eq!(project.service_pid(), Some(capped.service), "{command:.40}");
    }
    assert!(!project.exists("made"));

    project.set("permissions.allow", json!([nest("$(", ")")]));
    assert_contains(&project.run(&["run", "Go."]).exits_with(2).stderr, "4,096");
    project.unset("permissions.allow");
    capped.assert_lives_on();
}
