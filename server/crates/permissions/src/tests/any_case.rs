//! On a disk that ignores case, a program and a file have many spellings.

use super::*;

#[test]
fn a_denied_program_is_denied_in_any_case_and_so_is_what_a_wrapper_runs() {
    let clearance = clearance(Policy::Allow, &[], &["rm -rf *", "git push *", "./Deploy.sh *", "ssh *"]);
    let denied = [
        "RM -rf x",
        "/BIN/Rm x -R --force",
        "Git push",
        "GIT -C . push",
        "ENV A=1 Timeout 5 git push",
        "BASH -c 'git push'",
        "Find . -exec GIT push {} +",
        "./deploy.SH now",
        "\u{17f}sh host",
    ];
    expect(&clearance, Sandboxed, "Deny", &denied);
    expect(&clearance, Sandboxed, "Ask", &["bash /DEV/stdin"]);
    expect(&clearance, Sandboxed, "Allow", &["RM x", "Git status"]);
}

#[test]
fn a_program_with_capitals_is_denied_by_a_rule_that_names_it_after_a_star() {
    let clearance = clearance(Policy::Allow, &[], &["* Deploy.sh *"]);
    expect(&clearance, Sandboxed, "Deny", &["Deploy.sh", "./Deploy.sh now", "bash Deploy.sh now"]);
    expect(&clearance, Sandboxed, "Ask", &["./DEPLOY.sh now", "bash deploy.sh now"]);
}

#[test]
fn an_argument_in_another_case_asks_and_an_option_in_another_case_is_another_option() {
    let rules = ["python deploy.py *", "cargo publish *", "psql --file=Drop.sql", "curl -T *"];
    let clearance = clearance(Policy::Allow, &[], &rules);
    expect(&clearance, Sandboxed, "Ask", &["python DEPLOY.py", "Cargo Publish", "psql --file=drop.SQL"]);
    expect(&clearance, Sandboxed, "Allow", &["curl -t a", "python other.py"]);
}

#[test]
fn a_denied_path_asks_in_every_spelling_that_a_disk_takes_for_it() {
    let clearance = clearance(Policy::Allow, &[], &["read:secrets/**", "write:caf\u{e9}/**"]);
    let asking = [
        "cat \u{17f}ecrets/a",
        "GREP -r x SECRETS",
        "echo > cafe\u{301}/a",
        "RM CAFE\u{301}/a",
        "Tee caf\u{e9}/a",
    ];
    expect(&clearance, Sandboxed, "Ask", &asking);
    let write = Access::Write { path: "cafe\u{301}/new".to_owned(), place: Place::Workspace };
    assert_eq!(clearance.judge(&write), Verdict::Ask);
}

#[test]
fn another_case_escapes_no_question_and_is_allowed_by_no_rule() {
    let asking = ["GIT reset --hard", "Rm -rf .GIT", "find .git -exec RM {} +", "cat .\u{17f}sh/config"];
    expect(&clearance(Policy::Auto, &[], &[]), Sandboxed, "Ask", &asking);
    expect(&clearance(Policy::Auto, &["make *"], &[]), Unavailable, "Ask", &["MAKE", "LS", "Git status"]);
    assert_eq!(deletions("RM data/big.db"), deletions("rm data/big.db"));
}
