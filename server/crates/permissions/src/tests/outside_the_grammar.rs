//! A script that our grammar does not read is allowed by no rule, and slips past no denial.

use super::*;

/// Bash runs the `X` in each of these, and the full parser overlooks it or misreads it.
const MISREAD: [&str; 14] = [
    "a <<E $(X)\nE",
    "a '<<' <<E \"\n\" $(X)\nE",
    "a \"$(X <<'E'\n(\nE\n)\"",
    "a \"$(cat <<E\nE\na <<E\n)\nE\nX\n)\"",
    "v['$(X)']=1",
    "v=(b)a X",
    "a ${v:-<(X)}",
    "((1 #$(X)\n))",
    "v=($((X)\n))",
    "a <<E\n\\\n1\\\nE\n #$(X)\n",
    "a \"$( #$)\";a \"$(cat <<E\nX\nE\n)\"",
    "a {Z..a}'$(X)'",
    "a >&'$(X)'",
    "CI='$(X)'; a {$,}{CI@P}",
];

#[track_caller]
fn assert_never_allowed(clearance: &Clearance, command: &str) {
    for script in MISREAD.map(|script| script.replace('X', command)) {
        assert!(!clearance.allows(&run(&script, Sandboxed)), "{script}");
    }
}

#[test]
fn a_command_that_the_full_parser_overlooks_does_not_pass_a_deny_rule() {
    for on_approval in [OnApproval::Wait, OnApproval::Allow] {
        let denying = |rule| Clearance { on_approval, ..clearance(Policy::Allow, &[], &[rule]) };
        assert_never_allowed(&denying("git push *"), "git push");
        assert_never_allowed(&denying("git push *"), "$GIT push");
        assert_never_allowed(&denying("read:private/**"), "cat private/a");
    }
}

#[test]
fn a_command_that_the_full_parser_overlooks_still_asks_in_the_sandbox_if_it_is_grave() {
    let auto = clearance(Policy::Auto, &[], &[]);
    assert_never_allowed(&auto, "git clean -f");
    assert_never_allowed(&auto, "cat .env");
}

#[test]
fn a_command_that_the_full_parser_overlooks_does_not_ride_along_with_an_allowed_one() {
    assert_never_allowed(&clearance(Policy::Ask, &["a *", "cat *"], &[]), "rm x");
}

#[test]
fn only_the_sandbox_lets_a_script_outside_the_grammar_run_unasked() {
    let scripts = ["ls $[1 + 2]", "ls $\"a\"", "ls `ls \\`pwd\\``", "l\\\ns", "ls <<'!'\n!", "coproc ls"];
    expect(&clearance(Policy::Auto, &[], &[]), Sandboxed, "Allow", &scripts);
    expect(&clearance(Policy::Auto, &[], &["unsandboxed:ls *"]), Sandboxed, "Allow", &scripts);
    expect(&clearance(Policy::Auto, &[], &["git push *"]), Sandboxed, "Ask", &scripts);
    expect(&clearance(Policy::Auto, &[], &["ls *"]), Sandboxed, "Deny", &scripts);
    expect(&clearance(Policy::Auto, &[], &[]), Unavailable, "Ask", &scripts);
    expect(&clearance(Policy::Ask, &["ls *", "pwd"], &[]), Sandboxed, "Ask", &scripts);
    expect(
        &Clearance { mode: Mode::Plan, ..clearance(Policy::Allow, &[], &[]) },
        Sandboxed,
        "Deny",
        &scripts,
    );
    for script in scripts {
        assert!(
            clearance(Policy::Ask, &[], &[]).rules_to_save(&run(script, Sandboxed)).is_empty(),
            "{script}"
        );
    }
}

#[test]
fn code_in_an_argument_must_be_in_the_grammar_too() {
    let clearance = clearance(Policy::Ask, &["bash -c *", "ls *"], &[]);
    expect(&clearance, Sandboxed, "Allow", &["bash -c 'ls a'"]);
    expect(&clearance, Sandboxed, "Ask", &["bash -c 'ls $\"a\"'"]);
}

#[test]
fn plan_mode_refuses_a_function_in_the_name_of_a_reading_command() {
    let planning = Clearance { mode: Mode::Plan, ..clearance(Policy::Auto, &[], &[]) };
    expect(&planning, Sandboxed, "Deny", &["ls() { pwd; }; ls"]);
}

#[test]
fn a_rule_with_a_variable_beside_its_wildcard_still_loads_but_only_denies() {
    assert_eq!(check_rule("rm $TMP/*"), Ok(()));
    expect(&clearance(Policy::Ask, &["rm $TMP/*"], &[]), Sandboxed, "Ask", &["rm /a"]);
    expect(&clearance(Policy::Allow, &[], &["rm $TMP/*"]), Sandboxed, "Deny", &["rm /a"]);
}
