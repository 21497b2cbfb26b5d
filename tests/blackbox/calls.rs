//! Calls as careless models, and models that know other agents, write them.

mod finding;
mod long_output;
mod patches;
mod waiting;
mod workdir;

use serde_json::json;

use crate::harness::{Project, assert_contains, payloads};

#[test]
fn an_unknown_argument_is_refused_with_the_valid_names_and_nothing_runs() {
    let project = Project::new();
    project.write("a", "old\n");
    let calls = [
        ("shell", json!({ "command": "touch ran", "env": {} }), "workdir?: string"),
        ("write", json!({ "path": "a", "content": "new", "env": 1 }), "{path: string, content: string}"),
        ("edit", json!({ "path": "a", "old": "old", "new": "new", "env": 1 }), "all?: boolean"),
        ("read", json!({ "path": "a", "env": 1 }), "offset?: whole number"),
        ("grep", json!({ "pattern": "a", "env": 1 }), "ignore_case?"),
        ("glob", json!({ "pattern": "a", "env": 1 }), "path?"),
        ("background", json!({ "id": "b1", "env": 1 }), "until?"),
        ("recall", json!({ "query": "a", "env": 1 }), "event?"),
        ("todo", json!({ "items": [], "env": 1 }), "pending|doing|done"),
        ("ask", json!({ "question": "Why?", "env": 1 }), "options?: [string]"),
        ("subsession_spawn", json!({ "brief": {}, "env": 1 }), "mission"),
        ("subsession_succeed", json!({ "nodeId": "n", "env": 1 }), "patch?"),
    ];
    let results = project.run_tools(calls.clone().map(|(name, arguments, _)| (name, arguments)));
    for (result, (.., valid)) in results.iter().zip(calls) {
        assert_contains(result.failure(), "`env` is not an argument");
        assert_contains(result.failure(), valid);
    }
    assert!(!project.exists("ran"));
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn an_error_lists_all_that_is_wrong_and_says_what_to_send() {
    let [read, twice, todo, words] = Project::new().run_tools([
        ("read", json!({ "offset": "two", "limit": -1, "pages": "1" })),
        ("shell", json!({ "command": "echo a", "cmd": "echo b" })),
        ("todo", json!({ "items": [{ "text": "a", "status": "late" }, { "status": "done", "due": 1 }] })),
        ("shell", json!({ "command": ["ls", "pwd"] })),
    ]);
    assert_eq!(
        read.failure(),
        "invalid arguments for read: `offset` must be a whole number, not \"two\"; `limit` must be a whole number, \
         not -1; `pages` is not an argument; `path` is missing. Nothing ran. \
         Send {path: string, offset?: whole number, limit?: whole number}"
    );
    assert_contains(twice.failure(), "`command` is given twice");
    for problem in ["`items[0].status` must be", "`items[1].due` is not", "`items[1].text` is missing"] {
        assert_contains(todo.failure(), problem);
    }
    assert_contains(words.failure(), "`command` must be a string");
}

#[test]
fn other_agents_names_and_loose_types_are_understood_and_recorded_so() {
    let project = Project::new();
    project.write("a", "one\ntwo\nthree\none\n");
    let todos = r#"[{"content": "Test", "status": "in_progress", "activeForm": "Testing"}]"#;
    let calls = [
        (
            "read",
            json!({ "file_path": "a", "offset": "2", "limit": 1.0 }),
            json!({ "path": "a", "offset": 2, "limit": 1 }),
        ),
        (
            "read",
            json!({ "filePath": "a", "end_line": 3, "start_line": 2 }),
            json!({ "path": "a", "offset": 2, "limit": 2 }),
        ),
        (
            "edit",
            json!({ "file_path": "a", "old_string": "one", "newString": "1", "replace_all": "true" }),
            json!({ "path": "a", "old": "one", "new": "1", "all": true }),
        ),
        (
            "shell",
            json!({ "cmd": ["bash", "-lc", "cat a"], "timeout": 60000, "description": "Look", "network": null }),
            json!({ "command": "cat a", "timeout_seconds": 60.0 }),
        ),
        (
            "grep",
            json!({ "pattern": "TWO", "-i": true, "-n": true, "output_mode": "files_with_matches" }),
            json!({ "pattern": "TWO", "ignore_case": true, "files_only": true }),
        ),
        ("todo", json!({ "todos": todos }), json!({ "items": [{ "text": "Test", "status": "doing" }] })),
    ];
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let results = project.run_tools_in(&mut rpc, &session, calls.clone().map(|(name, sent, _)| (name, sent)));
    let [one, two, _, shown, found, _] = results.map(|result| result.ok().to_owned());
    assert!(one.starts_with("2\ttwo\n[") && two.starts_with("2\ttwo\n3\tthree\n["), "{one}{two}");
    assert_eq!((&*shown, &*found), ("1\ntwo\nthree\n1\n", "a\n"));
    let events = rpc.journal(&session);
    for (action, (.., understood)) in payloads(&events, "AgentAction").into_iter().zip(calls) {
        assert_eq!(action["params"], understood);
    }
}

#[test]
fn a_tilde_is_the_clients_home_folder() {
    let project = Project::new();
    project.write("home/x", "mine\n");
    project.set_env("HOME", project.path("home"));
    let [read, listed, written] = project.run_tools([
        ("read", json!({ "path": "~/x" })),
        ("glob", json!({ "pattern": "~/x*" })),
        ("write", json!({ "path": "~/y", "content": "" })),
    ]);
    assert_eq!((read.ok(), listed.ok(), written.ok()), ("1\tmine\n", "home/x\n", "Created home/y."));
}

#[test]
fn a_name_with_accents_is_one_file_however_they_are_composed() {
    let project = Project::new();
    let (on_disk, typed) = ("re\u{301}sume\u{301}/cafe\u{301}", "r\u{e9}sum\u{e9}/caf\u{e9}");
    project.write(on_disk, "old\n");
    let [read, _] = project.run_tools([
        ("read", json!({ "path": typed })),
        ("write", json!({ "path": typed, "content": "new\n" })),
    ]);
    assert_eq!((read.ok(), &*project.read(on_disk)), ("1\told\n", "new\n"));
    assert_eq!(project.workspace.read_dir().unwrap().count(), 1);
}

#[test]
fn a_pdf_is_refused_with_a_way_to_get_its_text() {
    let project = Project::new();
    project.write("paper.pdf", "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n");
    let read = project.run_tool("read", json!({ "path": "paper.pdf" }));
    assert_contains(read.failure(), "is a PDF. Get its text with");
    assert_eq!(read.output, "");
}

#[test]
fn an_edit_forgives_curly_quotes_and_trailing_blanks_where_one_place_fits() {
    for (file, old, new, expected) in [
        (
            "say “hi” to Bob’s cat\n",
            "\"hi\" to Bob's cat",
            "\"hi\" to Bob's dog",
            Some("say “hi” to Bob’s dog\n"),
        ),
        (
            "a = 1\nb = \"x\"\nc = 1\n",
            "1\nb = “x”\nc = 1",
            "2\nb = “x”\nc = 2",
            Some("a = 2\nb = \"x\"\nc = 2\n"),
        ),
        ("a  \r\nb\t\r\nc\r\n", "a\nb\nc", "a\nB\nc", Some("a  \r\nB\t\r\nc\r\n")),
        ("one\ntwo\n", "one  ", "1  ", Some("1\ntwo\n")),
        ("ones\n", "one ", "1 ", None),
        ("“a”\n”a“\n", "\"a\"", "b", None),
        ("\ta\n\tb\n", "  a\n  b", "c", None),
    ] {
        let project = Project::new();
        project.write("f", file);
        let result = project.run_tool("edit", json!({ "path": "f", "old": old, "new": new }));
        assert_eq!(project.read("f"), expected.unwrap_or(file));
        match expected {
            Some(_) => assert_contains(result.ok(), "but for curly quotes or blanks"),
            None => assert_contains(result.failure(), "was not changed"),
        }
    }
}
