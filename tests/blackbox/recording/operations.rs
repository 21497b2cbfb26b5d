//! Each way of changing a file is listed exactly, and the old version can be had.

use sidekeep_protocol::facts::{Area, Entry};
use sidekeep_undo::{content, name};

use super::*;
use crate::harness::{Signal, assert_contains, runner_of, signal};

const TREE: &str = r#"
    mkdir -p src/deep data empty; printf 'data/\n*.db\n' > .gitignore
    echo one > src/a; echo two > src/deep/b; echo three > c; echo rows > data/set; head -c 70000 /dev/urandom > data/blob
    ln -s src/deep inner; ln -s src/a alias; ln -s nowhere dangling; echo odd > $'caf\xe9 \n*'; chmod 600 c
    sqlite3 dev.db 'create table t(x); insert into t values (1)'
"#;

fn entries(project: &Project) -> BTreeMap<String, Entry> {
    let entry = |path: PathBuf| {
        let entry = content::entry_at(&project.path(&path)).unwrap().unwrap();
        (name::encode(path.as_os_str().as_encoded_bytes()), entry)
    };
    paths_under(&project.workspace).into_iter().map(entry).collect()
}

/// Runs each command on a fresh tree, and checks its list against what really changed.
#[track_caller]
fn assert_each_is_known(project: &Project, commands: &[&str]) {
    let mut agent = Agent::new(project);
    for command in commands {
        by_hand(project, &format!("find . -mindepth 1 -delete; {TREE}"));
        let before = entries(project);
        agent.run(command);
        let after = entries(project);
        let paths = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
        let real: BTreeMap<_, _> = paths.map(|path| (path, (before.get(path), after.get(path)))).collect();
        let listed = agent.listed();
        let known: BTreeMap<_, _> =
            listed.iter().map(|it| (&it.path, (it.before.as_ref(), it.after.as_ref()))).collect();
        assert!(!real.is_empty(), "{command} changes nothing");
        assert_eq!((known, agent.last_changes().incomplete), (real, None), "{command}");

        for old in listed.iter().filter_map(|change| change.before.as_ref()?.version.as_ref()) {
            let was_moved = after.values().any(|entry| entry.version.as_ref() == Some(old));
            assert!(was_moved || versions(project).get(old).unwrap().is_some(), "{command} lost a version");
        }
    }
}

fn writes_and_deletions_are_known(project: Project) {
    assert_each_is_known(
        &project,
        &[
            "echo more >> src/a; echo new > c; : > data/blob; echo made > made",
            "rm -r src data c caf* dev.db; rmdir empty; rm alias",
            "truncate -s 2 src/a; python3 -c \"import os; os.truncate('data/blob', 5)\"",
            "sed -i s/one/1/ src/a; cp src/a c; install -m 755 c src/deep/b",
            "sqlite3 dev.db 'pragma journal_mode = wal; insert into t values (2)'",
            "python3 -c \"import mmap; f = open('data/blob', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[:5] = b'xxxxx'\"",
            "mkdir -p new/deep; ln -s ../c new/link; echo x > scratch; rm scratch",
            "tar -cf /tmp/all.tar src; echo changed > src/a; tar -xf /tmp/all.tar -C empty",
            "chmod 755 src/a; chmod 700 src/deep; python3 -c \"import os; os.fchmod(os.open('c', os.O_RDONLY), 0o640)\"",
        ],
    );
}

fn renames_are_known(project: Project) {
    assert_each_is_known(
        &project,
        &[
            "mv c d; mv src/a src/deep/b",
            "mv src lib; echo more >> lib/deep/b; rm lib/a",
            "mv src empty; mv data datasets",
            "mv data /tmp/bak; rm -r /tmp/bak",
            "mv c x; mv src/a c; mv x src/a",
            "mv data/blob blob; gzip blob",
            "mv src moved; ln -s moved src; rm c; mkdir c; echo in > c/file",
            "python3 -c \"import ctypes; assert ctypes.CDLL(None).renameat2(-100, b'src', -100, b'c', 2) == 0\"",
        ],
    );
}

fn paths_are_followed_as_the_command_sees_them(project: Project) {
    assert_each_is_known(
        &project,
        &[
            "echo x > alias; echo x > inner/b; echo x > dangling",
            "cd inner; echo x > ../a; rm ../../c; chmod 600 ./b",
            "ln -sfn \"$PWD/src\" /tmp/way; echo x > /tmp/way/a; rm \"$PWD\"/../*/c",
            "exec 3< c; echo x > /dev/fd/3; echo x > /proc/self/cwd/src/a; rm /proc/$$/cwd/alias",
            "ln c second; rm c; echo through >> second",
            "ln data/blob second; echo through >> second",
            "python3 -c \"import ctypes; how = (ctypes.c_uint64 * 3)(0o1001, 0, 0x10); import os; \
         assert ctypes.CDLL(None).syscall(437, os.open('src', 0), b'/deep/b', how, 24) > 0\"",
        ],
    );
}

with_each_back_end!(
    writes_and_deletions_are_known,
    renames_are_known,
    paths_are_followed_as_the_command_sees_them
);

#[test]
fn a_pipe_is_known_and_a_ring_that_would_pass_the_filter_is_refused() {
    let ring = "python3 -c \"import ctypes; c = ctypes.CDLL(None, use_errno=True); \
                assert c.syscall(425, 1, ctypes.create_string_buffer(120)) == -1 and ctypes.get_errno() == 38\"";
    assert_each_is_known(&Project::sandboxed(), &[&format!("mkfifo pipe; {ring}")]);
}

#[test]
fn a_command_that_changes_nothing_stores_nothing() {
    let project = Project::sandboxed();
    by_hand(&project, TREE);
    let mut agent = Agent::new(&project);
    agent.run("grep -r one .; echo x > /tmp/x; mkdir -p src; rm -f missing; ! rmdir src; chmod 600 c");

    assert_eq!(agent.last_result().get("changes"), None);
    assert!(!project.store().versions().exists());
}

#[test]
fn a_moved_file_gets_no_second_link_and_bulk_is_not_copied() {
    let project = Project::sandboxed();
    by_hand(&project, TREE);
    let blob = entries(&project)["data/blob"].version.clone().unwrap();
    Agent::new(&project).run("mv data/blob data/moved; test $(stat -c %h data/moved) = 1");

    assert_eq!(project.path("data/moved").metadata().unwrap().nlink(), 1);
    assert!(!versions(&project).has(&blob).unwrap());
}

#[test]
fn a_tools_own_output_is_left_out_and_a_move_into_it_is_a_deletion() {
    let project = Project::sandboxed();
    project.write(".gitignore", "target\nnode_modules\nfresh\n");
    for (path, content) in
        [("target/CACHEDIR.TAG", CACHE_TAG), ("env/pyvenv.cfg", ""), ("env/.gitignore", "*")]
    {
        project.write(path, content);
    }
    ["package.json", "node_modules/a/index.js", "target/old", "notes/mine"]
        .iter()
        .for_each(|path| project.write(path, path));
    let mut agent = Agent::new(&project);
    let start = agent.run(&format!(
        "rm -r node_modules; mkdir -p node_modules/b env/lib; touch node_modules/b/x env/lib/x; \
         mkdir staged; echo '{CACHE_TAG}' > staged/CACHEDIR.TAG; mv staged fresh; touch fresh/built; \
         mv notes target/; echo more >> target/notes/mine; rm -r target"
    ));

    assert_eq!(agent.listed_paths(), ["notes", "notes/mine"]);
    agent.revert(start);
    assert_eq!(project.read("notes/mine"), "notes/mine");
}

#[test]
fn a_folder_does_not_become_a_tools_own_by_a_mark_among_a_persons_files() {
    let project = Project::sandboxed();
    project.write(".gitignore", "data\nwork\n");
    ["data/rows/1", "work/notes.py"].iter().for_each(|path| project.write(path, path));
    let mut agent = Agent::new(&project);
    let start =
        agent.run("mkdir data/bin work/bin; touch data/pyvenv.cfg work/pyvenv.cfg; echo bad > work/notes.py");
    agent.run("rm -r data");

    agent.revert(start);
    assert_eq!(
        ["data/rows/1", "work/notes.py"].map(|path| project.read(path)),
        ["data/rows/1", "work/notes.py"]
    );
}

#[test]
fn an_ignored_file_stays_out_of_an_export_when_it_is_moved() {
    let project = Project::sandboxed();
    project.write(".gitignore", "data\n");
    project.write("data/rows", "private-rows");
    let mut agent = Agent::new(&project);
    let start = agent.run("mv data datasets");
    let file = project.scratch().join("session.jsonl");
    agent.call("exportSession", json!({"path": file}));

    let elsewhere = Project::new();
    elsewhere.rpc().call("importSession", json!({"path": file}));
    assert!(!versions(&elsewhere).has(&sidekeep_domain::digest(b"private-rows")).unwrap());
    agent.revert(start);
    assert!(project.exists("data/rows") && !project.exists("datasets"));
}

fn an_export_holds_neither_ignored_files_nor_gits(project: Project) {
    by_hand(
        &project,
        "git init -q; echo '*.key' > .gitignore; echo ignored-1 > a.key; echo ignored-2 > b.key; \
                       echo gits-own > .git/description; for n in $(seq 60); do echo source-$n > file$n; done",
    );
    let mut agent = Agent::new(&project);
    agent.call_tool("write", json!({"path": "c.key", "content": "by-the-tool"})).ok();
    agent.run("rm .gitignore; rm *.key .git/description file*");
    let areas: Vec<_> = agent.listed().into_iter().map(|change| change.area).skip(60).collect();
    assert_eq!(areas, [Area::Source, Area::Ignored, Area::Ignored, Area::Ignored, Area::Git]);
    let file = project.scratch().join("session.jsonl");
    agent.call("exportSession", json!({"path": file}));

    let elsewhere = Project::new();
    elsewhere.rpc().call("importSession", json!({"path": file}));
    let has = |content: &str| versions(&elsewhere).has(&sidekeep_domain::digest(content.as_bytes())).unwrap();
    assert!((1..=60).all(|number| has(&format!("source-{number}\n"))));
    assert_eq!(["ignored-1\n", "ignored-2\n", "by-the-tool", "gits-own\n"].map(has), [false; 4]);
}

fn the_step_and_the_turn_show_what_the_command_changed(project: Project) {
    by_hand(&project, "git init -q; echo 1 > changed; echo 1 > gone");
    let mut agent = Agent::new(&project);
    agent.run("echo 2 > changed; rm gone; mkdir new; touch new/file; git add .");

    let files = json!([
        {"path": "changed", "status": "modified"},
        {"path": "gone", "status": "deleted"},
        {"path": "new/file", "status": "added"},
    ]);
    let items = agent.call("transcript", json!({}))["items"].take();
    let shown: Vec<_> = items
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["files"] == files)
        .map(|item| &item["kind"])
        .collect();
    assert_eq!(shown, ["step", "turn"], "{items}");
}

fn a_command_that_ends_while_no_service_runs_is_known(project: Project) {
    ["early", "late"].iter().for_each(|path| project.write(path, "1"));
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start = agent.begin([&format!("rm early; {}; echo 2 > late", latch.command())]);
    let runner = runner_of(latch.wait_until_reached());
    agent.rpc.front.signal(Signal::KILL);
    project.kill_service();
    latch.open();
    crate::harness::wait_until_gone(runner);
    agent.rpc = project.rpc();
    project.run(&["server", "start"]).success();
    agent.finish();

    assert_eq!(agent.diff(), ["deleted early", "modified late"]);
    agent.revert(start);
    assert_eq!([project.read("early"), project.read("late")], ["1", "1"]);
}

mod events {
    use super::{
        a_command_that_ends_while_no_service_runs_is_known, an_export_holds_neither_ignored_files_nor_gits,
        the_step_and_the_turn_show_what_the_command_changed,
    };

    crate::recording::with_each_back_end!(
        an_export_holds_neither_ignored_files_nor_gits,
        the_step_and_the_turn_show_what_the_command_changed,
        a_command_that_ends_while_no_service_runs_is_known,
    );
}

#[test]
fn what_a_killed_runner_had_kept_is_listed_as_uncertain() {
    let project = Project::sandboxed();
    ["deleted", "moved", "written"].iter().for_each(|path| project.write(path, path));
    let (mut agent, latch) = (Agent::new(&project), project.latch());
    let start = agent.begin([&format!("rm deleted; mv moved there; echo 2 > written; {}", latch.command())]);
    signal(runner_of(latch.wait_until_reached()), Signal::KILL);
    agent.finish();

    assert_contains(&agent.last_result()["error"].to_string(), "its runner was lost");
    assert!(agent.last_changes().uncertain);
    agent.revert(start);
    assert!(
        ["deleted", "moved", "written"].iter().all(|path| project.read(path) == *path)
            && !project.exists("there")
    );
}
