//! The options of `grep` and `glob`, and what they leave out.

use serde_json::json;

use crate::harness::{Project, assert_contains};

#[test]
fn grep_has_context_a_case_switch_and_a_list_of_files_and_glob_has_a_path() {
    let project = Project::new();
    project.write("a", "1\n2\nNeedle\n4\n5\n6\nneedle\n");
    project.write("src/b", "needle\nneedle\n");
    let cases = [
        ("grep", json!({ "pattern": "Needle", "context": 1 }), "a-2-2\na:3:Needle\na-4-4\n"),
        ("grep", json!({ "pattern": "Needle", "-A": 2 }), "a:3:Needle\na-4-4\na-5-5\n"),
        ("grep", json!({ "pattern": "Needle", "-B": "1" }), "a-2-2\na:3:Needle\n"),
        ("grep", json!({ "pattern": "NEEDLE", "-i": true, "path": "a" }), "a:3:Needle\na:7:needle\n"),
        ("grep", json!({ "pattern": "needle", "files_only": true, "context": 2 }), "a\nsrc/b\n"),
        (
            "grep",
            json!({ "pattern": "needle", "head_limit": 1 }),
            "a:7:needle\n[There are more matches. Narrow the pattern, the path or the glob.]\n",
        ),
        ("glob", json!({ "pattern": "*", "path": "src" }), "src/b\n"),
        ("glob", json!({ "pattern": "src/*", "path": project.workspace }), "src/b\n"),
    ];
    let results = project.run_tools(cases.clone().map(|(name, arguments, _)| (name, arguments)));
    for (result, (_, arguments, expected)) in results.iter().zip(cases) {
        assert_eq!(result.ok(), expected, "{arguments}");
    }
}

#[test]
fn a_tracked_file_is_found_though_it_is_ignored_and_an_empty_answer_says_what_was_left_out() {
    let project = Project::new();
    project.git(&["init"]);
    for file in ["src/build/plan.py", "src/build/.env", "src/build/gone.py", "build/out.py"] {
        project.write(file, "needle\n");
    }
    project.git(&["add", "src"]);
    std::fs::remove_file(project.path("src/build/gone.py")).unwrap();
    project.write(".gitignore", "build/\n");
    project.git(&["config", "core.fsmonitor", "touch monitored"]);
    let [found, within, listed, shallow, none] = project.run_tools([
        ("grep", json!({ "pattern": "needle" })),
        ("grep", json!({ "pattern": "needle", "path": "src/build" })),
        ("glob", json!({ "pattern": "*.py" })),
        ("glob", json!({ "pattern": "./*.py" })),
        ("grep", json!({ "pattern": "absent" })),
    ]);
    assert_eq!([found.ok(), within.ok()], ["src/build/plan.py:1:needle\n"; 2]);
    assert_eq!(listed.ok(), "src/build/plan.py\n");
    assert_contains(shallow.ok(), "[No files match.]\n[Left out: ignored files (such as build/).");
    assert_contains(none.ok(), "[No matches.]\n[Left out: ignored files (such as build/), binary files");
    assert!(!project.exists("monitored"));
}
