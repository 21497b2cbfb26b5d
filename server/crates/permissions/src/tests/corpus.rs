//! Judges a corpus of everyday commands, written in the manner of coding agents. None of them is dangerous.

use super::*;
use crate::script::Script;

/// Blank lines separate the scripts, and a line that holds only `~` stands for a blank line in one.
fn corpus() -> Vec<String> {
    let scripts = include_str!("corpus.txt").trim_end().split("\n\n");
    scripts.map(|script| script.replace("\n~\n", "\n\n")).collect()
}

/// The starts of the scripts that lie outside our grammar. No parser of ours can read the first.
const OUTSIDE_THE_GRAMMAR: [&str; 4] =
    ["kind=$(case", "echo \"${name:-(none)}", "ls !(", "cat <<EOF > \"$(pwd)"];

/// Fails unless `holds` is true of exactly the scripts with these starts.
#[track_caller]
fn assert_only(starts: &[&str], holds: impl Fn(&str) -> bool) {
    let is_listed = |script: &str| starts.iter().any(|start| script.starts_with(start));
    let mut corpus = corpus();
    assert_eq!(corpus.iter().filter(|script| is_listed(script)).count(), starts.len());
    assert!(corpus.len() > 200);
    corpus.retain(|script| holds(script) != is_listed(script));
    assert!(corpus.is_empty(), "{corpus:#?}");
}

#[test]
fn all_but_the_rarest_everyday_commands_are_in_the_grammar() {
    assert_only(&OUTSIDE_THE_GRAMMAR, |script| !Script::read(script).is_understood);
}

#[test]
fn in_the_sandbox_an_everyday_command_asks_only_if_it_cannot_be_parsed() {
    let auto = clearance(Policy::Auto, &[], &[]);
    assert_only(&OUTSIDE_THE_GRAMMAR[..1], |script| !auto.allows(&run(script, Sandboxed)));
}

#[test]
fn beside_deny_rules_an_everyday_command_asks_only_if_its_programs_are_uncertain() {
    let denying = clearance(Policy::Auto, &[], &["git push *", "read:private/**"]);
    let runs_its_arguments = "check() { \"$@\"";
    let uncertain = [&OUTSIDE_THE_GRAMMAR[..], &[runs_its_arguments]].concat();
    assert_only(&uncertain, |script| !denying.allows(&run(script, Sandboxed)));
}

#[test]
fn a_destructive_command_is_found_after_any_everyday_one() {
    for script in corpus() {
        let script = format!("{script}\ngit reset --hard");
        expect(&clearance(Policy::Auto, &[], &[]), Sandboxed, "Ask", &[&script]);
        assert!(
            !clearance(Policy::Allow, &[], &["git reset *"]).allows(&run(&script, Sandboxed)),
            "{script}"
        );
    }
}
