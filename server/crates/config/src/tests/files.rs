use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::Arc;

use super::{Home, LOCAL, USER, WORKSPACE};
use crate::source::SIZE_LIMIT;

const AGENTS: &str = "work/AGENTS.md";

#[test]
fn the_users_instructions_come_before_the_workspaces() {
    let mut home = Home::new();
    assert_eq!(home.write(AGENTS, "\u{feff} \r\n").instructions(), "");
    home.write("AGENTS.md", "Mine.\n").write(AGENTS, "\u{feff}Ours.\r\nCafé.\rEnd.\r\n");
    assert_eq!(home.instructions(), "Mine.\n\nOurs.\nCafé.\nEnd.");
}

#[test]
fn a_workspaces_link_is_followed_only_within_the_workspace() {
    let mut home = Home::new();
    home.write("work/RULES.md", "inside").write("work-private", "outside");
    symlink("..", home.path("work/up")).unwrap();
    for (target, expected) in
        [("RULES.md", "inside"), ("../work-private", ""), ("up/work-private", ""), ("gone", "")]
    {
        symlink(target, home.path(AGENTS)).unwrap();
        assert_eq!(home.instructions(), expected);
        assert_eq!(home.warnings().len(), usize::from(expected.is_empty()));
        fs::remove_file(home.path(AGENTS)).unwrap();
    }
}

#[test]
fn the_users_files_may_be_links_but_not_broken_ones() {
    let mut home = Home::new();
    symlink("dotfile", home.path(USER)).unwrap();
    assert!(home.error().starts_with("config.toml: is a link to a file that does not exist"));
    assert_eq!(home.write("dotfile", LOCAL).load().settings.model.as_deref(), Some("local/big"));
}

#[test]
fn a_fifo_is_never_waited_for() {
    let with_fifo = |name| {
        let home = Home::new();
        assert!(Command::new("mkfifo").arg(home.path(name)).status().unwrap().success());
        home
    };
    for name in [USER, WORKSPACE] {
        assert!(with_fifo(name).error().starts_with(&format!("{name}: is not a regular file")));
    }
    assert!(with_fifo("AGENTS.md").warnings()[0].starts_with("AGENTS.md: is not a regular file"));
    assert_eq!(with_fifo(AGENTS).warnings(), ["work/AGENTS.md is ignored: it is not a regular file"]);
}

#[test]
fn a_file_may_reach_the_size_limit_and_not_pass_it() {
    for name in [USER, WORKSPACE, "AGENTS.md", AGENTS] {
        let mut home = Home::new();
        home.write(name, "#".repeat(SIZE_LIMIT as usize)).load();
        for size in [SIZE_LIMIT + 1, 1 << 36] {
            File::create(home.path(name)).unwrap().set_len(size).unwrap();
            let said = if name.ends_with(".md") { home.warnings().concat() } else { home.error() };
            assert_eq!(said, format!("{name}: is larger than the limit of 256 KiB; shorten it"));
        }
    }
}

#[test]
fn another_encoding_is_refused_at_its_line() {
    for (bytes, expected) in [
        (&b"#\n# caf\xe9"[..], "2: is not UTF-8"),
        (b"\xff\xfe#\0", "1: is not UTF-8"),
        (b"#\0\n\0", "1: holds a NUL"),
    ] {
        for name in [USER, WORKSPACE] {
            let error = Home::new().write(name, bytes).error();
            assert!(error.starts_with(&format!("{name}:{expected}")), "{error}");
        }
    }
}

#[test]
fn the_config_is_the_same_one_until_a_file_says_something_else() {
    let mut home = Home::with(LOCAL);
    let first = home.load();
    assert!(Arc::ptr_eq(&first, &home.load()));
    assert!(Arc::ptr_eq(&first, &home.write(USER, format!("{LOCAL}# a comment")).load()));
    assert!(!Arc::ptr_eq(&first, &home.write(AGENTS, "New.").load()));
}

#[test]
fn each_change_is_seen_even_in_the_same_instant_and_at_the_same_size() {
    let mut home = Home::new();
    for steps in 100..200 {
        assert_eq!(home.write(USER, format!("turn.max_steps = {steps}")).load().settings.max_steps, steps);
    }
    home.write(USER, "broken").error();
    fs::remove_file(home.path(USER)).unwrap();
    assert_eq!(home.load().settings.max_steps, 2000);
}

#[test]
fn a_new_skill_rule_or_import_is_seen_by_a_loader_whose_stamps_have_settled() {
    let files =
        [".claude/skills/old/SKILL.md", ".claude/skills/new/SKILL.md", ".claude/rules/a/b.md", "later.md"];
    let mut homes = files.map(|_| {
        let mut home = Home::new();
        for folder in ["work/.claude/skills/old", "work/.claude/rules/a"] {
            fs::create_dir_all(home.path(folder)).unwrap();
        }
        home.write(AGENTS, "@later.md").write("work/.claude/skills/old/SKILL.md", "Old.");
        home
    });
    // Until files are this old, the loader does not rely on their stamps.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    for (home, name) in homes.iter_mut().zip(files.map(|file| format!("work/{file}"))) {
        home.load();
        fs::create_dir_all(home.path(&name).parent().unwrap()).unwrap();
        assert!(home.write(&name, "News.").instructions().contains("News."), "{name}");
    }
}
