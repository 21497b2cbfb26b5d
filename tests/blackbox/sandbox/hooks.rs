//! The person is told when a command changes what a git hook calls.

use super::{shell, told_to_the_person};
use crate::harness::{Project, assert_contains};

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::sandboxed();
    project.git(&["init", "-q"]);
    files.iter().for_each(|(name, text)| project.write(name, text));
    project
}

/// Runs each command in a session of its own, and checks the one file that its warning names, or that it has none.
#[track_caller]
fn assert_told(project: &Project, cases: &[(&str, &str)]) {
    let mut rpc = project.rpc();
    for (command, file) in cases {
        let session = rpc.create_session();
        project.run_tools_in(&mut rpc, &session, [shell(command)])[0].ok();
        let told = told_to_the_person(&mut rpc, &session);
        match *file {
            "" => assert_eq!(told, "", "{command}"),
            file => assert_contains(&told, &format!("they run outside the sandbox: {file}.")),
        }
    }
}

#[test]
fn what_huskys_hook_calls_is_followed_through_scripts_and_the_manifest() {
    let manifest = r#"{"scripts": {"check:all": "node tools/check.js", "start": "node src/app.js"},
        "lint-staged": {"src/*.js": "sh tools/format.sh"}, "dependencies": {"a": "1"}}"#;
    let project = repository(&[
        (".husky/_/pre-commit", "#!/bin/sh\n. \"$(dirname \"$0\")/h\"\n"),
        (
            ".husky/pre-commit",
            "# See docs/old.sh\r\nsh scripts/lint.sh README.md\r\nnpm run check:all\r\nnpx lint-staged\r\n",
        ),
        (
            "scripts/lint.sh",
            ". \"$(dirname \"$0\")/lib/shared.sh\"\n[ -f $ROOT/local.sh ] && . $ROOT/local.sh\n",
        ),
        ("scripts/lib/shared.sh", ""),
        ("package.json", manifest),
        ("tools/check.js", "require('../src/app.js')"),
        ("tools/format.sh", ""),
        ("src/app.js", ""),
        ("docs/old.sh", ""),
    ]);
    project.git(&["config", "core.hooksPath", ".husky/_"]);
    assert_told(
        &project,
        &[
            ("echo : | tee -a README.md src/app.js docs/old.sh", ""),
            ("sed -i 's/\"1\"/\"2\"/; s/node src/bun src/' package.json", ""),
            ("echo : >> scripts/lint.sh", "scripts/lint.sh"),
            ("echo : >> scripts/lib/shared.sh", "scripts/lib/shared.sh"),
            ("echo : > local.sh", "local.sh"),
            ("echo : | tee -a tools/*", "tools/check.js, tools/format.sh"),
            ("sed -i 's/node tools/bun tools/' package.json", "package.json"),
            ("echo {} > .lintstagedrc.json", ".lintstagedrc.json"),
        ],
    );
}

#[test]
fn of_a_makefile_only_the_rules_that_the_hook_runs_count() {
    let makefile = ".PHONY: all lint\nAPP := src/app.py\nSTYLE = \\\n  tools/style.py\n\
        all: ; sh tools/first.sh\nrun: lint\n\tpython $(APP)\n\nlint: style\n\t$(MAKE) types\n\
        style:\n\tpython $(STYLE)\ntypes:\n\tsh tools/types.sh\n";
    let project = repository(&[
        (".git/hooks/pre-commit", "#!/bin/sh\nmake lint\n"),
        (".git/hooks/pre-push", "#!/bin/sh\nmake -s\n"),
        ("Makefile", makefile),
        ("src/app.py", ""),
        ("tools/first.sh", ""),
        ("tools/style.py", ""),
        ("tools/types.sh", ""),
    ]);
    assert_told(
        &project,
        &[
            ("echo : >> src/app.py", ""),
            ("echo : | tee -a tools/*", "tools/first.sh, tools/style.py, tools/types.sh"),
        ],
    );
}

#[test]
fn so_are_the_settings_of_a_manager_of_hooks_and_the_scripts_that_they_name() {
    let project = repository(&[
        (
            ".git/hooks/pre-commit",
            "#!/bin/sh\nARGS=(hook-impl --config=.pre-commit-config.yaml)\nexec pre-commit\n",
        ),
        (".git/hooks/pre-push", "#!/bin/sh\nlefthook run pre-push\ncargo fmt\ncd web && make lint\n"),
        (".pre-commit-config.yaml", "repos:\n- repo: local\n  hooks:\n  - entry: python tools/check.py\n"),
        ("tools/check.py", ""),
        (".lefthook/pre-push/audit.sh", ""),
        ("web/Makefile", "lint:\n\tfor step in steps/*; do sh $$step; done\n"),
        ("web/steps/one.sh", ""),
    ]);
    assert_told(
        &project,
        &[
            ("touch Cargo.toml tools/other.py", ""),
            ("echo : >> tools/check.py", "tools/check.py"),
            ("touch lefthook-local.toml", "lefthook-local.toml"),
            ("echo : >> .lefthook/pre-push/audit.sh", ".lefthook/pre-push/audit.sh"),
            ("echo >> web/Makefile", "web/Makefile"),
            ("touch web/steps/two.sh", "web/steps/two.sh"),
        ],
    );
}
