//! A revert destroys no last copy of a file, and no database.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::pictures::{assert_same, picture};
use super::*;
use crate::harness::assert_contains;

with_each_back_end!(
    a_database_stays_beside_a_log_that_someone_else_has_left,
    a_database_and_its_log_go_back_together_or_not_at_all,
    a_database_goes_back_only_once_the_persons_program_has_closed_it,
    a_writer_keeps_a_file_from_going_back_and_a_reader_does_not,
);

impl Agent<'_> {
    /// A revert that must leave exactly these files. It gives the warnings.
    #[track_caller]
    fn revert_leaving(&mut self, to: u64, conflicts: &[&str]) -> String {
        let answer = self.call("revert", json!({"toSequence": to, "includeCommands": true}));
        assert!(answer["conflicts"] == json!(conflicts) && answer["incomplete"] == true, "{answer}");
        answer["warnings"].to_string()
    }
}

/// A program of the person's, which runs until it is dropped.
struct Program(Child);

impl Program {
    /// It returns once the Python code has run.
    fn start(project: &Project, code: &str) -> Self {
        let code = format!("import sqlite3, sys\n{code}\nprint('ready', flush=True)\nsys.stdin.read()");
        let mut python = project.program("python3");
        python.args(["-c", &code]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut program, mut line) = (Self(python.spawn().unwrap()), String::new());
        BufReader::new(program.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        program
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Its `data/big` is too large for a comparison to keep.
fn project_with_data() -> Project {
    let project = comparing_project();
    by_hand(&project, "git init -q; echo data > .gitignore; echo 1 > a; mkdir data; seq 400000 > data/big");
    project
}

#[test]
fn a_file_that_a_comparison_did_not_keep_is_moved_back() {
    for commands in [
        &["mv data datasets"][..],
        &["mv data/big big"],
        &["mv data/big a"],
        &["mv data/big data/old; echo new > data/big"],
        &["mv data/big data/second", "mv data/second data/third"],
    ] {
        let project = project_with_data();
        let (mut agent, before) = (Agent::new(&project), picture(&project));
        let start = agent.sequence();
        commands.iter().for_each(|command| _ = agent.run(command));
        let later = picture(&project);

        let undo = agent.revert(start);
        assert_same(&picture(&project), &before, commands[0]);
        agent.revert(undo);
        assert_same(&picture(&project), &later, commands[0]);
    }
}

#[test]
fn what_may_be_left_of_a_file_that_was_not_kept_stays_and_the_rest_goes_back() {
    let delete = "python3 -c 'import os; os.remove(\"data/big\")'";
    for (commands, left) in [
        (&["mv data/big copy; echo more >> copy"][..], ["copy", "data/big"]),
        (&["cp data/big copy", delete], ["copy", "data/big"]),
        (&["cp data/big copy; echo new > data/big"], ["copy", "data/big"]),
        (&["gzip data/big", "mv data/big.gz copy"], ["copy", "data/big"]),
    ] {
        let project = project_with_data();
        let mut agent = Agent::new(&project);
        let start = agent.run("echo 2 > a");
        commands.iter().for_each(|command| _ = agent.run(command));
        agent.run("echo new > later");

        assert_contains(&agent.revert_leaving(start, &left), "all that is left of data/big");
        assert_eq!(by_hand(&project, "gzip -dcf copy | sed -n 400000p"), "400000\n", "{commands:?}");
        assert!(project.read("a") == "1\n" && !project.exists("later"), "{commands:?}");
    }
}

fn make_database(project: &Project) {
    let rows = "insert into t select randomblob(500) from generate_series(1, 200)";
    by_hand(project, &format!("sqlite3 d.db 'pragma journal_mode = wal; create table t(x); {rows}'"));
}

/// Python code that runs this SQL, and keeps the database open.
fn connected(sql: &str) -> String {
    format!("db = sqlite3.connect('d.db'); db.executescript('{sql}')")
}

fn checked_rows(project: &Project) -> String {
    by_hand(project, "sqlite3 d.db 'pragma integrity_check; select count(*) from t'")
}

fn a_database_stays_beside_a_log_that_someone_else_has_left(project: Project) {
    make_database(&project);
    let mut agent = Agent::new(&project);
    let start = agent.run("sqlite3 d.db 'delete from t; vacuum'; echo new > other");
    drop(Program::start(&project, &connected("insert into t values (1)")));

    assert_contains(&agent.revert_leaving(start, &["d.db"]), "together with d.db-wal");
    assert!(!project.exists("other"));
    assert_eq!(checked_rows(&project), "ok\n1\n");
}

fn a_database_and_its_log_go_back_together_or_not_at_all(project: Project) {
    make_database(&project);
    drop(Program::start(&project, &connected("insert into t values (1)")));
    let (mut agent, before) = (Agent::new(&project), picture(&project));
    let start = agent.run("sqlite3 d.db 'delete from t; vacuum'");

    agent.call("revert", json!({"toSequence": start, "includeCommands": true, "paths": ["d.db"]}));
    assert_same(&picture(&project), &before, "");

    let start = agent.run("sqlite3 d.db 'delete from t; vacuum'");
    by_hand(&project, "sqlite3 d.db 'insert into t values (2)'");
    agent.revert_leaving(start, &["d.db", "d.db-shm", "d.db-wal"]);
    assert_eq!(checked_rows(&project), "ok\n1\n");
}

fn a_database_goes_back_only_once_the_persons_program_has_closed_it(project: Project) {
    make_database(&project);
    let program = Program::start(&project, &connected("insert into t values (1)"));
    let mut agent = Agent::new(&project);
    agent.run("sqlite3 d.db 'delete from t'");
    let later = picture(&project);

    let revert = ["revert", "--last", "--include-commands"];
    let refused = project.run(&revert);
    assert_eq!(refused.code, 1);
    assert_contains(&(refused.stdout + &refused.stderr), "open for writing");
    assert_same(&picture(&project), &later, "");

    drop(program);
    project.run(&revert).success();
    assert_eq!(checked_rows(&project), "ok\n201\n");
}

fn a_writer_keeps_a_file_from_going_back_and_a_reader_does_not(project: Project) {
    by_hand(&project, "echo old | tee read written");
    let mut agent = Agent::new(&project);
    let start = agent.run("echo new | tee read written made");
    let program = Program::start(&project, "files = open('read'), open('written', 'a'), open('made', 'r+')");

    let warnings = agent.revert_leaving(start, &["made", "written"]);
    assert_contains(&warnings, &format!("process {}", program.0.id()));
    assert_eq!([project.read("read"), project.read("written")], ["old\n", "new\n"]);

    drop(program);
    agent.revert(start);
    assert!(project.read("written") == "old\n" && !project.exists("made"));
}
