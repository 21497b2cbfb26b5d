//! `read`, `write` and `edit`, on files as people really have them.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::fs::{CWD, Mode, XattrFlags, getxattr, mkfifoat, setxattr};
use serde_json::{Value, json};

use crate::harness::{
    Gate, PATIENCE, Project, Reply, Signal, assert_contains, only, payloads, signal, tool_results,
    wait_until, wait_until_gone,
};
use crate::sandbox::names;

type Call = (&'static str, Value);

fn read(path: &str) -> Call {
    ("read", json!({ "path": path }))
}

fn page(path: &str, offset: u64, limit: u64) -> Call {
    ("read", json!({ "path": path, "offset": offset, "limit": limit }))
}

fn write(path: &str, content: &str) -> Call {
    ("write", json!({ "path": path, "content": content }))
}

fn edit(path: &str, old: &str, new: &str) -> Call {
    ("edit", json!({ "path": path, "old": old, "new": new }))
}

fn script(project: &Project, calls: impl IntoIterator<Item = Call>) {
    project.model.script(calls.into_iter().map(|(name, arguments)| Reply::call(name, arguments)));
    project.model.script([Reply::text("Done.")]);
}

#[test]
fn a_file_with_crlf_and_a_bom_reads_like_a_clean_one_and_keeps_both() {
    let project = Project::new();
    project.write("crlf", "a\r\nb\r\n");
    project.write("bom", "\u{feff}first\nsecond\n");
    project.write("both", "\u{feff}a\r\nb\r\n");
    let [_, _, shown, written] = project.run_tools([
        edit("crlf", "a\nb", "a\nx\nb"),
        edit("bom", "first\n", "start\n"),
        read("both"),
        write("both", "c\nd\n"),
    ]);
    assert_eq!(project.read("crlf"), "a\r\nx\r\nb\r\n");
    assert_eq!(project.read("bom"), "\u{feff}start\nsecond\n");
    assert_eq!(shown.ok(), "1\ta\n2\tb\n");
    assert_contains(written.ok(), "keeping its BOM and CRLF");
    assert_eq!(project.read("both"), "\u{feff}c\r\nd\r\n");
}

#[test]
fn an_edit_changes_no_byte_outside_its_span_or_is_refused_with_the_cause() {
    let project = Project::new();
    project.write("odd", b"caf\xe9\r\n\tone\n\ttwo \r\nlone\rend");
    project.write("wide", b"\xff\xfea\0\n\0");
    project.write("binary", b"a\0b");
    let [_, invalid, rewritten, wide, binary] = project.run_tools([
        edit("odd", "\tone\n\ttwo", "\tone\n\t2"),
        edit("odd", "caf\u{fffd}", "bar"),
        write("odd", "caf\u{fffd}\n"),
        edit("wide", "a", "b"),
        edit("binary", "a", "b"),
    ]);
    assert_eq!(fs::read(project.path("odd")).unwrap(), b"caf\xe9\r\n\tone\n\t2 \r\nlone\rend");
    assert_contains(invalid.failure(), "not UTF-8");
    assert_contains(rewritten.failure(), "not UTF-8");
    assert_contains(wide.failure(), "UTF-16");
    assert_contains(binary.failure(), "binary");
}

#[test]
fn old_text_that_is_ambiguous_or_missing_gives_the_count_or_the_nearest_lines() {
    let project = Project::new();
    let content = "x = 1\ndef total(items):\n\treturn sum(items)\nx = 1\n";
    project.write("a.py", content);
    let [twice, missing, no_file] = project.run_tools([
        edit("a.py", "x = 1", "x = 2"),
        edit("a.py", "def total(items):\n    return sum(items)", ""),
        edit("b.py", "x", "y"),
    ]);
    assert_contains(twice.failure(), "2 times, at lines 1, 4");
    assert_contains(missing.failure(), "line 2:\ndef total(items):\n\treturn sum(items)");
    assert_contains(no_file.failure(), "does not exist");
    assert_eq!(project.read("a.py"), content);

    let all = project.run_tool("edit", json!({ "path": "a.py", "old": "= 1", "new": "= 2", "all": true }));
    assert_eq!(all.ok(), "Edited a.py in 2 places.");
    assert_eq!(project.read("a.py"), content.replace('1', "2"));
}

#[test]
fn a_changed_file_keeps_its_links_mode_owner_and_attributes() {
    let project = Project::new();
    for name in ["script", "linked"] {
        project.write(name, "echo one\n");
    }
    let script = project.path("script");
    // Only root can give a file away. For anyone else the owner to keep is their own.
    std::os::unix::fs::chown(&script, Some(4321), Some(4321)).ok();
    fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
    setxattr(&script, "user.colour", b"blue", XattrFlags::empty())
        .expect("the test needs extended attributes");
    symlink("script", project.path("soft")).unwrap();
    fs::hard_link(project.path("linked"), project.path("hard")).unwrap();
    let identity = || script.metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = identity();

    project.run_tools([
        edit("soft", "one", "two"),
        write("soft", "echo 3\n"),
        edit("hard", "echo one", "ls"),
    ]);
    assert_eq!(project.read("script"), "echo 3\n");
    assert_eq!(project.path("soft").read_link().unwrap().to_str(), Some("script"));
    assert_eq!(identity(), before);
    let mut colour = [0; 4];
    getxattr(&script, "user.colour", &mut colour[..]).unwrap();
    assert_eq!(&colour, b"blue");
    assert_eq!(project.read("linked"), "ls\n");
    assert_eq!(names(&project), ["hard", "linked", "script", "soft"]);
}

#[test]
fn a_read_only_file_is_refused() {
    let project = Project::new();
    project.write("a", "old");
    fs::set_permissions(project.path("a"), Permissions::from_mode(0o444)).unwrap();
    for result in project.run_tools([edit("a", "old", "new"), write("a", "new")]) {
        assert_contains(result.failure(), "read-only");
    }
    assert_eq!(project.read("a"), "old");
}

#[test]
fn a_new_file_gets_its_folders_and_the_usual_mode_and_is_journaled_by_a_relative_path() {
    let project = Project::new();
    project.write("usual", "");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let absolute = project.path("née/deep er/a.txt");
    project.run_tools_in(&mut rpc, &session, [write(absolute.to_str().unwrap(), "hi\n")]);
    assert_eq!(project.read(&absolute), "hi\n");
    assert_eq!(absolute.metadata().unwrap().mode(), project.path("usual").metadata().unwrap().mode());
    let events = rpc.journal(&session);
    let change = &only(&events, "ToolStarted")["payload"]["change"];
    assert_eq!(change["path"], "née/deep er/a.txt");
    assert_eq!(change["diff"], "@@ -0,0 +1 @@\n+hi\n");
}

#[test]
fn a_path_that_leads_out_of_the_workspace_or_into_its_settings_needs_approval() {
    let project = Project::new();
    let outside = |name: &str| project.scratch().join(name).into_os_string().into_string().unwrap();
    fs::write(outside("secret"), "private words").unwrap();
    symlink("../secret", project.path("link")).unwrap();
    symlink("../absent/new", project.path("dangling")).unwrap();
    symlink("..", project.path("up")).unwrap();
    let cases = [
        (read("../secret"), outside("secret"), "outside"),
        (read(&outside("secret")), outside("secret"), "outside"),
        (read("link"), outside("secret"), "outside"),
        (edit("link", "private wards", ""), outside("secret"), "outside"),
        (write("dangling", "x"), outside("absent/new"), "outside"),
        (write("missing/../up/absent/other", "x"), outside("absent/other"), "outside"),
        (write(".git/config", "x"), ".git/config".to_owned(), "protected"),
        (write(".sidekeep/config.toml", "x"), ".sidekeep/config.toml".to_owned(), "protected"),
    ];
    script(&project, cases.iter().map(|(call, ..)| call.clone()));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    for _ in &cases {
        rpc.decide(&session, "deny");
    }
    rpc.answer(&session);
    let events = rpc.journal(&session);
    let asked = payloads(&events, "ApprovalRequested");
    for (index, (_, path, place)) in cases.iter().enumerate() {
        let access = &asked[index]["access"];
        assert_eq!((&access["path"], &access["place"]), (&json!(path), &json!(place)));
    }
    assert!(!project.model.requests().last().unwrap().body_text().contains("private words"));
    assert!(!project.scratch().join("absent").exists());
    assert_eq!(names(&project), ["dangling", "link", "up"]);
}

#[test]
fn an_approval_holds_for_where_the_path_led_when_it_was_asked() {
    let project = Project::new();
    let point_at = |target| {
        fs::remove_file(project.path("link")).ok();
        symlink(target, project.path("link")).unwrap();
    };
    point_at("../first");
    script(&project, [write("link", "x")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    rpc.question(&session);
    point_at("../second");
    rpc.decide(&session, "once");
    assert_contains(rpc.question(&session)["summary"].as_str().unwrap(), "second");
    assert!(!project.exists("../first") && !project.exists("../second"));
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_eq!(project.read("../second"), "x");
    assert_eq!(tool_results(&rpc.journal(&session))[0].status, "ok");
}

#[test]
fn a_write_over_a_file_that_changed_since_it_was_read_is_refused_until_it_is_read_again() {
    let project = Project::new();
    project.write("a", "one\ntwo\n");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [page("a", 1, 1)]);
    project.write("a", "one\nmine\n");
    let [refused] = project.run_tools_in(&mut rpc, &session, [write("./a", "new\n")]);
    assert_contains(refused.failure(), "Read it again");
    assert_eq!(project.read("a"), "one\nmine\n");
    project.run_tools_in(&mut rpc, &session, [page("a", 2, 1), edit("a", "one", "1"), write("a", "new\n")]);
    assert_eq!(project.read("a"), "new\n");
}

#[test]
fn a_reader_never_sees_half_of_a_change() {
    let project = Project::new();
    let filler = "0123456789abcde\n".repeat(1 << 16);
    let version = |n: usize| format!("<{}>\n{filler}", "v".repeat(n));
    project.write("a", version(1));
    let step = |n: usize| edit("a", &format!("<{}>", "v".repeat(n)), &format!("<{}>", "v".repeat(n + 1)));
    let (path, versions) = (project.path("a"), (1..=7).map(version).collect::<Vec<_>>());
    let done = std::sync::Arc::new(AtomicBool::new(false));
    let finished = done.clone();
    let reader = std::thread::spawn(move || {
        while !finished.load(Ordering::SeqCst) {
            assert!(versions.contains(&fs::read_to_string(&path).unwrap()), "the file was torn");
        }
    });
    project.run_tools([1, 2, 3, 4, 5, 6].map(step));
    done.store(true, Ordering::SeqCst);
    reader.join().unwrap();
    assert!(project.read("a") == version(7));
}

#[test]
fn a_killed_service_leaves_no_half_written_file_even_if_none_takes_its_place() {
    for linked in [false, true] {
        let project = Project::new();
        let filler = "0123456789abcde\n".repeat(1 << 19);
        let (before, after) = (format!("X\n{filler}"), format!("YY\n{filler}"));
        project.write("a", &before);
        if linked {
            fs::hard_link(project.path("a"), project.scratch().join("other")).unwrap();
        }
        let gate = Gate::new();
        let (name, arguments) = edit("a", "X", "YY");
        project.model.script([Reply::gate(&gate).and_call(name, arguments), Reply::text("Done.")]);
        project.model.respond_with(|_| Reply::text("Done."));
        let session = project.run(&["run", "--detach", "Go."]).success().stdout.trim().to_owned();
        let (service, file) = (project.wait_for_service(), File::open(project.path("a")).unwrap());
        gate.open();

        // The write takes milliseconds, so this looks without a pause.
        let started = Instant::now();
        let mut first = [b'X'];
        while first == [b'X'] && names(&project) == ["a"] && file.metadata().unwrap().nlink() > 0 {
            assert!(started.elapsed() < PATIENCE, "gave up waiting for the write to begin");
            file.read_exact_at(&mut first, 0).unwrap();
        }
        signal(service, Signal::KILL);
        wait_until_gone(service);
        wait_until("the file to be whole", || [&before, &after].contains(&&project.read("a")));

        project.run(&["server", "start"]).success();
        let mut rpc = project.rpc();
        rpc.answer(&session);
        tool_results(&rpc.journal(&session))[0].ok();
        assert!(project.read("a") == after);
        assert_eq!(names(&project), ["a"]);
    }
}

#[test]
fn a_long_file_is_read_in_pages() {
    let project = Project::new();
    project.write("a", (1..=2500).map(|n| format!("line {n}\n")).collect::<String>());
    project.write("empty", "");
    let [first, rest, middle, past, empty, missing] = project.run_tools([
        read("a"),
        page("a", 2001, 0),
        page("a", 7, 2),
        page("a", u64::MAX, u64::MAX),
        read("empty"),
        read("missing"),
    ]);
    assert!(first.ok().ends_with("line 2000\n[Lines 1-2000 of 2500. Go on with offset 2001.]\n"));
    assert!(rest.ok().starts_with("2001\tline 2001\n") && rest.ok().ends_with("line 2500\n"));
    assert_eq!(middle.ok(), "7\tline 7\n8\tline 8\n[Lines 7-8 of 2500. Go on with offset 9.]\n");
    assert_contains(past.failure(), "2500 lines");
    assert_contains(empty.ok(), "empty");
    assert_eq!(missing.failure(), "missing does not exist");
}

#[test]
fn reading_a_folder_lists_it() {
    let project = Project::new();
    for name in ["b.txt", "a/inner", ".hidden"] {
        project.write(name, "");
    }
    let [all, part] = project.run_tools([read("."), page(".", 2, 1)]);
    assert_eq!(all.ok(), ".hidden\na/\nb.txt\n");
    assert_eq!(part.ok(), "a/\n[Names 2-2 of 3. Go on with offset 3.]\n");
}

#[test]
fn a_binary_file_a_huge_line_and_a_fifo_get_a_bounded_answer() {
    let project = Project::new();
    project.write("program", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0");
    project.write("line", "€".repeat(1_700_000) + "\nnext\n");
    mkfifoat(CWD, project.path("pipe"), Mode::RWXU).unwrap();
    let [binary, line, edited, pipes @ ..] = project.run_tools([
        read("program"),
        read("line"),
        edit("line", "€\nnext", "$\nnext"),
        read("pipe"),
        write("pipe", "x"),
        edit("pipe", "x", "y"),
    ]);
    assert_eq!(binary.failure(), "program (16 bytes) is a binary file");
    assert!(line.ok().len() < 5000 && line.ok().ends_with("the rest.]\n2\tnext\n"), "{}", line.output);
    assert!(!line.ok().contains('\u{fffd}'));
    edited.ok();
    for pipe in pipes {
        assert_contains(pipe.failure(), "FIFO");
    }
}

#[test]
fn a_log_of_two_gigabytes_is_read_in_part_and_is_too_large_to_change() {
    let project = Project::new();
    // All but the start is a hole, which costs no disk and reads as one endless line.
    let log = File::create(project.path("log")).unwrap();
    log.write_all_at("an entry in the log, as long as any\n".repeat(3000).as_bytes(), 0).unwrap();
    log.set_len(2 << 30).unwrap();
    let [start, endless, refused @ ..] =
        project.run_tools([read("log"), page("log", 3000, 5), edit("log", "an", "a"), write("log", "")]);
    assert!(start.ok().len() < 51_000);
    assert_contains(start.ok(), "of a file of 2147483648 bytes");
    assert!(endless.ok().len() < 5000);
    assert_contains(endless.ok(), "The line is cut here");
    for result in refused {
        assert_contains(result.failure(), "larger than 16 MiB");
    }
}

#[test]
fn a_read_in_the_same_reply_does_not_license_a_write_over_the_users_change() {
    let project = Project::new();
    project.write("a.txt", "old\n");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let read = json!({"path": "a.txt"});
    project.run_tools_in(&mut rpc, &session, [("read", read.clone())]);
    project.write("a.txt", "the user's\n");

    let write = |content: &str| json!({"path": "a.txt", "content": content});
    project.model.script([
        Reply::call("read", read.clone()).and_call("write", write("blind")),
        Reply::call("read", read).and_call("write", write("informed")),
        Reply::call("write", write("last")),
        Reply::text("Done."),
    ]);
    rpc.turn(&session, "Rewrite it.");
    let results = tool_results(&rpc.journal(&session));
    assert_contains(results[2].failure(), "changed since you read it");
    assert_contains(results[3].ok(), "the user's");
    assert_eq!((&*results[4].status, &*project.read("a.txt")), ("ok", "last"));
}
