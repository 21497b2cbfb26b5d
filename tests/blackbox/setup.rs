//! `sidekeep setup`, from a scratch folder that knows nothing of the checkout.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::harness::{Project, Running, assert_contains};
use crate::helix;

const DONE: &str = "Everything is in place already.";

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}

/// The servers that Helix itself finds for a language.
fn servers(project: &Project, language: &str) -> Vec<String> {
    let report = Running::start(project.program("hx").args(["--health", language])).finish().success();
    assert_eq!(report.stderr, "");
    let report = anstream::adapter::strip_str(&report.stdout).to_string();
    let rows = report.lines().skip(1).take_while(|row| row.starts_with(' '));
    rows.map(|row| row.split_whitespace().nth(1).unwrap().trim_end_matches(':').to_owned()).collect()
}

fn assert_keeps_lines(before: &str, after: &str) {
    let mut left = after.split_inclusive('\n');
    for line in before.split_inclusive('\n') {
        assert!(left.any(|kept| kept.starts_with(line)), "{line:?} is lost or moved in:\n{after}");
    }
}

#[test]
fn helix_keeps_comments_keys_line_ends_links_and_default_servers() {
    let project = Project::new();
    let folder = helix::install(&project);
    let defaults = ["python", "rust", "ada"].map(|language| servers(&project, language));
    assert!(defaults[0].len() > 1);
    let config = "\u{feff}# Mine, é\r\n\r\n[editor]\r\nlsp.display-progress-messages = false # quiet\r\n\r\n\
                  [keys.normal]\r\nspace.i = \":write\" # taken\r\n# the end";
    let dotfile = project.scratch().join("dot files.toml");
    fs::write(&dotfile, config).unwrap();
    symlink(&dotfile, folder.join("config.toml")).unwrap();
    let languages = "# Strict\n[[language]]\nname = \"rust\"\nauto-format = false # really\n\n[[language]]\nname = \"ada\"\n\n\
                     [[language]]\nname = \"go\"\nlanguage-servers = [{ name = \"gopls\", except-features = [\"format\"] }]\n";
    fs::write(folder.join("languages.toml"), languages).unwrap();

    let dry = project.run(&["setup", "helix", "--dry-run"]).success().stdout;
    assert_contains(&dry, "+[language-server.sidekeep]");
    assert_eq!((read(&dotfile).as_str(), fs::read_dir(&folder).unwrap().count()), (config, 2));

    assert_contains(&project.run(&["setup", "helix"]).success().stdout, "Space I i opens the prompt");
    let after = [read(&dotfile), read(folder.join("languages.toml"))];
    assert!(folder.join("config.toml").is_symlink());
    assert_keeps_lines(config, &after[0]);
    assert_eq!(after[0].matches('\n').count(), after[0].matches("\r\n").count());
    assert_keeps_lines(languages.trim_end_matches("]\n"), &after[1]);
    assert_contains(&after[1], "menuKey = \"Space I\"");
    assert_eq!(read(folder.join("config.toml.before-sidekeep")), config);
    for (language, defaults) in ["python", "rust", "ada"].into_iter().zip(defaults) {
        assert_eq!(servers(&project, language), [defaults, vec!["sidekeep".to_owned()]].concat());
    }
    assert_eq!(servers(&project, "go"), ["gopls", "sidekeep"]);

    assert_contains(&project.run(&["setup", "helix"]).success().stdout, DONE);
    assert_eq!([read(&dotfile), read(folder.join("languages.toml"))], after);
    assert!(!folder.join("config.toml.before-sidekeep-2").exists());
}

#[test]
fn helix_takes_inline_tables_says_what_it_switches_and_keeps_a_changed_key() {
    let project = Project::new();
    let folder = helix::install(&project);
    let config = "editor = { inline-diagnostics = { cursor-line = \"error\" } }\n\
                  keys = { normal = { space = { o = { t = \":tutor\", s = \":lsp-workspace-command sidekeep.send\" } } } }\n";
    fs::write(folder.join("config.toml"), config).unwrap();
    fs::write(folder.join("languages.toml"), "language = [{ name = \"toml\", language-servers = [] }]")
        .unwrap();
    let said = project.run(&["setup", "helix"]).success().stdout;
    assert_contains(&said, "cursor-line goes from \"error\" to \"hint\"");
    assert_contains(&said, "Space o i");
    let after: toml_edit::DocumentMut = read(folder.join("config.toml")).parse().unwrap();
    let menu = &after["keys"]["normal"]["space"]["o"];
    assert_eq!((menu["t"].as_str(), menu["r"].as_str()), (Some(":tutor"), Some(":reload")));
    assert_eq!(after["editor"]["lsp"]["display-messages"].as_bool(), Some(true));
    assert_eq!(servers(&project, "toml"), ["sidekeep"]);
    assert_eq!(servers(&project, "zig"), ["zls", "sidekeep"]);
}

#[test]
fn helix_changes_nothing_when_it_cannot_do_it_all() {
    let project = Project::new();
    let folder = helix::install(&project);
    let languages = folder.join("languages.toml");
    for (text, cause) in [
        ("# Mine\n[[language]\n", "line 2"),
        ("language = 3\n", "`language` should be"),
        ("language-server = 3\n", "language-server.sidekeep should be a table"),
    ] {
        fs::write(&languages, text).unwrap();
        let said = project.run(&["setup", "helix"]).exits_with(2).stderr;
        assert!(said.contains("languages.toml") && said.contains(cause), "{said}");
    }
    fs::write(&languages, "").unwrap();
    fs::set_permissions(&languages, fs::Permissions::from_mode(0o444)).unwrap();
    assert_contains(&project.run(&["setup", "helix"]).exits_with(1).stderr, "is read-only");
    project.set_env("PATH", project.scratch());
    assert_contains(&project.run(&["setup", "helix"]).exits_with(1).stderr, "cannot find Helix");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn neovim_gets_the_plugin_and_an_upgrade_leaves_no_old_file() {
    let project = Project::new();
    let folder = project.scratch().join("user/.local/share/nvim/site/pack/sidekeep/start/sidekeep");
    let dry = project.run(&["setup", "neovim", "--dry-run"]).success().stdout;
    assert!(dry.starts_with("Would write") && dry.contains("Nothing was written"), "{dry}");
    assert!(!folder.exists());
    project.run(&["setup", "neovim"]).success();
    let plugin = read(folder.join("plugin/sidekeep.lua"));
    assert_contains(&read(folder.join("doc/tags")), "sidekeep");
    assert_contains(&project.run(&["setup", "neovim"]).success().stdout, DONE);

    fs::write(folder.join("plugin/sidekeep.lua"), "old").unwrap();
    fs::write(folder.join("plugin/gone.lua"), "old").unwrap();
    project.run(&["setup", "neovim"]).success();
    assert_eq!(read(folder.join("plugin/sidekeep.lua")), plugin);
    assert!(!folder.join("plugin/gone.lua").exists());

    fs::create_dir(folder.join(".git")).unwrap();
    fs::write(folder.join("mine.lua"), "").unwrap();
    assert_contains(&project.run(&["setup", "neovim"]).exits_with(1).stderr, "a checkout of yours");
    assert!(folder.join("mine.lua").exists());
}

#[test]
fn vscode_gets_its_sources_and_the_command_that_builds_them() {
    let project = Project::with_folders("my home", "workspace");
    let folder = project.home.join("state/vscode");
    let said = project.run(&["setup", "vscode"]).success().stdout;
    assert_contains(&said, &format!("cd '{}' && npm ci", folder.display()));
    for file in ["package.json", "package-lock.json", ".npmrc", "src/extension.ts"] {
        assert!(folder.join(file).exists(), "{file}");
    }
    fs::create_dir(folder.join("node_modules")).unwrap();
    fs::write(folder.join("node_modules/built.js"), "").unwrap();
    assert_contains(&project.run(&["setup", "vscode"]).success().stdout, DONE);
}
