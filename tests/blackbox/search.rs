//! `grep` and `glob`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::{Value, json};

use crate::harness::{Project, Reply, assert_contains, payloads, tool_results};

type Call = (&'static str, Value);

fn grep(pattern: &str, path: &str, glob: &str) -> Call {
    ("grep", json!({ "pattern": pattern, "path": path, "glob": glob }))
}

fn glob(pattern: &str) -> Call {
    ("glob", json!({ "pattern": pattern }))
}

fn project_with(files: &[&str]) -> Project {
    let project = Project::new();
    for file in files {
        project.write(file, "needle\n");
    }
    project
}

#[test]
fn grep_gives_path_line_and_text_in_order() {
    let project = Project::new();
    project.write("src/b.rs", "fn one() {}\n// none\nfn two() {}");
    project.write("a.txt", "\u{feff}fn bom() {}\r\n\r\nfn crlf() {}\r\n");
    project.write("latin", b"caf\xe9\nfn caf\xe9\n");
    let [functions, latin, blank, none] = project.run_tools([
        ("grep", json!({ "pattern": r"^fn \w+\(\) \{\}$" })),
        grep("fn", "latin", ""),
        grep("^$", "", ""),
        grep("absent", "", ""),
    ]);
    assert_eq!(
        functions.ok(),
        "a.txt:1:fn bom() {}\na.txt:3:fn crlf() {}\nsrc/b.rs:1:fn one() {}\nsrc/b.rs:3:fn two() {}\n"
    );
    assert_eq!(latin.ok(), "latin:2:fn caf\u{fffd}\n");
    assert_eq!(blank.ok(), "a.txt:2:\n");
    assert!(none.ok().starts_with("[No matches.]\n[Left out: "));
}

#[test]
fn grep_is_narrowed_by_a_path_and_a_glob() {
    let project = project_with(&["a.rs", "src/b.rs", "src/deep/c.rs", "src/d.md"]);
    let results = project.run_tools([
        grep("needle", "", "*.rs"),
        grep("needle", "src", "!*.rs"),
        grep("needle", "src", "deep/*"),
        grep("needle", "src", "src/*.{rs,md}"),
    ]);
    let files = results.map(|result| result.ok().replace(":1:needle\n", " "));
    assert_eq!(files, ["a.rs src/b.rs src/deep/c.rs ", "src/d.md ", "src/deep/c.rs ", "src/b.rs src/d.md "]);
}

#[test]
fn glob_matches_a_bare_name_at_any_depth_and_a_path_from_the_root() {
    let project = project_with(&["a.rs", "src/b.rs", "src/deep/c.rs", "app/[id]/page.ts"]);
    let absolute = format!("{}/src/*.rs", project.workspace.display());
    let cases = [
        ("*.rs", "a.rs\nsrc/b.rs\nsrc/deep/c.rs\n"),
        ("./*.rs", "a.rs\n"),
        ("src/**/*.rs", "src/b.rs\nsrc/deep/c.rs\n"),
        ("{src,lib}/*.rs", "src/b.rs\n"),
        ("src/deep/", "src/deep/c.rs\n"),
        ("app/[id]/*.ts", "app/[id]/page.ts\n"),
        (&absolute, "src/b.rs\n"),
        (
            "*.py",
            "[No files match.]\n[Left out: ignored files. To search an ignored folder, give it as path.]\n",
        ),
        ("lib/*", "[No files match: lib does not exist.]\n"),
    ];
    for (result, (pattern, expected)) in project.run_tools(cases.map(|case| glob(case.0))).iter().zip(cases) {
        assert_eq!(result.ok(), expected, "{pattern}");
    }
}

#[test]
fn ignored_files_are_left_out_unless_their_folder_is_named_and_hidden_ones_are_not() {
    for in_repository in [false, true] {
        let project = project_with(&[".ci/run", "src/a", "src/a.log", "target/built"]);
        project.write(".gitignore", "\u{feff}/target\r\n*.log\r\n");
        fs::write(project.scratch().join(".gitignore"), "*\n").unwrap();
        if in_repository {
            project.git(&["init"]);
            project.write(".git/description", "needle\n");
        }
        let [found, listed, below, named] = project.run_tools([
            grep("needle", "", "*"),
            glob("**"),
            glob("src/*"),
            grep("needle", "target", ""),
        ]);
        assert_eq!(found.ok(), ".ci/run:1:needle\nsrc/a:1:needle\n");
        assert_eq!(listed.ok(), ".ci/run\n.gitignore\nsrc/a\n");
        assert_eq!(below.ok(), "src/a\n");
        assert_eq!(named.ok(), "target/built:1:needle\n");
    }
}

#[test]
fn a_search_leaves_the_workspace_only_with_approval() {
    let project = project_with(&["inside", "../other/secret"]);
    symlink("../other", project.path("folder")).unwrap();
    symlink("../other/secret", project.path("file")).unwrap();
    let other = project.scratch().join("other").into_os_string().into_string().unwrap();
    let [found, listed, braces, by_glob, climbing] = project.run_tools([
        grep("needle", "", ""),
        glob("**"),
        glob("{folder,../other}/*"),
        grep("needle", "", "../other/*"),
        glob("*/../../other/*"),
    ]);
    assert_eq!(found.ok(), "inside:1:needle\n");
    assert_eq!(listed.ok(), "file\nfolder\ninside\n");
    assert!(braces.ok().starts_with("[No files match.]\n") && by_glob.ok().starts_with("[No matches.]\n"));
    assert_contains(climbing.failure(), "after a wildcard");

    let calls =
        [grep("needle", "folder", ""), glob("../other/*"), glob("folder/*"), glob(&format!("{other}/**"))];
    project.model.script(calls.map(|(name, arguments)| Reply::call(name, arguments)));
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    for decision in ["once", "once", "deny", "deny"] {
        rpc.decide(&session, decision);
    }
    rpc.answer(&session);
    let events = rpc.journal(&session);
    for asked in payloads(&events, "ApprovalRequested") {
        assert_eq!(asked["access"], json!({ "kind": "read", "path": other, "place": "outside" }));
    }
    let outputs: Vec<_> = tool_results(&events).into_iter().map(|result| result.output).collect();
    assert_eq!(outputs, [&format!("{other}/secret:1:needle\n"), &format!("{other}/secret\n"), "", ""]);
}

#[test]
fn too_many_results_give_the_first_in_order_and_say_so() {
    let names: Vec<_> = (0..1200).map(|n| format!("{:02}/{:02}", n / 40, n % 40)).collect();
    let project = project_with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let [found, listed] = project.run_tools([grep("needle", "", ""), glob("*")]);
    let lines: String = names[..200].iter().map(|name| format!("{name}:1:needle\n")).collect();
    assert_eq!(found.ok(), lines + "[There are more matches. Narrow the pattern, the path or the glob.]\n");
    assert_eq!(listed.ok(), names[..1000].join("\n") + "\n[And 200 more. Narrow the pattern.]\n");
}

#[test]
fn binary_files_huge_lines_and_fifos_do_not_hold_up_a_search() {
    let project = Project::new();
    project.write("binary", b"needle\n\0");
    project.write("line", format!("{0}needle{0}\n", "€".repeat(850_000)));
    mkfifoat(CWD, project.path("pipe"), Mode::RWXU).unwrap();
    let log = File::create(project.path("log")).unwrap();
    log.write_all_at("an entry\n".repeat(20_000).as_bytes(), 0).unwrap();
    log.set_len(2 << 30).unwrap();
    let [all, entries, binary, pipe] = project.run_tools([
        grep("needle", "", ""),
        grep("entry", "log", ""),
        grep("needle", "binary", ""),
        grep("needle", "pipe", ""),
    ]);
    assert_eq!(all.ok(), format!("line:1:[…]{}needle{}[…]\n", "€".repeat(20), "€".repeat(58)));
    assert_eq!(entries.ok().lines().count(), 201);
    assert_contains(binary.failure(), "binary file");
    assert_contains(pipe.failure(), "FIFO");
}

#[test]
fn a_file_that_could_not_be_searched_in_full_is_named() {
    let project = Project::new();
    project.write("huge", format!("needle\n{}", "x".repeat(33 << 20)));
    let found = project.run_tool("grep", json!({ "pattern": "needle" }));
    assert!(found.ok().starts_with("huge:1:needle\n[Not searched in full: huge: "), "{found:?}");
}

#[test]
fn a_bad_pattern_or_path_gets_its_cause() {
    let project = Project::new();
    let cases = [
        (grep("fn main(", "", ""), "unclosed group"),
        (grep("a\nb", "", ""), "one line"),
        (grep("((a{999}){999}){999}", "", ""), "size limit"),
        (grep(&"a".repeat(9000), "", ""), "longer than 8192"),
        (grep("a", "absent", ""), "absent does not exist"),
        (grep("a", "", "{a"), "glob is not valid"),
        (glob(&format!("{}a{}", "{".repeat(4000), "}".repeat(4000))), "glob is not valid"),
        (glob(""), "empty"),
    ];
    for (result, (_, cause)) in project.run_tools(cases.clone().map(|case| case.0)).iter().zip(cases) {
        assert_contains(result.failure(), cause);
    }
}
