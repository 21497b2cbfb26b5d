//! Runs generated scripts in bash, and compares the commands that it runs with those that we read.
//!
//! The generator is seeded. `SIDEKEEP_TEST_SCRIPTS=100000` makes a longer run.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::grammar;
use crate::script::{Part, Word};

/// No program can be found, so bash hands every command to a function that prints its words on one line. The
/// scripts hold no `/`, so their redirects stay in the scratch folder.
const DRIVER: &str = r#"
    PATH=/nonexistent FUNCNEST=8; ulimit -t 10; exec 9>&1 > /dev/null 2>&1
    command_not_found_handle() { local IFS=$'\x1f'; local line="$number$IFS$*"; echo "${line//$'\n'/$'\x1e'}" >&9; }
    scripts=("$@"); set --
    for number in "${!scripts[@]}"; do : > input; (eval -- "${scripts[number]}"); done"#;

/// In the forms below, each `C` is filled with a script and each `W` with a word.
const LITERAL_WORDS: &[&str] = &[
    "a",
    "m",
    "b-1",
    "é",
    "''",
    "'a b'",
    "\"a b\"",
    "'$(m)'",
    "'`m`'",
    "\"\\$(m)\"",
    "\"\\a\\\\\\\"\"",
    "\\;",
    "\\ ",
    "a#b",
    "\\#",
    "'\n'",
    "\"a\\\nb\"",
    "'\\'",
    "\"a$\"",
    "\"$\\|\"",
    "\"'\"",
    "'\"'",
    "a=b",
    "a~1",
    "a@{1}",
    "{}",
    "a]",
    "\\*",
    "'{a,m}'",
    "2",
    "a!",
    "\\$v",
    "\"(\"",
    "')'",
];
const EXPANDING_WORDS: &[&str] = &[
    "$v",
    "\"$v\"",
    "${v}",
    "$1",
    "$$",
    "$?",
    "*",
    "a?",
    "[am]",
    "{a,m}",
    "{1..2}",
    "~",
    "v=~",
    "$'a\\tb'",
    "$'\\''",
    "${v%.*}",
    "${#v}",
    "${v//\\\\/\\/}",
    "\"${v:-\"a\"${v}}\"",
    "${v[0]}",
    "${v:-\"a $v\"}",
    "${v:-'a'}",
    "$((1+(2<<1)))",
];
const WORD_FORMS: &[&str] = &[
    "WW",
    "WW",
    "$(C)",
    "\"$(C)\"",
    "$( C\n)",
    "`C`",
    "\"`C`\"",
    "${v:-$(C)}",
    "$((1$(C)))",
    "<(C)",
    "$(C # a\n)",
    "\"$(a <<'E'\nE W\nE\n)\"",
    "\"$(a <<'E'\nW\nE\n)\"",
    "\"$(a <<E\nW\nE\n)\"",
    "$(C <<E | C\nW\nE\n)",
    "$(C <<E && C\nW\nE\n)",
];
/// Bash runs every command in these exactly once.
const STRAIGHT_FORMS: &[&str] = &[
    "a W",
    "a W W",
    "m W",
    "b\tW \\\n W",
    "v=W a W",
    "v+=W",
    "C; C",
    "C\n\nC",
    "C && C",
    "C &&\n C",
    "C | C",
    "C |& C",
    "C &&\\\nC",
    "a W >& out",
    "a <<'E F'\nE\nE F\nC",
    "a W & C",
    "( C )",
    "{ C; }",
    "C # W\n",
    "a W >out",
    "a 2>&1 W",
    "2>out a W",
    "a W &>>out W",
    "a <input W",
    "a <<<W W",
    "a W <<'E'\nW\nE\nC",
    "a <<E W\n$(m) `m` \\$(m) a \\\n b\nE\nC",
    "a <<-\\E | b\n\tW\n\tE\nC",
    "a <<E <<'F'\n$v\nE\n$(m)\nF\nC",
    "if C; then C; fi",
    "for v in a; do C; done",
    "while C; do C; break; done",
    "case a in a|b) C;; esac",
    "time C",
    "v=(W\nW); C",
];
const OTHER_FORMS: &[&str] = &[
    "W",
    "W W",
    "C || C",
    "! C",
    "if ! C; then C; elif C; then C; else C; fi",
    "for v in W W\ndo C\ndone",
    "case W in (W) C;; *) C\nesac",
    "[[ W == W && ( -n W ) ]] || C",
    "[[ W =~ (W|W) ]]; C",
    "[[ W -eq W ]]",
    "((W))",
    "[[ W &&\nW ]]",
    "for ((i=0; i<1; i++)); do C; done",
    "f() { C; }; f",
    "function f { C; }; f",
    "v[1]=W C",
    "v=([1]=W)",
    "declare v=(W)",
    "a >W",
    "a <<E\nW\nE\nC",
    "C <<E\nW\nE\n",
];
/// These are put anywhere in a script, to find the edges of the grammar.
const NOISE: &[&str] = &[
    "", " ", "m", "\n", ";", "&", "|", "(", ")", "{", "}", "[", "]", "'", "\"", "`", "\\", "\\\n", "#", " #",
    "$", "=", ",", "<", ">", "-", "!", "2", "E", "\nE\n", "\nE)", "<<E ", "<<'' ", "$(", "${", "$[", "((",
    "))", "$(m)", "'$(m)'", " ]] ", ">&", "{Z..a}", "{$,}", "v[", "v=(", " time ", " in ", " esac ", "\r",
];

fn fill(form: &str, scripts: &[String], words: &[String]) -> String {
    let (mut scripts, mut words) = (scripts.iter().cycle(), words.iter().cycle());
    let piece = |c| match c {
        'C' => scripts.next().unwrap().clone(),
        'W' => words.next().unwrap().clone(),
        c => c.to_string(),
    };
    form.chars().map(piece).collect()
}

/// Makes well-formed scripts, for the most part, from the given forms and words.
fn scripts_of(
    forms: &[&[&'static str]],
    words: &[&[&'static str]],
    word_forms: &[&'static str],
) -> BoxedStrategy<String> {
    let (forms, word_forms) = (forms.concat(), word_forms.to_vec());
    let simple = select(words.concat()).prop_map(str::to_owned).boxed();
    let leaf = (select(&["a", "m", "a ", "m "][..]), simple.clone())
        .prop_map(|(start, word)| if start.len() == 1 { start.to_owned() } else { format!("{start}{word}") });
    let nest = move |inner: BoxedStrategy<String>| {
        let formed =
            (select(word_forms.clone()), [inner.clone(), inner.clone()], [simple.clone(), simple.clone()])
                .prop_map(|(form, scripts, words)| fill(form, &scripts, &words));
        let word = prop_oneof![2 => simple.clone(), 1 => formed];
        (select(forms.clone()), [inner.clone(), inner], [word.clone(), word])
            .prop_map(|(form, scripts, words)| fill(form, &scripts, &words))
    };
    leaf.prop_recursive(3, 24, 2, nest).boxed()
}

/// Makes scripts of every form, and puts noise into them or in place of some of their characters.
fn noisy_scripts() -> impl Strategy<Value = String> {
    let scripts = scripts_of(&[STRAIGHT_FORMS, OTHER_FORMS], &[LITERAL_WORDS, EXPANDING_WORDS], WORD_FORMS);
    let changes = prop::collection::vec((any::<Index>(), 0..2_usize, select(NOISE)), 0..3);
    (scripts, changes).prop_map(|(script, changes)| {
        // Noise could take the `break` or the step out of a loop, which would then never end.
        if script.contains("while") || script.contains("for ((") {
            return script;
        }
        let mut characters: Vec<_> = script.chars().collect();
        for (at, removed, noise) in changes {
            let at = at.index(characters.len() + 1);
            characters.splice(at..characters.len().min(at + removed), noise.chars());
        }
        characters.into_iter().collect()
    })
}

fn generate(strategy: impl Strategy<Value = String>, usual_count: usize) -> Vec<String> {
    let count = std::env::var("SIDEKEEP_TEST_SCRIPTS").map_or(usual_count, |count| count.parse().unwrap());
    let mut runner = TestRunner::deterministic();
    let scripts: BTreeSet<_> =
        (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    scripts.into_iter().collect()
}

/// Returns, for each script, the words of each command that bash ran.
fn run_in_bash(scripts: &[String]) -> Vec<Vec<Vec<String>>> {
    let run_batch = |batch: &[String]| {
        let folder = tempfile::tempdir().unwrap();
        let mut bash = Command::new("/bin/bash");
        bash.env_clear().env("HOME", folder.path()).env("LC_ALL", "C.UTF-8").current_dir(folder.path());
        let output = bash.args(["-c", DRIVER, "bash"]).args(batch).stdin(Stdio::null()).output().unwrap();
        let mut commands = vec![Vec::new(); batch.len()];
        for line in String::from_utf8_lossy(&output.stdout).split_terminator('\n') {
            let mut words = line.split('\x1f').map(|word| word.replace('\x1e', "\n"));
            let number: usize = words.next().unwrap().parse().unwrap();
            commands[number].push(words.collect());
        }
        commands
    };
    scripts.chunks(200).flat_map(run_batch).collect()
}

/// Returns the commands that our grammar finds, but for the one builtin that ends a loop.
fn read_commands(script: &str) -> Option<Vec<Vec<Word>>> {
    let commands = grammar::read(script)?.parts.into_iter().filter_map(|part| match part {
        Part::Command(words) if !words[0].is("break") => Some(words),
        _ => None,
    });
    Some(commands.collect())
}

/// Whether the words that were read can become those that ran. One that is not literal becomes any, or none.
fn can_become(read: &[Word], ran: &[String]) -> bool {
    match read.split_first() {
        None => ran.is_empty(),
        Some((word, rest)) if word.is_literal => {
            ran.first() == Some(&word.text) && can_become(rest, &ran[1..])
        }
        Some((_, rest)) => (0..=ran.len()).any(|taken| can_become(rest, &ran[taken..])),
    }
}

/// Fails with the shortest of the scripts that the grammar accepts and for which `agree` does not hold.
#[track_caller]
fn compare(scripts: Vec<String>, agree: impl Fn(&[Vec<Word>], &[Vec<String>]) -> bool) {
    let count = scripts.len();
    let (accepted, read): (Vec<_>, Vec<_>) =
        scripts.into_iter().filter_map(|script| read_commands(&script).map(|read| (script, read))).unzip();
    let ran = run_in_bash(&accepted);
    let command_count: usize = ran.iter().map(Vec::len).sum();
    println!(
        "The grammar accepts {} of {count} scripts, which run {command_count} commands.",
        accepted.len()
    );
    assert!(accepted.len() * 5 > count && command_count > accepted.len());
    let mut differing: Vec<_> = (0..accepted.len())
        .filter(|at| !agree(&read[*at], &ran[*at]))
        .map(|at| (&accepted[at], &ran[at]))
        .collect();
    differing.sort_by_key(|(script, _)| script.len());
    let shown: Vec<_> =
        differing.iter().take(20).map(|(script, ran)| format!("{script:?} ran {ran:?}")).collect();
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), shown.join("\n"));
}

#[test]
fn bash_runs_exactly_the_literal_commands_that_the_grammar_reads() {
    compare(generate(scripts_of(&[STRAIGHT_FORMS], &[LITERAL_WORDS], &["WW"]), 1000), |read, ran| {
        let texts = |words: &Vec<Word>| words.iter().map(|word| word.text.clone()).collect::<Vec<_>>();
        let (mut read_texts, mut ran) = (read.iter().map(texts).collect::<Vec<_>>(), ran.to_vec());
        read_texts.sort();
        ran.sort();
        read.iter().flatten().all(|word| word.is_literal) && read_texts == ran
    });
}

#[test]
fn bash_runs_exactly_the_commands_that_the_grammar_reads_in_substitutions() {
    let word_forms =
        ["WW", "$( C)", "\"$( C)\"", "\"`a W`\"", "\"$(a <<'E'\nW\nE\n)\"", "$(a <<'E' | m\nW\nE\n)"];
    compare(generate(scripts_of(&[STRAIGHT_FORMS], &[LITERAL_WORDS], &word_forms), 1000), |read, ran| {
        read.len() == ran.len()
            && read.iter().all(|read| ran.iter().any(|ran| can_become(read, ran)))
            && ran.iter().all(|ran| read.iter().any(|read| can_become(read, ran)))
    });
}

#[test]
fn however_odd_an_accepted_script_is_bash_runs_no_command_that_was_not_read() {
    compare(generate(noisy_scripts(), 6000), |read, ran| {
        ran.iter().all(|ran| read.iter().any(|read| can_become(read, ran)))
    });
}

#[test]
fn no_script_runs_a_denied_command_unasked() {
    let clearance = clearance(Policy::Allow, &[], &["m *"]);
    let mut allowed = generate(noisy_scripts(), 6000);
    allowed.retain(|script| script.contains('m') && clearance.allows(&run(script, Sandboxed)));
    assert!(allowed.len() > 100, "only {} scripts seem not to run it", allowed.len());
    allowed.push("a \"$(m)\"".to_owned());
    let runs_it = |ran: &Vec<Vec<String>>| ran.iter().any(|words| words[0] == "m");
    let slipped: Vec<_> = allowed
        .iter()
        .zip(run_in_bash(&allowed))
        .filter(|(_, ran)| runs_it(ran))
        .map(|(script, _)| script)
        .collect();
    assert_eq!(slipped, ["a \"$(m)\""], "only the script that was added as a control may run it");
}
