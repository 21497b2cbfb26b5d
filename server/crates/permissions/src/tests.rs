use sidekeep_protocol::facts::Confinement::{self, Networked, Sandboxed, Unavailable, Unsandboxed};

use super::*;

mod any_case;
mod beside_bash;
mod cautions;
mod corpus;
mod everyday;
mod outside_the_grammar;

fn clearance(shell: Policy, allow: &[&str], deny: &[&str]) -> Clearance {
    let owned = |rules: &[&str]| rules.iter().map(|rule| (*rule).to_owned()).collect();
    Clearance {
        permissions: Permissions { edit: Policy::Allow, shell, allow: owned(allow), deny: owned(deny) },
        mode: Mode::Normal,
        on_approval: OnApproval::Wait,
        always: Arc::default(),
        granted: Vec::new(),
        approved: None,
    }
}

fn run(command: &str, confinement: Confinement) -> Access {
    Access::Command { command: command.to_owned(), confinement }
}

#[track_caller]
fn expect(clearance: &Clearance, confinement: Confinement, wanted: &str, commands: &[&str]) {
    let verdict = |command: &&str| format!("{:?}", clearance.judge(&run(command, confinement)));
    let others: Vec<_> = commands.iter().filter(|command| !verdict(command).starts_with(wanted)).collect();
    assert!(others.is_empty(), "not {wanted}: {others:#?}");
}

#[test]
fn no_rule_allows_a_builtin_to_set_or_evaluate_a_variable() {
    let rules = ["test *", "printf *", "read *", "export *", "unset *", "let *", "command printf *"];
    let clearance = clearance(Policy::Ask, &rules, &[]);
    expect(&clearance, Unavailable, "Allow", &["test -f a", "printf '%s -v' \"$X\"", "export CI=1"]);
    let asking = [
        "test -v 'a[$(touch x)]'",
        "CI='-v a[$(./x)]'; test $CI",
        "printf -v 'a[$(touch x)]' y",
        "command printf -vPATH .",
        "read PATH <<< .",
        "export 'PATH=.'",
        "unset 'a[$(touch x)]'",
        "let 'a[$(touch x)]'",
    ];
    expect(&clearance, Unavailable, "Ask", &asking);
}

#[test]
fn a_rule_allows_its_own_command_and_nothing_that_rides_along() {
    let clearance = clearance(Policy::Ask, &["git status *", "cat notes/*.md", "env *"], &[]);
    let allowed = [
        "git status",
        "git  status -s 'a b'",
        "'git' \"status\" $X *.rs",
        "git status 2>&1 >/dev/null",
        "cd src && CI=1 git status; cat notes/a.md # rm x",
    ];
    expect(&clearance, Unavailable, "Allow", &allowed);
    expect(
        &clearance,
        Unavailable,
        "Ask",
        &[
            "git status && rm x",
            "git status $(rm x)",
            "git status `rm x`",
            "git status \"$(rm x)\"",
            "git status > x",
            "git status &> x",
            "git status >& x",
            "git status < /etc/passwd",
            "git status | rm x",
            "git status & rm x",
            "git status\nrm x",
            "git status <(rm x)",
            "git status > >(rm x)",
            "git status ${X:-$(rm x)}",
            "git status $((a[$(rm x)]))",
            "git status ${X@P}",
            "git status <<E\n$(rm x)\nE",
            "git status <<< $(rm x)",
            "env A=1 rm x",
            "sh -c 'rm x'",
            "PATH=. git status",
            "PATH=.; git status",
            "for PATH in .; do git status; done",
            "git() { rm x; }; git status",
            "if git status; then rm x; fi",
            "(rm x)",
            "{ git status; } > x",
            "[[ 'a[$(rm x)]' -eq 1 ]]",
            "cd /; git status",
            "git statusx",
            "git -c core.fsmonitor=x status",
            "./git status",
            "git $X",
            "$X status",
            "cat notes/a.md b",
            "git status 'open",
        ],
    );
}

#[test]
fn a_deny_rule_sees_through_wrappers_and_wins_over_every_approval() {
    let mut clearance = clearance(Policy::Allow, &["git *"], &["git push *"]);
    clearance.on_approval = OnApproval::Allow;
    let denied = [
        "git push",
        "true && git push origin",
        "echo $(git push)",
        "/usr/bin/git push",
        "git -C . --no-pager push",
        "g\\it pu''sh",
        "env A=1 timeout 5 git push",
        "A=1 git push",
        "sh -c 'git push'",
        "bash -lc \"sh -c 'git push'\"",
        "eval git push",
        "xargs sh -c 'git push'",
        "find . -exec git push {} +",
        "f() { git push; }; f",
        "trap 'git push' EXIT",
        "case x in x) git push;; esac",
    ];
    expect(&clearance, Sandboxed, "Deny", &denied);
    clearance.approved = Some(run("git push", Sandboxed));
    expect(&clearance, Sandboxed, "Deny", &["git push"]);
    expect(
        &clearance,
        Sandboxed,
        "Allow",
        &[
            "git commit -m push",
            "git stash push",
            "echo git push",
            "git log $X",
            "find . -name *.rs",
            "sh build.sh",
        ],
    );

    let doubtful = [
        "git $VERB",
        "$GIT push",
        "git pus?",
        "eval \"$X\"",
        "echo x | sh",
        "git 'open",
        "env $X",
        "git $'push'",
    ];
    expect(&clearance, Sandboxed, "Deny", &doubtful);
    clearance.on_approval = OnApproval::Wait;
    expect(&clearance, Sandboxed, "Ask", &doubtful);
}

#[test]
fn in_the_sandbox_auto_asks_only_about_what_undo_cannot_restore_and_about_secrets() {
    let auto = clearance(Policy::Auto, &[], &[]);
    expect(
        &auto,
        Sandboxed,
        "Allow",
        &[
            "cargo test 2>&1 | tail -5 > log",
            "rm -rf target",
            "git reset HEAD~1",
            "git clean -nd",
            "git branch -d done",
            "git commit -m 'clean --hard'",
            "for f in *.rs; do [[ -s $f ]] && wc -l \"${f%.rs}\"; done",
            "python3 - <<'E'\nprint((((((((((1))))))))))\nE",
            "cat .env.example",
            "echo .env >> .gitignore",
            "git commit -m \"$(cat <<'E'\nIt's done (really)\nE\n)\"",
            "if ! make; then echo $((1 + 2)); fi",
        ],
    );
    expect(
        &auto,
        Sandboxed,
        "Ask",
        &[
            "git clean -fdx",
            "git reset --hard",
            "git -C a reset --har HEAD~",
            "git branch -D x",
            "git branch --delete --force x",
            "sh -c 'git stash drop'",
            "make && env git clean -f",
            "rm -rf .git",
            "cat .env",
            "cat .env*",
            "grep x < a/.env.local",
            "cat ~/.ssh/id_ed25519",
            "git show HEAD:.env",
            "echo 'open",
        ],
    );
    for confinement in [Networked, Unsandboxed] {
        expect(&auto, confinement, "Ask", &["true"]);
    }
}

#[test]
fn a_rule_reaches_beyond_the_sandbox_only_if_it_says_so() {
    let clearance = clearance(
        Policy::Auto,
        &["make *", "network:npm ci", "unsandboxed:docker ps"],
        &["unsandboxed:rm *"],
    );
    expect(&clearance, Networked, "Allow", &["npm ci", "docker ps", "npm ci 2>&1 | tail -20"]);
    expect(&clearance, Networked, "Ask", &["make", "rm x", "npm ci | tee log"]);
    expect(&clearance, Unsandboxed, "Ask", &["make", "npm ci", "grep -v - /etc/hosts"]);
    expect(&clearance, Unsandboxed, "Deny", &["rm x"]);
}

#[test]
fn with_no_sandbox_and_in_plan_mode_only_reading_commands_are_free() {
    let reading = [
        "ls -la src",
        "git status --short && git log -3 | true",
        "git diff HEAD~1 --exit-code -- a.rs",
        "git --no-pager log --oneline | head -20",
        "git ls-files --others --exclude-standard | grep -v -A 2 x | sort -u | wc -l",
        "cd src; ls | tail -n 5",
        "git branch --show-current",
    ];
    let more = [
        "touch x",
        "ls > x",
        "ls /",
        "ls ../x",
        "git diff --output=x",
        "git diff --no-index a b",
        "git branch x",
        "git diff --ext-diff",
        "git -c core.fsmonitor=x status",
        "git -C .. status",
        "ls | sort -o x",
        "head 20",
        "tail -n 5 x",
        "grep -r x",
        "grep x y",
        "grep -v - y",
        "wc --files0-from=x",
        "ls $(rm x)",
        "git show HEAD:.env",
    ];
    let mut auto = clearance(Policy::Auto, &[], &[]);
    expect(&auto, Unavailable, "Allow", &reading);
    expect(&auto, Unavailable, "Ask", &more);
    let elsewhere = ["cd vendor/a; git status", "git -C vendor/a log"];
    expect(&auto, Unavailable, "Ask", &elsewhere);
    auto.mode = Mode::Plan;
    expect(&auto, Sandboxed, "Allow", &elsewhere);
    expect(&auto, Sandboxed, "Allow", &reading);
    expect(&auto, Sandboxed, "Deny", &more);
}

#[test]
fn always_saves_the_narrowest_rules_that_would_do() {
    let clearance = clearance(Policy::Ask, &["ls *"], &[]);
    let cases: [(_, _, &[&str]); 8] = [
        ("cargo test -p a", Sandboxed, &["cargo test *"]),
        ("ls && cd a && rm 'a b' '*'", Sandboxed, &["rm 'a b' '*'"]),
        ("git push origin; git status", Sandboxed, &["git push origin", "git status *"]),
        ("cargo build --release", Networked, &["network:cargo build --release"]),
        ("git diff .env", Sandboxed, &["git diff .env"]),
        ("rm *", Sandboxed, &[]),
        ("make > log", Sandboxed, &[]),
        ("rm $X", Sandboxed, &[]),
    ];
    for (command, confinement, rules) in cases {
        assert_eq!(clearance.rules_to_save(&run(command, confinement)), rules, "{command}");
    }
}

#[test]
fn a_nodes_need_allows_what_blocked_it_and_no_more() {
    for access in [
        run("make > log && rm x", Sandboxed),
        run("npm ci", Networked),
        Access::Read { path: "/a/[b]*".into(), place: Place::Outside },
    ] {
        let granted =
            Clearance { granted: vec![grant_for(&access).unwrap()], ..clearance(Policy::Ask, &[], &[]) };
        assert!(granted.allows(&access));
        assert!(!granted.allows(&run("npm ci", Unsandboxed)) && !granted.allows(&run("rm x", Sandboxed)));
    }
    for command in ["rm *", "read:/etc", "unsandboxed:ls"] {
        assert_eq!(grant_for(&run(command, Sandboxed)), None);
    }
}

#[test]
fn what_is_too_deep_to_parse_asks() {
    let auto = clearance(Policy::Auto, &[], &[]);
    for (open, close) in [
        ("(", ")"),
        ("( ", " )"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("${x:-", "}"),
        ("$((", "))"),
        ("$[", "]"),
        ("{ ", "; }"),
        ("if ", "; then :; fi"),
        ("<(", ")"),
        ("f() ", ""),
    ] {
        for depth in [8, 20, 64, 10_000] {
            let script = format!("{}true{}", open.repeat(depth), close.repeat(depth));
            for script in [&script, &format!("a {script}"), &open.repeat(depth)] {
                assert!(!auto.allows(&run(&format!("{script}; git clean -f"), Sandboxed)));
            }
        }
    }
    for script in [
        format!("[[ {} x ]]", "! ".repeat(4000)),
        format!("[[ {} x ]]", "! ".repeat(32)),
        format!("[[ x {}]]", "&& x ".repeat(2000)),
        format!("a {}", "@(".repeat(10_000)),
        "a[']'".repeat(100),
    ] {
        assert!(!auto.allows(&run(&format!("{script}; git clean -f"), Sandboxed)));
    }
}

#[test]
fn what_makes_the_full_parser_panic_asks() {
    let auto = clearance(Policy::Auto, &[], &[]);
    let huge = "9".repeat(25);
    for script in ["echo N>f", "cat N<f", "ls $[1] ~N", "ls $[1] ~+N/a", "ls $[1] ~-N", "echo $[1] $(ls ~N)"]
    {
        assert!(!auto.allows(&run(&script.replace('N', &huge), Sandboxed)), "{script}");
    }
    for script in [format!("echo {huge} >f"), format!("ls ~{huge}"), "git show HEAD~12 2>f".to_owned()] {
        assert!(auto.allows(&run(&script, Sandboxed)), "{script}");
    }
}

#[test]
fn a_message_from_a_document_may_hold_any_punctuation() {
    let auto = clearance(Policy::Auto, &[], &["rm *"]);
    for start in ["<<'EOF'", "<< 'EOF'", "<<\"EOF\""] {
        for message in ["Fix it", "It's 1) short :(\n\n  # and \"so\" on", "Drop `rm x` and $(rm y)"] {
            let commit = format!("git commit -m \"$(cat {start}\n{message}\nEOF\n)\"");
            expect(&auto, Sandboxed, "Allow", &[&commit]);
            expect(&auto, Sandboxed, "Deny", &[&commit.replace("\nEOF\n", "\nEOF\nrm z\n")]);
        }
    }
}

#[test]
fn a_document_with_an_empty_tag_is_parsed_to_an_end() {
    let auto = clearance(Policy::Auto, &[], &[]);
    for script in ["git clean -f <<'' ", "git clean -f <<\"\" a ", "git clean -f $(a << "] {
        assert!(!auto.allows(&run(script, Sandboxed)), "{script}");
    }
}

#[test]
fn a_rule_is_offered_once_however_often_its_command_comes() {
    let ask = clearance(Policy::Ask, &[], &[]);
    let command = Command::new("cargo test; cargo fmt; cargo test", Sandboxed);
    assert_eq!(command.rules_to_save(&ask.permissions, &[]), ["cargo test *", "cargo fmt *"]);
}

#[test]
fn only_its_subcommand_says_that_git_can_switch_the_branch() {
    for script in [
        "git switch -c own",
        "make && git -C . checkout \"$B\"",
        "env A=1 git branch -M main",
        "sh -c 'git rebase main'",
        "git symbolic-ref HEAD refs/heads/b",
        "gh pr checkout 7",
    ] {
        assert!(can_switch_branch(script), "{script}");
    }
    for script in ["git add src/init.rs && make", "git commit -m 'fix checkout'", "git branch b", "git"] {
        assert!(!can_switch_branch(script), "{script}");
    }
}
