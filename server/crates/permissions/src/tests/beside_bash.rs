//! Bash runs generated scripts. If it runs the command `m`, the judgement must have seen it, or have given up.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::super::script::{Part, parts};

const SCRIPTS: usize = 6000;
/// None of them writes a file.
const NOISE: &[&str] = &[
    "", " ", "a", "m", "\n", ";", "(", ")", "{", "}", "'", "\"", "`", "\\", "\\\n", " #", "$", "E", "\nE\n",
    "<<E ",
];
/// Each `@` is filled with another script.
const FORMS: &[&str] = &[
    "@@",
    "@ @",
    "a @",
    "@;@",
    "@\n@",
    "@|@",
    "(@)",
    "$(@)",
    "a $(@)",
    "a \"$(@)\"",
    "`@`",
    "\"@\"",
    "'@'",
    "$'@'",
    "${v:-@}",
    "$((@))",
    "$[@]",
    "<(@)",
    "v=@",
    "v[@]=1",
    "v=(@)",
    "a <<<@",
    "@ #@\n",
    "[[ @ ]]",
    "((@))",
    "a <<E @\n@\nE\n",
    "a <<'E' @\n@\nE\n",
    "a <<-E\n@\n\tE\n",
    "a <<E\n@\nE\n@",
    "a \"$(cat <<E\n@\nE\n)\"",
    "case a in a) @;; esac",
    "case @ in @) a;; esac",
    "for v in @; do @; done",
];

fn script() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![Just("m"), prop::sample::select(NOISE), prop::sample::select(NOISE)];
    leaf.prop_map(str::to_owned).prop_recursive(5, 40, 2, |inner| {
        (prop::sample::select(FORMS), inner.clone(), inner)
            .prop_map(|(form, first, second)| form.replacen('@', &first, 1).replace('@', &second))
    })
}

fn may_run_m(script: &str) -> bool {
    parts(script).iter().any(|part| match part {
        Part::Command(words) => !words[0].is_literal || words[0].is("m"),
        part => *part == Part::Unknown,
    })
}

/// Those in which bash runs `m`. No other program can be found.
fn running_m(scripts: &[String]) -> Vec<&String> {
    let driver = r#"PATH=/nonexistent; exec 3>&1 > /dev/null 2>&1; a() { :; }; m() { echo "$n" >&3; }
        n=0; for script; do (eval "$script"); ((n++)); done"#;
    let mut bash = Command::new("/bin/bash");
    let output = bash.env_clear().args(["-c", driver, "bash"]).args(scripts).stdin(Stdio::null()).output();
    let numbers = String::from_utf8(output.unwrap().stdout).unwrap();
    numbers.lines().map(|number| &scripts[number.parse::<usize>().unwrap()]).collect()
}

#[test]
fn no_script_runs_a_command_that_was_not_seen() {
    let (mut runner, script) = (TestRunner::deterministic(), script());
    let scripts: BTreeSet<_> =
        (0..SCRIPTS).map(|_| script.new_tree(&mut runner).unwrap().current()).collect();
    let mut cleared: Vec<_> =
        scripts.into_iter().filter(|script| script.contains('m') && !may_run_m(script)).collect();
    assert!(cleared.len() > 100, "only {} scripts seem not to run it", cleared.len());
    cleared.sort_by_key(String::len);
    assert_eq!(running_m(&["a \"$(m)\"".to_owned(), "a m".to_owned()]), ["a \"$(m)\""]);
    let unseen: Vec<_> = cleared.chunks(1000).flat_map(running_m).collect();
    assert!(
        unseen.is_empty(),
        "{} of {}: {:#?}",
        unseen.len(),
        cleared.len(),
        &unseen[..unseen.len().min(40)]
    );
}
